"""The pace of training with a network of one's own, beside the default's, on one core."""

import numpy as np
import torch
from torch import nn
from training import pace, warm_learner

from durak_agents import CardNet


class WithLoss(CardNet):
    def __init__(self, shape):
        super().__init__(shape)
        self.moves = nn.Linear(shape.width, 1)

    def losses(self, seen, output, hidden):
        error = self.moves(output.extra["trunk"])[:, 0] - seen.counts / 8
        return super().losses(seen, output, hidden) | {"moves": error.square().mean()}


class WithHead(WithLoss):
    def forward(self, seen):
        output = super().forward(seen)
        output.values = output.values + self.moves(output.extra["trunk"])[:, 0]
        return output


class WithCritic(CardNet):
    reads = ("features", "hidden")

    def __init__(self, shape):
        super().__init__(shape)
        inputs = shape.width + shape.deck_size
        self.judge = nn.Sequential(nn.Linear(inputs, 64), nn.ReLU(), nn.Linear(64, 1))

    def critic(self, output, hidden):
        inputs = torch.cat([output.extra["trunk"], hidden.hands[:, 1].float()], 1)
        return output.values + self.judge(inputs)[:, 0]


class WithAnotherLayer(CardNet):
    def __init__(self, shape):
        super().__init__(shape)
        self.mix = nn.Sequential(self.mix)


if __name__ == "__main__":
    for network in WithLoss, WithHead, WithCritic, WithAnotherLayer:
        with warm_learner(threads=1) as usual, warm_learner(threads=1, network=network) as own:
            low, ratio, high = np.percentile(
                [pace(own) / pace(usual) for _ in range(15)], [10, 50, 90]
            )
        print(f"{network.__name__}: {ratio:.2f} of the default's pace ({low:.2f} to {high:.2f})")
