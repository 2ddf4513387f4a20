"""What an agent is, and how one is seated at a batch of games."""

import copy
from typing import Any, Protocol

import numpy as np

from durak_env.batch.batched import BatchedAgent
from durak_env.batch.games import Games, action_array
from durak_env.core.batch import first_illegal
from durak_env.core.jit import Array
from durak_env.game.record import Record
from durak_env.game.refusals import legal_action
from durak_env.game.view import View
from durak_env.notation.rules import AnyMove, Rules
from durak_env.util.checks import located
from durak_env.util.seeds import stream

_FAILURES = Exception, SystemExit  # an agent that calls sys.exit has failed too


class Agent(Protocol):
    """Any object with `act`. It may also have:

    - `act_batch(views)`: an action id for each of a `Views`.
    - `policy(view)`: a probability for each action id.
    - `reset(seed)`. Without `act_batch`, the agent is then copied for each seat and game.
    - `check_rules(rules)`: raise ValueError for a table at which it cannot play.
    """

    def act(self, view: View) -> AnyMove: ...


class AgentError(ValueError):
    """An agent raised, or chose an illegal move. `record.replay()` is the game at that point."""

    def __init__(self, message: str, record: Record) -> None:
        super().__init__(message, record)
        self.record = record
        self.saved_in: str | None = None  # the file that holds `record`, once there is one

    def __str__(self) -> str:
        saved = f"\nthe game up to that move is saved in {self.saved_in}" if self.saved_in else ""
        return self.args[0] + saved


def agent_name(agent: object) -> str:
    return str(getattr(agent, "name", type(agent).__name__))


def check_agent(agent: Any, rules: Rules) -> None:
    """Refuse what is no agent, or one that says it cannot play under `rules`."""
    if isinstance(agent, str):
        raise ValueError(f"an agent is needed, not its name: use durak_agents.load({agent!r})")
    if isinstance(agent, type):
        raise ValueError(f"an agent is needed, not its class: use {agent.__name__}()")
    if not callable(getattr(agent, "act", None)):
        raise ValueError(f"{agent_name(agent)} is not an agent: it has no method act(view)")
    if hasattr(agent, "check_rules"):
        with located(agent_name(agent)):
            agent.check_rules(rules)


def reset_agent(agent: Any, seed: int | None) -> None:
    try:
        agent.reset(seed)
    except _FAILURES as error:
        raise ValueError(
            f"{agent_name(agent)}.reset(seed) failed with {type(error).__name__}: {error}"
        ) from error


class Player:
    """An agent that is asked for moves in a batch of games, by the fastest way that it offers."""

    def __init__(self, agent: Any, seed: int, name: str | None = None) -> None:
        self.agent, self.name = agent, name or agent_name(agent)
        self._batched = hasattr(agent, "act_batch")
        self._remembers = hasattr(agent, "reset") and not self._batched
        self._copies: dict[tuple[int, int], tuple[int, Any]] = {}  # (game, seat): (serial, agent)
        self.reseed(seed)

    @property
    def uses_seed(self) -> bool:
        """Whether its moves so far may depend on the seed, and a copy could have another."""
        return self._remembers or (isinstance(self.agent, BatchedAgent) and self.agent.has_drawn())

    def reseed(self, seed: int) -> None:
        self._seed = seed
        if self._batched and hasattr(self.agent, "reset"):
            reset_agent(self.agent, seed)

    def act(self, games: Games, which: Array) -> Array:
        """A legal action id for each of these games. Raises AgentError if the agent fails."""
        views = games.views(which)
        if not self._batched:
            pairs = zip(which.tolist(), views, strict=True)
            return np.array([self._act(games, game, view) for game, view in pairs], np.int64)
        try:
            actions = action_array(self.agent.act_batch(views), len(which))
        except _FAILURES as error:
            raise self._failure(games, self._culprit(games, which), error) from error
        row = first_illegal(games.states, which, actions)
        if row >= 0:
            self._checked(games, which[row], actions[row])
        return actions

    def _act(self, games: Games, game: int, view: View) -> int:
        try:
            move = self._seated(games, game, view.seat).act(view)
        except _FAILURES as error:
            raise self._failure(games, game, error) from error
        return self._checked(games, game, move)

    def _seated(self, games: Games, game: int, seat: int) -> Any:
        if not self._remembers:
            return self.agent
        serial = int(games.serials[game])
        if self._copies.get((game, seat), (None,))[0] != serial:
            self._copies[game, seat] = serial, copy.deepcopy(self.agent)
            self._copies[game, seat][1].reset(stream(self._seed, serial, seat))
        return self._copies[game, seat][1]

    def _checked(self, games: Games, game: int, move: AnyMove) -> int:
        try:
            return legal_action(games.states[game], games.rules[game], move)
        except ValueError as refusal:
            raise self._error(games, game, f"chose an illegal move: {refusal}") from None

    def _culprit(self, games: Games, which: Array) -> int:
        """The first game on which `act_batch` fails by itself, if there is one."""
        for row in range(len(which)):
            try:
                action_array(self.agent.act_batch(games.views(which[row : row + 1])), 1)
            except _FAILURES:
                return which[row]
        return which[0]

    def _failure(self, games: Games, game: int, error: BaseException) -> AgentError:
        return self._error(games, game, f"failed with {type(error).__name__}: {error}")

    def _error(self, games: Games, game: int, what: str) -> AgentError:
        place = f"deal {games.deals[game]}, move {games.lengths[game] + 1}"
        message = f"agent {self.name} (seat {games.to_move[game]}, {place}) {what}"
        return AgentError(message, games.record(game))
