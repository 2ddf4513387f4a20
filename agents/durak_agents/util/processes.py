"""Processes that end when they should: children in time and with this one, and none early."""

import contextlib
import functools
import math
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from subprocess import DEVNULL, PIPE
from typing import NoReturn

from durak_agents.util.blame import failure

_LONGEST_LINE = 2**16
_GUARD = ("/bin/sh", "-c", "read line; kill -s KILL 0")  # at the end of its input, ends its group


class Child:
    """A program that answers each message with a line.

    It shares a process group with whatever it starts, and with a guard that reads a pipe from this
    process. However this process ends, even by SIGKILL, the pipe closes and the group is killed.
    """

    def __init__(self, command: Sequence[str]) -> None:
        self._deadline, self._asking, self._lock = math.inf, False, threading.Lock()
        self._ended = threading.Event()
        with contextlib.ExitStack() as stack:
            self._group = None
            if sys.platform != "win32":
                guard = subprocess.Popen(_GUARD, stdin=PIPE, stdout=DEVNULL, process_group=0)
                self._group = stack.enter_context(guard).pid
            self._process = stack.enter_context(
                subprocess.Popen(command, stdin=PIPE, stdout=PIPE, process_group=self._group)
            )
            self._release = stack.pop_all().close
        threading.Thread(target=self._watch, daemon=True).start()

    def ask(self, message: bytes, seconds: float) -> bytes:
        """Its answer, which is empty if it has ended. A late answer raises TimeoutError."""
        assert self._process.stdin
        assert self._process.stdout
        self._asking, self._deadline = True, time.monotonic() + seconds
        with contextlib.suppress(OSError):  # it has ended, perhaps with a last word
            self._process.stdin.write(message)
            self._process.stdin.flush()
        line = self._process.stdout.readline(_LONGEST_LINE)
        if time.monotonic() > self._deadline:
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

    def _watch(self) -> None:
        """Killing the group closes its pipes, which frees a thread that waits in `ask`."""
        while not self._ended.wait(0.02):
            if time.monotonic() > self._deadline or self._process.poll() is not None:
                self._kill()

    def _kill(self) -> None:
        with self._lock, contextlib.suppress(OSError):
            if not self._ended.is_set():
                self._ended.set()
                self._process.kill()
                if self._group:
                    os.killpg(self._group, signal.SIGKILL)


@contextlib.contextmanager
def no_early_success() -> Iterator[None]:
    """Code inside cannot end this process with status 0, as if all the work had been done.

    `os._exit(0)` acts as `sys.exit(0)`, so whoever called that code can name it in an error.
    """
    real, pid = os._exit, os.getpid()

    def leave(status: int) -> NoReturn:
        if status % 256 == 0 and os.getpid() == pid:  # a forked child ends in this way
            raise SystemExit(status)
        real(status)

    os._exit = leave
    try:
        yield
    except SystemExit as error:
        if error.code:
            raise
        raise ValueError(failure("your code", error)) from error
    finally:
        os._exit = real


@functools.cache
def end_with(parent: int) -> None:
    """In a worker process: exit once `parent` is gone, even in the middle of a task."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    if os.getppid() == parent:
        threading.Thread(target=watch, daemon=True).start()
