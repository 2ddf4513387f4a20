"""Transfer Durak: exact rules, one game or thousands at once, and standard RL interfaces."""

from typing import TYPE_CHECKING

from durak_env.envs import registration
from durak_env.util.lazy import lazy_exports

if TYPE_CHECKING:
    from durak_env.batch.agent import Agent, AgentError
    from durak_env.batch.views import Views
    from durak_env.envs.aec import env, raw_env
    from durak_env.envs.batch_env import BatchEnv, Step
    from durak_env.game.game import Game
    from durak_env.game.observation import observation_layout
    from durak_env.game.position_file import load_position
    from durak_env.game.record import Record
    from durak_env.game.view import View
    from durak_env.notation.cards import Card
    from durak_env.notation.moves import IllegalMove, Move
    from durak_env.notation.rules import Rules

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
        "envs.aec": ["env", "raw_env"],
        "batch.agent": ["Agent", "AgentError"],
        "envs.batch_env": ["BatchEnv", "Step"],
        "notation.cards": ["Card"],
        "game.game": ["Game"],
        "notation.moves": ["IllegalMove", "Move"],
        "game.observation": ["observation_layout"],
        "game.position_file": ["load_position"],
        "game.record": ["Record"],
        "notation.rules": ["Rules"],
        "game.view": ["View"],
        "batch.views": ["Views"],
    },
)
registration.register()
