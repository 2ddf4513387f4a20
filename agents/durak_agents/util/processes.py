"""Other programs and workers, which end in time and with this process."""

import contextlib
import math
import os
import subprocess
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from subprocess import DEVNULL, PIPE
from typing import Any, TypeVar

import psutil

from durak_agents.util.blame import keep_blame

_LONGEST_LINE = 2**16
_TICK = 0.02  # seconds between looks at a child
# At the end of its input, it kills the process groups that it was last told of, and its own.
_GUARD = ("/bin/sh", "-c", "while read line; do groups=$line; done; kill -s KILL -- $groups 0")
Result = TypeVar("Result")


class Child:
    """A program that answers each message with a line.

    It shares a process group with whatever it starts, and with a guard that reads a pipe from this
    process. However this process ends, even by SIGKILL, the pipe closes and the guard kills that
    group, and those that the program's descendants have made, as `timeout` and `setsid` do.
    """

    def __init__(self, command: Sequence[str]) -> None:
        self._lock = threading.Lock()
        self._deadline, self._asking = math.inf, False
        self._look = time.monotonic(), 0.0  # the latest: when it was, and what `_clock` said
        self._ended = threading.Event()
        self._family: set[psutil.Process] = set()
        self._groups: set[int] = set()
        with contextlib.ExitStack() as stack:
            self._guard = None
            if sys.platform != "win32":
                self._guard = stack.enter_context(
                    subprocess.Popen(
                        _GUARD, 0, stdin=PIPE, stdout=DEVNULL, stderr=DEVNULL, process_group=0
                    )
                )
            group = self._guard.pid if self._guard else None
            self._process = stack.enter_context(
                subprocess.Popen(command, stdin=PIPE, stdout=PIPE, process_group=group)
            )
            self._release = stack.pop_all().close
        threading.Thread(target=self._watch, daemon=True).start()

    def ask(self, message: bytes, seconds: float) -> bytes:
        """Its answer, which is empty if it has ended. A late answer raises TimeoutError."""
        assert self._process.stdin
        assert self._process.stdout
        self._asking, self._deadline = True, self._clock() + seconds
        with contextlib.suppress(OSError):  # it has ended, perhaps with a last word
            self._process.stdin.write(message)
            self._process.stdin.flush()
        line = self._process.stdout.readline(_LONGEST_LINE)
        if self._clock() > self._deadline:
            raise TimeoutError
        self._asking, self._deadline = False, math.inf
        return line

    def close(self, patience: float = 0.0) -> int:
        """End its input, give it `patience` seconds to leave, and kill it. Returns its status."""
        assert self._process.stdin
        if patience and not self._asking:
            with contextlib.suppress(OSError, subprocess.TimeoutExpired):
                self._process.stdin.close()
                self._process.wait(patience)
        self._kill()
        with contextlib.suppress(OSError):
            self._release()
        return self._process.wait()

    def _clock(self) -> float:
        """Its age in seconds. A long gap between looks means that we were suspended, and is cut."""
        when, age = self._look
        return age + min(time.monotonic() - when, 5 * _TICK)

    def _watch(self) -> None:
        """Killing the family closes its pipes, which frees a thread that waits in `ask`."""
        next_search = 0.0
        while not self._ended.wait(_TICK):
            self._look = time.monotonic(), (age := self._clock())
            if age > self._deadline or self._process.poll() is not None:
                self._kill()
            elif age >= next_search:
                next_search = age + min(age, 1)  # wrappers start their programs early
                with self._lock:
                    self._find_family()

    def _find_family(self) -> None:
        with contextlib.suppress(psutil.Error, OSError, ValueError):
            self._family |= set(psutil.Process(self._process.pid).children(recursive=True))
            self._family = {each for each in self._family if each.is_running()}
            if self._guard and self._guard.stdin:
                groups = {os.getpgid(each.pid) for each in (self._process, *self._family)}
                groups -= {self._guard.pid, os.getpgrp()}
                if groups != self._groups:
                    self._groups = groups
                    self._guard.stdin.write(f"{' '.join(f'-{n}' for n in groups)}\n".encode())

    def _kill(self) -> None:
        with self._lock:
            if self._ended.is_set():
                return
            if self._process.poll() is None:
                self._find_family()
            self._ended.set()
            for each in self._process, *self._family:
                with contextlib.suppress(psutil.Error, OSError):
                    each.kill()
            if self._guard and self._guard.stdin:
                self._guard.stdin.close()


@contextlib.contextmanager
def side_by_side(
    tasks: Iterable[Callable[[], Result]], workers: int, pool: object = None
) -> Iterator[Iterator[Result]]:
    """The tasks' results as they come. Leaving drops the rest.

    They run in threads or, given a `pool`, in processes. Those serve later calls too, for as long
    as it is the same value.
    """
    import joblib  # slow to import, for a command that only asks for help

    options: dict[str, Any] = {"n_jobs": workers, "backend": "threading"}
    if processes := pool is not None:
        options = {"n_jobs": max(workers, 2), "backend": "loky"}  # for one, joblib starts none
        options |= {"initializer": _end_with, "initargs": (os.getpid(), Path.cwd(), pool)}
        options |= {"pre_dispatch": 1} if workers == 1 else {}
    run = joblib.Parallel(**options, return_as="generator_unordered", batch_size=1)
    # At an error joblib drops the results that it still holds, so a thread's waits for its turn.
    results = run(joblib.delayed(_outcome)(task, catch=not processes) for task in tasks)
    try:
        yield map(_unless_error, results)
    finally:
        with warnings.catch_warnings(action="ignore"):  # of the tasks left undone
            results.close()


def _outcome(task: Callable[[], Result], catch: bool) -> Result | Exception:
    """Only a raised error takes its traceback along from another process."""
    try:
        return task()
    except Exception as error:
        if catch:
            return error
        keep_blame(error)
        raise


def _unless_error(outcome: Result | Exception) -> Result:
    if isinstance(outcome, Exception):
        raise outcome
    return outcome


def _end_with(parent: int, *_: object) -> None:
    """In a worker process: exit once `parent` is gone, even in the middle of a task."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    if os.getppid() == parent:
        threading.Thread(target=watch, daemon=True).start()
