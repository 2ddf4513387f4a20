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

from durak_agents.arena.entrants import Entrant, warm_up
from durak_agents.bots.protocol import VERSION, read_view
from durak_agents.registry import AgentLike
from durak_agents.util.blame import failure, failure_in_code
from durak_agents.util.isolation import one_torch_thread, seeded_globals
from durak_env.batch.agent import adapt, checked_actions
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
    entrant = Entrant.of(agent)  # a wrong spec is refused at once
    Engine(lambda: entrant).serve(requests, answers)


def host() -> None:
    """As `engine`, for a pickled entrant that comes first on the input."""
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
    """Answers requests. An error in `source` is the answer to a greeting."""

    def __init__(self, source: Callable[[], Entrant]) -> None:
        self._source = source
        self._table: tuple[Rules, BatchedAgent] | None = None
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
            if not self._table:
                raise ValueError("a hello with the rules must come first")
            rules, agent = self._table
            return {"move": self._move(agent, read_view(rules, request), request.get("game"))}
        except Failure as error:
            return {"error": str(error), "cause": error.cause}
        except Exception as error:
            is_theirs = failure_in_code(error) is not None
            return {"error": failure("", error).lstrip() if is_theirs else str(error)}

    def _greet(self, request: dict[str, Any]) -> None:
        self._table = None
        if request.get("protocol") != VERSION:
            raise ValueError(f"this speaks protocol {VERSION}, not {request.get('protocol')!r}")
        with located("rules"):
            rules = read_rules(request.get("rules", {}))
        seed, entrant = whole_number("random", request.get("random", 0), 0), self._source()
        entrant.prepare()  # it may be what loads torch
        self._settings.close()
        self._settings.enter_context(one_torch_thread())
        if rules not in self._warm:
            warm_up(rules, adapt(entrant.agent, rules) if entrant.built_in else None)
            self._warm.add(rules)
        self._settings.enter_context(seeded_globals(seed))
        self._table = rules, adapt(entrant.player(seed, copied=True), rules)

    def _move(self, agent: BatchedAgent, view: View, game: object) -> Move:
        if len(legal := view.legal_moves()) == 1:
            return legal[0]
        if game is None:  # then each view counts as a game of its own
            slot, serial = -1, next(self._unnumbered)
        else:
            slot = serial = game if isinstance(game, int) else stream(0, game)
        try:
            actions = checked_actions(agent, Views.of([view]), *np.array([[slot], [serial]]))
        except Failure as error:
            if error.__cause__:
                raise Failure(failure("", error.__cause__).lstrip(), error.cause) from None
            raise
        return view.rules.moves[actions[0]]
