"""What the built-in network learns from the hidden cards. None of it feeds the policy.

A critic that sees them (as in PerfectDou; Yang et al., 2022) does not credit luck to moves.
"""

from torch import Tensor, nn

from durak_agents.model.arrays import Shape
from durak_agents.model.features.hidden import HANDS, RANK, hidden_size
from durak_agents.model.features.parts import ONE
from durak_agents.model.layers import Blocks, FeatureLayer, padded, relu_
from durak_env.core.cards import RANKS, SUITS


class AllSeeing(nn.Module):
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
        both = relu_(self.hidden(features).add_(self.seen(padded(trunk))))
        return self.correction(self.blocks(both))[: len(trunk), 0]

    def beliefs(self, trunk: Tensor) -> Tensor:
        """(decisions, ranks from the ace, suit places): log odds that the rival holds a card."""
        return self.guess(padded(trunk))[: len(trunk)].unflatten(1, (RANKS, SUITS)).float()

    def belief_loss(self, trunk: Tensor, features: Tensor) -> Tensor:
        rival = features[:, HANDS.itemsize :].unflatten(1, (-1, RANK.itemsize))[:, :, :SUITS]
        logits, held, unseen = self.beliefs(trunk)[:, : rival.shape[1]], rival == ONE, rival > 0
        return nn.functional.binary_cross_entropy_with_logits(logits, held.float(), unseen.float())
