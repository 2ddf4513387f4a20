"""What moves are worth, by playing a policy on in sampled worlds."""

from typing import TYPE_CHECKING, TypeGuard

import numpy as np

from durak_agents.search.repeats import distinct
from durak_env.batch.games import Games
from durak_env.batch.guide import Guide, reads_history
from durak_env.batch.views import Views
from durak_env.core.jit import Array, kernel
from durak_env.core.payoff import escape_payoff, has_escaped, payoff_given
from durak_env.core.state import States
from durak_env.game.states import from_bytes
from durak_env.game.view import View

if TYPE_CHECKING:
    from durak_agents.model.policy import Policy

TO_THE_END = 400  # a depth that finishes almost every game


def rollout_payoffs(policy: Guide, view: View, worlds: States, actions: Array, depth: int) -> Array:
    """(actions, worlds): the mover's payoff after each action in each world of its view.

    A rollout stops at that seat's first turn after `depth` decisions, where the critic or the
    value head takes over; once the seat is out; and in any case after three times `depth`.
    """
    seat = int(worlds[0]["to_move"])
    games = Games.going_on_from(from_bytes(worlds.tobytes() * len(actions)))
    past = Views.of([view])
    games.play(games.all, np.repeat(actions, len(worlds)))

    payoffs, running = np.full(len(games), escape_payoff(worlds[0]), np.float32), games.all
    stopped = []
    for step in range(3 * depth + 1):
        over = games.to_move[running] < 0
        payoffs[running[over]] = games.payoffs(running[over])[:, seat]
        safe = np.empty(len(running), np.bool_)
        _find_escaped(games.states, running, seat, safe)
        running = running[~over & ~safe]
        stop = ((games.to_move[running] == seat) & (step >= depth)) | (step == 3 * depth)
        stopped.append(running[stop])
        running = running[~stop]
        if not len(running):
            break
        games.play(running, _decide(policy, _views(policy, games, running, past))[0])
    if len(leaves := np.concatenate(stopped)):
        views = _views(policy, games, leaves, past)
        values = (
            policy.judge(views, games.states, leaves)
            if has_critic(policy)
            else _decide(policy, views)[1]
        )
        _estimate(games.states, leaves, seat, values, payoffs)
    return payoffs.reshape(len(actions), -1)


def has_critic(policy: Guide) -> TypeGuard["Policy"]:
    """Whether it can value a whole world, and guess at hidden cards."""
    return getattr(policy, "has_critic", False)


def _views(policy: Guide, games: Games, which: Array, starts: Views) -> Views:
    """The movers' views, with their whole histories if the policy reads them.

    The games are in equal blocks, one for each of `starts`, from which they went on.
    """
    views = games.views(which)
    if not reads_history(policy):
        return views
    return views.after(starts[which * len(starts) // len(games)])


def _decide(policy: Guide, views: Views) -> tuple[Array, Array]:
    if policy.temperature or reads_history(policy):  # equal states may then get different moves
        return policy.decide(views)
    different, places = distinct(views.states)
    actions, values = policy.decide(different)
    return actions[places], values[places]


@kernel
def _find_escaped(states: States, which: Array, seat: int, out: Array) -> None:
    for row in range(len(which)):
        out[row] = has_escaped(states[which[row]], seat)


@kernel
def _estimate(states: States, which: Array, seat: int, values: Array, payoffs: Array) -> None:
    """Write the seat's payoff in these games, from the values that their movers expect."""
    for row in range(len(which)):
        state = states[which[row]]
        payoffs[which[row]] = payoff_given(state, seat, state.to_move, values[row])
