"""Who plays in a match, and duplicate deals played by them in chunks, on all cores."""

import contextlib
import copy
import dataclasses
import functools
import hashlib
import math
import os
import random
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from pathlib import Path
from typing import Any, TypeVar

import joblib
import numpy as np

from durak_agents.registry import load, split_spec
from durak_agents.util.blame import blaming
from durak_agents.util.imports import import_named
from durak_agents.util.progress import Bar
from durak_env.batch.agent import AgentError, Player, agent_name, check_agent
from durak_env.batch.batched import BatchedAgent
from durak_env.batch.games import Games
from durak_env.core.jit import Array
from durak_env.game.record import Record
from durak_env.notation.rules import Rules, checked_rules
from durak_env.util.checks import whole_number
from durak_env.util.seeds import stream

MAX_DEALS = 10**8
Result = TypeVar("Result")


@dataclasses.dataclass(frozen=True)
class Entrant:
    """An agent with its name. A user's agent that came as a spec is loaded anew for each chunk."""

    name: str
    agent: Any
    spec: str | None
    checksum: str

    @classmethod
    def of(cls, given: Any, *tables: Rules) -> "Entrant":
        """The entrant for an agent or a spec, if it can play at all these tables."""
        if isinstance(given, Entrant):
            return given
        spec = os.fspath(given) if isinstance(given, str | os.PathLike) else None
        agent = given if spec is None else load(spec)
        for rules in tables:
            check_agent(agent, rules)
        if isinstance(agent, BatchedAgent):
            return cls(agent.name, agent, None, agent.checksum)
        source = getattr(sys.modules.get(type(agent).__module__), "__file__", None) or ""
        checksum = (
            hashlib.sha256(Path(source).read_bytes()).hexdigest() if Path(source).is_file() else ""
        )
        return cls(spec or agent_name(agent), None if spec else agent, spec, checksum)

    @property
    def quick(self) -> bool:
        return self.built_in and not self.agent.slow

    @property
    def built_in(self) -> bool:
        return isinstance(self.agent, BatchedAgent)

    def instance(self) -> Any:
        """The agent, made anew if it came as a spec."""
        return load(self.spec) if self.spec else self.agent

    def player(self, seed: int, apart: bool = False) -> Player:
        """With `apart`, a user's object is copied, so that it shares no memory with another."""
        if self.spec:
            return Player(load(self.spec, seed), seed, self.name)
        if self.built_in:
            return Player(self.agent.twin(), seed, self.name)
        if not apart:
            return Player(self.agent, seed, self.name)
        with blaming(f"copying {self.name} for each seat of its team"):
            twin = copy.deepcopy(self.agent)
        return Player(twin, seed, self.name)


class Chunk:
    """Some deals, each played from every side: in game g the agent has seat g % rotations."""

    def __init__(self, lineup: "Lineup", seed: int, deals: range) -> None:
        rotations = lineup.rotations
        self.lineup, self.seed, self.deals = lineup, seed, deals
        # A stream of its own keeps these deals apart from those of a BatchEnv with the same seed.
        self.games = Games(
            [lineup.rules], len(deals) * rotations, stream(seed, "match"), skip_forced=True
        )
        numbers = deals.start * rotations + self.games.all
        self.games.deal(self.games.all, numbers // rotations if lineup.duplicate else numbers)
        self.agent_seats = self.games.all % rotations

    def entrants_at(self, which: Array, seats: Array) -> Array:
        """Who holds a seat in each of these games, as an index into `lineup.entrants`."""
        return self.lineup.seating[(seats - self.agent_seats[which]) % self.games.seats]

    def turns(self) -> Iterator[tuple[int, Array, Array]]:
        """Play the games. Yields (entrant, games, actions) just before the actions are played."""
        games, player = self.games, functools.cache(self._player)
        running = games.all[games.to_move >= 0]
        while len(running):
            for entrant, mate, which in self._movers(running):
                actions = player(entrant, mate).act(games, which)
                yield entrant, which, actions
                games.play(which, actions)
            running = running[games.to_move[running] >= 0]

    def _movers(self, running: Array) -> Iterator[tuple[int, int, Array]]:
        """(entrant, mate, games) for all who are to move. Each team-mate is a separate agent."""
        seats, rules = self.games.to_move[running], self.lineup.rules
        movers = self.entrants_at(running, seats)
        for number, entrant in enumerate(self.lineup.entrants):
            mates = rules.players // 2 if rules.teams and not entrant.built_in else 1
            for mate in range(mates):
                if len(which := running[(movers == number) & (seats // 2 % mates == mate)]):
                    yield number, mate, which

    def _player(self, entrant: int, mate: int) -> Player:
        seed = stream(self.seed, "agents", self.deals.start, entrant + mate * self.games.seats)
        return self.lineup.entrants[entrant].player(seed, apart=self.lineup.rules.teams)

    def record(self, game: int) -> Record:
        names = np.roll(self.lineup.names, self.agent_seats[game]).tolist()
        return dataclasses.replace(self.games.record(game), players=tuple(names))


class Lineup:
    """An agent, then clockwise one agent for each other seat, or one opponent.

    A lone opponent has all other seats or, with teams, the other team's.
    """

    def __init__(
        self, agent: Any, opponents: Sequence[Any], rules: Rules | None, duplicate: bool = True
    ) -> None:
        self.duplicate = duplicate  # or else every game has a deal of its own
        if len(opponents) == 1 and isinstance(opponents[0], list | tuple):
            opponents = opponents[0]
        self.rules = rules = checked_rules(rules or Rules(players=max(len(opponents), 1) + 1))
        if len(opponents) not in (1, rules.players - 1):
            raise ValueError(
                f"{len(opponents)} opponents do not fit a table of {rules.players}: "
                "name one, or one for each other seat"
            )
        self.entrants = [Entrant.of(each, rules) for each in (agent, *opponents)]
        places, whole_teams = np.arange(rules.players), rules.teams and len(opponents) == 1
        self.seating = places % 2 if whole_teams else np.minimum(places, len(opponents))
        self.rotations = 2 if whole_teams and duplicate else rules.players  # games for each deal
        self.names = [self.entrants[each].name for each in self.seating]  # clockwise

    @property
    def partners(self) -> tuple[str, ...]:
        return tuple(self.names[2::2]) if self.rules.teams else ()

    @property
    def opponents(self) -> tuple[str, ...]:
        return tuple(self.names[1 :: 2 if self.rules.teams else 1])

    def play(
        self,
        job: Callable[[Chunk], Result],
        deals: int,
        seed: int,
        workers: int | None,
        bar: Bar,
        slow: bool = False,
    ) -> Iterator[Result]:
        """`job` of each chunk, in order. The chunks do not depend on the number of workers."""
        whole_number("deals", deals, 1, MAX_DEALS)
        whole_number("seed", seed, 0)
        quick = not slow and all(each.quick for each in self.entrants)
        size = min(max(math.ceil(deals / 32), 512 if quick else 4), 8192 // self.rules.players)
        chunks = [range(start, min(start + size, deals)) for start in range(0, deals, size)]

        cores = joblib.cpu_count() if workers is None else whole_number("workers", workers, 1)
        if not all(each.built_in or _importable(each.spec) for each in self.entrants):
            cores = 1  # a user's object stays in the user's process
        # Built-in agents release the GIL; users' Python needs processes.
        backend = "threading" if all(each.built_in for each in self.entrants) else "loky"
        run = joblib.Parallel(min(cores, len(chunks)), backend=backend, return_as="generator")
        try:
            with _one_torch_thread(), keeping_evidence():
                folder = Path.cwd()
                results = run(joblib.delayed(self._run)(job, seed, c, folder) for c in chunks)
                bar.update(0)
                for chunk, result in zip(chunks, results, strict=True):
                    bar.update(chunk.stop / deals)
                    yield result
        except BrokenExecutor as error:
            raise ChildProcessError(
                "an agent's process died; --workers 1 runs it in this one"
            ) from error

    def _run(self, job: Callable[[Chunk], Result], seed: int, deals: range, folder: Path) -> Result:
        if all(each.built_in for each in self.entrants):
            return job(Chunk(self, seed, deals))
        with contextlib.chdir(folder):
            for entrant in self.entrants:
                if entrant.spec:  # in a new process, its module may be what loads torch
                    import_named(split_spec(entrant.spec)[0])
            with _seeded_globals(stream(seed, "globals", deals.start)):
                return job(Chunk(self, seed, deals))


def _importable(spec: str | None) -> bool:
    """Whether another process can load this spec."""
    return spec is not None and not spec.startswith("__main__:")


@contextlib.contextmanager
def _one_torch_thread() -> Iterator[None]:
    """Chunks take the cores, and a network's sums then come out the same on any number of them."""
    with contextlib.ExitStack() as undo:
        if torch := sys.modules.get("torch"):
            undo.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(1)
        yield


@contextlib.contextmanager
def _seeded_globals(seed: int) -> Iterator[None]:
    """Make an agent that uses the global generators repeatable, and then put them back."""
    with contextlib.ExitStack() as undo:
        undo.callback(random.setstate, random.getstate())
        undo.callback(np.random.set_state, np.random.get_state())
        random.seed(seed)
        np.random.seed(seed % 2**32)
        if torch := sys.modules.get("torch"):
            undo.callback(torch.set_rng_state, torch.get_rng_state())
            torch.default_generator.manual_seed(seed)
        yield


@contextlib.contextmanager
def keeping_evidence() -> Iterator[None]:
    """Save the game of an AgentError, and say in the error where it is."""
    try:
        yield
    except AgentError as error:
        if not error.saved_in:
            folder = Path.cwd() if os.access(".", os.W_OK) else None
            handle, path = tempfile.mkstemp(".json", "agent-error-", folder)
            os.close(handle)
            error.record.save(path)
            error.saved_in = path
        raise
