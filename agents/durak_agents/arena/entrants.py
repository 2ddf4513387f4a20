"""An agent with its name, and with the way in which a match reaches it."""

import contextlib
import copy
import dataclasses
import importlib.util
import os
import pickle
import re
import sys
from pathlib import Path
from typing import Any

import cloudpickle

from durak_agents.arena.practice import practise
from durak_agents.bots.program import Program, read_command
from durak_agents.registry import command_of, load, needs_import, split_spec
from durak_agents.util import sources
from durak_agents.util.blame import blaming
from durak_agents.util.imports import IMPORT_PATH
from durak_agents.util.isolation import Folders
from durak_agents.util.streams import prints_to_stderr
from durak_env.batch.agent import Player, agent_name, check_agent
from durak_env.batch.batched import BatchedAgent
from durak_env.notation.rules import Rules
from durak_env.util.files import user_path

_HOST = "import sys; sys.path[:] = sys.argv[1:]; from durak_agents.arena.engine import host; host()"
_COMPILING_SECONDS = 600.0  # for a built-in agent's greeting


@dataclasses.dataclass(frozen=True)
class Entrant:
    """A user's agent that came as a spec is loaded anew for each chunk.

    With a `command`, it plays in a process of its own: another program, or a host that is sent
    the `pickled` agent or spec.
    """

    name: str
    agent: Any
    spec: str | None
    checksum: str
    command: tuple[str, ...] = ()
    pickled: bytes = dataclasses.field(default=b"", repr=False)

    @classmethod
    def of(cls, given: Any, *tables: Rules) -> "Entrant":
        """The entrant for an agent or a spec, if it can play at all these tables."""
        if isinstance(given, Entrant):
            return given
        spec = spec_of(given)
        files = files_of(spec) if spec and needs_import(spec) else []
        sources.forget_if_changed(files)
        with prints_to_stderr():
            agent = given if spec is None else load(spec)
            for rules in tables:
                check_agent(agent, rules)
        if isinstance(agent, BatchedAgent):
            return cls(agent.name, agent, None, agent.checksum)
        if isinstance(agent, Program):
            return cls(agent.name, None, agent.name, sources.checksum(files), agent.command)
        source = getattr(sys.modules.get(type(agent).__module__), "__file__", None) or ""
        checksum = sources.checksum(files or sources.files_behind([source] if source else []))
        return cls(spec or agent_name(agent), None if spec else agent, spec, checksum)

    @classmethod
    def hosted(cls, given: Any, rules: Rules, timed: bool) -> "Entrant":
        """As `of`, but what could hang or crash never runs in this process, not even its import."""
        if isinstance(given, Entrant):
            return given
        spec = spec_of(given)
        if spec and needs_import(spec) and not spec.startswith(("__main__:", "exec:")):
            _check_exists(spec)
            return cls(
                spec, None, spec, sources.checksum(files_of(spec)), *_host(spec, spec, rules)
            )
        entrant = cls.of(given, rules)
        if entrant.command:
            return entrant
        if entrant.quick or (entrant.built_in and not timed):
            with contextlib.suppress(ValueError):  # it will fail in play too, and forfeit
                practise(rules, entrant.player(0).agent)  # or compiling would count as its time
            return entrant
        with prints_to_stderr():
            command, pickled = _host(entrant.name, entrant.instance(), rules)
        return dataclasses.replace(entrant, command=command, pickled=pickled)

    @property
    def quick(self) -> bool:
        return self.built_in and not self.agent.slow

    @property
    def built_in(self) -> bool:
        return isinstance(self.agent, BatchedAgent) and not self.command

    @property
    def foreign(self) -> bool:
        """Whether it is another program."""
        return bool(self.command) and not self.pickled

    def instance(self) -> Any:
        """The agent, made anew if it came as a spec."""
        return load(self.spec) if self.spec else self.agent

    def player(self, seed: int, apart: bool = False) -> Player:
        """With `apart`, a user's object is copied, so that it shares no memory with another."""
        if self.spec:
            return Player(load(self.spec, seed), seed, self.name)
        if self.built_in:
            return Player(self.agent.twin(), seed, self.name)
        if not apart:
            return Player(self.agent, seed, self.name)
        with blaming(f"copying {self.name} for each seat of its team"):
            twin = copy.deepcopy(self.agent)
        return Player(twin, seed, self.name)

    def program(self, move_seconds: float | None) -> Program:
        """A process for an entrant with a `command`."""
        greeting = _COMPILING_SECONDS if isinstance(self.agent, BatchedAgent) else None
        return Program(self.command, self.name, move_seconds, greeting, self.pickled)


def spec_of(given: Any) -> str | None:
    return os.fspath(given).strip() if isinstance(given, str | os.PathLike) else None


def files_of(spec: str) -> list[Path]:
    """The code and the weights behind a spec."""
    if (command := command_of(spec)) is not None:
        words = read_command(command)
        parts = (part for word in words for part in re.split(r"[\s,=]", word))
        return sources.files_behind([*words, *parts])
    name, options = split_spec(spec)
    return sources.files_behind([name, *map(str, options.values())])


def _host(name: str, agent: Any, rules: Rules) -> tuple[tuple[str, ...], bytes]:
    """The command that starts a host, and what it must be sent to play as this agent or spec."""
    practise(rules)  # fills the kernel cache, which the host would have no time for
    module = sys.modules[type(agent).__module__]
    if hasattr(module, "__file__") and not sources.module_file(module.__name__):
        cloudpickle.register_pickle_by_value(module)  # the host could not import it
    with blaming(f"copying {name} to a process of its own"):
        pickled = cloudpickle.dumps((Folders(), agent))
    return (sys.executable, "-P", "-c", _HOST, *sys.path), pickle.dumps(pickled)


def _check_exists(spec: str) -> None:
    """A mistyped module is the organiser's mistake, and so no reason for a forfeit."""
    code = IMPORT_PATH.fullmatch(split_spec(spec)[0])
    if code and not sources.module_file(code[2], code[1] or ""):
        top = code[2].partition(".")[0]
        if code[1] or not (top and importlib.util.find_spec(top)):
            home = user_path(code[1] or ".").resolve()
            raise ValueError(f"cannot import {code[2]} from {home}: there is no such module")
