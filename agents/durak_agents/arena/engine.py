"""Any agent on the answering side of the protocol: `durak engine`, and hosts for matches."""

import contextlib
import copy
import json
import os
import pickle
import sys
from collections.abc import Callable, Iterable
from typing import IO, Any

from durak_agents.arena.entrants import files_of, spec_of
from durak_agents.arena.practice import practise
from durak_agents.arena.repeatable import one_torch_thread, seeded_globals
from durak_agents.bots.program import Failure, legal_move
from durak_agents.bots.protocol import VERSION, read_view
from durak_agents.registry import load
from durak_agents.util.blame import failure
from durak_agents.util.sources import forget
from durak_env.batch.agent import check_agent, reset_agent
from durak_env.batch.batched import BatchedAgent
from durak_env.batch.games import action_array
from durak_env.batch.views import Views
from durak_env.game.view import View
from durak_env.notation.moves import Move
from durak_env.notation.rules import Rules, read_rules
from durak_env.util.checks import located, one_of, whole_number
from durak_env.util.seeds import stream


def engine(agent: Any) -> None:
    """Speak the protocol on standard input and output, as `agent`, until the input ends.

    `agent` is an object or a spec. The process's standard streams are taken over for good: what
    the agent prints goes to standard error.
    """
    requests, answers = _take_streams()
    if isinstance(agent, str | os.PathLike):
        load(agent)  # a wrong spec is refused at once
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

    def __init__(self, source: Callable[[], Any]) -> None:
        self._source, self._seed = source, 0
        self._rules: Rules | None = None
        self._agent: Any = None
        self._failed = False  # the agent is then made anew, and its copies keep their memories
        self._copies: dict[object, Any] = {}  # of an agent with memory, by game and seat
        self._practised: set[Rules] = set()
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
        self._rules, self._copies = None, self._copies if self._failed else {}
        if request.get("protocol") != VERSION:
            raise ValueError(f"this speaks protocol {VERSION}, not {request.get('protocol')!r}")
        with located("rules"):
            rules = read_rules(request.get("rules", {}))
        self._seed = whole_number("random", request.get("random", 0), 0)
        check_agent(agent := self._make(), rules)
        self._settings.close()
        self._settings.enter_context(one_torch_thread())
        if rules not in self._practised:
            practise(rules, agent)
            self._practised.add(rules)
        self._settings.enter_context(seeded_globals(self._seed))
        self._rules, self._agent = rules, self._make()

    def _make(self) -> Any:
        source = self._source()
        failed, self._failed = self._failed, False
        if spec := spec_of(source):
            forget(files_of(spec) if failed else ())
            return load(spec, self._seed)
        agent = source.twin() if isinstance(source, BatchedAgent) else copy.deepcopy(source)
        if hasattr(agent, "reset"):
            reset_agent(agent, self._seed)
        return agent

    def _move(self, view: View, game: int | None) -> Move:
        if self._failed:
            self._agent = self._make()
        legal, self._failed = view.legal_moves(), True
        try:
            move = legal[0] if len(legal) == 1 else self._choice(view, game)
        except (Exception, SystemExit) as error:
            cause = "exit" if isinstance(error, SystemExit) else "error"
            raise Failure(failure("", error).lstrip(), cause) from None
        chosen, self._failed = legal_move(view, move), False
        return chosen

    def _choice(self, view: View, game: int | None) -> Any:
        """Ask the agent as a match would."""
        agent = self._agent
        if hasattr(agent, "act_batch"):
            return action_array(agent.act_batch(Views.of([view])), 1)[0]
        if hasattr(agent, "reset") and (agent := self._copies.get((game, view.seat))) is None:
            agent = copy.deepcopy(self._agent)
            agent.reset(stream(self._seed, len(view.history) if game is None else game, view.seat))
            if game is not None:
                self._copies[game, view.seat] = agent
        return agent.act(view)
