"""Generalised advantage estimation (Schulman et al., 2016) along each seat's own turns."""

import numpy as np

from durak_env.core.jit import Array, kernel


def advantages_of(
    seats: Array, values: Array, payoffs: Array, ended: Array, gae_lambda: float
) -> tuple[Array, Array]:
    """The advantage of each turn, and whether it is still waiting for what follows it.

    Turns are in the order of play. `seats` numbers each (game, seat) pair, `ended` marks a seat's
    last turn in a game, and `payoffs` holds its payoff there. Nothing is discounted.
    """
    advantages, waiting = np.zeros(len(seats), np.float32), np.zeros(len(seats), np.bool_)
    next_turns = np.full(seats.max(initial=0) + 1, -1)
    _scan(seats, values, payoffs, ended, gae_lambda, next_turns, advantages, waiting)
    return advantages, waiting


@kernel
def _scan(
    seats: Array,
    values: Array,
    payoffs: Array,
    ended: Array,
    gae_lambda: float,
    next_turns: Array,
    advantages: Array,
    waiting: Array,
) -> None:
    for turn in range(len(seats) - 1, -1, -1):
        after = next_turns[seats[turn]]
        next_turns[seats[turn]] = turn
        if ended[turn]:
            advantages[turn] = payoffs[turn] - values[turn]
        elif after < 0:
            waiting[turn] = True
        else:
            advantages[turn] = values[after] - values[turn] + gae_lambda * advantages[after]
