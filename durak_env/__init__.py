"""Transfer Durak: exact rules, one game or thousands at once, and standard RL interfaces."""

import gymnasium
import lazy_loader
import pettingzoo

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

pettingzoo.register("aec", "durak-v0", entry_point="durak_env.envs.aec:env")
gymnasium.register(
    "Durak-v0",
    "durak_env.envs.gym:DurakGymEnv",
    vector_entry_point="durak_env.envs.gym:DurakVectorEnv",
)
