"""Playing games on with a policy in every seat, and what moves are worth by that."""

from collections.abc import Iterator

import numpy as np

from durak_env.batch.batched import BatchedAgent
from durak_env.batch.games import Games
from durak_env.batch.views import Views
from durak_env.core.jit import Array, kernel
from durak_env.core.payoff import escape_payoff, has_escaped, payoff, payoff_given, sides
from durak_env.core.state import NOBODY, OVER, STATE, States
from durak_env.game.states import OPAQUE, from_bytes
from durak_env.game.view import View

TO_THE_END = 400  # a depth that finishes almost every game
LEFT_AT_THE_END = 0.15  # the share of a λ-return that comes from its last position


class Rollouts:
    """Games that a policy plays on in every seat.

    Args:
        policy: its values count as 0 unless it `has_values`.
        worlds: the full states to play on from, in equal blocks: one for each of `starts`.
        starts: views with the histories that led to the worlds.
        seat: whose `payoffs` are wanted, if any. A game then ends as soon as that seat escapes.
    """

    def __init__(
        self, policy: BatchedAgent, worlds: States, starts: Views, seat: int = NOBODY
    ) -> None:
        self._policy, self._starts, self._seat = policy, starts, seat
        self.games = Games.going_on_from(worlds)
        self.stopped = np.zeros(len(worlds), np.bool_)  # set it to make a game's next move its last
        self.payoffs = np.zeros(len(worlds), np.float32)  # or, until they are known, estimates

    def steps(self) -> Iterator[tuple[Array, Array]]:
        """Play to the end. Before each move, yield the running games and their movers' values."""
        games, running = self.games, self.games.all
        while True:
            undecided = np.empty(len(running), np.bool_)
            _settle(games.states, running, self._seat, self.payoffs, undecided)
            if not len(running := running[undecided & ~self.stopped[running]]):
                return
            actions, values = self._decide(running)
            yield running, values * self._policy.has_values
            games.play(running, actions)

    def estimate(self, which: Array, values: Array) -> None:
        """Set `payoffs` in these games from their movers' values."""
        _estimate(self.games.states, which, self._seat, values, self.payoffs)

    def _decide(self, which: Array) -> tuple[Array, Array]:
        policy, views = self._policy, self.games.views(which)
        if policy.reads_history:
            views = views.after(self._starts[which * len(self._starts) // len(self.games)])
        if policy.temperature or policy.reads_history:  # equal states may get different moves
            return policy.decide(views)
        different, places = distinct(views.states)
        actions, values = policy.decide(different)
        return actions[places], values[places]


def rollout_payoffs(
    policy: BatchedAgent, view: View, worlds: States, actions: Array, depth: int
) -> Array:
    """(actions, worlds): the mover's payoff after each action in each world of its view.

    A rollout stops at that seat's first turn after `depth` decisions, where the value head
    takes over; once the seat is out; and in any case after three times `depth`.
    """
    rollouts = _after_each(policy, view, worlds, actions)
    for step, (running, values) in enumerate(rollouts.steps()):
        if step >= depth:
            stops = (rollouts.games.to_move[running] == view.seat) | (step == 3 * depth)
            rollouts.estimate(running[stops], values[stops])
            rollouts.stopped[running[stops]] = True
    return rollouts.payoffs.reshape(len(actions), -1)


def lambda_returns(
    policy: BatchedAgent, view: View, worlds: States, actions: Array, depth: int
) -> Array:
    """As `rollout_payoffs`, with less noise: a mean of all the values along each rollout.

    Their weights fade geometrically. What is left goes to the payoff or, after `depth` decisions,
    to the latest value; a rollout that has none by then goes on to its first. A mover is passed
    over unless its payoff fixes this seat's.
    """
    rollouts = _after_each(policy, view, worlds, actions)
    total, left = np.zeros(len(rollouts.games)), np.ones(len(rollouts.games))
    for step, (running, values) in enumerate(rollouts.steps(), 1):
        telling = (rollouts.games.to_move[running] == view.seat) | (sides(view.kernel_state) == 2)
        heard, faded = running[telling], LEFT_AT_THE_END ** (step / depth)
        rollouts.estimate(heard, values[telling])
        total[heard] += (left[heard] - faded) * rollouts.payoffs[heard]
        left[heard] = faded
        if step >= depth:
            rollouts.stopped = left < 1
    return (total + left * rollouts.payoffs).reshape(len(actions), -1)


def distinct(views: States) -> tuple[Views, Array]:
    """The different ones among these views, to ask a network once, and where each is among them."""
    rows, places = np.unique(views.view(OPAQUE), return_inverse=True)
    return Views.without_history(rows.view(STATE)), places


def _after_each(policy: BatchedAgent, view: View, worlds: States, actions: Array) -> Rollouts:
    """A rollout for each action in each world, with that action played."""
    states = from_bytes(worlds.tobytes() * len(actions))
    rollouts = Rollouts(policy, states, Views.of([view]), view.seat)
    rollouts.games.play(rollouts.games.all, np.repeat(actions, len(worlds)))
    return rollouts


@kernel
def _settle(states: States, which: Array, seat: int, payoffs: Array, undecided: Array) -> None:
    for row in range(len(which)):
        state = states[which[row]]
        undecided[row] = state.phase != OVER and (seat == NOBODY or not has_escaped(state, seat))
        if seat != NOBODY and not undecided[row]:
            payoffs[which[row]] = (
                payoff(state, seat) if state.phase == OVER else escape_payoff(state)
            )


@kernel
def _estimate(states: States, which: Array, seat: int, values: Array, payoffs: Array) -> None:
    for row in range(len(which)):
        state = states[which[row]]
        payoffs[which[row]] = payoff_given(state, seat, state.to_move, values[row])
