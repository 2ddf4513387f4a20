"""`CardNet`'s sums over cards on a GPU, in place of torch's grids and scatters.

They work on rows of bf16 that lie end to end. A thread has a *word* of a row: four numbers.
"""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
import torch
from torch import Tensor

from durak_agents.model.cardnet import Kernels, shares_in
from durak_agents.model.decisions import Decisions
from durak_env.core.jit import Array, kernel
from durak_env.gpu.device import Gpu

Four: TypeAlias = tuple[Any, Any, Any, Any]  # float32
Rows: TypeAlias = tuple[Array, Array, Array]  # each card's decision; each one's first card, cards
_NOUGHT = (np.float32(0),) * 4
_ONE = np.float32(1)


@dataclasses.dataclass(frozen=True)
class GpuKernels(Kernels):
    """What is not in bf16 is left to torch."""

    gpu: Gpu

    def hear(self, cards: Tensor, seen: Decisions, relations: Tensor) -> Tensor:
        if cards.dtype != torch.bfloat16 or relations.requires_grad or len(relations) != 3:
            return super().hear(cards, seen, relations)
        given = seen.card_places, relations.float()
        hear = self._map(_hear, (len(cards), 4), seen, *given)
        back = self._map(_hear_back, (len(cards), 1), seen, *given)
        return _linear(cards[:, None], hear, back).flatten(1)

    def sum_by_group(self, cards: Tensor, seen: Decisions) -> Tensor:
        if cards.dtype != torch.bfloat16:
            return super().sum_by_group(cards, seen)
        return _linear(cards[:, None], *self._sum_and_spread(seen, shares_in(seen))).flatten(1)

    def spread(self, rows: Tensor, seen: Decisions) -> Tensor:
        if rows.dtype != torch.bfloat16:
            return super().spread(rows, seen)
        total, spread = self._sum_and_spread(seen, rows.new_ones(len(seen.card_owners), 1))
        return _linear(rows[:, None], spread, total)[:, 0]

    def _sum_and_spread(self, seen: Decisions, shares: Tensor) -> tuple[Any, Any]:
        cards, groups = (shares := shares.float()).shape
        total = self._map(_sum, (len(seen), groups), seen, shares)
        return total, self._map(_spread, (cards, 1), seen, shares)

    def _map(self, step: Any, size: tuple[int, int], seen: Decisions, *given: Any) -> Any:
        """A function from a tensor (rows, parts, width) to one whose first axes have `size`."""
        rows = seen.card_owners, seen.card_starts, seen.card_counts
        return functools.partial(self._call, step, size, rows, given)

    def _call(self, step: Any, size: Any, rows: Any, given: Any, inputs: Tensor) -> Tensor:
        out, put = inputs.new_empty(*size, inputs.shape[2]), self.gpu.put
        words = put(inputs).view(torch.int64), out.view(torch.int64)
        arguments = tuple(map(put, rows)), *map(put, given), *words
        self.gpu.each(step, len(out) * words[1].shape[2], *arguments)
        return out


class _Linear(torch.autograd.Function):
    """A linear map, whose gradient is its transpose."""

    @staticmethod
    def forward(context: Any, inputs: Tensor, function: Any, transpose: Any) -> Tensor:
        context.maps = transpose, function
        return function(inputs.detach())

    @staticmethod
    def backward(context: Any, *grad_outputs: Tensor) -> tuple[Tensor, None, None]:
        return _linear(grad_outputs[0], *context.maps), None, None


_linear: Callable[..., Tensor] = _Linear.apply


@kernel
def _hear(thread: int, rows: Rows, places: Array, relations: Array, x: Array, out: Array) -> None:
    (card, word), twins, weaker, stronger = divmod(thread, out.shape[2]), _NOUGHT, _NOUGHT, _NOUGHT
    for other in _cards_of(rows[0][card], rows):
        mine, theirs, numbers = places[card], places[other], x[other, 0, word]
        twins = _plus(twins, relations[0, mine, theirs], numbers)
        weaker = _plus(weaker, relations[1, mine, theirs], numbers)
        stronger = _plus(stronger, relations[2, mine, theirs], numbers)
    out[card, 0, word], out[card, 1, word] = x[card, 0, word], _word(twins)
    out[card, 2, word], out[card, 3, word] = _word(weaker), _word(stronger)


@kernel
def _hear_back(
    thread: int, rows: Rows, places: Array, relations: Array, x: Array, out: Array
) -> None:
    card, word = divmod(thread, out.shape[2])
    total = _plus(_NOUGHT, _ONE, x[card, 0, word])
    for other in _cards_of(rows[0][card], rows):
        for kind in range(3):
            weight = relations[kind, places[other], places[card]]
            if weight != 0:
                total = _plus(total, weight, x[other, 1 + kind, word])
    out[card, 0, word] = _word(total)


@kernel
def _sum(thread: int, rows: Rows, shares: Array, x: Array, out: Array) -> None:
    decision, word = divmod(thread, out.shape[2])
    for group in range(out.shape[1]):
        total = _NOUGHT
        for card in _cards_of(decision, rows):
            total = _plus(total, shares[card, group], x[card, 0, word])
        out[decision, group, word] = _word(total)


@kernel
def _spread(thread: int, rows: Rows, shares: Array, x: Array, out: Array) -> None:
    (card, word), total = divmod(thread, out.shape[2]), _NOUGHT
    for group in range(x.shape[1]):
        total = _plus(total, shares[card, group], x[rows[0][card], group, word])
    out[card, 0, word] = _word(total)


@kernel
def _cards_of(decision: int, rows: Rows) -> range:
    return range(rows[1][decision], rows[1][decision] + rows[2][decision])


@kernel
def _plus(total: Four, weight: Any, word: int) -> Four:
    return (
        total[0] + weight * _widened(word),
        total[1] + weight * _widened(word >> 16),
        total[2] + weight * _widened(word >> 32),
        total[3] + weight * _widened(word >> 48),
    )


@kernel
def _word(four: Four) -> int:
    return _bf16(four[0]) | _bf16(four[1]) << 16 | _bf16(four[2]) << 32 | _bf16(four[3]) << 48


@kernel
def _widened(bits: int) -> Any:
    """The lowest 16 bits, which are the upper half of a float32."""
    return np.int32(bits << 16).view(np.float32)


@kernel
def _bf16(number: float) -> Any:
    bits = np.int64(np.float32(number).view(np.int32))
    return (bits + 0x7FFF + (bits >> 16 & 1)) >> 16 & 0xFFFF if number == number else 0x7FC0
