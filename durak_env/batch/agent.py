"""What users' agents are, and the door at which one becomes a `BatchedAgent`."""

import collections
import copy
import threading
from typing import Any, NoReturn, Protocol, Self

import numpy as np

from durak_env.batch.batched import BatchedAgent, Failure, Outage, to_move
from durak_env.batch.games import Games, action_array
from durak_env.batch.views import Views
from durak_env.core.batch import first_illegal
from durak_env.core.jit import Array
from durak_env.game.record import Record
from durak_env.game.refusals import legal_action
from durak_env.game.view import View
from durak_env.notation.rules import AnyMove, Rules
from durak_env.util.checks import located
from durak_env.util.seeds import stream

_FAILURES = Exception, SystemExit  # an agent that calls sys.exit has failed too
_ROUNDING = 0.01  # by which probabilities may miss a sum of 1, as in half precision
_STRAY = 1e-4  # the probability that illegal moves may have in all
_ONE_AT_A_TIME = threading.RLock()  # the table has threads, for which a user's policy is not made


class Agent(Protocol):
    """Any object with `act`. It may also have:

    - `act_batch(views)`: an action id for each of a `Views`.
    - `policy(view)`: a probability for each action id.
    - `reset(seed)`. Without `act_batch`, the agent is then copied for each seat and game.
    - `check_rules(rules)`: raise ValueError for a table at which it cannot play.
    """

    def act(self, view: View) -> AnyMove:
        """Choose a legal move, and return it as a `Move`, as text or as an action id.

        Args:
            view: what the seat to move knows
        """


class AgentError(ValueError):
    """An agent raised, or chose an illegal move. `record.replay()` is the game at that point."""

    def __init__(self, message: str, record: Record, cause: str = "error") -> None:
        super().__init__(message, record)
        self.record, self.cause = record, cause
        self.saved_in: str | None = None  # the file that holds `record`, once there is one

    def __str__(self) -> str:
        saved = f"\nthe game up to that move is saved in {self.saved_in}" if self.saved_in else ""
        return self.args[0] + saved


def adapt(given: object, *rules: Rules, name: str | None = None) -> BatchedAgent:
    """The agent behind our one interface. Refuses what is none, or cannot play by these rules."""
    if isinstance(given, str):
        raise ValueError(f"an agent is needed, not its name: use durak_agents.load({given!r})")
    if isinstance(given, type):
        raise ValueError(f"an agent is needed, not its class: use {given.__name__}()")
    agent = given if isinstance(given, BatchedAgent) else UserAgent(given, name)
    with located(agent.name):
        for each in rules:
            agent.check_rules(each)
    return agent


def agent_name(agent: object) -> str:
    return str(getattr(agent, "name", type(agent).__name__))


def reset_agent(agent: Any, seed: int | None) -> None:
    """Call `reset`, if it has one."""
    try:
        if hasattr(agent, "reset"):
            agent.reset(seed)
    except _FAILURES as error:
        error.add_note(f"this arose in {agent_name(agent)}.reset(seed)")
        raise


def legal_choice(view: View, answer: AnyMove) -> int:
    """The action id that an agent means, however it is written."""
    try:
        return legal_action(view.kernel_state, view.rules, answer)
    except ValueError as refusal:
        raise Failure(f"chose an illegal move: {refusal}", "illegal") from None


def _failed(error: BaseException) -> str:
    return f"failed with {type(error).__name__}: {error}"


def _fail(error: BaseException, row: int | None = None) -> NoReturn:
    """Raise an agent's error as a Failure, unless the agent is not to blame."""
    if isinstance(error, Outage):
        raise error
    if isinstance(error, Failure):
        error.row = error.row if row is None else row
        raise error
    cause = "exit" if isinstance(error, SystemExit) else "error"
    raise Failure(_failed(error), cause, row) from error


class UserAgent(BatchedAgent):
    """A user's object. This is the only place that looks at which methods it has."""

    built_in = False

    def __init__(self, agent: Any, name: str | None = None) -> None:
        self.agent, self.name = agent, name or agent_name(agent)
        if not callable(getattr(agent, "act", None)):
            raise ValueError(f"{self.name} is not an agent: it has no method act(view)")
        self.has_policy = callable(getattr(agent, "policy", None))
        self.slow = not hasattr(agent, "act_batch")
        self.remembers = self.slow and hasattr(agent, "reset")
        self.copies: dict[tuple[int, int], tuple[int, Any]] = {}  # (slot, seat): (serial, agent)
        self.counts, self.fallbacks, self._seed = collections.Counter(), set(), 0

    @property
    def reads_history(self) -> bool:
        return bool(getattr(self.agent, "reads_history", True))

    def check_rules(self, rules: Rules) -> None:
        if hasattr(self.agent, "check_rules"):
            self.agent.check_rules(rules)

    def reset(self, seed: int | None) -> None:
        self.copies = {}
        self.reseed(stream(None) if seed is None else seed)

    def reseed(self, seed: int) -> None:
        self._seed = seed
        if not self.remembers:
            reset_agent(self.agent, seed)

    def used_randomness(self) -> bool:
        return self.remembers

    def deep_copy(self) -> Self:
        copied = self.copy()
        try:
            copied.agent = copy.deepcopy(self.agent)
        except Exception as error:
            error.add_note(f"this arose in copying {self.name}")
            raise
        return copied

    def as_policy(self) -> BatchedAgent:
        super().as_policy()  # which refuses an agent without a policy
        own = self.deep_copy() if hasattr(self.agent, "reset") else self
        return UsersPolicy(own.agent, self.name)

    def act_in(self, views: Views, slots: Array, serials: Array) -> Array:
        if not self.slow:
            return self.agent.act_batch(views)
        actions: list[int] = []
        try:
            for view, slot, serial in zip(views, slots.tolist(), serials.tolist(), strict=True):
                actions.append(legal_choice(view, self._copy_at(slot, serial, view.seat).act(view)))
        except _FAILURES as error:
            _fail(error, len(actions))
        return np.array(actions, np.int64)

    def _choose(self, views: Views) -> Array:
        one_game = np.zeros(len(views), np.int64)
        return action_array(self.act_in(views, one_game, one_game), len(views))

    def _copy_at(self, slot: int, serial: int, seat: int) -> Any:
        if not self.remembers:
            return self.agent
        if self.copies.get((slot, seat), (None,))[0] != serial:
            self.copies[slot, seat] = serial, copy.deepcopy(self.agent)
            self.copies[slot, seat][1].reset(stream(self._seed, serial, seat))
        return self.copies[slot, seat][1]


class UsersPolicy(BatchedAgent):
    """A user's `policy(view)`, asked one view at a time. Its moves are drawn from the answers."""

    slow = has_policy = True
    built_in = False
    temperature = 1.0

    def __init__(self, agent: Any, name: str) -> None:
        super().__init__()
        self.agent, self.name = agent, name
        self._method = f"{type(agent).__module__}.{type(agent).__qualname__}.policy(view)"
        reset_agent(agent, 0)

    def check_rules(self, rules: Rules) -> None:
        UserAgent(self.agent).check_rules(rules)

    def evaluate(self, views: Views | list[View]) -> tuple[Array, Array]:
        views = to_move(views)
        legal = views.action_mask()
        answers = np.array([self._ask(view, legal.shape[1]) for view in views]).reshape(legal.shape)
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
        answers *= legal
        return answers / answers.sum(1, keepdims=True), np.zeros(len(views), np.float32)

    def _choose(self, views: Views) -> Array:
        totals = self.evaluate(views)[0].cumsum(1)
        return (totals > self._random.random((len(views), 1)) * totals[:, -1:]).argmax(1)

    def _ask(self, view: View, actions: int) -> Array:
        try:
            with _ONE_AT_A_TIME:
                answer = np.asarray(self.agent.policy(view), np.float64).copy()
        except _FAILURES as error:
            error.add_note(f"this arose in {self._method}")
            raise
        if answer.shape != (actions,):
            raise ValueError(
                f"{self._method} must return {actions} probabilities, one for each action id, "
                f"not shape {answer.shape}"
            )
        return answer


def checked_actions(agent: BatchedAgent, views: Views, slots: Array, serials: Array) -> Array:
    """`act_in`, with a Failure for anything but a legal action id in each view."""
    try:
        actions = action_array(agent.act_in(views, slots, serials), len(views))
    except _FAILURES as error:
        _fail(error)
    if isinstance(agent, UserAgent) and agent.slow:  # it has checked each move
        return actions
    if (row := first_illegal(views.states, np.arange(len(views)), actions)) >= 0:
        try:
            legal_choice(views[row], actions[row])
        except Failure as failure:
            _fail(failure, row)
    return actions


def fresh_copy(agent: BatchedAgent, seed: int) -> BatchedAgent:
    """A copy that has forgotten all games, and draws from this seed."""
    copied = agent.copy()
    copied.reset(seed)
    return copied


def actions_in(games: Games, which: Array, agent: BatchedAgent) -> Array:
    """The agent's legal action id in each of these games. Raises AgentError if it fails."""
    try:
        return _asked(games, which, agent)
    except Failure as failure:
        game = which[_culprit(games, which, agent) if failure.row is None else failure.row]
        place = f"deal {games.deals[game]}, move {games.lengths[game] + 1}"
        message = f"agent {agent.name} (seat {games.to_move[game]}, {place}) {failure}"
        cause = failure.__cause__ or failure
        raise AgentError(message, games.record(game), failure.cause) from cause


def _asked(games: Games, which: Array, agent: BatchedAgent) -> Array:
    return checked_actions(agent, games.views(which), which, games.serials[which])


def _culprit(games: Games, which: Array, agent: BatchedAgent) -> int:
    """The first of these games on which a batch fails by itself, if there is one."""
    for row in range(len(which) if len(which) > 1 else 0):
        try:
            _asked(games, which[row : row + 1], agent)
        except Failure:
            return row
    return 0
