"""Players for transfer Durak, the trainer that makes them and the arena that measures them."""

from typing import TYPE_CHECKING

from durak_env.lazy import lazy_exports

if TYPE_CHECKING:
    from durak_agents.arena.matches import match
    from durak_agents.ppo.config import TrainConfig
    from durak_agents.registry import load
    from durak_agents.training.run import train

__version__ = "0.1.0"
__all__ = ["TrainConfig", "load", "match", "train"]
__getattr__, __dir__ = lazy_exports(
    __name__,
    {
        "arena.matches": ["match"],
        "ppo.config": ["TrainConfig"],
        "registry": ["load"],
        "training.run": ["train"],
    },
)
