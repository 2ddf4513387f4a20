"""The built-in network with a trunk that also reads the history, and learns the other hand.

durak train --network examples.hand_reader:HandReader --out runs/reader
durak match runs/reader,network=examples.hand_reader:HandReader lowest
"""

import torch
from torch import nn

from durak_agents import MoveScorer


class Trunk(nn.Module):
    """The built-in trunk, plus a GRU's summary of the latest moves."""

    def __init__(self, built_in, shape):
        super().__init__()
        self.built_in = built_in
        self.seats, self.actions = nn.Embedding(1 + 6, 16), nn.Embedding(1 + shape.action_count, 16)
        self.memory, self.recall = nn.GRU(16, 32, batch_first=True), nn.Linear(32, shape.width)
        nn.init.zeros_(self.recall.weight)  # so that it starts by adding no noise

    def forward(self, seen):
        seats, actions = (seen.history + 1).unbind(2)  # the padding of -1 becomes token 0
        _, (summary,) = self.memory(self.seats(seats) + self.actions(actions))
        return self.built_in(seen) + self.recall(summary)


class HandReader(MoveScorer):
    reads = ("features", "observation", "history", "hidden")
    history_length = 6

    def __init__(self, shape):
        super().__init__(shape)
        self.guess = nn.Linear(shape.width + shape.observation_size, shape.deck_size)
        self.judge = nn.Sequential(
            nn.Linear(shape.width + shape.deck_size, 64), nn.ReLU(), nn.Linear(64, 1)
        )

    def make_trunk(self, shape):
        return Trunk(super().make_trunk(shape), shape)

    def losses(self, seen, output, hidden):
        """The next seat's hand as a target. Only the observation names the suits."""
        logits = self.guess(torch.cat([output.extra["trunk"], seen.observation], 1))
        hand = hidden.hands[:, 1].float()
        return {"hand": nn.functional.binary_cross_entropy_with_logits(logits, hand)}

    def critic(self, output, hidden):
        """And as an input, which only training has."""
        inputs = torch.cat([output.extra["trunk"], hidden.hands[:, 1].float()], 1)
        return output.values + self.judge(inputs)[:, 0]
