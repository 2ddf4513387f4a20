"""What a learning algorithm is. The trainer does everything else."""

import abc
from typing import Any, ClassVar

import numpy as np
from torch import Tensor, nn

from durak_agents.config import TrainConfig
from durak_agents.learner.turns import Turns
from durak_agents.model.decisions import Decisions
from durak_agents.model.network import Network, Output


class Algorithm(nn.Module, abc.ABC):
    """The base of all algorithms. Only `loss` must be written.

    Further arguments of the constructor are options, given as in "mmd,kl=0.1". A module that
    is made an attribute is checkpointed, and trained along if its parameters require gradients.
    `explore` and `loss` run on several threads at once, so change state in `prepare` alone.

    Args:
        network: the network to train
        config: the run's settings

    Attributes:
        defaults: settings whose defaults differ for this algorithm
        ignores: settings that mean nothing to it, which are then refused
        learns_from: "play" for its own games, "records" for what `imitate` names
        whole_games: whether a turn is held back until its game has ended
        network: the network that is trained, and that plays
        config: the run's settings
        progress: how far the run is, from 0 to 1
        memory: other state to checkpoint: `Turns`, tensors, arrays, numbers, lists, deques, dicts
    """

    defaults: ClassVar[dict[str, Any]] = {}
    ignores: ClassVar[tuple[str, ...]] = ()
    learns_from: ClassVar[tuple[str, ...]] = ("play", "records")
    whole_games: ClassVar[bool] = False

    def __init__(self, network: Network, config: TrainConfig) -> None:
        super().__init__()
        self.network, self.config = network, config
        self.progress = 0.0
        self.memory: dict[str, Any] = {}

    def explore(self, seen: Decisions, output: Output) -> Tensor:
        """(moves,) the logits from which a rollout draws its moves; by default the network's.

        Args:
            seen: the decisions to be made
            output: the network's output for them
        """
        return output.logits

    def prepare(self, rollouts: list[Turns], random: np.random.Generator) -> list[Turns]:
        """What to learn from in this iteration, in parts that the cores share out.

        Each part is shuffled and cut into `minibatches`, `epochs` times.

        Args:
            rollouts: the turns that were just played, in one part for each block of games
            random: a generator whose seed follows from the run's
        """
        return rollouts

    @abc.abstractmethod
    def loss(self, batch: Turns, output: Output) -> tuple[Tensor, dict[str, Tensor]]:
        """The loss to minimise, and a dict of scalars to log as `losses/NAME`.

        Args:
            batch: a minibatch of turns
            output: the network's output for `batch.seen`, with gradients
        """
