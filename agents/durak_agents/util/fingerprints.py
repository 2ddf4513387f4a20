"""What a result was made by: for each file behind an agent or a user's code, its SHA-256."""

import functools
import gc
import hashlib
import itertools
import os
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from types import CodeType, FunctionType, MethodType
from typing import Any, TypeAlias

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

_CONTAINERS = dict, list, tuple, functools.partial, MethodType
_PLAIN = int, float, str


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
    todo, seen, modules = [given], set[int](), set[str]()
    while todo:
        if id(each := todo.pop()) in seen:
            continue
        seen.add(id(each))
        if isinstance(each, type | FunctionType):
            if each is given or _is_users(each.__module__):
                parts.append(_of_code(each, modules))
                parts += _of_settings(each) if isinstance(each, FunctionType) else []
                todo += _used_by(each)
            continue
        if isinstance(each, functools.partial) or (each is given and not hasattr(each, "act")):
            parts += _of_settings(each)  # an agent's attributes are also its notes, which change
        if (torch := sys.modules.get("torch")) and isinstance(each, torch.nn.Module):
            parts.append({f"the weights of {type(each).__name__}": _of_weights(each)})
            todo += map(type, each.modules())
        elif isinstance(each, _CONTAINERS):
            todo += filter(gc.is_tracked, gc.get_referents(each))
        elif each is given or _is_users(type(each).__module__) or hasattr(type(each), "act"):
            todo += [type(each), *getattr(each, "__dict__", {}).values()]
    return merged(parts)


@functools.cache
def _is_users(module: str) -> bool:
    top = str(module).partition(".")[0]
    file = getattr(sys.modules.get(top), "__file__", None)
    return top not in (*OUR_PACKAGES, *sys.stdlib_module_names) and not (file and is_library(file))


def _of_code(code: Any, done: set[str]) -> Fingerprint:
    """Its module's files or, where there is none, as in a notebook, its own bytecode."""
    if not Path(getattr(sys.modules.get(code.__module__), "__file__", None) or "").is_file():
        return {f"the code of {code.__qualname__}": _sha256([*_definition(code)])}
    files = {} if code.__module__ in done else as_imported(code.__module__)
    done.add(code.__module__)
    return merged({_file_name(name, file): checksum} for name, (file, checksum) in files.items())


def _of_settings(code: Any) -> list[Fingerprint]:
    """The plain values that a closure, a partial or a callable object was made with."""
    cells = gc.get_referents(*getattr(code, "__closure__", None) or ())
    held = [*cells, *getattr(code, "__dict__", {}).values()]
    held += [*code.args, *code.keywords.values()] if isinstance(code, functools.partial) else []
    plain = [repr(each) for each in held if isinstance(each, _PLAIN)]
    name = getattr(getattr(code, "func", code), "__qualname__", type(code).__qualname__)
    return [{f"the settings of {name}": _sha256(plain)}] if plain else []


def _sha256(data: object) -> str:
    return hashlib.sha256(ascii(data).encode()).hexdigest()


def _used_by(code: Any) -> list[Any]:
    """A class's bases and members, or the variables from outside that a function reads."""
    if isinstance(code, type):
        members = (getattr(each, "fget", each) for each in vars(code).values())
        return [*code.__bases__, *(getattr(each, "__func__", each) for each in members)]
    names = [name for each in _blocks(code.__code__) for name in each.co_names]
    used = [code.__globals__[name] for name in names if name in code.__globals__]
    used += gc.get_referents(*code.__closure__ or ())
    return used if "__file__" not in code.__globals__ else [*filter(callable, used)]


def _definition(code: Any) -> Iterator[object]:
    for block in () if isinstance(code, type) else _blocks(code.__code__):
        constants = [each for each in block.co_consts if not isinstance(each, CodeType)]
        yield block.co_code, block.co_names, [*map(_sorted, constants)], code.__defaults__
    yield from (each for each in _used_by(code) if isinstance(each, _PLAIN))


def _sorted(constant: object) -> object:
    return sorted(map(repr, constant)) if isinstance(constant, frozenset) else constant


def _blocks(code: CodeType) -> Iterator[CodeType]:
    yield code
    for inner in code.co_consts:
        yield from _blocks(inner) if isinstance(inner, CodeType) else ()


def _of_weights(network: Any) -> str:
    digest = hashlib.sha256()
    for weights in network.parameters():
        digest.update(weights.detach().cpu().double().numpy().tobytes())
    return digest.hexdigest()


def _file_name(module: str, file: Path) -> str:
    return file.absolute().relative_to(root_of(module, file)).as_posix()
