"""A rollout's rewards and advantages, and which of its turns to learn from.

A gradient costs three times what a move does, and most turns say little, so only some are kept.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from durak_env.core.devices import CPU, Device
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


def new_buffer(games: int, capacity: int, device: Device = CPU) -> RolloutBuffer:
    seats, previous = device.zeros((2, capacity))
    rewards, advantages = device.zeros((2, capacity), np.float32)
    ended, pending = device.zeros((2, capacity), np.bool_)
    latest, counts = device.zeros(games * MAX_SEATS) + NO_TURN, device.zeros(games, _COUNTS)
    return RolloutBuffer(seats, rewards, ended, previous, advantages, pending, latest, counts)


@kernel
def add_turn(buffer: RolloutBuffer, turn: int, seat: int, reward: float) -> None:
    buffer.seats[turn], buffer.rewards[turn] = seat, reward
    buffer.previous[turn], buffer.latest[seat] = buffer.latest[seat], turn


def left_over(buffer: RolloutBuffer, turns: Array, device: Device) -> dict[str, Array]:
    """What the next buffer must know of these pending turns, which will be its first rows."""
    rows = device.zeros(len(buffer.seats) + 1) + NO_TURN  # the last is for NO_TURN itself
    rows[turns] = (device.zeros(len(turns)) + 1).cumsum(0) - 1
    links = {"previous": rows[buffer.previous[turns]], "latest": rows[buffer.latest]}
    return links | {"seats": buffer.seats[turns], "rewards": buffer.rewards[turns]}


def carry_over(buffer: RolloutBuffer, left: dict[str, Array]) -> None:
    for name, column in left.items():
        getattr(buffer, name)[: len(column)] = column


@kernel
def seat_advantages(
    seat: int, buffer: RolloutBuffer, values: Array, gae_lambda: float, whole_games: bool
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


# Added to the two factors of a turn's priority, since every turn teaches the values something.
_ADVANTAGE_FLOOR, _IMPROBABILITY_FLOOR = 0.25, 0.3


def sample_by_priority(
    advantages: Tensor, played: Tensor, share: float, seed: int
) -> tuple[Tensor, Tensor]:
    """About this share of the indices, and importance weights with a mean of 1.

    A turn's chance follows the size of its policy gradient: its advantage, times how unlikely
    the move was. `played` is each move's probability.
    """
    if share == 1 or not len(advantages):
        return largest_advantages(advantages, 1), torch.ones_like(advantages)
    sizes = advantages.abs() / (advantages.square().mean().sqrt() + 1e-8)
    chances = (sizes + _ADVANTAGE_FLOOR) * (1 - played + _IMPROBABILITY_FLOOR)
    for _ in range(5):  # what is cut off at 1 goes to the others
        chances = (chances * (share / chances.mean())).clamp_max(1)
    draws = torch.from_numpy(np.random.default_rng(seed).random(len(chances)))
    kept = (draws.to(chances.device) < chances).nonzero()[:, 0]
    weights = 1 / chances[kept]
    return kept, weights / weights.mean()


def largest_advantages(advantages: Tensor, share: float) -> Tensor:
    """The indices of the given share of the advantages: those furthest from 0."""
    dropped = int(len(advantages) * (1 - share))
    if not dropped:
        return torch.arange(len(advantages), device=advantages.device)
    if advantages.is_cpu:  # where NumPy is quicker
        return torch.from_numpy(advantages.abs().numpy().argpartition(dropped)[dropped:])
    return advantages.abs().topk(len(advantages) - dropped, sorted=False).indices
