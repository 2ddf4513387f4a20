"""Finding a user's class by `package.module:Name` or `folder/file.py:Name`, as it is on disk."""

import functools
import hashlib
import importlib
import re
import sys
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any

import psutil

from durak_agents.util.blame import blaming
from durak_agents.util.packages import PACKAGES, PREFIX
from durak_agents.util.sources import OUR_PACKAGES, is_library, locate, root_of, sources
from durak_env.util.files import user_path

IMPORT_PATH = re.compile(r"(?:(.*[/\\]))?([\w.-]+?)(?:\.py)?:([A-Za-z_][\w.]*)")
_UNIMPORTABLE: dict[str, Any] = {}  # lambdas and local classes, by the names that they were given
NAMED_FOLDERS: set[str] = set()  # by specs, other than the working folder
_first_seen: dict[tuple[ModuleType, int], tuple[ModuleSpec | None, bytes]] = {}


class Clash(ValueError):
    """This process cannot import a user's code as it is on disk, though a new one could."""


def name_for(code: Any) -> str:
    """The name under which `import_named` finds a class or a function, at least in this process."""
    if isinstance(code, functools.partial) and isinstance(code.func, type) and not code.args:
        return ",".join([name_for(code.func), *(f"{k}={v}" for k, v in code.keywords.items())])
    module, name = code.__module__, getattr(code, "__qualname__", type(code).__qualname__)
    if getattr(sys.modules.get(module), name, None) is code:
        as_imported(module)
        return f"{module}:{name}"
    known = (path for path, each in _UNIMPORTABLE.items() if each is code)
    path = next(known, f"{module}:{name}#{len(_UNIMPORTABLE)}")
    _UNIMPORTABLE[path] = code
    return path


def short_name(path: str) -> str:
    """Of `module:Name,option=1`, the part that stays the same from process to process."""
    return re.sub(r"#\d+", "", path.partition(",")[0].rpartition(":")[2])


def is_in_memory(path: str) -> bool:
    """Whether `module:Name` is of code that only this process can find."""
    module = sys.modules.get(path.rpartition(":")[0])
    is_fileless = module is not None and not module.__spec__
    return path in _UNIMPORTABLE or path.startswith(("__main__:", PREFIX)) or is_fileless


def import_named(path: str, anew: bool = False) -> Any:
    """The object at `module:Name` or `folder/file.py:Name`. The working folder is searched too.

    With `anew`, its folder's modules run now even if they have run before.
    """
    if path in _UNIMPORTABLE:
        return _UNIMPORTABLE[path]
    _, module_name, name = parts_of(path)
    if is_in_memory(path) or module_name.partition(".")[0] in OUR_PACKAGES:
        module = importlib.import_module(module_name)
    else:
        module = _import_users(path, anew)
    try:
        return functools.reduce(getattr, name.split("."), module)
    except AttributeError:
        raise ValueError(f"{getattr(module, '__file__', module_name)} has no {name}") from None


def parts_of(path: str) -> tuple[str, str, str]:
    """The folder, the module and the name."""
    if not (found := IMPORT_PATH.fullmatch(path)):
        raise ValueError(f"{path!r} should have the form module:Name")
    folder, module_name, name = found.groups("")
    return folder, module_name, name


def files_behind(path: str) -> tuple[Path, dict[str, Path]]:
    """The folder that `module:Name` is imported from, and the user's files that it would run."""
    folder, module, _ = parts_of(path)
    importlib.invalidate_caches()
    entry = locate(module, searched := user_path(folder).resolve())
    if module not in entry or (folder and root_of(module, entry[module]) != searched):
        raise ValueError(f"cannot import {module} from {searched}: there is no such module")
    return (home := root_of(module, entry[module])), sources(entry, home)


def as_imported(module_name: str) -> dict[str, tuple[Path, str]]:
    """The files behind a loaded module, each with the SHA-256 that it had when first seen."""
    package, _, name = module_name.partition(".")
    package, name = (f"{package}.", name) if package.startswith(PREFIX) else ("", module_name)
    file, found = _file_of(module_name), {}
    for each, path in (sources({name: file}, root_of(name, file)) if file else {}).items():
        module = None if package else sys.modules.get(each)
        source = _as_first_seen(module, path) if module else PACKAGES.source(package, path)
        found[each] = path, hashlib.sha256(source).hexdigest()
    return found


def check_imported(path: str) -> None:
    """Raise Clash if the code at `module:Name` may have got another module in place of its own."""
    if is_in_memory(path):
        return
    home, files = files_behind(path)
    for name, file in files.items():
        if not (other := _file_of(name)) or is_library(other) or _is_current(name, file):
            continue
        # A package keeps its own helpers apart, unless they are imported past it, as by unpickling.
        if root_of(name, file) != home or str(root_of(name, other)) in NAMED_FOLDERS:
            if other.samefile(file):
                raise Clash(f"{file} has changed since this process imported it; restart Python")
            raise Clash(f"{path} needs {file}, but here {name} is {other}; rename one of the two")


def import_state() -> object:
    """A value that changes whenever this process has imported more of the user's code."""
    return Path.cwd(), *sys.path, len(PACKAGES), len(_first_seen)


def _import_users(path: str, anew: bool) -> ModuleType:
    """Plainly, so that it is the user's own module too, if that gives the code on disk."""
    (folder, module_name, _), (home, files) = parts_of(path), files_behind(path)
    if is_elsewhere := user_path(folder).resolve() != Path.cwd().resolve():
        NAMED_FOLDERS.add(str(home))
    for each in map(str, (Path.cwd().resolve(), home)):
        if each not in sys.path:  # last, so that a library keeps its name
            sys.path.append(each)
    sys.path.sort(key=lambda each: each in NAMED_FOLDERS and each != str(home))
    check_imported(path)
    is_plain = not is_elsewhere and all(map(_is_current, files, files.values()))
    is_plain &= not anew or files.keys().isdisjoint(sys.modules)
    package = "" if is_plain else f"{PACKAGES.add(home, files.values(), anew)}."
    with blaming(f"importing {module_name} from {home}"):
        module = importlib.import_module(package + module_name)
    if is_plain:
        as_imported(module_name)  # so that a later edit is noticed
    return module


def _is_current(name: str, file: Path) -> bool:
    """Whether a plain `import name` surely gives this file, as it is now."""
    if not (module := sys.modules.get(name)):
        top = name.partition(".")[0]
        spec = getattr(sys.modules.get(top), "__spec__", None) or PathFinder.find_spec(top)
        places = (spec.submodule_search_locations or [spec.origin or ""]) if spec else [file]
        return any(file.resolve().is_relative_to(Path(each).resolve()) for each in places)
    if not (loaded := _file_of(name)) or not loaded.samefile(file):
        return False
    if (module, id(module.__spec__)) in _first_seen:
        return _as_first_seen(module, file) == file.read_bytes()
    return file.stat().st_mtime < psutil.Process().create_time()


def _as_first_seen(module: ModuleType, file: Path) -> bytes:
    """A reload gives a module a new spec, and so it is seen anew."""
    key = module, id(module.__spec__)
    return _first_seen.setdefault(key, (module.__spec__, file.read_bytes()))[1]


def _file_of(module: str) -> Path | None:
    file = Path(getattr(sys.modules.get(module), "__file__", None) or "")
    return file if file.is_file() else None
