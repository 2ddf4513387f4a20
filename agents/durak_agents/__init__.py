"""Players for transfer Durak, the trainer that makes them and the arena that measures them."""

from typing import TYPE_CHECKING

from durak_agents.util.version import __version__ as __version__
from durak_env.util.lazy import lazy_exports

if TYPE_CHECKING:
    from durak_agents.analysis.datasets import dataset
    from durak_agents.analysis.hints import hint
    from durak_agents.analysis.styles import style
    from durak_agents.arena.leagues import league
    from durak_agents.arena.matches import match
    from durak_agents.exact.solver import solve
    from durak_agents.learning.config import TrainConfig
    from durak_agents.registry import load
    from durak_agents.training.exploits import exploit
    from durak_agents.training.run import train
    from durak_agents.training.studies import train_seeds


__all__ = [
    "TrainConfig",
    "dataset",
    "exploit",
    "hint",
    "league",
    "load",
    "match",
    "solve",
    "style",
    "train",
    "train_seeds",
]
__getattr__, __dir__ = lazy_exports(
    __name__,
    {
        "arena.matches": ["match"],
        "arena.leagues": ["league"],
        "analysis.styles": ["style"],
        "exact.solver": ["solve"],
        "training.exploits": ["exploit"],
        "analysis.datasets": ["dataset"],
        "training.studies": ["train_seeds"],
        "analysis.hints": ["hint"],
        "learning.config": ["TrainConfig"],
        "registry": ["load"],
        "training.run": ["train"],
    },
)
