"""What moves are worth, by playing a policy on in sampled worlds."""

import itertools

import numpy as np

from durak_env.batch.batched import BatchedAgent
from durak_env.batch.games import Games
from durak_env.batch.views import Views
from durak_env.core.jit import Array, kernel
from durak_env.core.payoff import escape_payoff, has_escaped, payoff, payoff_given, sides
from durak_env.core.state import OVER, STATE, States
from durak_env.game.states import OPAQUE, from_bytes
from durak_env.game.view import View

TO_THE_END = 400  # a depth that finishes almost every game
_LEFT_AT_THE_END = 0.15  # of the weight in a λ-return, after `depth` decisions


def rollout_payoffs(
    policy: BatchedAgent, view: View, worlds: States, actions: Array, depth: int
) -> Array:
    """(actions, worlds): the mover's payoff after each action in each world of its view.

    A rollout stops at that seat's first turn after `depth` decisions, where the value head
    takes over; once the seat is out; and in any case after three times `depth`.
    """
    seat, past, games = view.seat, Views.of([view]), _begun(worlds, actions)
    payoffs, running, stopped = np.empty(len(games), np.float32), games.all, []
    for step in range(3 * depth + 1):
        running = _undecided(games, running, seat, payoffs)
        stop = ((games.to_move[running] == seat) & (step >= depth)) | (step == 3 * depth)
        stopped.append(running[stop])
        running = running[~stop]
        if not len(running):
            break
        games.play(running, _decide(policy, _views(policy, games, running, past))[0])
    if len(leaves := np.concatenate(stopped)):
        values = _decide(policy, _views(policy, games, leaves, past))[1]
        _estimate(games.states, leaves, seat, values, payoffs)
    return payoffs.reshape(len(actions), -1)


def lambda_returns(
    policy: BatchedAgent, view: View, worlds: States, actions: Array, depth: int
) -> Array:
    """As `rollout_payoffs`, with less noise: a mean of all the values along each rollout.

    Their weights fade geometrically. What is left goes to the payoff or, after `depth` decisions,
    to the latest value; a rollout that has none by then goes on to its first. A mover is passed
    over unless its payoff fixes this seat's.
    """
    seat, past, games = view.seat, Views.of([view]), _begun(worlds, actions)
    latest = np.zeros(len(games), np.float32)
    total = np.zeros(len(games))
    left = np.ones(len(games))
    running = _undecided(games, games.all, seat, latest)
    for step in itertools.count(1):
        if step > depth:
            running = running[left[running] == 1]
        if not len(running):
            break
        moves, values = policy.decide(_views(policy, games, running, past))
        telling = (games.to_move[running] == seat) | (sides(view.kernel_state) == 2)
        heard, faded = running[telling], _LEFT_AT_THE_END ** (step / depth)
        _estimate(games.states, heard, seat, values[telling], latest)
        total[heard] += (left[heard] - faded) * latest[heard]
        left[heard] = faded
        games.play(running, moves)
        running = _undecided(games, running, seat, latest)
    return (total + left * latest).reshape(len(actions), -1)


def distinct(views: States) -> tuple[Views, Array]:
    """The different ones among these views, to ask a network once, and where each is among them."""
    rows, places = np.unique(views.view(OPAQUE), return_inverse=True)
    return Views.without_history(rows.view(STATE)), places


def _begun(worlds: States, actions: Array) -> Games:
    """A game for each action in each world, with that action played."""
    games = Games.going_on_from(from_bytes(worlds.tobytes() * len(actions)))
    games.play(games.all, np.repeat(actions, len(worlds)))
    return games


def _undecided(games: Games, running: Array, seat: int, payoffs: Array) -> Array:
    """Those in which the seat's payoff is still open. For the others, write it."""
    still = np.empty(len(running), np.bool_)
    _settle(games.states, running, seat, payoffs, still)
    return running[still]


def _views(policy: BatchedAgent, games: Games, which: Array, starts: Views) -> Views:
    """The movers' views, with their whole histories if the policy reads them.

    The games are in equal blocks, one for each of `starts`, from which they went on.
    """
    views = games.views(which)
    if not policy.reads_history:
        return views
    return views.after(starts[which * len(starts) // len(games)])


def _decide(policy: BatchedAgent, views: Views) -> tuple[Array, Array]:
    if policy.temperature or policy.reads_history:  # equal states may then get different moves
        return policy.decide(views)
    different, places = distinct(views.states)
    actions, values = policy.decide(different)
    return actions[places], values[places]


@kernel
def _settle(states: States, which: Array, seat: int, payoffs: Array, still: Array) -> None:
    for row in range(len(which)):
        state = states[which[row]]
        still[row] = state.phase != OVER and not has_escaped(state, seat)
        if not still[row]:
            payoffs[which[row]] = (
                payoff(state, seat) if state.phase == OVER else escape_payoff(state)
            )


@kernel
def _estimate(states: States, which: Array, seat: int, values: Array, payoffs: Array) -> None:
    """Write the seat's payoff in these games, from the values that their movers expect."""
    for row in range(len(which)):
        state = states[which[row]]
        payoffs[which[row]] = payoff_given(state, seat, state.to_move, values[row])
