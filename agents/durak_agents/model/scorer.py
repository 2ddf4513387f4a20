"""The built-in network: a trunk reads the situation, and one small head scores each legal move."""

import torch
from torch import Tensor, nn

from durak_agents.model.decisions import Decisions
from durak_agents.model.features.parts import ONE
from durak_agents.model.inputs import Shape
from durak_agents.model.network import Network, Output, shaped


class MoveScorer(Network):
    """The built-in network. Its output has the trunk's as `extra["trunk"]`."""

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

    def make_trunk(self, shape: Shape) -> nn.Module:
        """A module from `Decisions` to (decisions, shape.width). Override this to replace it."""
        return ResidualTrunk(shape)

    def forward(self, seen: Decisions) -> Output:
        summary = self.trunk(seen)
        if getattr(summary, "shape", None) != (len(seen), self.shape.width):
            shaped("the trunk's output", summary, len(seen), self.shape.width)
        trunk = padded(summary)
        context = self.context(trunk).index_select(0, padded(seen.owners))
        logits = self.score(relu_(self.mix(relu_(context.add_(self.move(seen.moves))))))
        values = self.value(trunk)[: len(seen), 0]
        return Output(logits[: len(seen.actions), 0], values, {"trunk": summary})


class ResidualTrunk(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.situation = FeatureLayer(shape.situation_size, shape.width)
        self.blocks = nn.ModuleList(nn.Linear(shape.width, shape.width) for _ in range(shape.depth))

    def forward(self, seen: Decisions) -> Tensor:
        trunk = relu_(self.situation(seen.situations))
        for block in self.blocks:
            step = relu_(block(trunk))
            trunk = trunk + step if step.requires_grad else step.add_(trunk)
        return trunk if len(trunk) == len(seen) else trunk[: len(seen)]


class FeatureLayer(nn.Linear):
    """Reads features in bytes, and returns `padded` rows."""

    def forward(self, features: Tensor | None) -> Tensor:
        if features is None:
            raise ValueError('the built-in layers need "features" among the network\'s reads')
        low_precision = torch.is_autocast_enabled(features.device.type)
        inputs = padded(features, torch.bfloat16 if low_precision else torch.float32)
        # Scaling the weights is cheaper than scaling the features.
        return nn.functional.linear(inputs, self.weight / ONE, self.bias)


def relu_(numbers: Tensor) -> Tensor:
    """In place. On a CPU it is far faster to treat bf16 as integers, which have the same sign."""
    if numbers.requires_grad or numbers.dtype != torch.bfloat16:
        return numbers.relu_()
    numbers.view(torch.int16).clamp_min_(0)
    return numbers


def padded(rows: Tensor, dtype: torch.dtype | None = None) -> Tensor:
    """Add rows of zeros up to one of few sizes: torch builds a new bf16 product for each shape."""
    missing = -len(rows) % (1 << max(len(rows).bit_length() - 5, 0))
    if not missing:
        return rows.to(dtype or rows.dtype)
    longer = rows.new_empty((len(rows) + missing, *rows.shape[1:]), dtype=dtype)
    longer[: len(rows)] = rows
    longer[len(rows) :] = 0
    return longer
