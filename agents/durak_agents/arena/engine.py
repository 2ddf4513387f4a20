"""Any agent on the answering side of the protocol: `durak engine`, and hosts for matches."""

import contextlib
import itertools
import json
import os
import pickle
import sys
from collections.abc import Callable, Iterable
from typing import IO, Any

import numpy as np

from durak_agents.arena.entrants import warm_up
from durak_agents.bots.protocol import VERSION, read_view
from durak_agents.registry import AgentLike, agent_for, code_in, load, spec_of
from durak_agents.util.blame import failure
from durak_agents.util.imports import forget
from durak_agents.util.isolation import one_torch_thread, seeded_globals
from durak_env.batch.agent import UserAgent, adapt, checked_actions
from durak_env.batch.batched import BatchedAgent, Failure
from durak_env.batch.views import Views
from durak_env.game.view import View
from durak_env.notation.moves import Move
from durak_env.notation.rules import Rules, read_rules
from durak_env.util.checks import located, one_of, whole_number
from durak_env.util.seeds import stream


def engine(agent: AgentLike) -> None:
    """Speak the protocol on standard input and output, as `agent`, until the input ends.

    The process's standard streams are taken over for good: what the agent prints goes to standard
    error.

    Args:
        agent: an object or a spec.
    """
    requests, answers = _take_streams()
    agent_for(agent)  # a wrong spec is refused at once
    Engine(lambda: agent).serve(requests, answers)


def host() -> None:
    """As `engine`, for a pickled agent or spec that comes first on the input."""
    requests, answers = _take_streams()
    pickled = pickle.load(requests)
    Engine(lambda: pickle.loads(pickled)[-1]).serve(requests, answers)


def _take_streams() -> tuple[IO[bytes], IO[bytes]]:
    """Copies of standard input and output, which the agent can no longer reach by accident."""
    sys.stdout.flush()
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    return requests, answers


class Engine:
    """Answers requests. `source` gives the agent or its spec."""

    def __init__(self, source: Callable[[], AgentLike]) -> None:
        self._source, self._seed = source, 0
        self._rules: Rules | None = None
        self._agent: BatchedAgent | None = None
        self._failed = False  # the agent is then made anew, and its copies keep their memories
        self._unnumbered = itertools.count()
        self._warm: set[Rules] = set()
        self._settings = contextlib.ExitStack()

    def serve(self, requests: Iterable[bytes], answers: IO[bytes]) -> None:
        with self._settings:
            for line in filter(bytes.strip, requests):
                answers.write(json.dumps(self._answer(line)).encode() + b"\n")
                answers.flush()

    def _answer(self, line: bytes) -> dict[str, Any]:
        try:
            with located("a request must be one line of JSON"):
                request = dict(json.loads(line))
            if one_of("type", request.get("type"), ("hello", "move")) == "hello":
                self._greet(request)
                return {"protocol": VERSION}
            if not self._rules:
                raise ValueError("a hello with the rules must come first")
            return {"move": self._move(read_view(self._rules, request), request.get("game"))}
        except Failure as error:
            return {"error": str(error), "cause": error.cause}
        except Exception as error:
            return {"error": str(error)}

    def _greet(self, request: dict[str, Any]) -> None:
        self._rules, self._agent = None, self._agent if self._failed else None
        if request.get("protocol") != VERSION:
            raise ValueError(f"this speaks protocol {VERSION}, not {request.get('protocol')!r}")
        with located("rules"):
            rules = read_rules(request.get("rules", {}))
        self._seed = whole_number("random", request.get("random", 0), 0)
        agent = adapt(self._make(), rules)
        self._settings.close()
        self._settings.enter_context(one_torch_thread())
        if rules not in self._warm:
            warm_up(rules, agent)
            self._warm.add(rules)
        self._settings.enter_context(seeded_globals(self._seed))
        self._rules, self._agent = rules, self._make()

    def _make(self) -> BatchedAgent:
        source = self._source()
        failed, self._failed = self._failed, False
        if spec := spec_of(source):
            for path in code_in(spec) if failed else ():
                forget(path)
        agent = adapt(load(spec, self._seed)) if spec else adapt(source).deep_copy()
        agent.reset(self._seed)
        if isinstance(agent, UserAgent) and isinstance(self._agent, UserAgent):
            agent.copies = self._agent.copies
        return agent

    def _move(self, view: View, game: object) -> Move:
        if self._failed or not self._agent:
            self._agent = self._make()
        if len(legal := view.legal_moves()) == 1:
            return legal[0]
        if game is None:  # then each view counts as a game of its own
            slot, serial = -1, next(self._unnumbered)
        else:
            slot = serial = game if isinstance(game, int) else stream(0, game)
        try:
            actions = checked_actions(self._agent, Views.of([view]), *np.array([[slot], [serial]]))
        except Failure as error:
            self._failed = True
            if error.__cause__:
                raise Failure(failure("", error.__cause__).lstrip(), error.cause) from None
            raise
        return view.rules.moves[actions[0]]
