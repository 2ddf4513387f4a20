"""The device, the precision and the threads of one training process."""

import contextlib
import ctypes
import os
import platform
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Self, TypeVar

import joblib
import torch

from durak_agents.config import TrainConfig

Item = TypeVar("Item")
Result = TypeVar("Result")

# Games for one worker, below which it would mostly wait for the GIL.
_FEWEST_GAMES = {"cpu": 128, "cuda": 4096}
# Games for one call of the network. On a CPU, more would not fit in the cache.
_MOST_GAMES = {"cpu": 2048, "cuda": 32_768}


class Hardware:
    """While it is entered, `map` runs on `workers` threads, which share this process's cores.

    The process's games are best cut into `blocks` parts, the same number for each worker. With a
    GPU, each worker makes the features of its games while the others' are in the network.
    """

    def __init__(self, config: TrainConfig, ranks: int = 1) -> None:
        self.device = _device(config.device)
        self.precision = config.precision
        if self.precision == "auto":
            self.precision = "bf16" if has_bf16(self.device) else "fp32"
        ranks_here = int(os.environ.get("LOCAL_WORLD_SIZE", 1))
        self.threads = config.threads or max(joblib.cpu_count() // ranks_here, 1)
        games, kind = config.games // ranks, self.device.type
        self.workers = max(min(self.threads, games // _FEWEST_GAMES[kind]), 1)
        self.blocks = self.workers * max(round(games / self.workers / _MOST_GAMES[kind]), 1)

    def __enter__(self) -> Self:
        _keep_freed_memory()
        self._undo = contextlib.ExitStack()
        self._undo.callback(torch.set_num_threads, torch.get_num_threads())
        torch.set_num_threads(self.threads // self.workers)
        self._pool = self._undo.enter_context(ThreadPoolExecutor(max(self.workers - 1, 1)))
        return self

    def __exit__(self, *_: object) -> None:
        self._undo.close()

    def map(self, function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        """The calling thread is one of the workers: it takes the first share of the items."""
        mine = max(len(items) // self.workers, 1)
        others = self._pool.map(function, items[mine:])
        return [*map(function, items[:mine]), *others]

    def autocast(self) -> contextlib.AbstractContextManager[Any]:
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self.precision == "bf16")

    def __str__(self) -> str:
        on_cpu = self.device.type == "cpu"  # where torch's own threads use the other cores
        used = self.threads - self.threads % self.workers if on_cpu else self.workers
        cores = "1 core" if used == 1 else f"{used} cores"
        if used < self.threads:
            cores += f" of {self.threads}: raise games to use them all"
        return f"{self.device}, {self.precision}, {cores}"


@contextlib.contextmanager
def full_precision() -> Iterator[None]:
    """For a user's opponent or reward, whose own networks autocast would otherwise reach."""
    with torch.autocast("cpu", enabled=False), torch.autocast("cuda", enabled=False):
        yield


def has_bf16(device: torch.device) -> bool:
    """Whether the hardware multiplies in bf16 itself. Emulation is slower than fp32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    uses_avx512 = torch.backends.cpu.get_cpu_capability() == "AVX512"
    return uses_avx512 and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def _device(name: str) -> torch.device:
    if name == "cpu":
        return torch.device("cpu")
    index = int(os.environ.get("LOCAL_RANK", 0))
    if index >= torch.cuda.device_count():
        found = "no GPU" if index == 0 else f"no GPU for local rank {index}"
        raise ValueError(f"device is cuda, but torch {torch.__version__} finds {found}; use cpu")
    torch.cuda.set_device(index)
    return torch.device("cuda", index)


def _keep_freed_memory() -> None:
    """Tell glibc to reuse freed tensors. Mapping fresh pages for each would halve the speed."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, top_pad, mmap_threshold = -1, -2, -3
        libc = ctypes.CDLL(None)
        libc.mallopt(mmap_threshold, 32 << 20)
        libc.mallopt(trim_threshold, 512 << 20)
        libc.mallopt(top_pad, 64 << 20)
