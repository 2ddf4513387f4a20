"""The built-in network, which keeps a vector for each card beside one for the whole position.

This is its definition. On a CPU, the kernels in `compiled/` play and train it.
"""

import torch
from torch import Tensor, nn

from durak_agents.model.arrays import Shape
from durak_agents.model.decisions import Decisions
from durak_agents.model.features.cards import BY_GROUP, BY_STRENGTH, CARD, GROUPS, relations
from durak_agents.model.features.parts import ONE
from durak_agents.model.network import Output
from durak_agents.model.scorer import MoveScorer, ResidualTrunk


class CardLayer(nn.Module):
    """Each card hears from its relatives and the position; then the position hears from them."""

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.tell = nn.Linear(shape.width, shape.card_width, bias=False)
        self.up = nn.Linear(4 * shape.card_width, shape.card_width)
        self.down = nn.Linear(shape.card_width, shape.card_width)
        self.gather = nn.Linear(GROUPS * shape.card_width, shape.width, bias=False)


class CardTrunk(ResidualTrunk):
    """A `CardLayer` beside each layer of the flat trunk."""

    relations: Tensor

    def __init__(self, shape: Shape) -> None:
        super().__init__(shape)
        self.card = nn.Linear(CARD.itemsize, shape.card_width)
        self.layers = nn.ModuleList(CardLayer(shape) for _ in range(shape.depth))
        scales = torch.tensor([1, BY_STRENGTH, BY_STRENGTH])[:, None, None]
        related = torch.from_numpy(relations(shape.deck_size)) * scales
        self.register_buffer("relations", related, persistent=False)

    def forward(self, seen: Decisions) -> Tensor:
        return self.with_cards(seen)[0]

    def with_cards(self, seen: Decisions) -> tuple[Tensor, Tensor]:
        """The position's vectors (decisions, width), and the cards' (cards, card_width)."""
        assert seen.cards is not None
        features, owners, count = seen.cards / ONE, seen.card_owners, len(seen)
        groups = features[:, :GROUPS, None] * BY_GROUP  # (cards, groups, 1)
        trunk, cards = self.situation(seen.situations, rectify=True)[:count], self.card(features)

        for block, layer in zip(self.blocks, self.layers, strict=True):
            assert isinstance(layer, CardLayer)
            heard = torch.cat([cards, self._from_relatives(cards, seen)], 1)
            cards = cards + layer.down((layer.up(heard) + layer.tell(trunk)[owners]).relu())
            shares = (groups * cards.relu()[:, None]).flatten(1)  # (cards, groups * card_width)
            sums = shares.new_zeros(count, shares.shape[1])
            sums = sums.scatter_add(0, owners[:, None].expand_as(shares), shares)
            trunk = trunk + (block(trunk) + layer.gather(sums)).relu()
        return trunk, cards

    def _from_relatives(self, cards: Tensor, seen: Decisions) -> Tensor:
        """(cards, 3 * card_width): the sums of a card's twins, of weaker and of stronger cards."""
        assert seen.card_places is not None
        owners, places = seen.card_owners, seen.card_places.long()
        deck = cards.new_zeros(self.relations.shape[1], len(seen), cards.shape[1])
        deck = deck.index_put((places, owners), cards)  # (places, decisions, card_width)
        sums = torch.einsum("rpq,qdw->rpdw", self.relations, deck)
        return sums.permute(1, 2, 0, 3)[places, owners].flatten(1)


class CardNet(MoveScorer):
    """The built-in network: a `MoveScorer` that also keeps a vector for each card in play.

    A subclass may add heads and losses, and then runs in torch. It cannot replace the trunk.

    Args:
        shape: its sizes, with a `card_width` that is a multiple of 32
    """

    trunk: CardTrunk

    def __init__(self, shape: Shape) -> None:
        if not shape.card_width or shape.card_width % 32:
            raise ValueError(f"card_width must be 32, 64 and so on, not {shape.card_width}")
        super().__init__(shape)
        if not isinstance(self.trunk, CardTrunk):
            raise ValueError("to replace the trunk, subclass MoveScorer")
        self.reads = (*self.reads, "cards")
        self.played = nn.Linear(shape.card_width, shape.move_width, bias=False)

    def make_trunk(self, shape: Shape) -> nn.Module:
        return CardTrunk(shape)

    def forward(self, seen: Decisions) -> Output:
        trunk, cards = self.trunk.with_cards(seen)
        moves = self.context(trunk)[seen.owners] + self.move(seen.moves)[: len(seen.actions)]
        moves = (moves + self.played(seen.of_played_cards(cards))).relu()  # (moves, move_width)
        logits = self.score(self.mix(moves).relu())
        return Output(logits[:, 0], self.value(trunk)[:, 0], {"trunk": trunk})
