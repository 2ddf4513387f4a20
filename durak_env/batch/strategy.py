"""How an agent plays, as a probability for each move: what a best response answers."""

import copy
import functools
import math
from collections.abc import Iterator
from typing import Any, Self

import numpy as np

from durak_env.batch.agent import Player, agent_name, check_agent, reset_agent
from durak_env.batch.batched import BatchedAgent, RandomAgent, to_move
from durak_env.batch.games import Games, action_array
from durak_env.batch.guide import PlainPolicy, guide_of, has_policy, reads_history
from durak_env.batch.views import Views
from durak_env.core.batch import first_illegal
from durak_env.core.jit import Array
from durak_env.game.public import History
from durak_env.game.refusals import legal_action
from durak_env.game.view import View
from durak_env.notation.rules import Rules
from durak_env.util.checks import located

_TRIAL_CARDS = 4096  # dealt in all, in the games that try whether an agent is deterministic
_TRIAL_TURNS = 24


class NoStrategy(ValueError):
    """The agent's chances of each move cannot be known."""


class Strategy(BatchedAgent):
    """A `Guide` whose probabilities are those with which an agent really moves.

    The `reads_` attributes promise what its play does not depend on; True is always safe.
    """

    manner: str  # how the probabilities come about, in words
    temperature = 0.0  # above 0 if it leaves anything to chance
    uniform = False  # whether every legal move is equally likely
    has_values = False  # whether it expects anything but an even game
    reads_suits = True  # the names of the plain suits, or which cards are known to all
    reads_layout = True  # the number of its seat, or the order of the cards on the table
    reads_history = True
    reads_history_in_endgames = True  # at two seats, once no card is hidden

    def check_rules(self, rules: Rules) -> None:
        """`strategy_of` has done that."""

    def probabilities(self, views: Views) -> Array:
        """(views, actions) float64. For a greedy policy, `evaluate` still ranks the moves."""
        return _certain(self._choose(views), views)

    def evaluate(self, views: Views | list[View]) -> tuple[Array, Array]:
        return self.probabilities(to_move(views)), np.zeros(len(views), np.float32)

    def decide(self, views: Views) -> tuple[Array, Array]:
        return self._choose(views), np.zeros(len(views), np.float32)


class _Watched(Views):
    """Views that tell a strategy when its agent first reads the history of an endgame."""

    def __init__(self, views: Views, strategy: Strategy) -> None:
        super().__init__(views.states, views.log)
        self._strategy = strategy

    def __iter__(self) -> Iterator[View]:
        for view in super().__iter__():
            yield View(view.rules, view.kernel_state, functools.partial(self._history_of, view))

    def _history_of(self, view: View) -> History:
        self._strategy.reads_history_in_endgames |= view.stock_size <= 1
        return view.history


def strategy_of(agent: Any, rules: Rules, name: str | None = None) -> Strategy:
    """The strategy of `random`, a trained policy, any `policy(view)`, or deterministic play."""
    check_agent(agent, rules)
    name = name or agent_name(agent)
    strategy: Strategy
    if isinstance(agent, RandomAgent):
        strategy = _Uniform()
    elif isinstance(agent, BatchedAgent) and hasattr(agent, "prior"):
        raise NoStrategy(f"{name} searches at random, so its policy(view) is not how it plays")
    elif has_policy(agent):
        strategy = _Guided(agent, name)
    else:
        strategy = _Fixed(agent, name, rules)
    strategy.name = name
    if not getattr(agent, "reads_history", True):
        strategy.reads_history = strategy.reads_history_in_endgames = False
    return strategy


class _Uniform(Strategy, RandomAgent):
    manner = "uniform over the legal moves"
    temperature, uniform = 1.0, True
    reads_suits = reads_layout = reads_history = reads_history_in_endgames = False

    def probabilities(self, views: Views) -> Array:
        legal = views.action_mask()
        return legal / legal.sum(1, keepdims=True)


class _Guided(Strategy):
    def __init__(self, agent: Any, name: str) -> None:
        self._guide = guide = guide_of(agent, name)
        super().__init__()
        self.temperature, self.reads_history = guide.temperature, reads_history(guide)
        self._greedy_bouts = 0 if guide.temperature else getattr(guide, "samples_after", math.inf)
        if isinstance(guide, PlainPolicy):
            self.manner, self.slow = "sampled from its policy(view)", True
            self.reads_history_in_endgames = False
        else:
            self.has_values, self.reads_layout = True, False
            self.reads_history_in_endgames = getattr(
                guide, "reads_history_in_endgames", self.reads_history
            )
            heat = f"sampled at temperature {guide.temperature:g}"
            self.manner = heat if guide.temperature else "greedy"

    def reset(self, seed: int | None) -> None:
        self._guide.reset(seed)

    def twin(self) -> Self:
        twin = super().twin()
        twin._guide = self._guide.twin()
        return twin

    def evaluate(self, views: Views | list[View]) -> tuple[Array, Array]:
        return self._guide.evaluate(views)

    def probabilities(self, views: Views) -> Array:
        shown = _Watched(views, self) if self.slow else views
        chances = self._guide.evaluate(shown)[0].astype(np.float64)
        greedy = views.states["bouts_played"] < self._greedy_bouts
        chances[greedy] = _certain(chances[greedy].argmax(1), views)
        return chances / chances.sum(1, keepdims=True)

    def decide(self, views: Views) -> tuple[Array, Array]:
        return self._guide.decide(views)

    def _choose(self, views: Views) -> Array:
        return self.decide(views)[0]


class _Fixed(Strategy):
    """An agent without probabilities, which must answer a view always in the same way."""

    manner = "deterministic"

    def __init__(self, agent: Any, name: str, rules: Rules) -> None:
        super().__init__()
        self._agent, self._rules, self.name = _spare(agent), rules, name
        self.slow = getattr(agent, "slow", not hasattr(agent, "act_batch"))
        self.reads_history_in_endgames = hasattr(agent, "act_batch")
        if hasattr(agent, "reset"):
            reset_agent(self._agent, 0)
        for count in 4, _TRIAL_CARDS // rules.deck_size:  # a few first, to refuse quickly
            self._try(Player(_spare(agent), count, name), Games([rules], count, count, True))

    def _try(self, player: Player, games: Games) -> None:
        """Compare its moves in whole games with its answers to the same views out of context."""
        games.deal(games.all)
        for _ in range(_TRIAL_TURNS):
            if not len(running := np.flatnonzero(games.to_move >= 0)):
                return
            actions = player.act(games, running)
            if (self._choose(games.views(running[::-1].copy()))[::-1] != actions).any():
                raise NoStrategy(
                    f"{self.name} answers the same view with different moves, and has no method "
                    "policy(view) to give their probabilities"
                )
            games.play(running, actions)

    def _choose(self, views: Views) -> Array:
        try:
            if hasattr(self._agent, "act_batch"):
                actions = action_array(self._agent.act_batch(views), len(views))
            else:
                moves = map(self._agent.act, _Watched(views, self))
                actions = np.array([self._rules.action_id(move) for move in moves])
        except Exception as error:
            raise ValueError(f"{self.name} failed with {type(error).__name__}: {error}") from error
        if (row := first_illegal(views.states, np.arange(len(views)), actions)) >= 0:
            with located(f"{self.name} chose an illegal move in this view:\n{views[row]}\n"):
                legal_action(views.states[row], self._rules, actions[row])
        return actions


def _spare(agent: Any) -> Any:
    """A copy, where asking the agent could disturb a memory that it keeps for one game."""
    if isinstance(agent, BatchedAgent):
        return agent.twin()
    remembers = hasattr(agent, "reset") and not hasattr(agent, "act_batch")
    return copy.deepcopy(agent) if remembers else agent


def _certain(actions: Array, views: Views) -> Array:
    return np.eye(3 * views.deck_size + 3)[actions]
