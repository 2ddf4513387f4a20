"""Batches of decisions as tensors. Only legal moves are stored: about four of the 111 actions."""

import copy
import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Self

import torch
from torch import Tensor

ILLEGAL = -1e9  # a logit whose probability is 0, and whose entropy term is not NaN


@dataclasses.dataclass
class Columns:
    """Tensors with a row for each decision, unless `BY_MOVE` or `BY_CARD` names them."""

    BY_MOVE: ClassVar[tuple[str, ...]] = ()
    BY_CARD: ClassVar[tuple[str, ...]] = ()

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        """One batch after another.

        Args:
            parts: the batches, in order
        """
        return _combined(parts, lambda tensors, _: torch.cat(tensors))

    def to(self, device: torch.device | str) -> Self:
        """The same batch on another device.

        Args:
            device: such as "cuda"
        """
        return _combined([self], lambda tensors, _: moved(tensors[0], torch.device(device)))

    def select(self, rows: Tensor, seen: "Decisions") -> Self:
        """These rows with their moves and cards, which lie as in `seen`."""
        indices = {"decision": rows, "move": _members(seen.counts, rows)}
        if seen.card_counts is not None:
            indices["card"] = _members(seen.card_counts, rows)
        return _combined([self], lambda tensors, unit: _taken(tensors[0], indices[unit]))


def _taken(tensor: Tensor, rows: Tensor) -> Tensor:
    """NumPy copies short rows of bytes twice as fast as torch."""
    if tensor.is_cpu and tensor.dtype == torch.uint8:
        return torch.from_numpy(tensor.numpy().take(rows.numpy(), 0))
    return tensor.index_select(0, rows)


def moved(tensor: Tensor, device: torch.device) -> Tensor:
    """Through pinned memory, a copy to a GPU holds up neither this thread nor the others."""
    if device.type == "cuda" and tensor.is_cpu:
        return tensor.pin_memory().to(device, non_blocking=True)
    return tensor.to(device)


def _combined(
    parts: Sequence[Any], combine: Callable[[list[Tensor], str], Tensor], unit: str = ""
) -> Any:
    first = parts[0]
    if not isinstance(first, Columns):
        return None if first is None else combine(list(parts), unit)
    names: tuple[str, ...] = first.__match_args__
    units = dict.fromkeys(first.BY_MOVE, "move") | dict.fromkeys(first.BY_CARD, "card")
    return type(first)(
        *(
            _combined([getattr(part, name) for part in parts], combine, units.get(name, "decision"))
            for name in names
        )
    )


@dataclasses.dataclass
class Decisions(Columns):
    """What movers may know. An input that the network does not name in `reads` is None.

    Attributes:
        counts: (decisions,) how many legal moves each has
        actions: (moves,) the action ids of all legal moves, decision after decision
        situations: (decisions, situation_size) uint8, the built-in features, in sixteenths
        moves: (moves, move_size) uint8, the built-in features of each legal move
        observation: (decisions, observation_size) float32
        history: (decisions, history_length, 2) int64, as in `Step.history`
        card_counts: (decisions,) how many cards each has in play
        cards: (cards, 32) uint8, the features of those cards, decision after decision
        card_places: (cards,) uint8, 4 times the ranks below the ace, plus 0 for trumps or 1 to 3
        move_cards: (moves,) uint8, which of its decision's cards a move plays, from 1; else 0
    """

    counts: Tensor
    actions: Tensor
    situations: Tensor | None = None
    moves: Tensor | None = None
    observation: Tensor | None = None
    history: Tensor | None = None
    card_counts: Tensor | None = None
    cards: Tensor | None = None
    card_places: Tensor | None = None
    move_cards: Tensor | None = None

    BY_MOVE = ("actions", "moves", "move_cards")
    BY_CARD = ("cards", "card_places")

    def __len__(self) -> int:
        return len(self.counts)

    @functools.cached_property
    def starts(self) -> Tensor:
        """(decisions,) the index of each one's first move."""
        return self.counts.cumsum(0) - self.counts

    @functools.cached_property
    def owners(self) -> Tensor:
        """(moves,) the decision that each belongs to."""
        return torch.repeat_interleave(self.counts, output_size=len(self.actions))

    @functools.cached_property
    def card_owners(self) -> Tensor:
        """(cards,) the decision that each belongs to."""
        assert self.card_counts is not None
        assert self.cards is not None
        return torch.repeat_interleave(self.card_counts, output_size=len(self.cards))

    @functools.cached_property
    def card_starts(self) -> Tensor:
        """(decisions,) the index of each one's first card."""
        if self.card_counts is None:
            raise ValueError('this needs "cards" among the network\'s reads')
        return self.card_counts.cumsum(0) - self.card_counts

    def pad_cards(self, by_card: Tensor) -> tuple[Tensor, Tensor]:
        """(cards, ...) -> (decisions, most cards, ...) padded with zeros, and a mask for it.

        The mask, (decisions, most cards), is True where there is a card.

        Args:
            by_card: a row for each card in play, such as `cards` or a layer's output for them
        """
        starts, counts = self.card_starts, self.card_counts
        assert counts is not None
        most: Any = counts.max().clamp_min(2).item()  # `int` would stop an export
        torch._check(most >= 2)  # noqa: SLF001 (and so would an axis that might broadcast)
        places = torch.arange(most, device=starts.device)
        mask = places < counts[:, None]
        rows = torch.cat([torch.zeros_like(by_card[:1]), by_card])
        return rows[(starts[:, None] + places + 1) * mask], mask

    def unpad_cards(self, padded: Tensor) -> Tensor:
        """(decisions, most cards, ...) -> (cards, ...): the reverse of `pad_cards`.

        Args:
            padded: a row for each card and each place of padding
        """
        starts, owners = self.card_starts, self.card_owners
        return padded[owners, torch.arange(len(owners), device=owners.device) - starts[owners]]

    def of_played_cards(self, by_card: Tensor) -> Tensor:
        """(cards, width) -> (moves, width): the row of each move's card, or else zeros.

        Args:
            by_card: a row for each card in play
        """
        before = self.card_starts[self.owners]
        assert self.move_cards is not None
        numbers = self.move_cards.long()
        return by_card.index_select(0, before + (numbers - 1).clamp_min(0)) * (numbers > 0)[:, None]

    def by_decision(self, numbers: Tensor, fill: float = ILLEGAL) -> Tensor:
        """(moves,) -> (most legal moves, decisions), so that a column is one decision.

        Args:
            numbers: one for each legal move
            fill: what pads a short column; the default suits logits, and 0 suits a sum
        """
        # Decisions come last because a softmax over a short last dimension is slow.
        places = torch.arange(len(numbers), device=numbers.device) - self.starts[self.owners]
        most: Any = self.counts.max().item()  # `int` would stop an export
        padded = numbers.new_full((most, len(self)), fill)
        return padded.index_put((places, self.owners), numbers)


def with_kernels(seen: Decisions, kernels: Any) -> Decisions:
    """The same batch, on which a `CardNet` may use these kernels."""
    marked = copy.copy(seen)
    vars(marked)["_kernels"] = kernels, seen
    return marked


def kernels_for(seen: Decisions) -> Any:
    """None once an input has been replaced, since kernels check no types or sizes."""
    kernels, made = vars(seen).get("_kernels", (None, seen))
    is_as_made = all(getattr(seen, name) is getattr(made, name) for name in seen.__match_args__)
    return kernels if is_as_made else None


def _members(counts: Tensor, rows: Tensor) -> Tensor:
    """Of groups that lie end to end, with these sizes: the indices in the groups `rows`."""
    sizes = counts[rows]
    indices = (counts.cumsum(0)[rows] - sizes.cumsum(0)).repeat_interleave(sizes)
    return indices.add_(torch.arange(len(indices), device=indices.device))


@dataclasses.dataclass
class Hidden(Columns):
    """What movers may not know. Only the trainer can make it, and `forward` never gets it.

    Attributes:
        hands: (decisions, 6, deck_size) bool, clockwise from the mover, as in `rules.cards`
        stock: (decisions, deck_size) uint8, each card's height in the stock; 1 is the face-up one
        features: (decisions, size) uint8, as the built-in critic reads them
    """

    hands: Tensor | None = None
    stock: Tensor | None = None
    features: Tensor | None = None
