"""An agent with its name, and with the way in which a match reaches it."""

import contextlib
import dataclasses
import functools
import pickle
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, ClassVar

import cloudpickle

from durak_agents.bots.program import Program
from durak_agents.registry import AgentLike, Spec, agent_for, fingerprint, maker, spec_of
from durak_agents.util.blame import blaming
from durak_agents.util.fingerprints import Fingerprint, edited
from durak_agents.util.imports import Clash, Folders, is_in_memory
from durak_agents.util.isolation import prints_to_stderr
from durak_env.batch.agent import UserAgent, adapt, fresh_copy, reset_agent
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
    this entrant, `pickled`.
    """

    name: str
    spec: Spec | None
    held: BatchedAgent | None = None  # unless it is made anew
    files: Fingerprint = dataclasses.field(default_factory=dict)  # of the spec, as it entered
    command: tuple[str, ...] = ()
    pickled: bytes = dataclasses.field(default=b"", repr=False)
    entered: float = dataclasses.field(default_factory=time.time, compare=False)
    imported: bool = True  # whether this process can make it; a new one always can
    last_entered: ClassVar[float] = 0.0  # of all that have been imported

    @classmethod
    def of(cls, given: "AgentLike | Entrant", *rules: Rules) -> "Entrant":
        """The entrant for an agent or a spec, if it can play under all these rules."""
        if isinstance(given, Entrant):
            return given
        with prints_to_stderr():
            agent = agent_for(given, *rules)
        if not (spec := spec_of(given)):
            return cls(agent.name, None, agent)
        if isinstance(agent, Program):
            return cls(spec.label, spec, None, fingerprint(spec), command=agent.command)
        held = agent if agent.built_in else None
        entrant = cls(spec.label, spec, held, fingerprint(spec))
        entrant.prepare()
        Entrant.last_entered = Entrant.last_entered if held else entrant.entered
        return entrant

    @classmethod
    def for_match(
        cls, given: "AgentLike | Entrant", rules: Rules, forfeit: bool, timed: bool
    ) -> "Entrant":
        """Under either term, what could hang or crash is not even imported in this process."""
        if isinstance(given, Entrant):
            return given
        spec, guarded = spec_of(given), forfeit or timed
        if spec and spec.code and not any(map(is_in_memory, spec.code)):
            with contextlib.suppress(Clash):
                if not guarded:
                    return cls.of(given, rules)
            spec.check()  # a mistyped module is the organiser's mistake, and no reason to forfeit
            entrant = cls(spec.label, spec, None, fingerprint(spec), imported=False)
            return entrant.in_a_host(rules) if guarded else entrant
        entrant = cls.of(given, rules)
        if entrant.at_once and timed:
            raise ValueError(f"move_seconds cannot hold {entrant.name}, which waits for a server")
        if not guarded or entrant.at_once or entrant.command:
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
            sent = self if self.travels else dataclasses.replace(self, held=self.agent)
        kind = type(sent.held.agent if isinstance(sent.held, UserAgent) else sent.held)
        module = sys.modules.get(kind.__module__)
        if hasattr(module, "__file__") and not kind.__module__.startswith("durak_"):
            cloudpickle.register_pickle_by_value(module)  # as it is here, whatever is on disk
        with blaming(f"copying {self.name} to a process of its own"):
            pickled = pickle.dumps(cloudpickle.dumps((Folders(), sent)))
        command = sys.executable, "-P", "-c", _HOST, *sys.path
        return dataclasses.replace(self, command=command, pickled=pickled)

    @property
    def agent(self) -> BatchedAgent:
        return self.held or self.player(0)

    @property
    def identity(self) -> str:
        """What stored results know it by."""
        return self.spec.identity if self.spec else self.name

    @property
    def fingerprint(self) -> Fingerprint:
        return self.files if self.spec else fingerprint(self.held)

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

    @property
    def travels(self) -> bool:
        """Whether another process can make it from its spec."""
        return self.spec is not None and not any(map(is_in_memory, self.spec.code))

    @property
    def unchecked(self) -> list[str]:
        """What counts as edited where nothing is replayed: an object's settings are in no file."""
        return [] if self.spec or self.at_once else [f"perhaps the object {self.name}"]

    def edits_in_play(self) -> list[str]:
        """Its files that have changed since it entered, and that it may have read again."""
        if self.held or not self.spec:
            return []
        return [
            n for n in _edited(self.spec.text, self.files) if self.command or not n.endswith(".py")
        ]

    def prepare(self) -> Callable[[], Any]:
        """Import its code, if it is made from a spec, and return what makes it."""
        if self.held or not self.spec:
            return lambda: self.held
        return _maker(self.spec.text, self.entered, Path.cwd(), *self.files.items())

    def player(self, seed: int, copied: bool = False) -> BatchedAgent:
        """If `copied`, a user's object shares no memory with any other player."""
        if self.held:
            player = self.held.deep_copy() if copied else self.held
        else:
            reset_agent(made := self.prepare()(), seed)
            player = adapt(made)
        player = fresh_copy(player, seed)
        player.name = self.name
        return player

    def program(self, move_seconds: float | None) -> Program:
        """A process for an entrant with a `command`."""
        greeting = _COMPILING_SECONDS if self.held and self.held.built_in else None
        return Program(self.command, self.name, move_seconds, greeting, self.pickled, in_match=True)


@functools.lru_cache(256)
def _maker(text: str, entered: float, folder: Path, *files: tuple[str, str]) -> Callable[[], Any]:
    """Imports the code once in each process, and only if it is still what entered."""
    if edits := [name for name in _edited(text, dict(files)) if name.endswith(".py")]:
        raise ValueError(f"{' and '.join(edits)} changed while {text} was in play")
    return maker(Spec(text))


def _edited(text: str, then: Fingerprint) -> list[str]:
    now = fingerprint(text)
    return [name for name in edited(then, now) if name in then and name in now]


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
