"""Compiled kernels on disk: one self-checking file for each, named for all that went into it.

Numba's own cache misses a change in a callee's file, and trusts an index that can be wrong.
"""

import contextlib
import hashlib
import inspect
import os
import pickle
import sys
import uuid
from collections.abc import Iterator
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import llvmlite
import numba
import numpy as np
import platformdirs
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.serialize import dumps
from numba.extending import is_jitted

_ROOT = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("durak-rl")
FOLDER = Path(os.path.expanduser(_ROOT), "kernels").absolute()  # noqa: PTH111 (needs no home)

_VERSIONS = (sys.version, numba.__version__, llvmlite.__version__, np.__version__)
_LIBRARIES = {"numba", "llvmlite", "numpy", *sys.stdlib_module_names}  # known by those versions
_SETTINGS = ("BOUNDSCHECK", "OPT", "DEBUGINFO_DEFAULT", "LOOP_VECTORIZE", "SLP_VECTORIZE")
# Each function's digest when it was first needed, since compiled code keeps its constants too.
_first_digests: dict[Any, str] = {}


class KernelCache(NullCache):
    """A damaged file, a full disk or a read-only folder only costs a compilation."""

    def __init__(self, kernel: Any) -> None:
        self._kernel = kernel

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        target_context.refresh()
        with contextlib.suppress(Exception):  # unpickling imports modules, so it can raise anything
            path = self._path(sig, target_context, _first_digests)
            checksum, _, data = path.read_bytes().partition(b"\n")
            if checksum == _checksum(path, data):
                return CompileResult._rebuild(target_context, *pickle.loads(data))
        return None

    def save_overload(self, sig: Any, cres: Any) -> None:
        draft = FOLDER / f"{uuid.uuid4().hex}.tmp"
        with contextlib.suppress(Exception):
            path = self._path(sig, cres.target_context, _first_digests)
            was_patched = path != self._path(sig, cres.target_context, {})
            if was_patched or cres.library.has_dynamic_globals:  # of use to this process alone
                return
            data = dumps(cres._reduce())
            FOLDER.mkdir(parents=True, exist_ok=True)
            try:
                draft.write_bytes(_checksum(path, data) + b"\n" + data)
                draft.replace(path)
            finally:
                draft.unlink(missing_ok=True)

    def _path(self, sig: Any, context: Any, digests: dict[Any, str]) -> Path:
        settings = [getattr(numba.config, name, None) for name in _SETTINGS]
        cpu = context.codegen().magic_tuple()
        key = _hash(_VERSIONS, settings, cpu, *_facts((self._kernel, sig), set(), digests))
        return FOLDER / f"{self._kernel.__name__.strip('<>')}-{key}"


def _checksum(path: Path, data: bytes) -> bytes:
    return hashlib.sha256(path.name.encode() + data).hexdigest().encode()


def _hash(*facts: object) -> str:
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:32]


def _digest(function: Any, digests: dict[Any, str]) -> str:
    """A hash of a function's bytecode, and of every constant and function that it can reach."""
    if function not in digests:
        digests[function] = "recursion"
        names = _names(function.__code__)
        used = {name: function.__globals__[name] for name in names & function.__globals__.keys()}
        cells = [cell.cell_contents for cell in function.__closure__ or ()]
        parts = (function.__code__, function.__defaults__, sorted(used.items()), cells)
        digests[function] = _hash(function.__module__, *_facts(parts, names, digests))
    return digests[function]


def _names(code: CodeType) -> set[str]:
    """The globals and attributes that code mentions."""
    inner = (each for each in code.co_consts if isinstance(each, CodeType))
    return set(code.co_names).union(*map(_names, inner))


def _facts(value: Any, names: set[str], digests: dict[Any, str]) -> Iterator[object]:
    """All that `value` can mean to the compiler. Of a module, only the attributes `names` count."""
    parts: Any = ()
    if isinstance(value, tuple | list):
        yield type(value).__name__, len(value), getattr(value, "_fields", ())
        parts = value
    elif isinstance(value, np.ndarray | np.generic):
        yield value.dtype, value.shape, value.strides, hashlib.sha256(value.tobytes()).digest()
    elif isinstance(value, CodeType):
        yield value.co_qualname, value.co_code, value.co_names, value.co_varnames
        parts = value.co_consts
    elif is_jitted(value):
        yield sorted(value.targetoptions.items()), _digest(value.py_func, digests)
    elif isinstance(value, numba.types.Type):
        yield str(value)  # which leaves out the names of a named tuple's fields
        parts = type(value), getattr(value, "instance_class", None), getattr(value, "types", ())
    elif isinstance(value, ModuleType):
        yield value.__name__
        if value.__name__.partition(".")[0] not in _LIBRARIES:
            for name in sorted(names):
                if hasattr(value, name):
                    yield name, *_facts(getattr(value, name), names - {name}, digests)
    elif isinstance(value, type) and hasattr(value, "_field_defaults"):
        yield value.__module__, value.__qualname__, value._fields  # type: ignore[attr-defined]
        parts = value._field_defaults.items()
    elif isinstance(source := inspect.unwrap(value), FunctionType | type):
        yield source.__module__, source.__qualname__
        if source.__module__.partition(".")[0] not in _LIBRARIES:
            yield _file_digest(source.__module__)  # what an intrinsic's file registers has no name
            yield isinstance(source, FunctionType) and _digest(source, digests)
    else:
        yield repr(value)
    for part in parts:
        yield from _facts(part, names, digests)


def _file_digest(module: str) -> bytes:
    file = getattr(sys.modules.get(module), "__file__", None)  # a notebook has none
    return hashlib.sha256(Path(file).read_bytes() if file else b"").digest()
