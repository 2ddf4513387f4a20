"""The user's own Python files behind a module, found by reading them and without running any."""

import ast
import contextlib
import functools
import importlib.util
import os
import site
import sys
import sysconfig
import warnings
from collections.abc import Iterator
from importlib.machinery import PathFinder
from pathlib import Path

OUR_PACKAGES = "durak_env", "durak_agents"
_LIBRARIES = [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()]


def is_library(file: str | Path) -> bool:
    return any(Path(os.path.realpath(file)).is_relative_to(os.path.realpath(f)) for f in _LIBRARIES)


def modules_in(folder: Path) -> set[str]:
    names = {file.stem for file in folder.glob("*.py")}
    names |= {file.parent.name for file in folder.glob("*/*.py")}
    return names - {"__init__", "__main__", *OUR_PACKAGES}


def locate(module: str, *folders: Path) -> dict[str, Path]:
    """The files of a module and of the packages around it, by name. `folders` go first."""
    top, *inner = module.split(".")
    spec, found = PathFinder.find_spec(top, [*map(str, folders), *sys.path]), {}
    with contextlib.suppress(ValueError):  # as for __main__
        spec = spec or importlib.util.find_spec(top)  # an editable install may be off sys.path
    while spec:
        if spec.has_location:
            found[top] = Path(spec.origin or "")
        if not inner:
            break
        top += f".{inner[0]}"
        spec = PathFinder.find_spec(inner.pop(0), list(spec.submodule_search_locations or ()))
    return found


def root_of(module: str, file: Path) -> Path:
    """The folder from which this file is imported under this name."""
    return file.absolute().parents[module.count(".") + (file.stem == "__init__")]


def sources(entry: dict[str, Path], home: Path) -> dict[str, Path]:
    """These modules, and all of the user's own that they import, in any function or branch.

    An installed package is the user's own only if it holds the entry.
    """
    found: dict[str, Path] = {}
    folders = [home]
    packages = {name.partition(".")[0] for name in entry}

    def visit(name: str, file: Path) -> None:
        top = name.partition(".")[0]
        if name in found or top in OUR_PACKAGES or (is_library(file) and top not in packages):
            return
        found[name] = file
        if b"sys.path" in (source := file.read_bytes()):  # it may add any folder beside it
            inside = sorted({each.parent for each in file.parent.glob("*/*.py")})
            folders.extend(each for each in inside if not (each / "__init__.py").exists())
        package = name if file.stem == "__init__" else name.rpartition(".")[0]
        for imported in _imports(source, package) if file.suffix == ".py" else ():
            if not imported.endswith(".py"):
                for each in locate(imported, *folders).items():
                    visit(*each)
            for script in Path(imported), file.parent / imported:
                if script.suffix == ".py" and os.path.isfile(script):  # noqa: PTH113 (any text)
                    visit(str(script.resolve().with_suffix("")).replace(".", "_"), script.resolve())

    for each in entry.items():
        visit(*each)
    return found


@functools.lru_cache(256)
def _imports(source: bytes, package: str) -> list[str]:
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source)
    except (SyntaxError, ValueError):  # importing it will say so
        return []
    names = (name for node in ast.walk(tree) for name in _named_by(node, package))
    return sorted(set(filter(None, names)))


def _named_by(node: ast.AST, package: str) -> Iterator[str]:
    """The modules that a statement imports, and the .py file that a string names."""
    match node:
        case ast.Import(names):
            yield from (alias.name for alias in names)
        case ast.ImportFrom(module, names, level):
            parents = package.split(".")[: -level + 1 or None] if level else []
            yield from (".".join(filter(None, [*parents, module, each.name])) for each in names)
        case ast.Call(function, [ast.Constant(str(text)), *_]) if "import" in ast.dump(function):
            yield text.strip(".")
        case ast.Constant(str(text)) if ".py:" in f"{text}:":
            yield f"{text.partition('.py')[0]}.py"
