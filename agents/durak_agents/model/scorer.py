"""The flat network: a trunk reads the situation, and one small head scores each legal move."""

import contextlib
import dataclasses
from collections.abc import Iterator

import torch
from torch import Tensor, nn

from durak_agents.model.arrays import Shape
from durak_agents.model.decisions import Decisions, Hidden
from durak_agents.model.features.hidden import FIRST_RANK, RANK, hidden_size
from durak_agents.model.features.parts import ONE
from durak_agents.model.network import Network, Output, shaped
from durak_env.core.cards import RANKS, SUITS


class MoveScorer(Network):
    """The flat network: a trunk, whose output is `extra["trunk"]`, and a head for moves.

    Args:
        shape: the sizes of the layers and of the inputs
    """

    def __init__(self, shape: Shape) -> None:
        super().__init__(shape)
        self.trunk = self.make_trunk(shape)
        self.value = nn.Linear(shape.width, 1)
        self.context = nn.Linear(shape.width, shape.move_width)
        self.move = FeatureLayer(shape.move_size, shape.move_width, bias=False)
        self.mix = nn.Linear(shape.move_width, shape.move_width)
        self.score = nn.Linear(shape.move_width, 1, bias=False)
        nn.init.zeros_(self.score.weight)  # start from uniform play
        nn.init.zeros_(self.value.weight)
        if shape.critic_width:
            self.all_seeing = AllSeeing(shape)
            self.reads = (*self.reads, "hidden_features")

    def make_trunk(self, shape: Shape) -> nn.Module:
        """A module from `Decisions` to (decisions, shape.width). Override this to replace it.

        Args:
            shape: the sizes of the layers and of the inputs
        """
        return ResidualTrunk(shape)

    def forward(self, seen: Decisions) -> Output:
        trunk = self.trunk(seen)
        if getattr(trunk, "shape", None) != (len(seen), self.shape.width):
            shaped("the trunk's output", trunk, len(seen), self.shape.width)
        with self._without_bf16(trunk) as exact:
            moves = self.context(exact).index_select(0, seen.owners).add_(self.move(seen.moves))
            return Output(self._logits(moves.relu_()), self.value(exact)[:, 0], {"trunk": trunk})

    def _logits(self, moves: Tensor) -> Tensor:
        """Never in bf16, which counts in quarters at the 30 that trained logits reach."""
        mixed = self.mix(moves).relu()
        if not torch.is_autocast_enabled(mixed.device.type):
            return self.score(mixed)[:, 0]
        with torch.autocast(mixed.device.type, enabled=False):
            return self.score(mixed.to(next(self.parameters()).dtype))[:, 0]

    def critic(self, output: Output, hidden: Hidden) -> Tensor | None:
        """The seat's own value, corrected for the hidden cards, if `critic_width` is above 0.

        Args:
            output: what `forward` returned for the batch
            hidden: the cards that the movers could not see
        """
        if hidden.features is None:
            return None
        with self._without_bf16(output.extra["trunk"]) as trunk:
            return output.values + self.all_seeing(trunk, hidden.features)

    def losses(self, seen: Decisions, output: Output, hidden: Hidden | None) -> dict[str, Tensor]:
        """With a critic, the error of a guess at the rival's cards, which search then uses.

        Args:
            seen: a batch of decisions
            output: what `forward` returned for the batch
            hidden: the cards that the movers could not see
        """
        if hidden is None or hidden.features is None:
            return {}
        with self._without_bf16(output.extra["trunk"]) as trunk:
            return {"belief": self.all_seeing.belief_loss(trunk, hidden.features)}

    @contextlib.contextmanager
    def _without_bf16(self, trunk: Tensor) -> Iterator[Tensor]:
        """For small layers on a CPU, where bf16 must prepare anew for every size of batch."""
        if torch.is_autocast_enabled("cpu"):
            with torch.autocast("cpu", enabled=False):
                yield trunk.to(next(self.parameters()).dtype)
        else:
            yield trunk


class FeatureLayer(nn.Linear):
    """Reads features in bytes. Missing last features count as 0."""

    def forward(self, features: Tensor | None) -> Tensor:
        if features is None:
            raise ValueError('the built-in layers need "features" among the network\'s reads')
        weight, device = self.weight[:, : features.shape[1]].T, features.device.type
        is_autocast = torch.is_autocast_enabled(device) and weight.dtype == torch.float32
        inputs = features.to(torch.get_autocast_dtype(device) if is_autocast else weight.dtype)
        if self.bias is None:
            return inputs @ (weight / ONE)
        return torch.addmm(self.bias, inputs, weight, alpha=1 / ONE)


class Blocks(nn.ModuleList):
    """Residual layers."""

    def __init__(self, width: int, depth: int) -> None:
        super().__init__(nn.Linear(width, width) for _ in range(depth))

    def forward(self, hidden: Tensor) -> Tensor:
        for block in self:
            step = block(hidden).relu()
            hidden = hidden + step if step.requires_grad else step.add_(hidden)
        return hidden


class ResidualTrunk(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        widest = dataclasses.replace(shape, deck_size=52) if shape.features > 1 else shape
        self.situation = FeatureLayer(widest.situation_size, shape.width)
        self.blocks = Blocks(shape.width, shape.depth)

    def forward(self, seen: Decisions) -> Tensor:
        return self.blocks(self.situation(seen.situations).relu())


class AllSeeing(nn.Module):
    """What is learnt from the hidden cards. None of it feeds the policy.

    A critic that sees them (as in PerfectDou; Yang et al., 2022) does not credit luck to moves.
    """

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.seen = nn.Linear(shape.width, shape.critic_width, bias=False)
        self.hidden = FeatureLayer(hidden_size(52), shape.critic_width)
        self.blocks = Blocks(shape.critic_width, max(shape.depth // 2, 1))
        self.correction = nn.Linear(shape.critic_width, 1, bias=False)
        self.guess = nn.Linear(shape.width, RANKS * SUITS)
        for weights in (self.correction.weight, self.guess.weight, self.guess.bias):
            nn.init.zeros_(weights)

    def forward(self, trunk: Tensor, features: Tensor) -> Tensor:
        """(decisions,) what the hidden cards add to the mover's own value."""
        both = (self.hidden(features) + self.seen(trunk)).relu()
        return self.correction(self.blocks(both))[:, 0]

    def beliefs(self, trunk: Tensor) -> Tensor:
        """(decisions, ranks from the ace, suit places): log odds that the rival holds a card."""
        return self.guess(trunk).unflatten(1, (RANKS, SUITS)).float()

    def belief_loss(self, trunk: Tensor, features: Tensor) -> Tensor:
        rival = features[:, FIRST_RANK:].unflatten(1, (-1, RANK.itemsize))[:, :, :SUITS]
        logits, rival = self.beliefs(trunk)[:, : rival.shape[1]], rival.float()
        held, unseen = (rival - 1).clamp(0, 1), rival.clamp(0, 1)
        return nn.functional.binary_cross_entropy_with_logits(logits, held, unseen)
