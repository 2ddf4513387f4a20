"""An agent that is another program, which speaks the protocol of docs/protocol.md."""

import json
import math
import os
import shlex
import shutil
import threading
import time
import weakref
from typing import Any, Self

import numpy as np

from durak_agents.bots.protocol import VERSION, write_view
from durak_agents.util.processes import Child
from durak_env.batch.agent import legal_choice
from durak_env.batch.batched import BatchedAgent, Failure
from durak_env.batch.views import Views
from durak_env.core.jit import Array
from durak_env.game.view import View
from durak_env.notation.moves import Move
from durak_env.notation.rules import Rules
from durak_env.util.checks import located
from durak_env.util.files import user_path
from durak_env.util.seeds import stream

_encode = json.JSONEncoder(check_circular=False).encode  # a history has many small lists to check


def read_command(text: str) -> tuple[str, ...]:
    """The words of a command line, if its program exists. No shell runs it."""
    lexer = shlex.shlex(text, posix=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    lexer.escape = "" if os.sep == "\\" else "\\"
    with located(f"exec:{text}"):
        words = [str(user_path(word)) if word.startswith("~") else word for word in lexer]
        program, *arguments = words or [""]
        if not (found := shutil.which(program)):
            raise ValueError(
                f"{program!r} is not a program that can be run; write, say, exec:python bot.py"
            )
    return found, *arguments


class Program(BatchedAgent):
    """It is started when first asked, and again after a failure. `preamble` is its first input.

    Only `in_match` is it told which game each view is of.
    """

    built_in = False

    def __init__(
        self,
        command: tuple[str, ...],
        name: str,
        move_seconds: float | None = None,
        greeting_seconds: float | None = None,
        preamble: bytes = b"",
        in_match: bool = False,
    ) -> None:
        self._in_match = in_match
        self.name, self.command, self._preamble = name, command, preamble
        self._move_seconds = move_seconds or math.inf
        self._greeting_seconds = greeting_seconds or (
            max(30, 10 * move_seconds) if move_seconds else 120
        )
        self._child: Child | None = None
        self._closed, self._lock = False, threading.Lock()
        self.seconds = 0.0  # that it has had for its last move
        super().__init__()

    @property
    def running(self) -> bool:
        return self._child is not None

    def reset(self, seed: int | None) -> None:
        """It will be greeted anew, and so told to forget all games."""
        self._seed = stream(None) if seed is None else seed
        self._rules: Rules | None = None

    def used_randomness(self) -> bool:
        return False

    def copy(self) -> Self:
        """One process serves them all."""
        return self

    def deep_copy(self) -> Self:
        return type(self)(self.command, self.name)

    def act(self, view: View, game: int | None = None) -> Move:
        self.seconds = 0.0
        try:
            if view.rules != self._rules:
                self._greet(view.rules)
            request: dict[str, Any] = {"type": "move", "game": game, **write_view(view)}
            asked = time.perf_counter()
            try:
                move = self._ask(request, "move", self._move_seconds)
                return Move(move) if move in request["legal"] else self._checked(view, move)
            finally:
                self.seconds = time.perf_counter() - asked
        except Failure:
            self.reset(stream(self._seed, "restart"))  # the old seed might fail it again at once
            raise
        except KeyboardInterrupt:  # its answer would be taken for that to the next request
            self._stop()
            raise

    def act_in(self, views: Views, slots: Array, serials: Array) -> Array:
        games = serials.tolist() if self._in_match else [None] * len(views)
        return np.array([*map(self._action, views, games, range(len(views)))], np.int64)

    def _choose(self, views: Views) -> Array:
        return np.array([self._action(view, None, row) for row, view in enumerate(views)])

    def _action(self, view: View, game: int | None, row: int) -> int:
        try:
            return view.rules.action_id(self.act(view, game))
        except Failure as failure:
            failure.row = row
            raise

    def close(self) -> None:
        """End it for good. Another thread may be waiting for its move."""
        self._closed = True
        self._stop(patience=1)

    def _greet(self, rules: Rules) -> None:
        with self._lock:
            if self._closed:
                raise Failure("was closed", "exit")
            preamble = b"" if self._child else self._preamble
            if not self._child:
                try:
                    self._child = Child(self.command)
                except OSError as error:
                    raise Failure(f"cannot be started: {error.strerror}", "crash") from None
                self._end = weakref.finalize(self, self._child.close)
        self._rules = None
        hello = {"type": "hello", "protocol": VERSION, "rules": vars(rules), "random": self._seed}
        version = self._ask(hello, "protocol", self._greeting_seconds, preamble)
        if version != VERSION:
            raise self._fatal(f"speaks protocol {version!r}, and this is {VERSION}", "error")
        self._rules = rules

    def _ask(self, request: dict[str, Any], key: str, seconds: float, preamble: bytes = b"") -> Any:
        """The value of `key` in its answer."""
        what, child = "the greeting" if key == "protocol" else "a move", self._child
        try:
            line = child.ask(preamble + f"{_encode(request)}\n".encode(), seconds) if child else b""
        except TimeoutError:
            advice = "; does it flush its output?" if key == "protocol" else ""
            raise self._fatal(f"took over {seconds:g} s for {what}{advice}", "timeout") from None
        if not line:
            status = self._stop(patience=1)
            if status < 0:
                raise Failure(f"crashed (signal {-status}) when asked for {what}", "crash")
            raise Failure(f"exited (status {status}) when asked for {what}", "exit")
        try:
            answer = dict(json.loads(line))
            if key in answer or "error" not in answer:
                return answer[key]
        except (ValueError, TypeError, KeyError, RecursionError):
            said = line.decode(errors="replace").strip()[:80]
            expected = f'{{"{key}": ...}}; other output belongs on standard error'
            raise self._fatal(f"answered {said!r} in place of {expected}", "illegal") from None
        cause = answer.get("cause")
        raise Failure(str(answer["error"]), cause if cause in Failure.CAUSES else "error")

    def _checked(self, view: View, move: Any) -> Move:
        try:
            return view.rules.moves[legal_choice(view, move)]
        except Failure:
            self._stop()
            raise

    def _fatal(self, message: str, cause: str) -> Failure:
        self._stop()
        return Failure(message, cause)

    def _stop(self, patience: float = 0.0) -> int:
        with self._lock:
            child, self._child, self._rules = self._child, None, None
            if not child:
                return 0
            self._end.detach()
            return child.close(patience)
