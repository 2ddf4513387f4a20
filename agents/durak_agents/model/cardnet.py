"""The built-in network, which keeps a vector for each card beside one for the whole position.

This is its definition. Kernels stand in for all of it on a CPU, and for its sums on a GPU.
"""

from typing import Any

import torch
from torch import Tensor, nn

from durak_agents.model.arrays import Shape
from durak_agents.model.decisions import Decisions, kernels_for
from durak_agents.model.features.cards import BY_GROUP, BY_STRENGTH, CARD, GROUPS, relations
from durak_agents.model.features.parts import ONE
from durak_agents.model.network import Output
from durak_agents.model.scorer import MoveScorer, ResidualTrunk

_BOOKKEEPING = vars(nn.Module()).keys()  # attributes that do not define a layer
_PARTS = "trunk", "value", "context", "move", "played", "mix", "score", "all_seeing"


class Kernels:
    """The steps of a `CardNet` that kernels may take over, as torch does them."""

    def forward(self, network: "CardNet", seen: Decisions) -> Output | None:
        """The whole of `CardNet.forward`, if they can."""
        return None

    def hear(self, cards: Tensor, seen: Decisions, relations: Tensor) -> Tensor:
        """(cards, 4 * width): each card, and the sums of its twins, weaker and stronger cards."""
        assert seen.card_places is not None
        width = cards.shape[1]
        slots = seen.card_places.long() * len(seen) + seen.card_owners  # places by decisions
        deck = cards.new_zeros(relations.shape[1] * len(seen), width).index_put((slots,), cards)
        related = relations @ deck.view(relations.shape[1], -1)
        heard = [each.view(-1, width).index_select(0, slots) for each in related]
        return torch.cat([cards, *heard], 1)

    def sum_by_group(self, cards: Tensor, seen: Decisions) -> Tensor:
        """(decisions, 3 * width): of the mover's cards, of the rival's and of the rest."""
        shares = (shares_in(seen)[:, :, None] * cards[:, None]).flatten(1)
        sums = shares.new_zeros(len(seen), shares.shape[1])
        return sums.scatter_add(0, seen.card_owners[:, None].expand_as(shares), shares)

    def spread(self, rows: Tensor, seen: Decisions) -> Tensor:
        """(decisions, width) -> (cards, width): each decision's row for each of its cards."""
        return rows.index_select(0, seen.card_owners)


IN_TORCH = Kernels()


def shares_in(seen: Decisions) -> Tensor:
    """(cards, 3): how much each counts in each group."""
    assert seen.cards is not None
    return seen.cards[:, :GROUPS].float() * (BY_GROUP / ONE)


def relations_of(deck_size: int) -> Tensor:
    scales = torch.tensor([1, BY_STRENGTH, BY_STRENGTH])[:, None, None]
    return torch.from_numpy(relations(deck_size)) * scales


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
        kernels = kernels_for(seen) or IN_TORCH
        heard, told = kernels.hear(cards, seen, relations), kernels.spread(self.tell(trunk), seen)
        cards = cards + self.down((self.up(heard) + told).relu())
        return cards, self.gather(kernels.sum_by_group(cards.relu(), seen))


class CardTrunk(ResidualTrunk):
    """A `CardLayer` beside each layer of the flat trunk."""

    relations: Tensor

    def __init__(self, shape: Shape) -> None:
        super().__init__(shape)
        self.card = nn.Linear(CARD.itemsize, shape.card_width)
        self.layers = nn.ModuleList(CardLayer(shape) for _ in range(shape.depth))
        self.register_buffer("relations", relations_of(shape.deck_size), persistent=False)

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

    A subclass may add heads, losses and a critic, and keeps the kernels. It cannot replace the
    trunk.

    Args:
        shape: its sizes, with a `card_width` that is a multiple of 32

    Attributes:
        use_kernels: False makes it run in torch on a CPU, as second derivatives need
    """

    trunk: CardTrunk
    use_kernels = True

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
        if output := (kernels_for(seen) or IN_TORCH).forward(self, seen):
            return output
        inner: dict[str, Tensor] = {}
        trunk = self.trunk(seen, inner)
        contexts = self.context(trunk).index_select(0, seen.owners)  # (moves, move_width)
        moves = contexts + self.move(seen.moves)
        moves = (moves + self.played(seen.of_played_cards(inner["cards"]))).relu()
        return Output(self._logits(moves), self.value(trunk)[:, 0], {"trunk": trunk})


def own_layers(network: CardNet) -> dict[str, nn.Module]:
    """By name: the layers that every `CardNet` has, without those that a subclass adds."""
    parts = {
        name: part for name in _PARTS if isinstance(part := getattr(network, name, 0), nn.Module)
    }
    return {
        name: layer
        for prefix, part in parts.items()
        for name, layer in part.named_modules(prefix=prefix, remove_duplicate=False)
    }


def is_as_built(network: CardNet) -> bool:
    """Whether those have the attributes, sizes and buffers that they were made with."""
    return _blueprint(network) == vars(network).get("_as_built")


def _blueprint(network: CardNet) -> list[Any]:
    return [network.shape] + [
        (
            name,
            type(layer),
            {key: vars(layer)[key] for key in vars(layer).keys() - _BOOKKEEPING},
            [(key, each.shape) for key, each in layer.named_parameters(recurse=False)],
            [each.float().numpy(force=True).tobytes() for each in layer.buffers(recurse=False)],
        )
        for name, layer in own_layers(network).items()
    ]
