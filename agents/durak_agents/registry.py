"""From an agent spec, such as "pimc,worlds=400", to the agent."""

import contextlib
import inspect
import os
import re
import warnings
from collections.abc import Collection
from pathlib import Path
from typing import Any, TypeAlias

from durak_agents.bots.program import Program, read_command
from durak_agents.model import SHIPPED
from durak_agents.util.folders import LATEST
from durak_agents.util.imports import IMPORT_PATH, import_named, module_file
from durak_env.batch.agent import Agent, adapt, reset_agent
from durak_env.batch.batched import BatchedAgent
from durak_env.notation.rules import Rules
from durak_env.util.checks import known_keys, located, unknown, whole_number
from durak_env.util.files import AnyPath, user_path

AgentLike: TypeAlias = Agent | AnyPath  # an object or a spec

ALIASES = {"ppo": "ppo-v3", "search": "search-v3"}  # these move on; a version never does
_OF_SEARCH_V2 = {"rollouts", "depth", "nodes"}  # with any of these options, `search` stays that
# Imported on demand, since some need torch.
_MAKERS = {
    "random": "durak_env.batch.batched:RandomAgent",
    "lowest": "durak_agents.bots.lowest:Lowest",
    "tactician": "durak_agents.bots.tactician:Tactician",
    "pimc": "durak_agents.search.pimc:Pimc",
    "search-v1": "durak_agents.search.search_v1:SearchV1",
    "search-v2": "durak_agents.search.search_v2:SearchV2",
    "search-v3": "durak_agents.search.search_v3:SearchV3",
}
_SHIPPED = "durak_agents.model.checkpoint:shipped_policy"
_TRAINED = "durak_agents.model.checkpoint:load_policy"
_EXPORTED = "durak_agents.model.onnx_policy:load_onnx"
_CHAT = "durak_agents.bots.chat:Chat"
_OF_DELIVERY = "parallel", "retries", "timeout", "transcripts"  # options that change no answer
_NAMED = (*ALIASES, *_MAKERS, *SHIPPED)
_BEFORE_OPTION = re.compile(r"\s*,\s*(?=\w+\s*=)")
BUILT_IN = ("random", "lowest", "tactician", "pimc", "ppo", "search")  # the weakest first


def load(spec: AnyPath, seed: int | None = 0) -> Any:
    """The agent that a spec names.

    Args:
        spec: a built-in name, a trained policy's path, `module:Name`, `exec:COMMAND` or
            `chat:MODEL`. Options follow after commas: "pimc,worlds=400", "runs/a,temperature=1".
        seed: for the agent's `reset`. None draws a fresh one.
    """
    if not isinstance(spec, str | os.PathLike):
        raise ValueError(f"an agent spec is a name or a path, not {spec!r}")
    text = os.fspath(spec).strip()
    name, options = split_spec(text)
    path = user_path(name) if command_of(text) is None else Path()
    word, label = _version(name, options), text if options else name.lower()
    _warn_if_shadowing(name)
    _warn_if_shadowing(str(options.get("policy")))
    if (command := command_of(text)) is not None:
        agent: Any = Program(read_command(command), text)
    elif name.startswith("chat:"):
        agent = _build(text, _CHAT, options, name.removeprefix("chat:").strip())
    elif word in _MAKERS:
        if _is_code(policy := options.get("policy")) or _is_onnx(policy):
            options["policy"] = load(options["policy"])
        elif str(policy).lower() == "ppo":
            options["policy"] = _version(policy)
        agent = _build(label, _MAKERS[word], options)
    elif word in SHIPPED:
        agent = _build(label, _SHIPPED, options, word)
    elif name and path.exists():
        agent = _build(text, _EXPORTED if _is_onnx(name) else _TRAINED, options, path)
    elif IMPORT_PATH.fullmatch(name):
        agent = _build_users(text, name, options)
    elif path.suffix or len(path.parts) > 1:
        raise ValueError(f"{name}: there is no such checkpoint or run folder")
    else:
        raise ValueError(
            f"{unknown('agent', name, dict.fromkeys(_NAMED))} "
            "(or give a path, module:Name, exec:COMMAND or chat:MODEL)"
        )
    reset_agent(agent, seed if seed is None else whole_number("seed", seed, 0))
    return agent


def agent_for(given: AgentLike, *rules: Rules) -> BatchedAgent:
    """The door for every tool: an object or a spec, as an agent that plays by these rules."""
    spec = spec_of(given)
    return adapt(given if spec is None else load(spec), *rules, name=spec)


def spec_of(given: object) -> str | None:
    return os.fspath(given).strip() if isinstance(given, str | os.PathLike) else None


def pinned(spec: str) -> str:
    """The spec with each alias replaced by the version that it means today."""
    name, options = split_spec(spec.strip())
    if name.lower() not in _NAMED:
        return spec
    if str(options.get("policy")).lower() in ALIASES:
        options["policy"] = _version(options["policy"])
    return _joined(_version(name, options), options)


def identity(spec: str) -> str:
    """What of a spec decides the agent's play."""
    name, options = split_spec(spec)
    if not name.startswith("chat:"):
        return pinned(spec)
    return _joined(name, {key: value for key, value in options.items() if key not in _OF_DELIVERY})


def _joined(name: str, options: dict[str, Any]) -> str:
    return ",".join([name, *(f"{key}={value}" for key, value in options.items())])


def _version(name: object, options: Collection[str] = ()) -> str:
    word = str(name).lower()
    if word == "search" and "budget" not in options and _OF_SEARCH_V2.intersection(options):
        return "search-v2"
    return ALIASES.get(word, word)


def _warn_if_shadowing(name: str) -> None:
    if name.lower() in _NAMED and Path(name, LATEST).is_file():
        advice = f"{name} is the built-in agent; for your run in the folder {name}, write ./{name}"
        warnings.warn(advice, stacklevel=1)


def needs_import(spec: str) -> bool:
    """Whether loading this spec would run a user's code, or ask a server."""
    name, options = split_spec(spec.strip())
    outside = name.startswith("chat:") or "network" in options
    return outside or _is_code(name) or _is_code(options.get("policy"))


def code_in(spec: str) -> list[str]:
    """Each `module:Name` that loading this spec would import."""
    name, options = split_spec(spec)
    named = [options.get("policy")] if name.lower() in _NAMED else [name]
    paths = map(str, [*named, options.get("network")])
    return [path for path in paths if _is_code(path) and command_of(path) is None]


def files_of(spec: str) -> list[Path]:
    """The files that a user's spec itself names: a program and its script, or a module."""
    if (command := command_of(spec)) is not None:
        return list(map(Path, filter(os.path.isfile, read_command(command))))[:2]
    values = filter(os.path.isfile, map(str, split_spec(spec)[1].values()))
    return [*filter(None, map(module_file, code_in(spec))), *map(Path, values)]


def _is_code(name: object) -> bool:
    text = str(name)
    if text.startswith(("exec:", "chat:")):
        return text.startswith("exec:")
    return bool(IMPORT_PATH.fullmatch(text)) and not user_path(text).exists()


def _is_onnx(name: object) -> bool:
    return str(name).lower().endswith(".onnx") and user_path(str(name)).is_file()


def command_of(spec: str) -> str | None:
    """What follows `exec:`, if the spec is of another program."""
    return spec.removeprefix("exec:") if spec.startswith("exec:") else None


def split_spec(spec: str) -> tuple[str, dict[str, Any]]:
    """The name and the options. A path may hold commas, so the longest that exists is the name."""
    if command_of(spec) is not None:
        return spec, {}
    cuts = [*(comma.start() for comma in _BEFORE_OPTION.finditer(spec)), len(spec)]
    name = next((spec[:cut] for cut in reversed(cuts) if _exists(spec[:cut])), spec[: cuts[0]])
    if name.partition(",")[0].lower() in _NAMED and "," in name and not _exists(name):
        raise ValueError(f"{spec}: options have the form name=value, as in pimc,worlds=400")
    pairs = (setting.split("=", 1) for setting in _BEFORE_OPTION.split(spec[len(name) :])[1:])
    return name, {key.strip(): _value(value.strip()) for key, value in pairs}


def _exists(name: str) -> bool:
    """Whether this is a path, or `folder/file.py:Name` for a file that is there."""
    code = IMPORT_PATH.fullmatch(name)
    paths = [name, f"{code[1] or ''}{code[2]}.py"] if code else [name]
    with contextlib.suppress(ValueError, OSError):  # a spec may have tabs, or be very long
        return any(user_path(path).exists() for path in paths)
    return False


def _value(text: str) -> Any:
    for number in (int, float):
        with contextlib.suppress(ValueError):
            return number(text)
    return {"true": True, "false": False}.get(text.lower(), text)


def _build(spec: str, maker_path: str, options: dict[str, Any], *arguments: Any) -> Any:
    maker = import_named(maker_path)
    allowed = [name for name in inspect.signature(maker).parameters if name != "seed"]
    with located(spec):
        if options and not allowed:
            raise ValueError("this agent has no options")
        known_keys(options, allowed[len(arguments) :], "option")
    agent = maker(*arguments, **options)
    agent.name = spec
    return agent


def _build_users(spec: str, path: str, options: dict[str, Any]) -> Any:
    maker = import_named(path)
    try:
        agent = maker(**options)
    except (Exception, SystemExit) as error:
        raise ValueError(f"cannot make {spec}: {type(error).__name__}: {error}") from error
    adapt(agent, name=spec)  # which refuses what is no agent
    return agent
