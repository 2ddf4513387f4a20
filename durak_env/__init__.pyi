# The public names. `__init__.py` reads this list, and imports each at its first use.
from .batch.agent import Agent as Agent
from .batch.agent import AgentError as AgentError
from .batch.views import Views as Views
from .envs.aec import env as env
from .envs.aec import raw_env as raw_env
from .envs.batch_env import BatchEnv as BatchEnv
from .envs.batch_env import Step as Step
from .game.game import Game as Game
from .game.observation import observation_layout as observation_layout
from .game.position_file import load_position as load_position
from .game.record import Record as Record
from .game.view import View as View
from .notation.cards import Card as Card
from .notation.moves import IllegalMove as IllegalMove
from .notation.moves import Move as Move
from .notation.rules import Rules as Rules
