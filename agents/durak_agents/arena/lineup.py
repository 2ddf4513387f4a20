"""Who plays in a match, and duplicate deals played by them in chunks, on all cores."""

import contextlib
import math
import os
import tempfile
import warnings
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from pathlib import Path
from typing import Any, TypeVar

import joblib
import numpy as np

from durak_agents.arena.chunks import Chunk as Chunk
from durak_agents.arena.entrants import Entrant as Entrant
from durak_agents.arena.entrants import files_of
from durak_agents.arena.referee import Terms
from durak_agents.arena.remote import Programs
from durak_agents.arena.repeatable import one_torch_thread, seeded_globals
from durak_agents.registry import split_spec
from durak_agents.util.imports import import_named
from durak_agents.util.isolation import Folders
from durak_agents.util.processes import end_with
from durak_agents.util.progress import Bar
from durak_agents.util.sources import forget_if_changed
from durak_agents.util.streams import prints_to_stderr
from durak_env.batch.agent import AgentError
from durak_env.notation.rules import Rules, checked_rules
from durak_env.util.checks import whole_number
from durak_env.util.seeds import stream

MAX_DEALS = 10**8
Result = TypeVar("Result")


class Lineup:
    """An agent, then clockwise one agent for each other seat, or one opponent.

    A lone opponent has all other seats or, with teams, the other team's.
    """

    def __init__(
        self,
        agent: Any,
        opponents: Sequence[Any],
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
        if len(opponents) not in (1, rules.players - 1):
            raise ValueError(
                f"{len(opponents)} opponents do not fit a table of {rules.players}: "
                "name one, or one for each other seat"
            )
        self.entrants = [self.terms.entrant(each, rules) for each in (agent, *opponents)]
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
        size: int | None = None,
    ) -> Generator[Result, None, None]:
        """`job` of each chunk of `size` deals, in order. Closing this ends all work on them.

        The chunks do not depend on the number of workers.
        """
        whole_number("deals", deals, 1, MAX_DEALS)
        whole_number("seed", seed, 0)
        size = size or max(math.ceil(deals / 32), 512 if self.quick and not slow else 4)
        size = min(size, 8192 // self.rules.players)
        programs, done, withdrawn = Programs(self.terms.move_seconds), 0, None

        def chunks() -> Iterator[range]:
            return (range(start, min(start + size, deals)) for start in range(done, deals, size))

        cores = joblib.cpu_count() if workers is None else whole_number("workers", workers, 1)
        cores = min(cores, math.ceil(deals / size))
        with self._in_parallel(job, seed, chunks(), cores, programs) as results:
            bar.update(0)
            for result, withdrawn in results:
                done = min(done + size, deals)
                bar.update(done / deals)
                yield result
                if withdrawn is not None:
                    break
        for rest in chunks():  # what was played of these depends on the workers, so it is dropped
            chunk = Chunk(self, seed, rest, programs)
            chunk.referee.withdrawn = withdrawn
            yield job(chunk)

    @property
    def quick(self) -> bool:
        """Other programs leave this to built-in agents, whose random moves follow the chunks."""
        deciding = [each for each in self.entrants if not each.foreign]
        return bool(deciding) and all(each.quick for each in deciding)

    @contextlib.contextmanager
    def _in_parallel(
        self,
        job: Callable[[Chunk], Result],
        seed: int,
        chunks: Iterator[range],
        cores: int,
        programs: Programs,
    ) -> Iterator[Iterator[tuple[Result, int | None]]]:
        # Built-in agents release the GIL, as does waiting for a program; users' Python does not.
        users = self._users_agents()
        if not all(each.spec and not each.spec.startswith("__main__:") for each in users):
            cores = 1  # a user's object stays in the user's process
        run = joblib.Parallel(cores, "loky" if users else "threading", return_as="generator")
        if users and cores > 1:
            task = joblib.delayed(self._run_in_worker)
            tasks = (task(job, seed, deals, Path.cwd(), os.getpid()) for deals in chunks)
        else:
            tasks = (joblib.delayed(self._run)(job, seed, deals, programs) for deals in chunks)
        try:
            with (
                one_torch_thread(),
                keeping_evidence(),
                contextlib.closing(programs),
                prints_to_stderr(),
            ):
                results = run(tasks)
                try:
                    yield results
                finally:
                    with warnings.catch_warnings(action="ignore"):  # of the tasks left undone
                        results.close()
        except BrokenExecutor as error:
            names = " or ".join(dict.fromkeys(each.name for each in users))
            raise ChildProcessError(
                f"the process of {names} died; --workers 1 runs it in this one, "
                "and with --on-error forfeit a match goes on"
            ) from error

    def _users_agents(self) -> list[Entrant]:
        """Those that run in the same process as the games."""
        return [each for each in self.entrants if not each.built_in and not each.command]

    def _run(
        self, job: Callable[[Chunk], Result], seed: int, deals: range, programs: Programs
    ) -> tuple[Result, int | None]:
        chunk = Chunk(self, seed, deals, programs)
        with contextlib.ExitStack() as stack:
            if self._users_agents():
                stack.enter_context(seeded_globals(stream(seed, "globals", deals.start)))
            return job(chunk), chunk.referee.withdrawn

    def _run_in_worker(
        self, job: Callable[[Chunk], Result], seed: int, deals: range, folder: Path, parent: int
    ) -> tuple[Result, int | None]:
        end_with(parent)
        programs = Programs(self.terms.move_seconds)
        with contextlib.chdir(folder), prints_to_stderr(), contextlib.closing(programs):
            for spec in filter(None, (each.spec for each in self._users_agents())):
                forget_if_changed(files_of(spec))
                import_named(split_spec(spec)[0])  # its module may be what loads torch
            return self._run(job, seed, deals, programs)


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
