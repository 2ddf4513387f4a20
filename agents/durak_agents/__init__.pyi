# The public names. `__init__.py` reads this list, and imports each at its first use.
from .algorithms.ppo import PPO as PPO
from .analysis.exports import export as export
from .analysis.hints import hint as hint
from .analysis.puzzle_sets import puzzle_set as puzzle_set
from .analysis.puzzles import puzzles as puzzles
from .analysis.styles import style as style
from .arena.engine import engine as engine
from .arena.leagues import league as league
from .arena.matches import match as match
from .arena.mixture import Mixture as Mixture
from .config import TrainConfig as TrainConfig
from .learner.algorithm import Algorithm as Algorithm
from .learner.datasets import dataset as dataset
from .learner.shaping import Transitions as Transitions
from .learner.turns import Turns as Turns
from .model.arrays import Shape as Shape
from .model.cardnet import CardNet as CardNet
from .model.decisions import Decisions as Decisions
from .model.decisions import Hidden as Hidden
from .model.network import Network as Network
from .model.network import Output as Output
from .model.policy import Policy as Policy
from .model.scorer import MoveScorer as MoveScorer
from .registry import load as load
from .runs.comparisons import compare as compare
from .runs.exploits import exploit as exploit
from .runs.monitor import Progress as Progress
from .runs.run import train as train
from .runs.studies import train_seeds as train_seeds
from .search.solver import solve as solve

__version__: str
