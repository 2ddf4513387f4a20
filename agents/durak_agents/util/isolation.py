"""Importing a folder's files as a package of their own, so that equal names in two folders differ.

Within such a package `import helper` finds the helper.py beside it, also inside a function.
"""

import builtins
import functools
import hashlib
import importlib.util
import site
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any

_PREFIX = "durak_folder_"


def package_for(folder: Path) -> str:
    name = _PREFIX + hashlib.sha256(bytes(folder)).hexdigest()[:12]
    if _Finder not in sys.meta_path:
        sys.meta_path.insert(0, _Finder)
    if name not in sys.modules:
        spec = ModuleSpec(name, None, is_package=True)
        spec.submodule_search_locations = [str(folder)]
        sys.modules[name] = importlib.util.module_from_spec(spec)
    return name


class Folders:
    """Pickled ahead of an object, this lets another process find the object's class."""

    def __reduce__(self) -> tuple[Any, ...]:
        names = [name for name in sys.modules if name.startswith(_PREFIX) and "." not in name]
        return _with_packages, ([Path(sys.modules[name].__path__[0]) for name in names],)


def _with_packages(folders: Sequence[Path]) -> Folders:
    for folder in folders:
        package_for(folder)
    return Folders()


class _Finder:
    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None, _: Any = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name.startswith(_PREFIX) else None
        if spec and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _Loader(name, spec.loader.path)
        return spec


class _Loader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        beside = functools.partial(_import_beside, self.name.partition(".")[0])
        vars(module)["__builtins__"] = vars(builtins) | {"__import__": beside}
        super().exec_module(module)


def _import_beside(
    package: str,
    name: str,
    globals: Any = None,
    locals: Any = None,
    fromlist: Sequence[str] = (),
    level: int = 0,
) -> ModuleType:
    top = name.partition(".")[0]
    if level or not _lies_beside(package, top):
        return __import__(name, globals, locals, fromlist, level)
    module = __import__(f"{package}.{name}", fromlist=fromlist)
    return module if fromlist else sys.modules[f"{package}.{top}"]


@functools.cache
def _lies_beside(package: str, name: str) -> bool:
    """A library keeps its name, whatever the folder holds."""
    if name in (*sys.stdlib_module_names, "durak_env", "durak_agents"):
        return False
    installed = PathFinder.find_spec(name, site.getsitepackages())
    return not installed and bool(PathFinder.find_spec(name, sys.modules[package].__path__))
