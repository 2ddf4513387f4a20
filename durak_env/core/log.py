"""The moves of many games in one append-only array, each linked to the move before it.

A history is then one index, its *head*, so a view keeps its history without copying it, and memory
follows the total number of moves rather than the longest game. Entry 0 holds the array's fill.
"""

from collections.abc import Sequence

import numpy as np

from durak_env.core.jit import Array, kernel

EMPTY = 0  # the head of a history without moves


@kernel
def append(log: Array, head: int, seat: int, action: int) -> int:
    """Add a move after `head`, and return the new head."""
    log[0] += 1
    log[log[0]] = head << 16 | seat << 8 | action
    return log[0]


@kernel
def read(log: Array, head: int) -> tuple[int, int, int]:
    """The previous head, the seat and the action."""
    return log[head] >> 16, log[head] >> 8 & 0xFF, log[head] & 0xFF


@kernel
def space_left(log: Array) -> int:
    return len(log) - 1 - log[0]


@kernel
def compact(log: Array, heads: Array, lengths: Array, out: Array) -> None:
    """Copy the histories at `heads` to the end of the log `out`, and point `heads` there."""
    for game in range(len(heads)):
        head, start = heads[game], out[0] + 1
        out[0] += lengths[game]
        heads[game] = out[0] if lengths[game] else EMPTY
        for place in range(out[0], start - 1, -1):
            out[place] = (place - 1 if place > start else EMPTY) << 16 | log[head] & 0xFFFF
            head = log[head] >> 16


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
