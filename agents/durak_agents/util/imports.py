"""Finding a user's class by `package.module:Name` or `folder/file.py:Name`.

A file in a folder is imported within a package named for that folder, so ann/bot.py and bob/bot.py
stay apart. Their helpers are imported as usual, so a process has one module of each name, in one
version. Code that needs another is refused.
"""

import contextlib
import functools
import hashlib
import importlib
import importlib.util
import itertools
import re
import sys
import time
from collections.abc import Iterable
from importlib.machinery import ModuleSpec
from numbers import Real
from pathlib import Path
from typing import Any

from durak_agents.util.blame import blaming
from durak_agents.util.import_times import RELOADS, imported_at
from durak_agents.util.reports import checksum_of
from durak_agents.util.sources import OUR_PACKAGES, is_library, locate, modules_in, root_of, sources
from durak_env.util.files import user_path

IMPORT_PATH = re.compile(r"(?:(.*[/\\]))?([\w.-]+?)(?:\.py)?:([A-Za-z_][\w.]*)")
_WORD = re.compile(r"(?!(?:true|false|nan|inf)$)[^\d\s,+.-][^,]*", re.IGNORECASE)  # stays text
_PACKAGE = "durak_folder_"
_IN_PACKAGE = re.compile(rf"^{_PACKAGE}\w+\.")
_UNIMPORTABLE: dict[str, Any] = {}  # lambdas and local classes, by the names that they were given
_folders: set[Path] = set()  # that have a package
_helpers: dict[str, dict[str, Path]] = {}  # by imported module, those that it may yet import


class Clash(ValueError):
    """This process cannot import a user's code as it is on disk, though a new one could."""


def name_for(code: Any) -> str:
    """The name under which `import_named` finds a class or a function, at least in this process."""
    if isinstance(code, functools.partial) and isinstance(code.func, type) and not code.args:
        for key, value in code.keywords.items():
            is_word = isinstance(value, str) and _WORD.fullmatch(value)
            if not (is_word or isinstance(value, Real)):
                raise ValueError(f"has {key}={value!r}, but options must be numbers or plain words")
        return ",".join([name_for(code.func), *(f"{k}={v}" for k, v in code.keywords.items())])
    module, name = code.__module__, getattr(code, "__qualname__", type(code).__qualname__)
    if getattr(sys.modules.get(module), name, None) is code:
        with contextlib.suppress(ValueError):  # as after an edit, when the name means other code
            check_imported(f"{module}:{name}")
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
    return path in _UNIMPORTABLE or path.startswith(("__main__:", _PACKAGE)) or is_fileless


def import_named(path: str) -> Any:
    """The object at `module:Name` or `folder/file.py:Name`. The working folder is searched too."""
    if path in _UNIMPORTABLE:
        return _UNIMPORTABLE[path]
    _, module_name, name = parts_of(path)
    module = _import_users(path) if _is_on_disk(path) else importlib.import_module(module_name)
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


def as_imported(module: str) -> dict[str, tuple[Path, str]]:
    """The files behind a loaded module, each with the SHA-256 of the version that is loaded."""
    name, file = _IN_PACKAGE.sub("", module), _file_of(module)
    files = sources({name: file}, root_of(name, file)) if file else {}
    return {
        n: (f, _checksum(module if n == name else n) or checksum_of(f)) for n, f in files.items()
    }


def would_clash(path: str, others: Iterable[str]) -> bool:
    """Whether its folder and that of another have helpers of one name, used or not."""
    homes = {each: files_behind(each)[0] for each in (path, *others) if not is_in_memory(each)}
    names = {each: modules_in(home) - {parts_of(each)[1]} for each, home in homes.items()}
    return path in homes and any(homes[e] != homes[path] and names[e] & names[path] for e in homes)


def check_imported(path: str) -> None:
    """Raise Clash unless each module of the code at `module:Name` is its own, as it is on disk."""
    if not _is_on_disk(path):
        return
    home, files = files_behind(path)
    files[_name_here(path, home)] = files.pop(entry := parts_of(path)[1])
    # Unpickling may import any module of the folder.
    nearby = (locate(name, home) for name in modules_in(home) - {entry} if name in sys.modules)
    promised = [each for module, each in _helpers.items() if module in sys.modules]
    for name, file in itertools.chain(files.items(), *(each.items() for each in nearby)):
        others = [_file_of(name), *(each.get(name) for each in promised if name in files)]
        for other in filter(None, others):
            if other.is_file() and not other.samefile(file) and not is_library(other):
                raise Clash(f"{path} has {file}, but here {name} is {other}; rename one of the two")
        is_its = others[0] and others[0].samefile(file) and (name in files or home in _folders)
        if is_its and _checksum(name) != checksum_of(file):
            raise Clash(f"{file} has changed since it or a helper was imported; restart Python")


def _is_on_disk(path: str) -> bool:
    """Whether `module:Name` is of a user's file."""
    return not is_in_memory(path) and parts_of(path)[1].partition(".")[0] not in OUR_PACKAGES


def _import_users(path: str) -> Any:
    home, files = files_behind(path)
    check_imported(path)
    for each in map(str, (Path.cwd().resolve(), home)):
        if each not in sys.path:  # last, so that a library keeps its name
            sys.path.append(each)
    name = _name_here(path, home)
    own = modules_in(home) - ({parts_of(path)[1]} if name.startswith(_PACKAGE) else set())
    sys.path.sort(key=lambda each: _shadows(Path(each).resolve(), home, own))
    for file in files.values():  # Python's own check misses an edit within the same second
        with contextlib.suppress(OSError):
            cached = Path(importlib.util.cache_from_source(file))
            if cached.stat().st_mtime <= file.stat().st_mtime:
                cached.unlink()
    with blaming(f"importing {parts_of(path)[1]} from {home}"):
        module = importlib.import_module(name)
    as_imported(name)  # so that only a real edit counts as one
    pending = files.keys() - sys.modules.keys() - {parts_of(path)[1]}
    _helpers[name] = {each: files[each] for each in pending}
    return module


def _name_here(path: str, home: Path) -> str:
    """A module of the working folder keeps its name, unless another has it."""
    folder, module, _ = parts_of(path)
    top = _file_of(module.partition(".")[0])
    is_taken = top and not top.resolve().is_relative_to(home)
    if is_taken or user_path(folder).resolve() != Path.cwd().resolve():
        return f"{_package_for(home)}.{module}"
    return module


def _shadows(folder: Path, home: Path, names: set[str]) -> bool:
    return folder != home and not is_library(folder) and bool(modules_in(folder) & names)


def _checksum(module: str) -> str | None:
    """Of a loaded module's file, as it was imported."""
    if not (file := _file_of(module)):
        return None
    moment, name = imported_at(module), _IN_PACKAGE.sub("", module)
    later = {each for each, when in RELOADS.items() if when > moment}
    if later and not later.isdisjoint(sources({name: file}, root_of(name, file))):
        return f"as it was at {moment}"  # it still holds what it took from a module since reloaded
    return _checksum_at(file, moment)


@functools.cache
def _checksum_at(file: Path, moment: float) -> str:
    is_edited = moment < file.stat().st_mtime <= time.time()  # a later date is another clock's
    return f"as it was at {moment}" if is_edited else checksum_of(file)


def _file_of(module: str) -> Path | None:
    file = Path(getattr(sys.modules.get(module), "__file__", None) or "")
    return file if file.is_file() else None


def _package_for(folder: Path) -> str:
    name = _PACKAGE + hashlib.sha256(bytes(folder)).hexdigest()[:12]
    if name not in sys.modules:
        spec = ModuleSpec(name, None, is_package=True)
        spec.submodule_search_locations = [str(folder)]
        sys.modules[name] = importlib.util.module_from_spec(spec)
        _folders.add(folder)
    return name


class Folders:
    """Pickled ahead of an object, this lets another process find the object's class."""

    def __reduce__(self) -> tuple[Any, ...]:
        return _with_packages, (list(_folders),)


def _with_packages(folders: Iterable[Path]) -> Folders:
    for folder in folders:
        _package_for(folder)
    return Folders()
