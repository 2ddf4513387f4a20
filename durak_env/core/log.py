"""The moves of many games in one append-only array, each linked to the move before it.

A history is then one index, its *head*, so a view keeps its history without copying it, and memory
follows the total number of moves rather than the longest game. Entry 0 holds the array's fill.
"""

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
    """Copy the histories at `heads` to the empty log `out`, and point `heads` there."""
    for game in range(len(heads)):
        head, start = heads[game], out[0] + 1
        out[0] += lengths[game]
        heads[game] = out[0] if lengths[game] else EMPTY
        for place in range(out[0], start - 1, -1):
            out[place] = (place - 1 if place > start else EMPTY) << 16 | log[head] & 0xFFFF
            head = log[head] >> 16
