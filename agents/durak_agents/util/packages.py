"""A user's folder, imported as a package of its own, with its files as they were at one moment.

Inside it, `import helper` means that folder's helper. So ann/bot.py and bob/bot.py stay apart,
as do a bot and an earlier version of it.
"""

import builtins
import functools
import hashlib
import secrets
import sys
from collections.abc import Iterable
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from durak_agents.util.sources import OUR_PACKAGES, is_library, locate, root_of

PREFIX = "durak_folder_"


class _Packages(dict[str, tuple[Path, dict[Path, bytes]]]):
    """Each package's folder and files. Pickled first, this lets another process import them."""

    def add(self, home: Path, files: Iterable[Path], anew: bool) -> str:
        """The package for this folder, with these files as they are now. `anew`, an unused one."""
        content = home, {file: file.read_bytes() for file in files}
        name = PREFIX + hashlib.sha256(bytes(home)).hexdigest()[:12]
        if self.get(name, content) != content or (anew and name in sys.modules):
            version = ascii((content, anew and secrets.token_hex()))
            name += f"_{hashlib.sha256(version.encode()).hexdigest()[:8]}"
        _install({name: content})
        return name

    def source(self, module: str, file: Path) -> bytes:
        package = module.partition(".")[0]
        kept = self[package][1].get(file) if package in self else None
        return file.read_bytes() if kept is None else kept

    def find_spec(self, name: str, path: Any, target: object = None) -> ModuleSpec | None:
        """What Python's import system asks of a finder."""
        if "." not in name and (first := name.rpartition("_")[0]) in self:
            self.setdefault(name, self[first])  # a file such as Numba's cache may name any version
        if name in self:
            spec = ModuleSpec(name, None, is_package=True)
            spec.submodule_search_locations = [str(self[name][0])]
            return spec
        found = PathFinder.find_spec(name, path) if name.startswith(PREFIX) else None
        if found and isinstance(found.loader, SourceFileLoader):
            found.loader = _Loader(name, found.loader.path)
        return found

    def __reduce__(self) -> tuple[Any, ...]:
        return _install, (dict(self),)


PACKAGES = _Packages()


def _install(packages: dict[str, Any]) -> _Packages:
    PACKAGES.update(packages)
    if packages and PACKAGES not in sys.meta_path:
        sys.meta_path.insert(0, PACKAGES)
    return PACKAGES


class _Loader(SourceFileLoader):
    def get_code(self, fullname: str) -> CodeType:
        return self.source_to_code(PACKAGES.source(fullname, Path(self.path)), self.path)

    def exec_module(self, module: ModuleType) -> None:
        own_import = functools.partial(_import, module.__name__.partition(".")[0])
        vars(module)["__builtins__"] = vars(builtins) | {"__import__": own_import}
        super().exec_module(module)


def _import(package: str, name: str, *args: Any, **kwargs: Any) -> ModuleType:
    """`__import__` in one of the package's modules. Only `import` statements are redirected."""
    match args:
        case _, _, (None | tuple()) as names, 0 if _is_helper(package, top := name.split(".")[0]):
            module = __import__(f"{package}.{name}", *args)
            return module if names else sys.modules[f"{package}.{top}"]
    return __import__(name, *args, **kwargs)


@functools.cache
def _is_helper(package: str, name: str) -> bool:
    """Whether the package's folder has this module, and no library has the name."""
    libraries = list(filter(is_library, sys.path))
    if name in (*OUR_PACKAGES, *sys.stdlib_module_names) or PathFinder.find_spec(name, libraries):
        return False
    file = locate(name, home := PACKAGES[package][0]).get(name)
    return root_of(name, file) == home if file else (home / name).is_dir()
