"""A rollout's turns in the order of play, their advantages, and which of them to learn from.

The estimate is the generalised one of Schulman et al., 2016, along each seat's own turns.
A gradient costs three times what a move does, and most turns say little, so only some are kept.
"""

import numpy as np

from durak_agents.learner.turns import Turns
from durak_env.core.jit import Array, kernel
from durak_env.core.state import MAX_SEATS

NO_TURN = -1


class Ledger:
    """Seats are numbered through all games, as MAX_SEATS * game + seat."""

    def __init__(self, games: int, capacity: int) -> None:
        self.parts: list[Turns] = []
        self.count = 0
        self.seats = np.empty(capacity, np.int64)
        self.rewards, self.ended = np.zeros(capacity, np.float32), np.zeros(capacity, np.bool_)
        self.latest = np.full(games * MAX_SEATS, NO_TURN)  # each seat's latest turn in its game

    def add(self, turns: Turns, seats: Array, rewards: Array | float = 0.0) -> None:
        rows = slice(self.count, self.count + len(seats))
        self.seats[rows], self.rewards[rows] = seats, rewards
        self.latest[seats] = np.arange(rows.start, rows.stop)  # of a repeated seat, the last stays
        self.parts.append(turns)
        self.count = rows.stop

    def have_played(self, seats: Array) -> Array:
        return self.latest[seats] != NO_TURN


def advantages_of(
    seats: Array,
    values: Array,
    rewards: Array,
    ended: Array,
    gae_lambda: float,
    whole_games: bool = False,
) -> tuple[Array, Array]:
    """The advantage of each turn, and whether it is still waiting for what follows it.

    Turns are in the order of play. `seats` numbers each (game, seat) pair, and `ended` marks a
    seat's last turn in a game. A reward is what came before the seat's next turn, undiscounted.
    With `whole_games`, every turn of a game that goes on is waiting.
    """
    advantages, waiting = np.zeros(len(seats), np.float32), np.zeros(len(seats), np.bool_)
    next_turns = np.full(seats.max(initial=0) + 1, -1)
    _scan(seats, values, rewards, ended, gae_lambda, whole_games, next_turns, advantages, waiting)
    return advantages, waiting


@kernel
def _scan(
    seats: Array,
    values: Array,
    rewards: Array,
    ended: Array,
    gae_lambda: float,
    whole_games: bool,
    next_turns: Array,
    advantages: Array,
    waiting: Array,
) -> None:
    for turn in range(len(seats) - 1, -1, -1):
        after = next_turns[seats[turn]]
        next_turns[seats[turn]] = turn
        if ended[turn]:
            advantages[turn] = rewards[turn] - values[turn]
        elif after < 0 or (whole_games and waiting[after]):
            waiting[turn] = True
        else:
            surprise = rewards[turn] + values[after] - values[turn]
            advantages[turn] = surprise + gae_lambda * advantages[after]


# Added to the two factors of a turn's chance, since every turn teaches the values something.
_LEAST_ADVANTAGE, _LEAST_SURPRISE = 0.25, 0.3


def by_chance(advantages: Array, played: Array, share: float, seed: int) -> tuple[Array, Array]:
    """About this share of the indices, and weights with a mean of 1 that undo the bias.

    A turn's chance follows the size of its policy gradient: its advantage, times how unlikely
    the move was. `played` is each move's probability.
    """
    if share == 1 or not len(advantages):
        return np.arange(len(advantages)), np.ones(len(advantages), np.float32)
    sizes = np.abs(advantages) / (np.sqrt(np.square(advantages).mean()) + 1e-8)
    chances = (sizes + _LEAST_ADVANTAGE) * (1 - played + _LEAST_SURPRISE)
    for _ in range(5):  # what is cut off at 1 goes to the others
        chances = np.minimum(chances * (share / chances.mean()), 1)
    kept = np.flatnonzero(np.random.default_rng(seed).random(len(chances)) < chances)
    weights = 1 / chances[kept]
    return kept, weights * (len(kept) / (weights.sum() or 1))


def by_size(advantages: Array, share: float) -> Array:
    """The indices of the given share of the advantages: those furthest from 0."""
    dropped = int(len(advantages) * (1 - share))
    if not dropped:
        return np.arange(len(advantages))
    return np.abs(advantages).argpartition(dropped)[dropped:]
