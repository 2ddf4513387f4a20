"""A rollout's turns in the order of play, what followed each, and so their advantages.

The estimate is the generalised one of Schulman et al., 2016, along each seat's own turns.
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
