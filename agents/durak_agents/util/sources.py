"""The files that an agent's play comes from, found without running any of them."""

import hashlib
import importlib.util
import os
import re
import sys
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from durak_agents.util.fingerprints import of_file
from durak_agents.util.folders import LATEST
from durak_agents.util.imports import IMPORT_PATH
from durak_env.util.files import user_path

_CODE = {".py", ".js", ".mjs", ".cjs", ".ts", ".rb", ".lua", ".jl", ".pl", ".php", ".R", ".sh"}
_BINARY = {".so", ".dll", ".exe", ".jar", ".wasm"}
_WEIGHTS = {".pt", ".pth", ".onnx", ".npy", ".npz", ".zip", ".pkl", ".safetensors"}
_FOLLOWED = _CODE | _BINARY | _WEIGHTS  # not logs and the like, which play itself may change
_NAMING = re.compile(  # an import statement, or a string without spaces
    r"""(?:^|[;:])\s*(?:from|import)\s([\w., ]+(?:\([^)]*\))?)|["']([^"'\s]+)["']""", re.MULTILINE
)
_imported: dict[Path, str] = {}  # the checksum that each module had when it was last looked at


def module_file(name: str, folder: str = "") -> Path | None:
    """Where `import_named` would find a module."""
    for root in [folder] if folder else [*sys.path, "."]:
        stem = user_path(root).joinpath(*name.split("."))
        for path in stem / "__init__.py", Path(f"{stem}.py"):
            if path.is_file():
                return path.resolve()
    return None


def files_behind(words: Iterable[str]) -> list[Path]:
    """The programs, modules and weights among `words`, and those beside them that they name."""
    found: dict[Path, None] = {}
    for word in words:
        try:
            path = user_path(word)
        except ValueError:  # a command may hold a script of several lines
            continue
        code = IMPORT_PATH.fullmatch(word)
        if code and (module := module_file(code[2], code[1] or "")):
            depth = code[2].count(".") + (module.stem == "__init__")
            _follow(module, module.parents[depth], found)
        for file in filter(os.path.isfile, (path, path / LATEST)):
            if file.suffix in _FOLLOWED or os.access(file, os.X_OK):
                _follow(file.resolve(), file.resolve().parent, found)
    return list(found)


def _follow(file: Path, home: Path, found: dict[Path, None]) -> None:
    if file in found:
        return
    found[file] = None
    if file.suffix in _CODE:
        naming = " ".join(map(" ".join, _NAMING.findall(file.read_text("utf-8", "replace"))))
        names = set(re.findall(r"[\w-]+", naming)) - {"durak_env", "durak_agents"}
        for each in sorted({*_named_in(file.parent, names), *_named_in(home, names)}):
            _follow(each, home, found)


def _named_in(folder: Path, names: set[str]) -> Iterator[Path]:
    for path in folder.glob("*"):
        if path.name.partition(".")[0] in names:
            if path.suffix in _FOLLOWED and path.is_file():
                yield path.resolve()
            elif path.is_dir() and not path.is_symlink():
                yield from _named_in(path, names | {"__init__", "index"})


def checksum(files: Iterable[Path]) -> str:
    """SHA-256 of one file, or of the checksums of several."""
    each = "".join(map(of_file, files))
    return each if len(each) <= 64 else hashlib.sha256(each.encode()).hexdigest()


def forget_if_changed(files: Iterable[Path]) -> None:
    """If one of these modules was edited since this process last looked, import them all anew."""
    now = {file: of_file(file) for file in files if file.suffix == ".py"}
    if any(_imported.get(file, digest) != digest for file, digest in now.items()):
        forget(now)
        for file in now:  # compiled code is trusted if the source has its old size and second
            Path(importlib.util.cache_from_source(file)).unlink(missing_ok=True)
    _imported.update(now)


def forget(files: Collection[Path]) -> None:
    """These modules will run again when they are next imported."""
    names = tuple(file.name for file in files)
    for name, module in list(sys.modules.items()) if files else ():
        file = str(getattr(module, "__dict__", {}).get("__file__"))
        if file.endswith(names) and name != "__main__" and Path(file).resolve() in files:
            del sys.modules[name]
