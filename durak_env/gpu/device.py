"""A GPU as a `Device`. Its arrays are torch's tensors, and its steps run on torch's stream."""

import dataclasses
import functools
import importlib.util
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
import torch
from torch import Tensor
from torch.utils.dlpack import from_dlpack

from durak_env.core.devices import Device
from durak_env.core.jit import Array

INSTALL = 'pip install "durak-rl[gpu]"'


def has_extra() -> bool:
    return importlib.util.find_spec("numba_cuda") is not None


@dataclasses.dataclass(frozen=True)
class Records:
    """An array of records, such as states, for which torch has no dtype."""

    rows: Tensor  # (records, bytes)
    dtype: np.dtype[Any]

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, field: str) -> Tensor:
        kind, start = self.dtype[field], self.dtype.fields[field][1]  # type: ignore[index]
        return self.rows[:, start : start + kind.itemsize].view(_for_torch(kind))[:, 0]


@dataclasses.dataclass(frozen=True)
class Gpu(Device):
    place: torch.device
    is_gpu = True

    @classmethod
    def current(cls) -> "Gpu":
        if not torch.cuda.is_available():
            raise ValueError(f"device is cuda, but torch {torch.__version__} finds no GPU; use cpu")
        if not has_extra():
            raise ValueError(f"games on a GPU need an extra: {INSTALL}")
        return cls(torch.device("cuda", torch.cuda.current_device()))

    def empty(self, shape: int | tuple[int, ...], dtype: Any = np.int64) -> Any:
        return self._new(torch.empty, shape, np.dtype(dtype))

    def zeros(self, shape: int | tuple[int, ...], dtype: Any = np.int64) -> Any:
        return self._new(torch.zeros, shape, np.dtype(dtype))

    def _new(self, make: Any, shape: int | tuple[int, ...], dtype: np.dtype[Any]) -> Any:
        if dtype.names:
            (count,) = np.atleast_1d(shape).tolist()
            return Records(make(count, dtype.itemsize, dtype=torch.uint8, device=self.place), dtype)
        return make(shape, dtype=_for_torch(dtype), device=self.place)

    def put(self, array: Any, dtype: Any = None) -> Any:
        if isinstance(array, np.ndarray) and array.dtype.names:
            rows = np.frombuffer(array.tobytes(), np.uint8).reshape(-1, array.itemsize)
            return Records(self.put(rows), array.dtype)
        if isinstance(array, np.ndarray) or not hasattr(array, "__dlpack__"):
            array = torch.from_numpy(np.array(array))
        tensor = array if isinstance(array, Tensor) else from_dlpack(array)
        return tensor.to(self.place, dtype and _for_torch(dtype)).contiguous()

    def get(self, array: Any) -> Array:
        if isinstance(array, Records):
            return self.get(array.rows).view(array.dtype)[:, 0]
        return array.cpu().numpy()

    def indices(self, marks: Any) -> Any:
        return marks.nonzero()[:, 0]

    def each(self, step: Callable[..., None], count: int, *arguments: Any) -> None:
        from durak_env.gpu.launch import launch  # which needs the extra

        if count:
            words = [count]
            launch(self.place, step, self._type_of(arguments, words), words)

    def _type_of(self, value: Any, words: list[Any]) -> Any:
        """Numba's type for an argument. The `words` that a kernel takes it as are appended."""
        if isinstance(value, tuple):
            kinds = [self._type_of(each, words) for each in value]
            return numba.types.BaseTuple.from_types(kinds, type(value))
        if isinstance(value, int | float):
            words.append(value)
            return numba.typeof(value)
        tensor = value.rows if isinstance(value, Records) else value
        if getattr(tensor, "device", None) != self.place or not tensor.is_contiguous():
            raise TypeError(f"a step takes contiguous tensors on {self.place}, not {value!r:.80}")
        shape = tensor.shape[:1] if isinstance(value, Records) else tensor.shape
        size = value.dtype.itemsize
        strides = [size * shape[axis + 1 :].numel() for axis in range(len(shape))]
        words += [0, 0, shape.numel(), size, tensor.data_ptr(), *shape, *strides]
        return _array_type(value.dtype, len(shape))


@functools.cache
def _array_type(dtype: Any, axes: int) -> Any:
    plain = np.dtype(str(dtype).removeprefix("torch.")) if isinstance(dtype, torch.dtype) else dtype
    return numba.types.Array(numba.from_dtype(plain), axes, "C")


@functools.cache
def _for_torch(dtype: Any) -> torch.dtype:
    return getattr(torch, np.dtype(dtype).name)
