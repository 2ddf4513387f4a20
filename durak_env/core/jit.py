"""The `kernel` decorator: Numba compilation, with a disk cache of our own."""

from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar, cast

import numba
from numba.core.compiler import CompileResult
from numba.core.types import unliteral
from numba.extending import is_jitted
from numpy.typing import NDArray

from durak_env.core.cache import KernelCache

Array: TypeAlias = NDArray[Any]
Function = TypeVar("Function", bound=Callable[..., Any])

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
    _check_numba(compiled)
    # Numba would compile it anew for each constant that a caller passes.
    template = compiled.get_call_template
    compiled.get_call_template = lambda args, kws: template(tuple(map(unliteral, args)), kws)
    compiled._cache = KernelCache(compiled)
    return cast(Function, compiled)


def _check_numba(compiled: Any) -> None:
    """Raises ImportError, since a lazy import would take an AttributeError for a missing name."""
    if not is_jitted(compiled):
        raise ImportError("durak-rl cannot run without Numba's compiler; unset NUMBA_DISABLE_JIT")
    private = {compiled: ("_cache", "get_call_template"), CompileResult: ("_reduce", "_rebuild")}
    for owner, names in private.items():
        for name in names:
            if not hasattr(owner, name):
                raise ImportError(
                    f"Numba {numba.__version__} lacks `{name}`, which durak-rl needs; "
                    "install durak-rl again, to get a version of Numba that it supports"
                )
