"""Finding a user's class by `package.module:Name` or `folder/file.py:Name`, as it is on disk.

A folder is imported as a package of its own, in which `import helper` means that folder's helper.
So ann/bot.py and bob/bot.py stay apart, as do a bot and an earlier version of it.
"""

import builtins
import functools
import hashlib
import importlib
import re
import sys
from importlib.abc import MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

import psutil

from durak_agents.util.blame import blaming
from durak_agents.util.reports import checksum_of
from durak_agents.util.sources import OUR_PACKAGES, is_library, locate, sources
from durak_env.util.files import user_path

IMPORT_PATH = re.compile(r"(?:(.*[/\\]))?([\w.-]+?)(?:\.py)?:([A-Za-z_][\w.]*)")
_PACKAGE = "durak_folder_"
_UNIMPORTABLE: dict[str, Any] = {}  # lambdas and local classes, by the names that they were given
_named_folders: set[Path] = set()  # by specs, other than the working folder
_checksums: dict[ModuleType, tuple[ModuleSpec | None, str]] = {}  # a reload brings a new spec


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
    return path in _UNIMPORTABLE or path.startswith(("__main__:", _PACKAGE))


def import_named(path: str) -> Any:
    """The object at `module:Name` or `folder/file.py:Name`. The working folder is searched too."""
    if path in _UNIMPORTABLE:
        return _UNIMPORTABLE[path]
    _, module_name, name = parts_of(path)
    if is_in_memory(path) or module_name.partition(".")[0] in OUR_PACKAGES:
        module = importlib.import_module(module_name)
    else:
        module = _import_users(path)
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


def files_behind(path: str) -> dict[str, Path]:
    """By their modules' names, the user's files that `import_named` would run."""
    importlib.invalidate_caches()
    return sources(locate(parts_of(path)[1], home := _home(path)), home)


def as_imported(module_name: str) -> dict[str, tuple[Path, str]]:
    """The files behind a loaded module, each with the checksum that it had when first seen."""
    package, _, name = module_name.partition(".")
    package, name = (f"{package}.", name) if package.startswith(_PACKAGE) else ("", module_name)
    file, found = Path(getattr(sys.modules.get(module_name), "__file__", None) or ""), {}
    files = sources({name: file}, _root_of(name, file)) if file.is_file() else {}
    for name, file in files.items():
        module = sys.modules.get(package + name) or sys.modules.get(name)
        found[name] = file, _first_checksum(module) if module else checksum_of(file)
    return found


def check_imported(path: str) -> None:
    """Raise Clash if the code at `module:Name` may have got another module in place of its own."""
    for name, file in {} if is_in_memory(path) else files_behind(path).items():
        other = Path(getattr(sys.modules.get(name), "__file__", None) or "")
        if not other.is_file() or is_library(other) or _is_current(name, file):
            continue
        # A folder's own helper is safe, unless one of its name was imported past the package,
        # as unpickling does.
        if _root_of(name, other).resolve() in _named_folders or not _lies_in(
            _home(path), name, file
        ):
            what = "an earlier version of it" if other.samefile(file) else other
            raise Clash(
                f"{path} needs {file}, but this process has imported {what} as {name}; "
                f"{'restart Python' if other.samefile(file) else 'rename one of the two'}"
            )


def _import_users(path: str) -> ModuleType:
    (folder, module_name, _), files, home = parts_of(path), files_behind(path), _home(path)
    is_elsewhere = user_path(folder).resolve() != Path.cwd().resolve()
    _named_folders.update([home] * is_elsewhere)
    for each in map(str, (Path.cwd().resolve(), home)):
        if each not in sys.path:  # last, so that a library keeps its name
            sys.path.append(each)
    package = ""
    if is_elsewhere or not all(map(_is_current, files, files.values())):
        package = f"{FOLDERS.package_for(home, files)}."
    check_imported(path)
    with blaming(f"importing {module_name} from {home}"):
        module = importlib.import_module(package + module_name)
    as_imported(module.__name__)
    return module


def _is_current(name: str, file: Path) -> bool:
    """Whether a plain `import name` surely gives this file, as it is now."""
    if not (module := sys.modules.get(name)):
        top = name.partition(".")[0]
        spec = getattr(sys.modules.get(top), "__spec__", None) or PathFinder.find_spec(top)
        places = (spec.submodule_search_locations or [spec.origin or ""]) if spec else [file]
        return any(file.resolve().is_relative_to(Path(each).resolve()) for each in places)
    if Path(getattr(module, "__file__", None) or "").resolve() != file.resolve():
        return False
    if module in _checksums and _checksums[module][0] is module.__spec__:
        return _first_checksum(module) == checksum_of(file)
    return file.stat().st_mtime < psutil.Process().create_time()


def _first_checksum(module: ModuleType) -> str:
    if module not in _checksums or _checksums[module][0] is not module.__spec__:
        _checksums[module] = module.__spec__, checksum_of(module.__file__ or "")
    return _checksums[module][1]


def _home(path: str) -> Path:
    """The folder from which `module:Name` is imported."""
    folder, module, _ = parts_of(path)
    file = locate(module, searched := user_path(folder).resolve()).get(module)
    if not file or (folder and not _lies_in(searched, module, file)):
        raise ValueError(f"cannot import {module} from {searched}: there is no such module")
    return _root_of(module, file)


def _root_of(name: str, file: Path) -> Path:
    """The folder from which this file is imported under this name."""
    return file.absolute().parents[name.count(".") + (file.stem == "__init__")]


def _lies_in(root: Path, name: str, file: Path) -> bool:
    return _root_of(name, file) == root


class _Loader(SourceFileLoader):
    def get_code(self, fullname: str) -> CodeType:
        """Never from __pycache__, which misses an edit that keeps the size and the second."""
        return self.source_to_code(self.get_data(self.path), self.path)

    def exec_module(self, module: ModuleType) -> None:
        package = module.__name__.partition(".")[0]
        own_import = functools.partial(FOLDERS.import_within, package)
        vars(module)["__builtins__"] = vars(builtins) | {"__import__": own_import}
        _first_checksum(module)
        super().exec_module(module)


class _Folders(MetaPathFinder):
    """The packages that stand for folders. Pickled first, it lets another process find them."""

    def __init__(self) -> None:
        self.homes: dict[str, Path] = {}

    def package_for(self, home: Path, files: dict[str, Path]) -> str:
        content = repr((home, [*map(checksum_of, files.values())]))
        package = _PACKAGE + hashlib.sha256(content.encode()).hexdigest()[:12]
        _add_folders({package: home})
        return package

    def find_spec(self, name: str, path: Any, target: object = None) -> ModuleSpec | None:
        if name in self.homes:
            spec = ModuleSpec(name, None, is_package=True)
            spec.submodule_search_locations = [str(self.homes[name])]
            return spec
        found = PathFinder.find_spec(name, path) if name.startswith(_PACKAGE) else None
        if found and isinstance(found.loader, SourceFileLoader):
            found.loader = _Loader(name, found.loader.path)
        return found

    def import_within(
        self,
        package: str,
        name: str,
        globals: Any = None,
        locals: Any = None,
        fromlist: Any = (),
        level: int = 0,
    ) -> ModuleType:
        """An `import` statement in one of the package's modules."""
        top = name.partition(".")[0]
        if level or isinstance(fromlist, list) or not _is_helper(package, top):  # a list is C's
            return __import__(name, globals, locals, fromlist, level)
        module = __import__(f"{package}.{name}", globals, locals, fromlist)
        return module if fromlist else sys.modules[f"{package}.{top}"]

    def __reduce__(self) -> tuple[Any, ...]:
        return _add_folders, (self.homes,)


FOLDERS = _Folders()


def _add_folders(homes: dict[str, Path]) -> _Folders:
    FOLDERS.homes |= homes
    if homes and FOLDERS not in sys.meta_path:
        sys.meta_path.insert(0, FOLDERS)
    return FOLDERS


@functools.cache
def _is_helper(package: str, name: str) -> bool:
    """Whether the package's folder has this module, and no library has the name."""
    if name in (*OUR_PACKAGES, *sys.stdlib_module_names):
        return False
    installed = PathFinder.find_spec(name, list(filter(is_library, sys.path)))
    file = locate(name, home := FOLDERS.homes[package]).get(name)
    return not installed and (_lies_in(home, name, file) if file else (home / name).is_dir())
