"""Transfer Durak: exact rules, one game or thousands at once, and standard RL interfaces."""

from typing import TYPE_CHECKING

from durak_env import registration
from durak_env.lazy import lazy_exports

if TYPE_CHECKING:
    from durak_env.aec import env, raw_env
    from durak_env.agent import Agent, AgentError
    from durak_env.batch_env import BatchEnv, Step
    from durak_env.cards import Card
    from durak_env.game import Game
    from durak_env.moves import IllegalMove, Move
    from durak_env.observation import observation_layout
    from durak_env.position_file import load_position
    from durak_env.record import Record
    from durak_env.rules import Rules
    from durak_env.view import View, Views

__all__ = [
    "Agent",
    "AgentError",
    "BatchEnv",
    "Card",
    "Game",
    "IllegalMove",
    "Move",
    "Record",
    "Rules",
    "Step",
    "View",
    "Views",
    "env",
    "load_position",
    "observation_layout",
    "raw_env",
]
__getattr__, __dir__ = lazy_exports(
    __name__,
    {
        "aec": ["env", "raw_env"],
        "agent": ["Agent", "AgentError"],
        "batch_env": ["BatchEnv", "Step"],
        "cards": ["Card"],
        "game": ["Game"],
        "moves": ["IllegalMove", "Move"],
        "observation": ["observation_layout"],
        "position_file": ["load_position"],
        "record": ["Record"],
        "rules": ["Rules"],
        "view": ["View", "Views"],
    },
)
registration.register()
