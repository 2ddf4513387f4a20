"""The moves of many games in one append-only array, each linked to the move before it.

A history is then one index, its *head*, so a view keeps its history without copying it, and memory
follows the total number of moves rather than the longest game. Entry 0 holds the array's fill.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numba import int64
from numba.extending import intrinsic

from durak_env.core.devices import CPU, Device
from durak_env.core.jit import Array, kernel

EMPTY = 0  # the head of a history without moves


@intrinsic
def _claim(_context: Any, log: Any, _entries: Any) -> Any:
    """Add to the log's fill, and return it. A GPU's threads do so at once, and so atomically."""

    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        fill, entries = context.make_array(log)(context, builder, arguments[0]).data, arguments[1]
        if builder.module.triple.startswith("nvptx"):
            return builder.add(builder.atomic_rmw("add", fill, entries, "monotonic"), entries)
        builder.store(after := builder.add(builder.load(fill), entries), fill)
        return after

    return int64(log, int64), emit


@kernel
def append(log: Array, head: int, seat: int, action: int) -> int:
    """Add a move after `head`, and return the new head."""
    place: int = _claim(log, 1)  # type: ignore[call-arg, unused-ignore]
    log[place] = head << 16 | seat << 8 | action
    return place


@kernel
def read(log: Array, head: int) -> tuple[int, int, int]:
    """The previous head, the seat and the action."""
    return log[head] >> 16, log[head] >> 8 & 0xFF, log[head] & 0xFF


@kernel
def space_left(log: Array) -> int:
    return len(log) - 1 - log[0]


@kernel
def copy_history(log: Array, head: int, length: int, out: Array) -> int:
    """Copy a history to the end of the log `out`, and return its head there."""
    end: int = _claim(out, length)  # type: ignore[call-arg, unused-ignore]
    for place in range(end, end - length, -1):
        out[place] = (place - 1 if place > end - length + 1 else EMPTY) << 16 | log[head] & 0xFFFF
        head = log[head] >> 16
    return end if length else EMPTY


@kernel
def move_history(game: int, log: Array, heads: Array, lengths: Array, out: Array) -> None:
    heads[game] = copy_history(log, heads[game], lengths[game], out)


def compact(log: Array, heads: Array, lengths: Array, out: Array, device: Device = CPU) -> None:
    """Copy the histories at `heads` to the end of the log `out`, and point `heads` there."""
    device.each(move_history, len(heads), log, heads, lengths, out)


@kernel
def count_moves(log: Array, heads: Array, out: Array) -> None:
    for row in range(len(heads)):
        head, out[row] = heads[row], 0
        while head != EMPTY:
            head = log[head] >> 16
            out[row] += 1


def one_game(seats: Array, actions: Array) -> Array:
    """The log of these moves. The history of the first n has the head n."""
    return np.concatenate([[len(actions)], np.arange(len(actions)) << 16 | seats << 8 | actions])


def joined(parts: Sequence[tuple[Array, Array]]) -> tuple[Array, Array]:
    """One log and its heads, for several (log, heads). A log that parts share is copied once."""
    entries, all_heads, fill = [], [np.zeros(0, np.int64)], 0
    shifts: dict[int, int] = {}
    for log, heads in parts:
        if id(log) not in shifts:
            moves = log[1 : log[0] + 1]
            entries.append(np.where(moves >> 16 == EMPTY, moves, moves + (fill << 16)))
            shifts[id(log)], fill = fill, fill + len(moves)
        all_heads.append(np.where(heads == EMPTY, EMPTY, heads + shifts[id(log)]))
    return np.concatenate([[fill], *entries]), np.concatenate(all_heads)


def continued(log: Array, heads: Array, later: Array, later_heads: Array) -> tuple[Array, Array]:
    """A log and its heads, in which each history goes on with its counterpart in `later`."""
    lengths, ends = np.empty(len(heads), np.int64), later_heads.copy()
    count_moves(later, ends, lengths)
    whole = np.concatenate([log[: log[0] + 1], np.empty(lengths.sum(), np.int64)])
    compact(later, ends, lengths, whole)
    moved = lengths > 0
    whole[(ends - lengths + 1)[moved]] |= heads[moved] << 16
    return whole, np.where(moved, ends, heads)
