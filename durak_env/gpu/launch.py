"""Compiling a step for a GPU, and calling it there with a thread for each row."""

import functools
from collections.abc import Callable
from typing import Any
from unittest import mock

import numba.cuda
import torch
from cuda import core

_BLOCK = 64  # threads; few, so that some thousands of games reach all of a GPU's processors
_cuda: Any = numba.cuda


def launch(place: torch.device, step: Callable[..., None], kinds: Any, words: list[Any]) -> None:
    """`kinds` is the type of the step's arguments. `words` are the rows' number, and then those."""
    with torch.cuda.device(place):
        core.Device(place.index).set_current()  # which holds for one thread
        stream = core.Stream.from_handle(torch.cuda.current_stream().cuda_stream)
        grid = core.LaunchConfig(grid=-(-words[0] // _BLOCK), block=_BLOCK)
        core.launch(stream, grid, _loaded(step, kinds, place), *words)


@functools.cache
def _loaded(step: Callable[..., None], kinds: Any, place: torch.device) -> Any:
    name, code = compiled(step, kinds, torch.cuda.get_device_capability(place))
    return code.get_kernel(name)


def compiled(step: Callable[..., None], kinds: Any, capability: tuple[int, int]) -> tuple[str, Any]:
    """A kernel's name and its machine code, which it takes no GPU to make."""

    def thread(count: int, arguments: Any) -> None:
        row = _cuda.grid(1)
        if row < count:
            step(row, *arguments)

    # The kernels that a step calls would ask the driver what to be compiled for.
    target = mock.Mock(compute_capability=capability)
    with mock.patch("numba.cuda.dispatcher.get_current_device", return_value=target):
        ptx, _ = _cuda.compile_ptx(thread, (numba.int64, kinds), cc=capability, abi="numba")
    options = core.LinkerOptions(arch="sm_{}{}".format(*capability))  # a driver may lack new PTX
    code = core.Linker(core.ObjectCode.from_ptx(ptx.encode()), options=options).link("cubin")
    return ptx.partition(".visible .entry ")[2].partition("(")[0], code
