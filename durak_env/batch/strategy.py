"""How an agent plays, as a probability for each move: what a best response answers."""

import functools
import itertools
from collections.abc import Callable, Iterator

import numpy as np

from durak_env.batch.agent import (
    Agent,
    UsersPolicy,
    actions_in,
    adapt,
    checked_actions,
    fresh_copy,
    reset_agent,
)
from durak_env.batch.batched import BatchedAgent, Failure, Traits, certain, to_move
from durak_env.batch.games import Games
from durak_env.batch.views import Views
from durak_env.core.jit import Array
from durak_env.game.public import History
from durak_env.game.view import View
from durak_env.notation.rules import Rules

_TRIAL_GAMES, _TRIAL_TURNS = 16, 24
# To see whether `act` draws from the policy, it is asked about some views many times.
_VIEWS, _FIRST_DRAWS, _DRAWS = 50, 50, 400
_CERTAIN = 0.999  # a view whose likeliest move has this probability shows nothing
_SURE = 20  # draws that should have differed, if none has, before `act` counts as deterministic


def strategy_of(agent: Agent, rules: Rules, careful: bool = True) -> BatchedAgent:
    """A copy whose `probabilities` are those with which the agent moves in a match.

    Args:
        agent: `random`, a trained policy, or one that is deterministic or draws from its policy.
        rules: the table at which it will be asked.
        careful: whether to check every answer of a user's agent, and not only those in a trial.
    """
    known = adapt(agent, rules)
    if known.traits.manner:
        return known.copy()
    if known.built_in or known.prior is not known or len(known.members) > 1:
        raise ValueError(f"{known.name} plays at random, by probabilities that it cannot state")
    return _Questioned(known, rules, careful)


def probabilities(strategy: BatchedAgent, views: Views) -> Array:
    """(views, actions) float64: the chance that an agent from `strategy_of` plays each move."""
    chances = strategy.evaluate(views)[0].astype(np.float64)
    if not strategy.temperature:
        greedy = views.states["bouts_played"] < strategy.traits.samples_after
        chances[greedy] = certain(chances[greedy].argmax(1), views)
    return chances / chances.sum(1, keepdims=True)


class _Questioned(BatchedAgent):
    """A user's agent, judged by its `act`: that must repeat its moves, or draw from its policy."""

    built_in = False

    def __init__(self, agent: BatchedAgent, rules: Rules, careful: bool) -> None:
        self._asked = agent.copy()  # until `act` turns out to draw from the policy
        self._policy = agent.as_policy() if agent.has_policy else None  # while that is in doubt
        super().__init__()
        self.name, self.slow, self._careful, self._agent = agent.name, agent.slow, True, agent
        self._seeds, self._missed_draws, self._read_in_endgames = itertools.count(1), 0.0, False
        views, actions = _trial(fresh_copy(agent, 0), rules)
        answers = self.evaluate(views)[0]
        if not self.temperature:  # out of context, it must play as it did in whole games
            self._compare(answers, certain(actions, views), views)
        self._careful = careful

    @property
    def reads_history(self) -> bool:
        return self._agent.reads_history

    @property
    def traits(self) -> Traits:
        manner = "sampled from its policy(view)" if self.temperature else "deterministic"
        # The histories of a whole batch cannot be watched.
        return Traits(manner, reads_history_in_endgames=self._read_in_endgames or not self.slow)

    def check_rules(self, rules: Rules) -> None:
        self._agent.check_rules(rules)

    def reset(self, seed: int | None) -> None:
        super().reset(seed)
        self._asked.reset(seed)

    def evaluate(self, views: Views | list[View]) -> tuple[Array, Array]:
        views = to_move(views)
        if self._careful and self._policy:
            self._look_for_draws(self._policy, views)
        answers = self._ask(views)
        if self._careful:
            self._compare(answers, self._ask(views[::-1], reseed=True)[::-1], views)
        return answers, np.zeros(len(views), np.float32)

    def _choose(self, views: Views) -> Array:
        return self._asked.act_batch(views) if self.temperature else self._ask(views).argmax(1)

    def _look_for_draws(self, policy: BatchedAgent, views: Views) -> None:
        """Ask `act` many times about views in which the policy leaves something to chance."""
        chances = policy.evaluate(views)[0]
        doubts = np.where(chances.max(1) < _CERTAIN, 1 - chances.max(1), 0)
        if not doubts.any():
            return
        marks = np.linspace(0, doubts.sum(), _VIEWS, endpoint=False)  # more doubtful, more likely
        rows = np.unique(doubts.cumsum().searchsorted(marks, "right"))
        views, expected = views[rows], _DRAWS * chances[rows]
        draws = (self._ask(views, reseed=True) for _ in range(_DRAWS))
        counts = np.sum(list(itertools.islice(draws, _FIRST_DRAWS)), 0)
        if (counts.max(1) == _FIRST_DRAWS).all():
            self._missed_draws += _FIRST_DRAWS * doubts[rows].sum()
            self._policy = policy if self._missed_draws < _SURE else None
            return
        counts = sum(draws, counts)
        # Pearson's test, damped for rare moves. Fair draws fail it less than once in 10⁸ times.
        misfits = ((counts - expected) ** 2 / (expected + 1)).sum(1)
        if misfits.sum() > 2 * (expected / (expected + 1)).sum() + 40:
            raise ValueError(
                f"{self.name} plays by chance, but not with the probabilities that its "
                f"policy(view) gives, as in this view:\n{views[int(misfits.argmax())]}"
            )
        self._asked, self._policy, self.temperature, self.slow = policy, None, 1.0, True

    def _ask(self, views: Views, reseed: bool = False) -> Array:
        if reseed:
            self._asked.reset(seed := next(self._seeds))
            if isinstance(self._asked, UsersPolicy):
                reset_agent(self._asked.agent, seed)
        shown, one_game = _Watched(views, self._history_of), np.zeros(len(views), np.int64)
        if self.temperature:
            return self._asked.evaluate(shown)[0]
        try:
            return certain(checked_actions(self._asked, shown, one_game, one_game), views)
        except Failure as failure:
            where = "" if failure.row is None else f", in this view:\n{views[failure.row]}"
            raise ValueError(f"{self.name} {failure}{where}") from failure

    def _history_of(self, view: View) -> History:
        self._read_in_endgames |= view.stock_size <= 1
        return view.history

    def _compare(self, answers: Array, again: Array, views: Views) -> None:
        if (differs := (abs(answers - again) > 1e-5).any(1)).any():
            what = "probabilities" if self.temperature else "moves"
            raise ValueError(
                f"{self.name} answers the same view with different {what}. An agent that leaves "
                "anything to chance or to its seed must draw its moves from a method policy(view) "
                "that gives the same probabilities each time, or else be a Mixture. The view:\n"
                f"{views[int(differs.argmax())]}"
            )


def _trial(player: BatchedAgent, rules: Rules) -> tuple[Views, Array]:
    """The first turns of a few games against itself, and its moves in them."""
    games, seen, actions = Games([rules], _TRIAL_GAMES, 0, True), list[Views](), []
    games.deal(games.all)
    while len(seen) < _TRIAL_TURNS and len(running := np.flatnonzero(games.to_move >= 0)):
        seen.append(games.views(running))
        actions.append(actions_in(games, running, player))
        games.play(running, actions[-1])
    return Views.join(seen), np.concatenate(actions)


class _Watched(Views):
    """Views whose histories are read through a function."""

    def __init__(self, views: Views, history_of: Callable[[View], History]) -> None:
        super().__init__(views.states, views.log)
        self._history_of = history_of

    def __iter__(self) -> Iterator[View]:
        for view in super().__iter__():
            yield View(view.rules, view.kernel_state, functools.partial(self._history_of, view))
