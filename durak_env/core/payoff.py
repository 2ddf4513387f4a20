"""What an ending is worth to each seat, and the durak rate that goes with it.

A *side* is the seats that win or lose together. One side loses, and the others share its stake.
"""

import numpy as np

from durak_env.core.jit import Array, kernel
from durak_env.core.state import NOBODY, State, States, team_mates


@kernel
def sides(state: State) -> int:
    return 2 if state.teams else state.players


@kernel
def same_side(state: State, seat: int, other: int) -> bool:
    return seat == other or team_mates(state, seat, other)


@kernel
def points(state: State, seat: int, durak: int) -> int:
    """The payoff in units of `escape_payoff`: a whole number, so that sums of it are exact."""
    if durak == NOBODY or seat >= state.players:
        return 0
    return 1 - sides(state) if same_side(state, seat, durak) else 1


@kernel
def payoff_if(state: State, seat: int, durak: int) -> float:
    return points(state, seat, durak) / (sides(state) - 1)


@kernel
def payoff(state: State, seat: int) -> float:
    return payoff_if(state, seat, state.durak)


@kernel
def escape_payoff(state: State) -> float:
    """What a seat gets when another side loses."""
    return 1 / (sides(state) - 1)


@kernel
def has_escaped(state: State, seat: int) -> bool:
    """Whether a seat's whole side is out of a running game, which is not about to be drawn."""
    if state.stock_size or same_side(state, seat, state.defender):
        return False
    holders = 0
    for other in range(state.players):
        if state.hand_sizes[other] and same_side(state, seat, other):
            return False
        holders += state.hand_sizes[other] > 0
    return holders > 1


@kernel
def payoff_given(state: State, seat: int, other: int, expected: float) -> float:
    """A seat's expected payoff when all that is known is what `other` expects."""
    return expected if same_side(state, seat, other) else -expected / (sides(state) - 1)


def durak_chance(state: State, payoffs: Array) -> Array:
    """The durak rates that go with expected payoffs, under the rules of `state`."""
    return np.clip(_as_rate(payoffs * (sides(state) - 1), sides(state)), 0, 1)


def durak_shares(states: States) -> Array:
    """(games, seats): each ending as an exact durak rate. The games have one set of rules."""
    scores = np.empty((len(states), states[0]["players"]), np.int64)
    _write_points(states, scores)
    return _as_rate(scores, sides(states[0]))


def _as_rate(scores: Array, side_count: int) -> Array:
    """1 for a loser's points, 0 for a winner's, and 1/sides if nobody has lost."""
    return (1 - scores) / side_count


@kernel
def _write_points(states: States, out: Array) -> None:
    for game in range(len(states)):
        for seat in range(out.shape[1]):
            out[game, seat] = points(states[game], seat, states[game].durak)
