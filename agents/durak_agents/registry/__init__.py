"""From an agent's spec to the agent, and to its fingerprint."""

import functools
import inspect
import os
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias

from durak_agents.bots.program import Program, read_command
from durak_agents.model import SHIPPED
from durak_agents.registry.specs import ALIASES as ALIASES
from durak_agents.registry.specs import BUILT_IN as BUILT_IN
from durak_agents.registry.specs import Spec as Spec
from durak_agents.util import fingerprints
from durak_agents.util.blame import blaming
from durak_agents.util.fingerprints import Fingerprint
from durak_agents.util.folders import LATEST
from durak_agents.util.imports import check_imported, import_named
from durak_agents.util.options import joined
from durak_agents.util.reports import checksum_of
from durak_env.batch.agent import Agent, adapt, reset_agent
from durak_env.batch.batched import BatchedAgent
from durak_env.notation.rules import Rules
from durak_env.util.checks import known_keys, located, whole_number
from durak_env.util.files import AnyPath, user_path

AgentLike: TypeAlias = Agent | AnyPath  # an object or a spec

# Imported on demand, since some need torch.
_BOTS = {
    "random": "durak_env.batch.batched:RandomAgent",
    "lowest": "durak_agents.bots.lowest:Lowest",
    "tactician": "durak_agents.bots.tactician:Tactician",
    "pimc": "durak_agents.search.pimc:Pimc",
}
_SEARCH = "durak_agents.search.search:Search"
_SHIPPED = "durak_agents.model.checkpoint:shipped_policy"
_TRAINED = "durak_agents.model.checkpoint:load_policy"
_EXPORTED = "durak_agents.model.onnx_policy:load_onnx"
_CHAT = "durak_agents.bots.chat:Chat"


def load(spec: AnyPath, seed: int | None = 0) -> Any:
    """The agent that a spec names.

    Args:
        spec: a built-in name, a trained policy's path, `module:Name`, `exec:COMMAND` or
            `chat:MODEL`. Options follow after commas: "pimc,worlds=400", "runs/a,temperature=1".
        seed: for the agent's `reset`. None draws a fresh one.
    """
    if not (parsed := spec_of(spec)):
        raise ValueError(f"an agent spec is a name or a path, not {spec!r}")
    parsed.check()
    if parsed.is_retired:
        warnings.warn(f"{parsed.text} is gone, and {parsed.pinned} plays for it", stacklevel=1)
    agent = maker(parsed)()
    for path in parsed.code:
        check_imported(path)
    reset_agent(agent, seed if seed is None else whole_number("seed", seed, 0))
    return agent


def built_in(name: str) -> BatchedAgent:
    """For a name that is ours and not the user's, so that no folder can be meant by it."""
    return maker(Spec(name))()


def agent_for(given: AgentLike, *rules: Rules) -> BatchedAgent:
    """The door for every tool: an object or a spec, as an agent that plays by these rules."""
    spec = spec_of(given)
    return adapt(load(spec.text), *rules, name=spec.text) if spec else adapt(given, *rules)


def spec_of(given: object) -> Spec | None:
    return Spec(os.fspath(given)) if isinstance(given, str | os.PathLike) else None


def maker(spec: Spec) -> Callable[[], Any]:
    """What makes the agent. A user's class is imported now, so that no later edit reaches it."""
    options, word = spec.options, spec.name.lower()
    if spec.kind == "exec":
        return functools.partial(Program, read_command(spec.argument), spec.text)
    if spec.kind == "code":
        return functools.partial(_users, spec, import_named(spec.name))
    if spec.kind == "chat":
        return _ours(spec, _CHAT, options, spec.argument)
    if spec.kind == "file":
        if "network" in options:  # whose own options may follow it
            own = {key: options[key] for key in options if key not in ("network", "temperature")}
            options = {key: options[key] for key in options.keys() - own}
            options["network"] = joined(options["network"], own)
        is_export = word.endswith(".onnx")
        return _ours(spec, _EXPORTED if is_export else _TRAINED, options, user_path(spec.name))
    if spec.policy:
        others = {key: value for key, value in options.items() if key not in ("policy", "network")}
        with located(spec.text):
            known_keys(options, ("policy", "network", "budget"), "option")
            if spec.policy.policy:
                raise ValueError("a search cannot be the policy of another")
        policy = maker(spec.policy)
        return lambda: _ours(spec, _SEARCH, others, policy())()
    if word in _BOTS:
        return _ours(spec, _BOTS[word], options)
    return _ours(spec, _SHIPPED, options, ALIASES.get(word, word))


def _ours(spec: Spec, path: str, options: dict[str, Any], *arguments: Any) -> Callable[[], Any]:
    kind = import_named(path)
    allowed = [name for name in inspect.signature(kind).parameters if name != "seed"]
    with located(spec.text):
        if options and not allowed:
            raise ValueError("this agent has no options")
        known_keys(options, allowed[len(arguments) :], "option")

    def make() -> Any:
        agent = kind(*arguments, **options)
        agent.name = spec.label
        return agent

    return make


def _users(spec: Spec, kind: Callable[..., Any]) -> Any:
    with blaming(f"making {spec.text}"):
        agent = kind(**spec.options)
    adapt(agent, name=spec.text)  # which refuses what is no agent
    return agent


def fingerprint(given: object) -> Fingerprint:
    """The SHA-256 of each file behind a spec, an agent, a class or a function.

    Those are the files that a spec names, and the user's own Python files that the code imports.
    """
    if not (spec := given if isinstance(given, Spec) else spec_of(given)):
        checksum = given.checksum if isinstance(given, BatchedAgent) else ""
        return fingerprints.of_object(given) | ({"its file": checksum} if checksum else {})
    if spec.policy:
        return fingerprint(spec.policy)
    if spec.kind == "exec":
        return fingerprints.of_command(read_command(spec.argument))
    if spec.kind == "chat":
        return {"the prompt": import_named(_CHAT).checksum}
    parts = [*map(fingerprints.of_import_path, spec.code)]
    if name := SHIPPED.get(ALIASES.get(spec.name.lower(), spec.name.lower())):
        parts.append({name: checksum_of(Path(__file__).parents[1] / "model" / name)})
    named = [spec.name] if spec.kind == "file" else spec.options.values()
    paths = [each for value in named for each in (f"{value}", f"{value}/{LATEST}")]
    return fingerprints.merged([*parts, fingerprints.of_files(paths)])
