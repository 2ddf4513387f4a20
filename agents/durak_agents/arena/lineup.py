"""Who plays in a match, and duplicate deals played by them in chunks, on all cores."""

import contextlib
import dataclasses
import functools
import math
import os
import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from pathlib import Path
from typing import TypeVar

import joblib
import numpy as np

from durak_agents.arena.entrants import Entrant
from durak_agents.arena.referee import Referee, Terms, keeping_evidence
from durak_agents.bots.program import Program
from durak_agents.registry import AgentLike, code_in
from durak_agents.util.imports import Folders, forget, import_named, would_clash
from durak_agents.util.isolation import (
    guarding_status,
    one_torch_thread,
    prints_to_stderr,
    seeded_globals,
)
from durak_agents.util.processes import end_with, side_by_side
from durak_agents.util.progress import Bar
from durak_env.batch.agent import actions_in, fresh_copy
from durak_env.batch.batched import BatchedAgent
from durak_env.batch.games import Games
from durak_env.core.jit import Array
from durak_env.game.record import Record
from durak_env.notation.rules import Rules, checked_rules
from durak_env.util.checks import whole_number
from durak_env.util.seeds import stream

MAX_DEALS = 10**8
Result = TypeVar("Result")
Finished = tuple[Result, int | None]  # a chunk's result, and the entrant that it has withdrawn


class Lineup:
    """An agent, then clockwise one agent for each other seat, or one opponent.

    A lone opponent has all other seats or, with teams, the other team's.
    """

    def __init__(
        self,
        agent: AgentLike | Entrant,
        opponents: Sequence[AgentLike | Entrant],
        rules: Rules | None,
        duplicate: bool = True,
        terms: Terms | None = None,
    ) -> None:
        self._folders = Folders()  # first, for workers to find the entrants' classes
        self.terms = terms or Terms()
        self.duplicate = duplicate  # or else every game has a deal of its own
        if len(opponents) == 1 and isinstance(opponents[0], list | tuple):
            opponents = opponents[0]
        self.rules = rules = checked_rules(rules or Rules(players=max(len(opponents), 1) + 1))
        check_opponents(len(opponents), rules)
        self.entrants = [self.terms.entrant(each, rules) for each in (agent, *opponents)]
        users = self._users_agents()
        if would_clash(path for each in users for path in code_in(each.spec or "")):
            self.entrants = [
                each.in_a_host(rules) if each.spec and each in users else each
                for each in self.entrants
            ]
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

    @property
    def quick(self) -> bool:
        """Other programs leave this to built-in agents, whose random moves follow the chunks."""
        deciding = [each for each in self.entrants if not each.foreign]
        return bool(deciding) and all(each.quick for each in deciding)

    @property
    def has_users_code(self) -> bool:
        """In this process or another."""
        return any(not each.held or not each.held.built_in for each in self.entrants)

    @property
    def at_once(self) -> int:
        """How many games should be under way, if an agent waits for a server."""
        return max(each.at_once for each in self.entrants)

    def chunk_size(self, deals: int, slow: bool = False) -> int:
        """In deals. It never depends on the number of workers, and so neither does a result."""
        if self.at_once:  # in threads of their own if possible, so that each is kept as it ends
            return 1 if all(each.built_in for each in self.entrants) else self.at_once
        size = max(math.ceil(deals / 32), 512 if self.quick and not slow else 4)
        return min(size, 8192 // self.rules.players)

    def play(
        self,
        job: Callable[["Chunk"], Result],
        deals: int,
        seed: int,
        workers: int | None,
        bar: Bar,
        slow: bool = False,
    ) -> Iterator[Result]:
        """`job` of each chunk of deals, in order. `slow` says that the job itself takes time."""
        size = self.chunk_size(whole_number("deals", deals, 1, MAX_DEALS), slow)
        return self.go_on(job, range(0, deals, size), seed, workers, bar, {})

    def go_on(
        self,
        job: Callable[["Chunk"], Result],
        starts: range,
        seed: int,
        workers: int | None,
        bar: Bar,
        waiting: dict[int, Finished[Result]],
        keep: Callable[[int, Finished[Result]], None] | None = None,
    ) -> Generator[Result, None, None]:
        """`job` of each chunk, in order. Closing this ends all work on them.

        Args:
            job: plays a chunk.
            starts: the first deal of each chunk. Its `stop` is the number of deals.
            seed: fixes the deals and the agents' chance.
            workers: the cores to use, or None for all.
            bar: shows the progress.
            waiting: chunks that are finished and not yet yielded, by their first deal.
                Those that it holds at the start are not played again.
            keep: is told of each chunk as soon as it is finished.
        """
        whole_number("seed", seed, 0)
        known, withdrawn, done = set(waiting), None, 0

        def chunk(start: int) -> range:
            return range(start, min(start + starts.step, starts.stop))

        missing = (chunk(start) for start in starts if start not in known)
        programs, count = Programs(self.terms.move_seconds), len(starts) - len(known)
        with self._in_parallel(job, seed, missing, count, workers, programs) as results:
            bar.update(len(known) / len(starts))
            for done, start in enumerate(starts, 1):
                while start not in waiting:
                    first, finished = next(results)
                    waiting[first] = finished
                    if keep:
                        keep(first, finished)
                    bar.update((done - 1 + len(waiting)) / len(starts))
                result, withdrawn = waiting.pop(start)
                yield result
                if withdrawn is not None:
                    break
        waiting.clear()  # what was played after a withdrawal depends on the workers
        for start in starts[done:]:
            rest = Chunk(self, seed, chunk(start), Programs(None))
            rest.referee.withdrawn = withdrawn
            yield job(rest)

    @contextlib.contextmanager
    def _in_parallel(
        self,
        job: Callable[["Chunk"], Result],
        seed: int,
        chunks: Iterator[range],
        count: int,
        workers: int | None,
        programs: "Programs",
    ) -> Iterator[Iterator[tuple[int, Finished[Result]]]]:
        cores, processes = self._workers_for(count, workers)
        if processes:
            run = functools.partial(self._run_in_worker, job, seed, Path.cwd(), os.getpid())
        else:
            run = functools.partial(self._run, job, seed, programs)
        tasks = (functools.partial(run, deals) for deals in chunks)
        try:
            with (
                one_torch_thread(),
                keeping_evidence(),
                contextlib.closing(programs),
                prints_to_stderr(),
                side_by_side(tasks, cores, processes) as results,
            ):
                yield results
        except BrokenExecutor as error:
            names = " or ".join(dict.fromkeys(each.name for each in self._users_agents()))
            raise ChildProcessError(
                f"the process of {names} ended early; with --on-error forfeit a match goes on"
            ) from error

    def _workers_for(self, chunks: int, workers: int | None) -> tuple[int, bool]:
        """How many chunks to play at once, and whether in processes and not in threads."""
        cores = joblib.cpu_count() if workers is None else whole_number("workers", workers, 1)
        if not (users := self._users_agents()):
            # Built-in agents release the GIL, as does waiting for a program or a server.
            cores = self.at_once // self.chunk_size(1) if self.at_once else cores
            return max(min(cores, chunks), 1), False
        if self.at_once or any(not each.spec or "__main__:" in each.spec for each in users):
            return 1, False  # a worker could not make the agent, or share the server's limit
        if workers == 1:
            return 1, guarding_status()
        return max(min(cores, chunks), 2), True  # a pool of two or more outlives the match

    def _users_agents(self) -> list[Entrant]:
        """Those that run in the same process as the games."""
        return [each for each in self.entrants if not each.built_in and not each.command]

    def _run(
        self, job: Callable[["Chunk"], Result], seed: int, programs: "Programs", deals: range
    ) -> tuple[int, Finished[Result]]:
        chunk = Chunk(self, seed, deals, programs)
        with contextlib.ExitStack() as stack:
            if self._users_agents():
                stack.enter_context(seeded_globals(stream(seed, "globals", deals.start)))
            return deals.start, (job(chunk), chunk.referee.withdrawn)

    def _run_in_worker(
        self, job: Callable[["Chunk"], Result], seed: int, folder: Path, parent: int, deals: range
    ) -> tuple[int, Finished[Result]]:
        end_with(parent)
        programs = Programs(self.terms.move_seconds)
        with contextlib.chdir(folder), prints_to_stderr(), contextlib.closing(programs):
            for each in self._users_agents():
                _import_afresh(each.spec or "", each.entered)  # it may be what loads torch
            with one_torch_thread():
                return self._run(job, seed, programs, deals)


def check_opponents(count: int, rules: Rules) -> None:
    if count not in (1, rules.players - 1):
        raise ValueError(
            f"{count} opponents do not fit a table of {rules.players}: "
            "name one, or one for each other seat"
        )


@functools.cache
def _import_afresh(spec: str, entered: float) -> None:
    """A worker outlives a match, and the code or the weights may have changed since."""
    for path in code_in(spec):
        forget(path)
        import_named(path)


class Chunk:
    """Some deals, played side by side. In game g the agent has seat g % rotations."""

    def __init__(self, lineup: Lineup, seed: int, deals: range, programs: "Programs") -> None:
        rotations = lineup.rotations
        self.lineup, self.seed, self.deals, self._programs = lineup, seed, deals, programs
        # A stream of its own keeps these deals apart from those of a BatchEnv with the same seed.
        self.games = Games(
            [lineup.rules], len(deals) * rotations, stream(seed, "match"), skip_forced=True
        )
        numbers = deals.start * rotations + self.games.all
        self.games.deal(self.games.all, numbers // rotations if lineup.duplicate else numbers)
        self.games.numbers = numbers
        self.agent_seats = self.games.all % rotations
        self.referee = Referee(self.games, [each.name for each in lineup.entrants])
        self.players: dict[tuple[int, int], BatchedAgent] = {}  # by entrant and mate

    def entrants_at(self, which: Array, seats: Array) -> Array:
        """Who holds a seat in each of these games, as an index into `lineup.entrants`."""
        return self.lineup.seating[(seats - self.agent_seats[which]) % self.games.seats]

    def turns(self) -> Iterator[tuple[int, Array, Array]]:
        """Play the games. Yields (entrant, games, actions) just before the actions are played."""
        games, referee = self.games, self.referee
        running = games.all
        while len(running := running[games.to_move[running] >= 0]):
            if self._programs.closed:
                raise InterruptedError("the match has ended without this thread")
            if (loser := referee.withdrawn) is not None:
                place = list(self.lineup.seating).index(loser)
                seats = (self.agent_seats[running] + place) % games.seats
                referee.forfeit(loser, running, seats, "withdrawn")
                return
            singly = referee.wary
            for entrant, mate, which in self._movers(running[:1] if singly else running):
                player = self._player(entrant, mate)
                if self.lineup.terms.forfeit:
                    which, actions = referee.ask(entrant, player, which)
                else:
                    actions = actions_in(games, which, player)
                yield entrant, which, actions
                games.play(which, actions)
            if singly:
                referee.observe(running[0])

    def chosen(self, entrant: int, which: Array) -> Array:
        """Of the turns just yielded: whether each move is the entrant's own, and no fallback."""
        players = (each for (number, _), each in self.players.items() if number == entrant)
        fallbacks = [turn for each in players for turn in each.fallbacks]
        return ~np.isin(self.games.views(which).turns, fallbacks)  # type: ignore[arg-type]

    def record(self, game: int) -> Record:
        names = np.roll(self.lineup.names, self.agent_seats[game]).tolist()
        return dataclasses.replace(self.games.record(game), players=tuple(names))

    def _movers(self, running: Array) -> Iterator[tuple[int, int, Array]]:
        """(entrant, mate, games) for all who are to move. An entrant's mates share no memory."""
        seats = self.games.to_move[running]
        movers = self.entrants_at(running, seats)
        for number, entrant in enumerate(self.lineup.entrants):
            theirs = movers == number
            if entrant.foreign or (self.lineup.rules.teams and not entrant.built_in):
                # A process for each seat never sees a second hand of a deal.
                mates = seats if entrant.foreign else seats // 2
                for mate in np.unique(mates[theirs]).tolist():
                    yield number, mate, running[theirs & (mates == mate)]
            elif theirs.any():
                yield number, 0, running[theirs]

    def _player(self, number: int, mate: int) -> BatchedAgent:
        if (number, mate) not in self.players:
            entrant = self.lineup.entrants[number]
            seed = stream(self.seed, "agents", self.deals.start, number + mate * self.games.seats)
            self.players[number, mate] = (
                fresh_copy(self._programs.get(entrant, number, mate), seed)
                if entrant.command
                else entrant.player(seed, apart=self.lineup.rules.teams)
            )
        return self.players[number, mate]


class Programs:
    """The processes of a match. Each thread has its own, and keeps them from chunk to chunk."""

    def __init__(self, move_seconds: float | None) -> None:
        self._move_seconds, self.closed = move_seconds, False
        self._programs: dict[object, Program] = {}

    def get(self, entrant: Entrant, *role: int) -> Program:
        key = threading.get_ident(), *role
        if key not in self._programs:
            self._programs[key] = entrant.program(self._move_seconds)
        if self.closed:  # the match has ended early, and this thread has yet to notice
            self._programs[key].close()
        return self._programs[key]

    def close(self) -> None:
        self.closed = True
        closing = [threading.Thread(target=each.close) for each in list(self._programs.values())]
        for thread in closing:
            thread.start()
        for thread in closing:
            thread.join()
