"""What a result was made by: for each file behind an agent or a user's code, its SHA-256."""

import dis
import functools
import gc
import hashlib
import itertools
import os
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any, TypeAlias

import numpy as np

from durak_agents.util.imports import (
    as_imported,
    files_behind,
    import_named,
    is_in_memory,
    parts_of,
)
from durak_agents.util.reports import checksum_of
from durak_agents.util.sources import OUR_PACKAGES, is_library, locate, root_of, sources

Fingerprint: TypeAlias = dict[str, str]

_CONTAINERS = dict, list, tuple, set, frozenset
_OF_PYTHON = "__doc__", "__firstlineno__", "__module__", "__slotnames__"  # in a class


def edited(then: Mapping[str, str], now: Mapping[str, str]) -> list[str]:
    """The files that differ, or that only one of the two has."""
    return sorted({name for name, _ in then.items() ^ now.items()})


def check_unedited(files: list[str], place: object, trust_edits: bool) -> None:
    """Refuse to add to the results in `place` after these files were edited."""
    if files and not trust_edits:
        raise ValueError(
            f"{' and '.join(files)} changed since the results in {place} were made; choose "
            "another --out or, if the edit was harmless, go on with --trust-edits"
        )


def merged(parts: Iterable[Mapping[str, str]]) -> Fingerprint:
    """As one. Different files of one name get a checksum of them all."""
    whole: Fingerprint = {}
    for name, checksum in (item for part in parts for item in part.items()):
        if whole.setdefault(name, checksum) != checksum:
            whole[name] = combined([whole[name], checksum])
    return whole


def combined(checksums: Iterable[str]) -> str:
    """One checksum for several. One alone stands for itself."""
    each = "".join(checksums)
    return each if len(each) <= 64 else hashlib.sha256(each.encode()).hexdigest()


def of_sources(files: Mapping[str, Path], folder: str = "") -> Fingerprint:
    """Of modules by their names, which are then paths within `folder`, wherever that lies."""
    return merged({folder + _file_name(*each): checksum_of(each[1])} for each in files.items())


def of_files(names: Iterable[str]) -> Fingerprint:
    """Of those among these words that are the paths of files."""
    paths = {name: os.path.expanduser(name) for name in names}  # noqa: PTH111 (they are any text)
    return {name: checksum_of(path) for name, path in paths.items() if os.path.isfile(path)}  # noqa: PTH113


def of_command(words: Sequence[str]) -> Fingerprint:
    """Of a program, the files among its arguments, and what a Python script or `-m` imports."""
    files = of_files(word.rpartition("=")[2] for word in words[1:])
    parts = [{Path(words[0]).name: checksum_of(words[0])}, files]
    for script in (Path(name) for name in files if name.endswith(".py")):
        home = script.expanduser().resolve().parent
        folder = str(script).removesuffix(script.name)
        parts.append(of_sources(sources({script.stem: home / script.name}, home), folder))
    for flag, module in itertools.pairwise(words):
        if flag == "-m":
            parts.append(of_sources(sources(locate(f"{module}.__main__", Path.cwd()), Path.cwd())))
    return merged(parts)


def of_import_path(path: str) -> Fingerprint:
    """Of `module:Name`, which is not imported for it."""
    if is_in_memory(path):
        return of_object(import_named(path))
    return of_sources(files_behind(path)[1], parts_of(path)[0])


def of_object(given: object) -> Fingerprint:
    """Of the code that an object, a class or a function is made of, and of the weights it holds."""
    parts: list[Fingerprint] = []
    todo, modules = [given], set[str]()
    seen: dict[int, object] = {}  # keeps each alive, or a later object could get its id
    while todo:
        if id(each := todo.pop()) in seen:
            continue
        seen[id(each)] = each
        is_code = isinstance(each, type | FunctionType)
        module = each.__module__ if is_code else type(each).__module__
        if isinstance(each, ModuleType):
            modules.update(filter(_is_users, [each.__name__]))
        elif (torch := sys.modules.get("torch")) and isinstance(each, torch.nn.Module):
            parts.append({f"the weights of {type(each).__name__}": _of_weights(each)})
            todo += map(type, each.modules())
        elif isinstance(each, (*_CONTAINERS, MethodType)):
            todo += filter(gc.is_tracked, gc.get_referents(each))
        elif hasattr(type(each), "act"):  # its plain attributes are also its notes, which change
            todo += [type(each), *getattr(each, "__dict__", {}).values()]
        elif each is given or _is_users(module) or isinstance(each, functools.partial):
            modules.update([module] if is_code else [])
            todo += (held := _held_by(each))
            if (facts := _facts(held)) and (is_code or callable(each)):
                name = getattr(each, "__qualname__", type(each).__qualname__)
                parts.append({f"the code of {name}": hashlib.sha256(facts.encode()).hexdigest()})
    for files in map(as_imported, sorted(modules)):
        parts += [{_file_name(name, file): checksum} for name, (file, checksum) in files.items()]
    return merged(parts)


@functools.cache
def _is_users(module: str) -> bool:
    top = str(module).partition(".")[0]
    file = getattr(sys.modules.get(top), "__file__", None)
    return top not in (*OUR_PACKAGES, *sys.stdlib_module_names) and not (file and is_library(file))


def _held_by(code: Any) -> list[Any]:
    """What it depends on that no file has. For a notebook's code, that is all of it."""
    if isinstance(code, functools.partial):
        return [code.func, code.args, code.keywords]
    if not isinstance(code, type | FunctionType):
        return [type(code), getattr(code, "__dict__", {})]
    has_file = hasattr(sys.modules.get(code.__module__), "__file__")
    if has_file and "<" not in code.__qualname__:  # as in <lambda> or <locals>
        return []
    if isinstance(code, type):
        members = {k: getattr(v, "fget", v) for k, v in vars(code).items() if k not in _OF_PYTHON}
        return [*code.__bases__, {k: getattr(v, "__func__", v) for k, v in members.items()}]
    held = [code.__defaults__, code.__kwdefaults__, gc.get_referents(*code.__closure__ or ())]
    steps = list(_instructions(code.__code__))
    names = [name for step, name in steps if step == "LOAD_GLOBAL"]
    return held if has_file else [*held, steps, [*map(code.__globals__.get, names)]]


def _instructions(code: CodeType) -> Iterator[tuple[str, Any]]:
    for each in dis.get_instructions(code):
        is_inner = isinstance(each.argval, CodeType)
        yield from _instructions(each.argval) if is_inner else [(each.opname, each.argval)]


def _facts(value: Any, depth: int = 8) -> str:
    """The numbers, texts and arrays in it, as a text that is the same in every process."""
    if isinstance(value, np.ndarray):
        return hashlib.sha256(value.tobytes()).hexdigest()
    if not isinstance(value, _CONTAINERS) or not depth:
        return ascii(value) if isinstance(value, int | float | str | bytes | np.generic) else ""
    inner = [
        _facts(each, depth - 1) for each in (value.items() if isinstance(value, dict) else value)
    ]
    return ",".join(sorted(inner) if isinstance(value, set | frozenset) else inner).strip(",")


def _of_weights(network: Any) -> str:
    digest = hashlib.sha256()
    for weights in (*network.parameters(), *network.buffers()):
        digest.update(weights.detach().cpu().double().numpy().tobytes())
    return digest.hexdigest()


def _file_name(module: str, file: Path) -> str:
    return file.absolute().relative_to(root_of(module, file)).as_posix()
