# The public names. `__init__.py` reads this list, and imports each at its first use.
from .analysis.datasets import dataset as dataset
from .analysis.hints import hint as hint
from .analysis.styles import style as style
from .arena.leagues import league as league
from .arena.matches import match as match
from .exact.solver import solve as solve
from .learning.config import TrainConfig as TrainConfig
from .registry import load as load
from .training.exploits import exploit as exploit
from .training.run import train as train
from .training.studies import train_seeds as train_seeds

__version__: str
