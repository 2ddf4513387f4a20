"""Batches of decisions as tensors. Only legal moves are stored: about four of the 111 actions."""

import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Self

import torch
from torch import Tensor

ILLEGAL = -1e9  # a logit whose probability is 0, and whose entropy term is not NaN


@dataclasses.dataclass
class Columns:
    """Tensors with a row for each decision, or for each legal move if named in `BY_MOVE`."""

    BY_MOVE: ClassVar[tuple[str, ...]] = ()

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        """One batch after another."""
        return _combined(parts, lambda tensors, _: torch.cat(tensors))

    def to(self, device: torch.device | str) -> Self:
        return _combined([self], lambda tensors, _: moved(tensors[0], torch.device(device)))

    def select(self, rows: Tensor, moves: Tensor) -> Self:
        return _combined(
            [self], lambda tensors, by_move: _taken(tensors[0], moves if by_move else rows)
        )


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
    parts: Sequence[Any], combine: Callable[[list[Tensor], bool], Tensor], by_move: bool = False
) -> Any:
    first = parts[0]
    if not isinstance(first, Columns):
        return None if first is None else combine(list(parts), by_move)
    names: tuple[str, ...] = first.__match_args__
    return type(first)(
        *(
            _combined([getattr(part, name) for part in parts], combine, name in first.BY_MOVE)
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
    """

    counts: Tensor
    actions: Tensor
    situations: Tensor | None = None
    moves: Tensor | None = None
    observation: Tensor | None = None
    history: Tensor | None = None

    BY_MOVE = ("actions", "moves")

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

    def by_decision(self, numbers: Tensor, fill: float = ILLEGAL) -> Tensor:
        """(moves,) -> (most legal moves, decisions). The default `fill` suits logits."""
        # Decisions come last because a softmax over a short last dimension is slow.
        places = torch.arange(len(numbers), device=numbers.device) - self.starts[self.owners]
        most: Any = self.counts.max().item()  # `int` would stop an export
        padded = numbers.new_full((most, len(self)), fill)
        return padded.index_put((places, self.owners), numbers)

    def moves_of(self, rows: Tensor) -> Tensor:
        """The indices of all the moves of these decisions."""
        counts = self.counts[rows]
        moves = (self.starts[rows] - (counts.cumsum(0) - counts)).repeat_interleave(counts)
        return moves.add_(torch.arange(len(moves), device=moves.device))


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
