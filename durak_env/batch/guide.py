"""Any agent's `policy(view)`, for the tools that need only probabilities."""

import copy
import threading
from typing import Any, Protocol, Self

import numpy as np

from durak_env.batch.agent import agent_name, check_agent, reset_agent
from durak_env.batch.batched import BatchedAgent, to_move
from durak_env.batch.views import Views
from durak_env.core.jit import Array
from durak_env.game.view import View
from durak_env.notation.rules import Rules

_ROUNDING = 0.01  # by which probabilities may miss a sum of 1, as in half precision
_STRAY = 1e-4  # the probability that illegal moves may have in all
_ONE_AT_A_TIME = threading.RLock()  # search and the table have threads; a user's code need not


class Guide(Protocol):
    """What hints, beliefs and rollouts ask of a policy. A trained one has all this itself."""

    name: str
    checksum: str
    temperature: float  # at 0, `decide` picks the most likely move

    def evaluate(self, views: Views | list[View]) -> tuple[Array, Array]:
        """Probabilities (views, actions), and the movers' expected payoffs (views,)."""

    def decide(self, views: Views) -> tuple[Array, Array]:
        """An action id and the mover's expected payoff for each view."""

    def check_rules(self, rules: Rules) -> None: ...
    def reset(self, seed: int | None) -> None: ...
    def twin(self) -> Self: ...


def has_policy(agent: Any) -> bool:
    return callable(getattr(agent, "policy", None))


def guide_of(agent: Any, name: str | None = None) -> Guide:
    """A guide that can be reset and used without disturbing `agent`."""
    name = name or agent_name(agent)
    if not has_policy(agent):
        raise ValueError(f"{name} has no method policy(view); use ppo, a run, or an agent with one")
    if isinstance(agent, BatchedAgent) and hasattr(agent, "decide"):
        trained: Any = agent.twin()
        return trained
    return PlainPolicy(agent, name)


def reads_history(guide: Guide) -> bool:
    """Whether equal states may get different answers, for the moves that led to them."""
    return getattr(guide, "reads_history", False)


class PlainPolicy(BatchedAgent):
    """A user's `policy(view)`, asked one view at a time. Its moves are drawn from the answers.

    It has no value head, so it expects an even game everywhere, and rollouts should run to the end.
    """

    slow = True
    reads_history = True
    temperature = 1.0

    def __init__(self, agent: Any, name: str) -> None:
        super().__init__()
        self.agent, self.name = agent, name
        self._method = f"{type(agent).__module__}.{type(agent).__qualname__}.policy(view)"
        if hasattr(agent, "reset"):
            self.agent = copy.deepcopy(agent)
            reset_agent(self.agent, 0)

    def check_rules(self, rules: Rules) -> None:
        check_agent(self.agent, rules)

    def evaluate(self, views: Views | list[View]) -> tuple[Array, Array]:
        views = to_move(views)
        legal = views.action_mask()
        answers = np.array([self._ask(view, legal.shape[1]) for view in views]).reshape(legal.shape)
        self._check(answers, legal, views)
        answers *= legal
        return answers / answers.sum(1, keepdims=True), np.zeros(len(views), np.float32)

    def decide(self, views: Views) -> tuple[Array, Array]:
        probabilities, values = self.evaluate(views)
        totals = probabilities.cumsum(1)
        drawn = self._random.random((len(views), 1)) * totals[:, -1:]
        return (totals > drawn).argmax(1), values

    def _choose(self, views: Views) -> Array:
        return self.decide(views)[0]

    def _ask(self, view: View, actions: int) -> Array:
        try:
            with _ONE_AT_A_TIME:
                answer = np.asarray(self.agent.policy(view), np.float64).copy()
        except (Exception, SystemExit) as error:
            cause = f"{type(error).__name__}: {error}"
            raise ValueError(f"{self._method} failed to give probabilities: {cause}") from error
        if answer.shape != (actions,):
            raise ValueError(
                f"{self._method} must return {actions} probabilities, one for each action id, "
                f"not shape {answer.shape}"
            )
        return answer

    def _check(self, answers: Array, legal: Array, views: Views | list[View]) -> None:
        faults = {
            "a number that is not finite": ~np.isfinite(answers).all(1),
            "a negative probability": (answers < 0).any(1),
            "probability for an illegal move": np.where(legal, 0, answers).sum(1) > _STRAY,
            "probabilities that do not add up to 1": abs(answers.sum(1) - 1) > _ROUNDING,
        }
        for fault, found in faults.items():
            if found.any():
                view = views[int(found.argmax())]
                raise ValueError(f"{self._method} returned {fault}, in this view:\n{view}")
