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
from durak_env.batch.batched import BatchedAgent, Failure, certain, to_move
from durak_env.batch.games import Games
from durak_env.batch.views import Views
from durak_env.core.jit import Array
from durak_env.game.public import History
from durak_env.game.view import View
from durak_env.notation.rules import Rules

_TRIAL_GAMES, _TRIAL_TURNS = 16, 24


def strategy_of(agent: Agent, rules: Rules, careful: bool = True) -> BatchedAgent:
    """A copy whose `probabilities` are those with which the agent really moves.

    Args:
        agent: `random`, a trained policy, any `policy(view)`, or deterministic play.
        rules: the table at which it will be asked.
        careful: whether to ask a user's agent every question twice, and not only the first few.
    """
    known = adapt(agent, rules)
    if known.built_in and known.manner:
        return known.copy()
    if known.built_in or known.prior is not known or len(known.members) > 1:
        raise ValueError(f"{known.name} plays at random, by probabilities that it cannot state")
    questioned = _Questioned(known, rules)
    questioned.careful = careful
    return questioned


def probabilities(strategy: BatchedAgent, views: Views) -> Array:
    """(views, actions) float64: the chance that an agent from `strategy_of` plays each move."""
    return strategy.probabilities(views)


class _Questioned(BatchedAgent):
    """A user's agent, which is judged by its answers: it must repeat them under any seed."""

    built_in = False

    def __init__(self, agent: BatchedAgent, rules: Rules) -> None:
        self._agent = agent.as_policy() if agent.has_policy else agent.copy()
        super().__init__()
        self._promised, self._seeds = not agent.reads_history, itertools.count(1)
        self._read_in_endgames = not self._agent.slow  # a batch's histories cannot be watched
        self.name, self.slow, self.careful = agent.name, self._agent.slow, True
        self.temperature = self._agent.temperature
        self._try(fresh_copy(self._agent, 0), Games([rules], _TRIAL_GAMES, 0, True))

    @property
    def manner(self) -> str:
        return self._agent.manner or "deterministic"

    @property
    def reads_history(self) -> bool:
        return not self._promised

    @property
    def reads_history_in_endgames(self) -> bool:
        return self._read_in_endgames and not self._promised

    def check_rules(self, rules: Rules) -> None:
        self._agent.check_rules(rules)

    def reset(self, seed: int | None) -> None:
        super().reset(seed)
        self._agent.reset(seed)

    def evaluate(self, views: Views | list[View]) -> tuple[Array, Array]:
        views = to_move(views)
        answers = self._ask(views)
        if self.careful:
            seed = next(self._seeds)
            self._agent.reset(seed)
            if isinstance(self._agent, UsersPolicy):
                reset_agent(self._agent.agent, seed)
            self._compare(answers, self._ask(views[::-1])[::-1], views)
        return answers, np.zeros(len(views), np.float32)

    def _choose(self, views: Views) -> Array:
        if self._agent.has_policy:
            return self._agent.act_batch(views)
        return self.evaluate(views)[0].argmax(1)

    def _try(self, player: BatchedAgent, games: Games) -> None:
        """Compare its moves in whole games with its answers to the same views out of context."""
        games.deal(games.all)
        for _ in range(_TRIAL_TURNS):
            if not len(running := np.flatnonzero(games.to_move >= 0)):
                return
            views, actions = games.views(running), actions_in(games, running, player)
            answers = self.evaluate(views)[0]
            if not self._agent.has_policy:
                self._compare(answers, certain(actions, views), views)
            games.play(running, actions)

    def _ask(self, views: Views) -> Array:
        shown = _Watched(views, self._history_of)
        if self._agent.has_policy:
            return self._agent.evaluate(shown)[0]
        one_game = np.zeros(len(views), np.int64)
        try:
            return certain(checked_actions(self._agent, shown, one_game, one_game), views)
        except Failure as failure:
            where = "" if failure.row is None else f", in this view:\n{views[failure.row]}"
            raise ValueError(f"{self.name} {failure}{where}") from failure

    def _history_of(self, view: View) -> History:
        self._read_in_endgames |= view.stock_size <= 1
        return view.history

    def _compare(self, answers: Array, again: Array, views: Views) -> None:
        if (differs := (abs(answers - again) > 1e-5).any(1)).any():
            what = "probabilities" if self._agent.has_policy else "moves"
            raise ValueError(
                f"{self.name} answers the same view with different {what}. An agent that leaves "
                "anything to chance or to its seed needs a method policy(view) that gives the "
                f"same probabilities each time, or else a Mixture. The view:\n"
                f"{views[int(differs.argmax())]}"
            )


class _Watched(Views):
    """Views whose histories are read through a function."""

    def __init__(self, views: Views, history_of: Callable[[View], History]) -> None:
        super().__init__(views.states, views.log)
        self._history_of = history_of

    def __iter__(self) -> Iterator[View]:
        for view in super().__iter__():
            yield View(view.rules, view.kernel_state, functools.partial(self._history_of, view))
