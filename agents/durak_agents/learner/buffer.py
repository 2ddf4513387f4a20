"""A rollout's rewards and advantages, and which of its turns to learn from.

A gradient costs three times what a move does, and most turns say little, so only some are kept.
"""

from typing import NamedTuple

import numpy as np

from durak_env.core.jit import Array, kernel
from durak_env.core.state import MAX_SEATS

NO_TURN = -1
COUNTED = "games", "moves", "truncated", "could_transfer", "transferred", "stalled"
_COUNTS = np.dtype([(name, np.int64) for name in COUNTED])


class RolloutBuffer(NamedTuple):
    """A row for each turn, in the order of play. Seats are numbered MAX_SEATS * game + seat."""

    seats: Array
    rewards: Array  # what the seat received before its next turn
    ended: Array  # whether it was the seat's last turn of a game
    previous: Array  # the seat's turn before this one, or NO_TURN
    advantages: Array
    pending: Array  # whether the advantage depends on turns that are still to be played
    latest: Array  # (seats,) each one's latest turn, or NO_TURN
    counts: Array  # (games,) what is COUNTED for the log
    size: Array  # (1,) how many rows are in use


def new_buffer(games: int, capacity: int) -> RolloutBuffer:
    seats, previous = np.zeros((2, capacity), np.int64)
    rewards, advantages = np.zeros((2, capacity), np.float32)
    ended, pending = np.zeros((2, capacity), np.bool_)
    latest, counts = np.full(games * MAX_SEATS, NO_TURN), np.zeros(games, _COUNTS)
    size = np.zeros(1, np.int64)
    return RolloutBuffer(seats, rewards, ended, previous, advantages, pending, latest, counts, size)


@kernel
def add_turn(buffer: RolloutBuffer, turn: int, seat: int, reward: float) -> None:
    buffer.seats[turn], buffer.rewards[turn] = seat, reward
    buffer.previous[turn], buffer.latest[seat] = buffer.latest[seat], turn


@kernel
def carry_over(buffer: RolloutBuffer, seats: Array, rewards: Array) -> None:
    """Begin a buffer with the pending turns of the last rollout."""
    for turn in range(len(seats)):
        add_turn(buffer, turn, seats[turn], rewards[turn])
    buffer.size[0] = len(seats)


@kernel
def seat_advantages(
    buffer: RolloutBuffer, seat: int, values: Array, gae_lambda: float, whole_games: bool
) -> None:
    """GAE (Schulman et al., 2016), undiscounted, backwards along one seat's own turns.

    Its latest turn in a game that goes on is pending. With `whole_games`, all of that game's are.
    """
    turn, after = buffer.latest[seat], NO_TURN
    while turn != NO_TURN:
        if buffer.ended[turn]:
            buffer.advantages[turn] = buffer.rewards[turn] - values[turn]
        elif after == NO_TURN or (whole_games and buffer.pending[after]):
            buffer.pending[turn] = True
        else:
            td_error = buffer.rewards[turn] + values[after] - values[turn]
            buffer.advantages[turn] = td_error + gae_lambda * buffer.advantages[after]
        turn, after = buffer.previous[turn], turn


@kernel
def compute_advantages(
    buffer: RolloutBuffer, values: Array, gae_lambda: float, whole_games: bool
) -> None:
    for seat in range(len(buffer.latest)):
        seat_advantages(buffer, seat, values, gae_lambda, whole_games)


# Added to the two factors of a turn's priority, since every turn teaches the values something.
_ADVANTAGE_FLOOR, _IMPROBABILITY_FLOOR = 0.25, 0.3


def sample_by_priority(
    advantages: Array, played: Array, share: float, seed: int
) -> tuple[Array, Array]:
    """About this share of the indices, and importance weights with a mean of 1.

    A turn's chance follows the size of its policy gradient: its advantage, times how unlikely
    the move was. `played` is each move's probability.
    """
    if share == 1 or not len(advantages):
        return np.arange(len(advantages)), np.ones(len(advantages), np.float32)
    sizes = np.abs(advantages) / (np.sqrt(np.square(advantages).mean()) + 1e-8)
    chances = (sizes + _ADVANTAGE_FLOOR) * (1 - played + _IMPROBABILITY_FLOOR)
    for _ in range(5):  # what is cut off at 1 goes to the others
        chances = np.minimum(chances * (share / chances.mean()), 1)
    kept = np.flatnonzero(np.random.default_rng(seed).random(len(chances)) < chances)
    weights = 1 / chances[kept]
    return kept, weights * (len(kept) / (weights.sum() or 1))


def largest_advantages(advantages: Array, share: float) -> Array:
    """The indices of the given share of the advantages: those furthest from 0."""
    dropped = int(len(advantages) * (1 - share))
    if not dropped:
        return np.arange(len(advantages))
    return np.abs(advantages).argpartition(dropped)[dropped:]
