"""The layers that the built-in networks share."""

from torch import Tensor, nn

from durak_agents.model.features.parts import ONE


class FeatureLayer(nn.Linear):
    """Reads features in bytes. Missing last features count as 0."""

    def forward(self, features: Tensor | None) -> Tensor:
        if features is None:
            raise ValueError('the built-in layers need "features" among the network\'s reads')
        weight = self.weight[:, : features.shape[1]] / ONE  # cheaper than scaling the features
        return nn.functional.linear(features.to(weight.dtype), weight, self.bias)


class Blocks(nn.ModuleList):
    """Residual layers."""

    def __init__(self, width: int, depth: int) -> None:
        super().__init__(nn.Linear(width, width) for _ in range(depth))

    def forward(self, hidden: Tensor) -> Tensor:
        for block in self:
            hidden = hidden + block(hidden).relu()
        return hidden
