"""A user's network, whose layer is sized by version 1 of the features."""

from torch import nn

from durak_agents import MoveScorer


class Trunk(nn.Linear):
    def __init__(self, shape):
        self.part = shape.situation_layout["plain_hand"]
        super().__init__(shape.situation_size, shape.width)

    def forward(self, seen):
        return super().forward(seen.situations / 16) + seen.situations[:, self.part][:, :1] / 16


class Own(MoveScorer):
    def make_trunk(self, shape):
        return Trunk(shape)
