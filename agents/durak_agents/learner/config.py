from durak_agents.config import TrainConfig as TrainConfig
from durak_agents.config import settings_help as settings_help
