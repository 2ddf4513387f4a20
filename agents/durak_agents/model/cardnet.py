"""The built-in network, which keeps a vector for each card beside one for the whole position.

This is its definition. On a CPU, the kernels in `compiled/` play and train it.
"""

from typing import Any

import torch
from torch import Tensor, nn

from durak_agents.model.arrays import Shape
from durak_agents.model.decisions import Decisions
from durak_agents.model.features.cards import BY_GROUP, BY_STRENGTH, CARD, GROUPS, relations
from durak_agents.model.features.parts import ONE
from durak_agents.model.network import Output
from durak_agents.model.scorer import MoveScorer, ResidualTrunk

_BOOKKEEPING = {*vars(nn.Module()), "_as_built"}  # attributes that do not define a layer


class CardLayer(nn.Module):
    """Each card hears from its relatives and the position; then the position hears from them."""

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.tell = nn.Linear(shape.width, shape.card_width, bias=False)
        self.up = nn.Linear(4 * shape.card_width, shape.card_width)
        self.down = nn.Linear(shape.card_width, shape.card_width)
        self.gather = nn.Linear(GROUPS * shape.card_width, shape.width, bias=False)

    def forward(
        self, trunk: Tensor, cards: Tensor, seen: Decisions, relations: Tensor
    ) -> tuple[Tensor, Tensor]:
        """The cards' new vectors (cards, card_width), and their message (decisions, width)."""
        assert seen.cards is not None
        assert seen.card_places is not None
        owners, width = seen.card_owners, cards.shape[1]
        slots = seen.card_places.long() * len(seen) + owners  # in a grid of places by decisions
        deck = cards.new_zeros(relations.shape[1] * len(seen), width).index_put((slots,), cards)
        related = relations @ deck.view(relations.shape[1], -1)  # twins, weaker and stronger cards
        heard = [each.view(-1, width).index_select(0, slots) for each in related]
        told = self.tell(trunk).index_select(0, owners)
        cards = cards + self.down((self.up(torch.cat([cards, *heard], 1)) + told).relu())

        groups = seen.cards[:, :GROUPS, None].to(relations.dtype) * (BY_GROUP / ONE)
        shares = (groups * cards.relu()[:, None]).flatten(1)  # (cards, groups * card_width)
        sums = shares.new_zeros(len(seen), shares.shape[1])
        return cards, self.gather(sums.scatter_add(0, owners[:, None].expand_as(shares), shares))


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

    def forward(self, seen: Decisions, extra: dict[str, Tensor] | None = None) -> Tensor:
        """(decisions, width). The cards' vectors, (cards, card_width), go to `extra["cards"]`."""
        assert seen.cards is not None
        trunk = self.situation(seen.situations).relu()
        cards = self.card(seen.cards.to(self.relations.dtype) / ONE)
        for block, layer in zip(self.blocks, self.layers, strict=True):
            cards, gathered = layer(trunk, cards, seen, self.relations)
            trunk = trunk + (block(trunk) + gathered).relu()
        if extra is not None:
            extra["cards"] = cards
        return trunk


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
        self._as_built = _blueprint(self)

    def make_trunk(self, shape: Shape) -> nn.Module:
        return CardTrunk(shape)

    def forward(self, seen: Decisions) -> Output:
        inner: dict[str, Tensor] = {}
        trunk = self.trunk(seen, inner)
        contexts = self.context(trunk).index_select(0, seen.owners)  # (moves, move_width)
        moves = contexts + self.move(seen.moves)
        moves = (moves + self.played(seen.of_played_cards(inner["cards"]))).relu()
        logits = self.score(self.mix(moves).relu())
        return Output(logits[:, 0], self.value(trunk)[:, 0], {"trunk": trunk})


def is_as_built(network: CardNet) -> bool:
    """Whether it has the layers, attributes and buffers that it was made with."""
    return _blueprint(network) == vars(network).get("_as_built")


def _blueprint(network: nn.Module) -> list[Any]:
    layers = [
        (name, type(layer), {key: vars(layer)[key] for key in vars(layer).keys() - _BOOKKEEPING})
        for name, layer in network.named_modules(remove_duplicate=False)
    ]
    sizes = [(name, each.shape) for name, each in network.named_parameters(remove_duplicate=False)]
    buffers = [each.float().numpy(force=True).tobytes() for each in network.buffers()]
    return [layers, sizes, buffers]
