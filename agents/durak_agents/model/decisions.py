"""A batch of decisions as tensors. Only legal moves are stored: about four of the 111 actions."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import Self

import torch
from torch import Tensor

from durak_env.core.jit import Array

ILLEGAL = -1e9  # a logit whose probability is 0, and whose entropy term is not NaN


@dataclasses.dataclass
class Decisions:
    situations: Tensor  # (decisions, features)
    counts: Tensor  # (decisions,) legal moves of each
    moves: Tensor  # (legal moves, features), decision after decision
    actions: Tensor  # (legal moves,) their action ids

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        names = [field.name for field in dataclasses.fields(cls)]
        return cls(*(torch.cat([getattr(part, name) for part in parts]) for name in names))

    def __len__(self) -> int:
        return len(self.counts)

    def __getitem__(self, indices: Array) -> "Decisions":
        rows = torch.from_numpy(indices).to(self.counts.device)
        counts = self.counts[rows]
        shifts = self.starts[rows] - (counts.cumsum(0) - counts)
        moves = shifts.repeat_interleave(counts)
        moves += torch.arange(len(moves), device=moves.device)
        return Decisions(
            self.situations.index_select(0, rows),
            counts,
            self.moves.index_select(0, moves),
            self.actions[moves],
        )

    def to(self, device: torch.device) -> "Decisions":
        parts = self.situations, self.counts, self.moves, self.actions
        return Decisions(*(part.to(device) for part in parts))

    @functools.cached_property
    def starts(self) -> Tensor:
        """(decisions,) the index of each one's first move."""
        return self.counts.cumsum(0) - self.counts

    @functools.cached_property
    def owners(self) -> Tensor:
        """(legal moves,) the decision that each belongs to."""
        return torch.repeat_interleave(self.counts, output_size=len(self.actions))

    def by_decision(self, logits: Tensor) -> Tensor:
        """(legal moves,) -> (most legal moves, decisions), padded with ILLEGAL.

        Decisions come last because a softmax over a short last dimension is slow.
        """
        places = torch.arange(len(logits), device=logits.device) - self.starts[self.owners]
        padded = logits.new_full((int(self.counts.max()), len(self)), ILLEGAL)
        return padded.index_put((places, self.owners), logits)
