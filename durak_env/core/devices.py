"""Where arrays lie, and what calls a step for each game: a loop, or a thread of a GPU.

A *step* is a kernel whose first argument says which game, or which row, it is to work on. The
calls of one step may come in any order, or all at once.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from durak_env.core.jit import Array, kernel, routine


class Device:
    """The CPU, with NumPy's arrays. A GPU's can be indexed and summed in the same words."""

    is_gpu = False

    def empty(self, shape: int | tuple[int, ...], dtype: Any = np.int64) -> Array:
        return np.empty(shape, dtype)

    def zeros(self, shape: int | tuple[int, ...], dtype: Any = np.int64) -> Array:
        return np.zeros(shape, dtype)

    def work(self, count: int, *shape: int, dtype: Any = np.int64) -> Array:
        """Working space for so many calls of a step, each of which takes its `own` row."""
        return self.empty((count if self.is_gpu else 1, *shape), dtype)

    def put(self, array: Any, dtype: Any = None) -> Array:
        """The array on this device, contiguous. It is copied only if it must be."""
        return np.asarray(array, dtype, order="C")

    def get(self, array: Array) -> Array:
        """One of this device's arrays as NumPy's."""
        return array

    def indices(self, marks: Array) -> Array:
        return marks.nonzero()[0]

    def each(self, step: Callable[..., None], count: int, *arguments: Any) -> None:
        """`step(row, *arguments)` for each row in range(count)."""
        _loop(step)(count, *arguments)


CPU = Device()


@kernel
def own(work: Array, row: int) -> int:
    """Which row of `Device.work` is this call's."""
    return min(row, len(work) - 1)


@functools.cache
def _loop(step: Callable[..., None]) -> Callable[..., None]:
    def loop(count: int, *arguments: Any) -> None:
        for row in range(count):
            step(row, *arguments)

    loop.__name__ = loop.__qualname__ = f"each_{step.__name__}"  # linked code goes by its name
    return routine(loop)
