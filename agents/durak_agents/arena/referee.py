"""Asking agents for their moves, and what follows when one fails: a forfeit, and its evidence."""

import collections
import contextlib
import dataclasses
import itertools
import json
import math
import os
import tempfile
import time
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from durak_agents.arena.entrants import Entrant
from durak_agents.bots.program import Program
from durak_agents.registry import AgentLike
from durak_env.batch.agent import AgentError, actions_in
from durak_env.batch.batched import BatchedAgent
from durak_env.batch.games import Games
from durak_env.core.jit import Array
from durak_env.core.state import NOBODY, OVER
from durak_env.game.record import Record
from durak_env.notation.rules import Rules
from durak_env.util.checks import one_of
from durak_env.util.files import AnyPath, writing

EXAMPLES = 3  # forfeited games that are kept of each agent
# Games forfeited in a row bring strikes, and more of them the more time each costs.
STRIKES_TO_WITHDRAW = 20
_STRIKES_FOR_A_RESTART = 4


class Terms(NamedTuple):
    """What a failure costs, and how long a move may take."""

    forfeit: bool = False
    move_seconds: float | None = None

    @classmethod
    def read(cls, on_error: str | None, move_seconds: float | None) -> Self:
        if move_seconds is not None:
            number = isinstance(move_seconds, int | float) and not isinstance(move_seconds, bool)
            if not number or not 0 < move_seconds < math.inf:
                raise ValueError(f"move_seconds must be a number above 0, not {move_seconds!r}")
            move_seconds = float(move_seconds)
        if on_error is None:
            return cls(move_seconds is not None, move_seconds)
        return cls(one_of("on_error", on_error, ("stop", "forfeit")) == "forfeit", move_seconds)

    def entrant(self, given: AgentLike | Entrant, rules: Rules) -> Entrant:
        return Entrant.for_match(given, rules, self.forfeit, timed=bool(self.move_seconds))


class Forfeit(NamedTuple):
    """A game that was lost by a failure. `record.replay()` is the game at that point."""

    cause: str
    message: str
    record: Record


@dataclasses.dataclass
class Conduct:
    """How one agent behaved in a match with forfeits."""

    name: str
    forfeits: collections.Counter[str] = dataclasses.field(default_factory=collections.Counter)
    examples: list[Forfeit] = dataclasses.field(default_factory=list)  # the first few
    moves: int = 0
    seconds: float = 0.0  # for all those moves

    @property
    def seconds_per_move(self) -> float | None:
        return self.seconds / self.moves if self.moves else None

    def add(self, later: "Conduct") -> None:
        self.forfeits += later.forfeits
        self.examples = (self.examples + later.examples)[:EXAMPLES]
        self.moves, self.seconds = self.moves + later.moves, self.seconds + later.seconds

    def to_dict(self) -> dict[str, Any]:
        examples = [
            each._asdict() | {"record": json.loads(each.record.to_json())} for each in self.examples
        ]
        return vars(self) | {"examples": examples, "seconds_per_move": self.seconds_per_move}

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Self:
        examples = [
            Forfeit(each["cause"], each["message"], Record.from_json(json.dumps(each["record"])))
            for each in data["examples"]
        ]
        forfeits = collections.Counter(data["forfeits"])
        return cls(data["name"], forfeits, examples, data["moves"], data["seconds"])

    def __str__(self) -> str:
        pace = self.seconds_per_move
        moves = "no moves" if pace is None else f"{1000 * pace:,.3f} ms a move"
        causes = ", ".join(f"{cause} {count:,}" for cause, count in self.forfeits.items())
        summary = f"{self.name}: {moves}, {self.forfeits.total():,} forfeited"
        lines = [f"{summary} ({causes})" if causes else summary]
        return "\n  first: ".join(lines + [each.message for each in self.examples[:1]])


def save_examples(conduct: Iterable[Conduct], path: AnyPath) -> None:
    """Write the kept games as JSON Lines."""
    with writing(path) as file:
        file.writelines(f"{e.record.to_json()}\n".encode() for c in conduct for e in c.examples)


@contextlib.contextmanager
def keeping_evidence() -> Iterator[None]:
    """Save the game of an AgentError, and say in the error where it is."""
    try:
        yield
    except AgentError as error:
        if not error.saved_in:
            error.saved_in = new_file("agent-error-", ".json")
            error.record.save(error.saved_in)
        raise


def new_file(prefix: str, suffix: str) -> str:
    """An empty file in the working folder or, if that is read-only, among the temporary ones."""
    handle, path = tempfile.mkstemp(suffix, prefix, Path.cwd() if os.access(".", os.W_OK) else None)
    os.close(handle)
    return path


class Referee:
    """Turns failures into lost games, for one chunk. Too many in a row get an agent `withdrawn`."""

    def __init__(self, games: Games, names: Sequence[str]) -> None:
        self._games, self._forfeited = games, np.zeros(len(games), np.bool_)
        self._strikes: collections.Counter[int] = collections.Counter()
        self.conduct = [Conduct(name) for name in names]
        self.withdrawn: int | None = None

    def observe(self, game: int) -> None:
        """Take note of a game that has ended, where they are played one by one."""
        if not self._forfeited[game]:
            self._strikes.clear()
        for entrant, strikes in self._strikes.items():
            if strikes >= STRIKES_TO_WITHDRAW:
                self.withdrawn = entrant

    def ask(self, entrant: int, player: BatchedAgent, which: Array) -> tuple[Array, Array]:
        """The games in which the player has moved, up to its first failure, and its moves."""
        actions: list[int] = []
        conduct = self.conduct[entrant]
        try:
            for action, seconds in self._timed(player, which):
                actions.append(action)
                conduct.moves, conduct.seconds = conduct.moves + 1, conduct.seconds + seconds
        except AgentError as error:
            self._punish(entrant, player, which[len(actions) :][:1], error)
        return which[: len(actions)], np.array(actions, np.int64)

    def forfeit(self, entrant: int, which: Array, seats: Array | int, cause: str) -> None:
        """End these games with the entrant, in `seats`, as the durak."""
        states = self._games.states
        states["durak"][which] = seats
        states["phase"][which], states["to_move"][which] = OVER, NOBODY
        self._forfeited[which] = True
        self.conduct[entrant].forfeits[cause] += len(which)

    def _timed(self, player: BatchedAgent, which: Array) -> Iterator[tuple[int, float]]:
        """Each action with its time, until an AgentError for the next game."""
        started = time.perf_counter()
        try:
            actions = actions_in(self._games, which, player)
        except AgentError:
            if len(which) == 1:
                raise
            for game in which[:, None]:
                yield from self._timed(player, game)
        else:
            seconds = (time.perf_counter() - started) / len(which)
            seconds = player.seconds if isinstance(player, Program) else seconds  # not its start
            yield from zip(actions.tolist(), itertools.repeat(seconds))

    def _punish(self, entrant: int, player: BatchedAgent, game: Array, error: AgentError) -> None:
        cause = error.cause
        self.forfeit(entrant, game, self._games.to_move[game], cause)
        self.conduct[entrant].add(Conduct("", examples=[Forfeit(cause, str(error), error.record)]))
        if not isinstance(player, Program) or player.running:
            self._strikes[entrant] += 1
        elif cause == "timeout" and not player.seconds:  # at the greeting
            self._strikes[entrant] += STRIKES_TO_WITHDRAW
        else:
            self._strikes[entrant] += _STRIKES_FOR_A_RESTART
