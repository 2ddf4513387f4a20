"""Which moves of a game were costly, judged only by what the seat that made them knew."""

import threading
import time
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from durak_agents.search.beliefs import sample_worlds
from durak_agents.search.rollouts import TO_THE_END, lambda_returns, rollout_payoffs
from durak_agents.search.solver import WORTH, Solver, is_endgame
from durak_agents.table import limits
from durak_agents.table.playouts import stop_if
from durak_env.batch.batched import BatchedAgent
from durak_env.core.jit import Array
from durak_env.core.payoff import durak_chance, escape_payoff
from durak_env.game.game import Game
from durak_env.game.view import View
from durak_env.notation.moves import Move

Choices = dict[int, tuple[Game, Move]]  # by the move's index: the game before it, and the move

_FIRST_NODES, _GROWTH = 200, 8  # of the solver's look at a move, from round to round
_GLANCE, _LOOK = 16, 600  # worlds: for every move, and then for the played one and the best other
_DEPTH = 6  # decisions for each seat, after which a network's values end a glance
_LEAST_COST, _CLEAR = 0.05, 3  # in the chance of ending as durak; and in standard errors


class Mistake(NamedTuple):
    better: Move
    cost: float  # by how much the played move raised the chance of ending as durak
    margin: float | None  # of its 95% interval; None if the solver has proved it


def solved(choices: Choices, unwanted: threading.Event) -> dict[int, dict[Move, str]]:
    """The values of the moves in endgames. Each gets a small look before any gets a long one."""
    endgames = {
        index: game for index, (game, _) in choices.items() if is_endgame(game.kernel_state)
    }
    values = {
        index: dict.fromkeys(game.legal_moves(), "unknown") for index, game in endgames.items()
    }
    solver, most = Solver(limits.REVIEW_NODES), _FIRST_NODES
    waiting = [(index, move) for index in reversed(values) for move in values[index]]  # for proofs
    while waiting and solver.nodes < limits.REVIEW_NODES:
        for index, move in waiting:
            stop_if(unwanted)
            state, rules = endgames[index].kernel_state, endgames[index].rules
            values[index][move] = solver.move_value(state, rules.action_id(move), most)
        waiting = [(index, move) for index, move in waiting if values[index][move] == "unknown"]
        most *= _GROWTH
    return values


def mistakes_in(
    choices: Choices,
    values: dict[int, dict[Move, str]],
    judge: BatchedAgent,
    unwanted: threading.Event,
) -> tuple[dict[int, Mistake], int]:
    """Those that are proved or clear of the noise, and how many choices there was no time for."""
    found, suspects, deadline = {}, [], time.monotonic() + limits.JUDGING_SECONDS
    left = len(choices)
    for index, (game, played) in reversed(choices.items()):  # late moves matter most
        stop_if(unwanted)
        view, known = game.view(game.to_move or 0), values.get(index, {})
        if proved := _proved(view, played, known):
            found[index] = proved
        # Rollouts may not overrule the solver: a move stays in doubt only if it could be better.
        worst = WORTH.get(known.get(played, ""), -1)
        others = [
            m for m in view.legal_moves() if m != played and WORTH.get(known.get(m, ""), 1) > worst
        ]
        if others and not proved:
            if time.monotonic() > deadline - limits.JUDGING_SECONDS / 2:
                continue
            gains = _gains(judge, view, played, others, _GLANCE, 2 * index).mean(1)
            if gains.max() > _LEAST_COST / 2:
                suspects.append((gains.max(), index, view, others[gains.argmax()]))
                continue
        left -= 1

    # On new worlds, since the best of several noisy moves looks better than it is, and to the end,
    # since the errors of a network's values do not average out.
    for _, index, view, better in sorted(suspects, key=lambda each: -each[0]):
        stop_if(unwanted)
        if time.monotonic() > deadline:
            break
        (gains,) = _gains(judge, view, choices[index][1], [better], _LOOK, 2 * index + 1)
        cost, error, left = float(gains.mean()), float(gains.std(ddof=1)) / _LOOK**0.5, left - 1
        if cost >= max(_LEAST_COST, _CLEAR * error):
            found[index] = Mistake(better, cost, 1.96 * error)
    return found, left


def _proved(view: View, played: Move, values: dict[Move, str]) -> Mistake | None:
    better = max(values, key=lambda move: WORTH.get(values[move], -2), default=played)
    if WORTH.get(values.get(played, ""), 1) >= WORTH.get(values.get(better, ""), -1):
        return None
    payoffs = {"loss": -1.0, "draw": 0.0, "win": escape_payoff(view.kernel_state)}
    both = np.array([payoffs[values[played]], payoffs[values[better]]])
    return Mistake(better, float(np.subtract(*durak_chance(view.kernel_state, both))), None)


def _gains(
    judge: BatchedAgent, view: View, played: Move, others: Sequence[Move], count: int, key: int
) -> Array:
    """(others, worlds): by how much each would have lowered the chance of ending as durak."""
    worlds = sample_worlds(view.kernel_state, count, key)
    actions = np.array([view.rules.action_id(move) for move in (played, *others)])
    if judge.has_values and count == _GLANCE:
        payoffs = lambda_returns(judge, view, worlds, actions, _DEPTH * view.rules.players)
    else:
        payoffs = rollout_payoffs(judge, view, worlds, actions, TO_THE_END)
    chances = durak_chance(view.kernel_state, payoffs)
    return chances[0] - chances[1:]
