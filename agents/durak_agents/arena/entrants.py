"""An agent with its name, and with the way in which a match reaches it."""

import contextlib
import dataclasses
import hashlib
import importlib.util
import pickle
import sys
import time
from pathlib import Path

import cloudpickle

from durak_agents.bots.program import Program
from durak_agents.registry import (
    AgentLike,
    agent_for,
    code_in,
    files_of,
    load,
    spec_of,
)
from durak_agents.util.blame import blaming
from durak_agents.util.imports import Folders, forget, module_file, parts_of
from durak_agents.util.isolation import prints_to_stderr
from durak_agents.util.reports import checksum_of
from durak_env.batch.agent import UserAgent, adapt, fresh_copy
from durak_env.batch.batched import BatchedAgent
from durak_env.batch.views import Views
from durak_env.game.game import Game
from durak_env.notation.rules import Rules

_HOST = "import sys; sys.path[:] = sys.argv[1:]; from durak_agents.arena.engine import host; host()"
_COMPILING_SECONDS = 600.0  # for a built-in agent's greeting


@dataclasses.dataclass(frozen=True)
class Entrant:
    """A user's agent that came as a `spec` is made anew each time that it is seated.

    With a `command`, it plays in a process of its own: another program, or a host that is sent
    the `pickled` agent or spec.
    """

    name: str
    held: BatchedAgent | None  # unless there is a spec
    spec: str | None
    checksum: str
    command: tuple[str, ...] = ()
    pickled: bytes = dataclasses.field(default=b"", repr=False)
    entered: float = dataclasses.field(default_factory=time.time, compare=False)

    @classmethod
    def of(cls, given: "AgentLike | Entrant", *rules: Rules) -> "Entrant":
        """The entrant for an agent or a spec, if it can play under all these rules."""
        if isinstance(given, Entrant):
            return given
        spec = spec_of(given)
        for path in code_in(spec or ""):
            forget(path, only_if_edited=True)
        with prints_to_stderr():
            agent = agent_for(given, *rules)
        if isinstance(agent, Program):
            return cls(agent.name, None, agent.name, _checksum(agent.name), agent.command)
        if spec and not agent.built_in:
            return cls(spec, None, spec, _checksum(spec))
        if isinstance(agent, UserAgent):
            file = getattr(sys.modules.get(type(given).__module__), "__file__", None) or ""
            return cls(agent.name, agent, None, checksum_of(file) if Path(file).is_file() else "")
        return cls(agent.name, agent, None, agent.checksum)

    @classmethod
    def hosted(cls, given: "AgentLike | Entrant", rules: Rules, timed: bool) -> "Entrant":
        """As `of`, but what could hang or crash never runs in this process, not even its import."""
        if isinstance(given, Entrant):
            return given
        spec = spec_of(given)
        if spec and code_in(spec) and "__main__:" not in spec:
            _check_exists(spec)
            return cls(spec, None, spec, _checksum(spec)).in_a_host(rules)
        entrant = cls.of(given, rules)
        if entrant.at_once and timed:
            raise ValueError(f"move_seconds cannot hold {entrant.name}, which waits for a server")
        if entrant.at_once or entrant.command:
            return entrant
        if entrant.quick or (entrant.built_in and not timed):
            with contextlib.suppress(ValueError):  # it will fail in play too, and forfeit
                warm_up(rules, entrant.player(0))  # or compiling would count as its time
            return entrant
        return entrant.in_a_host(rules)

    def in_a_host(self, rules: Rules) -> "Entrant":
        """This entrant, playing in a Python process of its own."""
        warm_up(rules)  # fills the kernel cache, which the host would have no time for
        with prints_to_stderr():
            sent = self.spec if self.spec and "__main__:" not in self.spec else self.agent
        kind = type(sent.agent if isinstance(sent, UserAgent) else sent)
        module = sys.modules.get(kind.__module__)
        if module and hasattr(module, "__file__") and not module_file(f"{module.__name__}:_"):
            cloudpickle.register_pickle_by_value(module)  # the host could not import it
        with blaming(f"copying {self.name} to a process of its own"):
            pickled = pickle.dumps(cloudpickle.dumps((Folders(), sent)))
        command = sys.executable, "-P", "-c", _HOST, *sys.path
        return dataclasses.replace(self, command=command, pickled=pickled)

    @property
    def agent(self) -> BatchedAgent:
        """The agent, made anew if it came as a spec."""
        return self.held or agent_for(self.spec or "")

    @property
    def built_in(self) -> bool:
        return self.held is not None and self.held.built_in and not self.command

    @property
    def quick(self) -> bool:
        return self.built_in and not self.agent.slow

    @property
    def at_once(self) -> int:
        return self.held.at_once if self.held else 0

    @property
    def foreign(self) -> bool:
        """Whether it is another program."""
        return bool(self.command) and not self.pickled

    def player(self, seed: int, apart: bool = False) -> BatchedAgent:
        """With `apart`, a user's object is copied, so that it shares no memory with another."""
        if self.spec:
            player = fresh_copy(adapt(load(self.spec, seed)), seed)
        else:
            player = fresh_copy(self.agent.deep_copy() if apart else self.agent, seed)
        player.name = self.name
        return player

    def program(self, move_seconds: float | None) -> Program:
        """A process for an entrant with a `command`."""
        greeting = _COMPILING_SECONDS if self.held and self.held.built_in else None
        return Program(self.command, self.name, move_seconds, greeting, self.pickled, in_match=True)


def warm_up(rules: Rules, agent: BatchedAgent | None = None) -> None:
    """Load the kernels behind a view, and a built-in agent's, so that no clock runs meanwhile."""
    game, choices = Game(rules, seed=0), []
    while game.to_move is not None and game.bouts_played < 100:
        view = game.view(game.to_move)
        choices += [view] * (len(view.legal_moves()) > 1)
        game.play(view.legal_moves()[0])
    for view in choices[:1] + choices[-1:]:
        views = Views.of([view])
        _ = view.observation(), view.action_mask(), view.sample_world(0), view.unseen
        _ = views.observation(), views.action_mask(), views.history(1), views[0].history
        if agent and agent.built_in and not agent.at_once:
            agent.act(view)


def _checksum(spec: str) -> str:
    """SHA-256 of the one file that a spec names, or of the checksums of several."""
    each = "".join(map(checksum_of, files_of(spec)))
    return each if len(each) <= 64 else hashlib.sha256(each.encode()).hexdigest()


def _check_exists(spec: str) -> None:
    """A mistyped module is the organiser's mistake, and so no reason for a forfeit."""
    for path in code_in(spec):
        home, module, _ = parts_of(path)
        top = module.partition(".")[0]
        installed = home == Path.cwd().resolve() and top and importlib.util.find_spec(top)
        if not (module_file(path) or installed):
            raise ValueError(f"cannot import {module} from {home}: there is no such module")
