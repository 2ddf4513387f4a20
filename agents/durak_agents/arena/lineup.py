"""Who plays in a match, and how its deals are shared out among the cores, in chunks."""

import contextlib
import functools
import itertools
import math
import warnings
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import BrokenExecutor
from typing import Any, TypeVar

import joblib
import numpy as np

from durak_agents.arena.chunks import Chunk, Programs
from durak_agents.arena.entrants import Entrant
from durak_agents.arena.referee import Terms, keeping_evidence
from durak_agents.registry import AgentLike
from durak_agents.util.imports import Folders, would_clash
from durak_agents.util.isolation import (
    guarding_status,
    one_torch_thread,
    prints_to_stderr,
    seeded_globals,
)
from durak_agents.util.processes import side_by_side
from durak_agents.util.progress import Bar
from durak_env.batch.agent import UserAgent
from durak_env.notation.rules import Rules, checked_rules
from durak_env.util.checks import whole_number
from durak_env.util.seeds import stream

MAX_DEALS = 10**8
_MOST_GAMES = 8192  # in a chunk
_MOST_PROCESSES = 32  # of one entrant, for games that wait for a server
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
        options: Mapping[str, Any] | None = None,
    ) -> None:
        self._folders = Folders()  # first, for workers to find the entrants' classes
        self.terms = terms or Terms()
        self.duplicate = duplicate  # or else every game has a deal of its own
        if isinstance(agent, list | tuple):
            raise ValueError("name an agent for each seat, clockwise, as in match(a1, b1, a2, b2)")
        if len(opponents) == 1 and isinstance(opponents[0], list | tuple):
            opponents = opponents[0]
        self.rules = rules = table_for(rules, options or {}, len(opponents))
        check_opponents(len(opponents), rules)
        entrants = [self.terms.entrant(each, rules) for each in (agent, *opponents)]
        self.at_once = max(each.at_once for each in entrants)  # games, if one waits for a server
        self.entrants = [_beside_a_server(e, rules) if self.at_once else e for e in entrants]
        users = self._users_agents()
        beside_an_object = not all(each.travels for each in users)
        self.entrants = [
            each.in_a_host(rules)
            if each in users and (clashes(each, users) or (beside_an_object and not each.imported))
            else each
            for each in self.entrants
        ]
        self.resumed = False  # and then this process's modules may hold weights of the past
        self.built_in = all(each.built_in for each in self.entrants)
        self.quick = all(each.quick for each in self.entrants)

        places, whole_teams = np.arange(rules.players), rules.teams and len(opponents) == 1
        self.seating = places % 2 if whole_teams else np.minimum(places, len(opponents))
        self.rotations = 2 if whole_teams and duplicate else rules.players  # games for each deal
        self.names = [self.entrants[each].name for each in self.seating]  # clockwise
        # By entrant and seat, which of its players sits there. Those share no memory: a process
        # never sees a second hand of a deal, nor a user's agent that of its team-mate.
        self.mates: list[list[int]] = [
            (places if each.foreign else places // 2 * (rules.teams and not each.built_in)).tolist()
            for each in self.entrants
        ]

    @property
    def partners(self) -> tuple[str, ...]:
        return tuple(self.names[2::2]) if self.rules.teams else ()

    @property
    def opponents(self) -> tuple[str, ...]:
        return tuple(self.names[1 :: 2 if self.rules.teams else 1])

    def chunk_size(self, deals: int, slow: bool = False) -> int:
        """In deals, for built-in agents, whose games do not depend on it."""
        size = max(math.ceil(deals / 32), 512 if self.quick and not slow else 4)
        return min(size, _MOST_GAMES // self.rules.players)

    def chunk_end(self, deal: int, size: int = 1) -> int:
        """Where the chunk with this deal ends.

        A user's code may carry notes or chance from game to game, so its chunks are the same in
        every match, whatever `size` is: small at first, and then a 32nd of the deals before them.
        """
        if self.at_once or self.built_in:  # a paid deal is kept as soon as it ends
            return deal + 1 if self.at_once else (deal // size + 1) * size
        end = 0
        while end <= deal:
            end += min(max(min(4 + end // 4, 32), end // 32), _MOST_GAMES // self.rules.players)
        return end

    def play(
        self,
        job: Callable[[Chunk], Result],
        deals: int,
        seed: int,
        workers: int | None,
        bar: Bar,
        slow: bool = False,
    ) -> Iterator[Result]:
        """`job` of each chunk of deals, in order. `slow` says that the job itself takes time."""
        size = self.chunk_size(deals := whole_number("deals", deals, 1, MAX_DEALS), slow)
        return self.go_on(job, deals, size, seed, workers, bar, {})

    def go_on(
        self,
        job: Callable[[Chunk], Result],
        deals: int,
        size: int,
        seed: int,
        workers: int | None,
        bar: Bar,
        waiting: dict[range, Finished[Result]],
        keep: Callable[[range, Finished[Result]], None] | None = None,
    ) -> Generator[Result, None, None]:
        """`job` of each chunk, in order. Closing this ends all work on them.

        Args:
            job: plays a chunk.
            deals: how many in all.
            size: as for `chunk_end`.
            seed: fixes the deals and the agents' chance.
            workers: the cores to use, or None for all.
            bar: shows the progress.
            waiting: chunks that are finished and not yet yielded, by their deals.
                Those that it holds at the start are not played again.
            keep: is told of each chunk as soon as it is finished, and may refuse it.
        """
        known, withdrawn, done = set(waiting), None, sum(map(len, waiting))
        chunks = self._chunks(deals, size, known)
        missing = (each for each in self._chunks(deals, size, known) if each not in known)
        with self.in_parallel(job, missing, seed, workers) as results:
            bar.update(done / deals)
            for chunk in chunks:
                while chunk not in waiting:
                    played, finished = next(results)
                    if keep:
                        keep(played, finished)
                    waiting[played] = finished
                    bar.update((done := done + len(played)) / deals)
                result, withdrawn = waiting.pop(chunk)
                yield result
                if withdrawn is not None:
                    break
        waiting.clear()  # what was played after a withdrawal depends on the workers
        for chunk in chunks:
            rest = Chunk(self, seed, chunk, Programs(None))
            rest.referee.withdrawn = withdrawn
            yield job(rest)

    def _chunks(self, deals: int, size: int, known: set[range]) -> Iterator[range]:
        """The known ones, and new ones in the gaps between them."""
        start = 0
        for kept in [*sorted(known, key=lambda each: each.start), range(deals, deals)]:
            while start < kept.start:
                yield range(start, start := min(self.chunk_end(start, size), kept.start))
            yield from filter(None, [kept])
            start = kept.stop

    @contextlib.contextmanager
    def in_parallel(
        self,
        job: Callable[[Chunk], Result],
        chunks: Iterable[range],
        seed: int,
        workers: int | None,
        as_first_stored: bool = False,
    ) -> Iterator[Iterator[tuple[range, Finished[Result]]]]:
        """Each chunk with what `job` makes of it, as they end."""
        whole_number("seed", seed, 0)
        cores, processes = self._workers_for(workers)
        first = list(itertools.islice(rest := iter(chunks), cores))
        programs = Programs(self.terms.move_seconds)
        run = functools.partial(self._run, job, seed, None if processes else programs)
        tasks = (
            functools.partial(run, each, as_first_stored) for each in itertools.chain(first, rest)
        )
        # Each entry gets new workers, which import its code and its weights as they are now.
        apart = [each.entered for each in self._users_agents() if not each.imported]
        pool = (Entrant.last_entered, apart) if processes else None
        try:
            with (
                one_torch_thread(),
                keeping_evidence(),
                contextlib.closing(programs),
                prints_to_stderr(),
                side_by_side(tasks, max(len(first), 1), pool) as results,
            ):
                yield results
        except BrokenExecutor as error:
            names = " or ".join(dict.fromkeys(each.name for each in self._users_agents()))
            raise ChildProcessError(
                f"the process of {names} ended early; with --on-error forfeit a match goes on"
            ) from error

    def _workers_for(self, workers: int | None) -> tuple[int, bool]:
        """How many chunks to play at once, and whether in processes and not in threads."""
        cores = joblib.cpu_count() if workers is None else whole_number("workers", workers, 1)
        if not (users := self._users_agents()):
            # Built-in agents release the GIL, as does waiting for a program or a server.
            at_once = self.at_once if self.built_in else min(self.at_once, _MOST_PROCESSES)
            return at_once or cores, False
        if self.at_once or not all(each.travels for each in users):
            return 1, False  # a worker could not make the agent, or share the server's limit
        can_play_here = workers == 1 and not self.resumed and all(e.imported for e in users)
        return cores, guarding_status() or not can_play_here

    def _users_agents(self) -> list[Entrant]:
        """Those that run in the same process as the games."""
        return [each for each in self.entrants if not each.built_in and not each.command]

    def _run(
        self,
        job: Callable[[Chunk], Result],
        seed: int,
        programs: Programs | None,
        deals: range,
        as_first_stored: bool,
    ) -> tuple[range, Finished[Result]]:
        with contextlib.ExitStack() as stack:
            if not programs:  # in a worker
                programs = Programs(self.terms.move_seconds)
                stack.callback(programs.close)
                stack.enter_context(prints_to_stderr())
            if users := self._users_agents():
                for each in users:
                    each.prepare()  # it may be what loads torch
                stack.enter_context(one_torch_thread())
                stack.enter_context(seeded_globals(stream(seed, "globals", deals.start)))
            chunk = Chunk(self, seed, deals, programs, as_first_stored)
            return deals, (job(chunk), chunk.referee.withdrawn)


def _beside_a_server(entrant: Entrant, rules: Rules) -> Entrant:
    """Many games must be under way, so a user's agent gets a process for each, if it can."""
    if entrant.built_in or entrant.command:
        return entrant
    held = entrant.held
    if not isinstance(held, UserAgent) or held.remembers or not held.slow:  # no notes are lost
        with contextlib.suppress(Exception):  # pickling may raise anything
            return entrant.in_a_host(rules)
    advice = (
        "as this object it plays one game at a time; name it by a spec to play them in parallel"
    )
    warnings.warn(f"{entrant.name}: {advice}", stacklevel=1)
    return entrant


def clashes(entrant: Entrant, others: Sequence[Entrant]) -> bool:
    """Whether it may need a module of the same name as another's, and so a process of its own."""
    theirs = [
        path for each in others if each.spec and each is not entrant for path in each.spec.code
    ]
    own = entrant.spec.code if entrant.spec and theirs else []
    return any(would_clash(path, theirs) for path in own)


def table_for(rules: Rules | None, options: Mapping[str, Any], opponents: int = 1) -> Rules:
    """Unless `players` is named, it seats an agent and its opponents; with teams, four."""
    if rules is not None and "preset" in options:
        raise ValueError("give rules or a preset, not both")
    players = max(opponents + 1, 4 if options.get("teams") else 2)
    return checked_rules(rules, **({"players": players} if rules is None else {}) | dict(options))


def check_opponents(count: int, rules: Rules) -> None:
    if count not in (1, rules.players - 1):
        raise ValueError(
            f"{count} opponents do not fit a table of {rules.players}: "
            "name one, or one for each other seat"
        )
