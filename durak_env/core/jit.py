"""The `kernel` decorator: Numba compilation with a disk cache that cannot go stale."""

import contextlib
import functools
import hashlib
import os
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias, TypeVar, cast

import numba
import platformdirs
from numba.core import caching
from numba.core.types import unliteral
from numba.extending import is_jitted
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Function = TypeVar("Function", bound=Callable[..., Any])

_settings: Any = numba.config
_NumbaCache: Any = caching.FunctionCache
_OPTIONS: Any = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile `function` at its first call. It runs without the GIL and cannot allocate arrays.

    Callers pass in every buffer, which lets Numba drop reference counting (`_nrt`).
    """
    return _compiled(function, forceinline=True)


def routine(function: Function) -> Function:
    """A kernel that is called where others are inlined, since it is large and has many callers."""
    return _compiled(function)


def _compiled(function: Function, **options: Any) -> Function:
    compiled: Any = numba.njit(**_OPTIONS, **options)(function)
    # Numba would compile it anew for each constant that a caller passes.
    template = compiled.get_call_template
    compiled.get_call_template = lambda args, kws: template(tuple(map(unliteral, args)), kws)
    if folder := _cache_folder(function.__module__):
        shared_folder, _settings.CACHE_DIR = _settings.CACHE_DIR, folder
        try:
            compiled._cache = _Cache(function)
        except RuntimeError:  # Numba cannot write in the folder
            pass
        finally:
            _settings.CACHE_DIR = shared_folder
    return cast(Function, compiled)


class _Cache(_NumbaCache):  # type: ignore[misc]
    """Numba's cache, in which a damaged file or a full disk only costs a compilation."""

    def __init__(self, function: Any) -> None:
        """The folder is named for the source's content, so its path and its date do not count."""
        super().__init__(function)
        index: Any = caching.IndexDataCacheFile
        self._cache_file = index(_settings.CACHE_DIR, self._impl.filename_base, source_stamp=0)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)
        except Exception:  # unpickling a damaged file can raise anything
            self._forget()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        try:
            super().save_overload(sig, data)
        except Exception:
            self._forget()

    def _forget(self) -> None:
        """Drop the kernel's index, which may be damaged, or name a file that was not written."""
        with contextlib.suppress(OSError):
            Path(self._cache_file._index_path).unlink()


@functools.cache
def _cache_folder(module: str) -> str:
    """Where this module's kernels are cached; empty if nothing can be written there."""
    root = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("durak-rl")
    try:
        folder = Path(root, _fingerprint(module)).expanduser()
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return ""
    return str(folder)


@functools.cache
def _fingerprint(module: str) -> str:
    """A hash of the core, the module, and the numbers and kernels that it imports by name.

    Numba's own key covers only the caller's file, so it would miss a change in a callee.
    """
    names = vars(sys.modules[module])
    digest = hashlib.sha256(repr((_settings.BOUNDSCHECK, _settings.OPT)).encode())
    digest.update(repr([each for each in names.values() if type(each) in (int, float)]).encode())
    for source in [*sorted(Path(__file__).parent.glob("*.py")), Path(names.get("__file__", ""))]:
        digest.update(source.read_bytes())
    for callee in sorted(
        {each.__module__ for each in names.values() if is_jitted(each)} - {module}
    ):
        digest.update(_fingerprint(callee).encode())
    return digest.hexdigest()[:16]
