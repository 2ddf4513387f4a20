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
from durak_agents.model.cardnet import Kernels
from durak_agents.model.compiled.network import compile_if_possible
from durak_agents.model.gpu_kernels import GpuKernels
from durak_agents.model.network import Network
from durak_env.core.devices import CPU
from durak_env.gpu.device import INSTALL, Gpu, has_extra

Item = TypeVar("Item")
Result = TypeVar("Result")

# Games for one worker, below which it would mostly wait for the GIL.
_FEWEST_GAMES = {"cpu": 128, "cuda": 4096}
# Games for one call of the network. On a CPU, more would not fit in the cache.
_MOST_GAMES = {"cpu": 2048, "cuda": 32_768}
_FEWEST_ROLLOUTS = 500  # that the default number of games leaves to a budget of steps


class Hardware:
    """While it is entered, `map` runs on `workers` threads, which share this process's cores.

    The process's games are best cut into `blocks` parts, the same number for each worker. They
    lie on the device `games`. If that is the CPU beside a GPU, each worker makes the features of
    its games while the others' are in the network.
    """

    def __init__(self, config: TrainConfig, ranks: int = 1) -> None:
        self.device = _device(config.device)
        self.precision = config.precision
        if self.precision == "auto":
            self.precision = "bf16" if has_bf16(self.device) else "fp32"
        self.gpu = Gpu(self.device) if config.device == "cuda" and has_extra() else None
        self.games = self.gpu if self.gpu and not why_games_on_cpu(config) else CPU
        self.threads = config.threads or default_threads()
        games, kind = config.games // ranks, config.device
        self.workers = max(min(self.threads, games // _FEWEST_GAMES[kind]), 1)
        self.blocks = self.workers * max(round(games / self.workers / _MOST_GAMES[kind]), 1)
        if self.games.is_gpu:
            self.workers = self.blocks = 1
        # Torch's own threads spin while they wait, which is ruinous on a busy machine.
        self._torch_threads = self.threads // self.workers if config.threads else 1
        self.cores = self.workers * self._torch_threads
        self._has_few_games = games < _FEWEST_GAMES[kind]
        self._is_limited = not config.threads and self.threads < _cores()

    def __enter__(self) -> Self:
        _keep_freed_memory()
        self._undo = contextlib.ExitStack()
        self._undo.callback(torch.set_num_threads, torch.get_num_threads())
        torch.set_num_threads(self._torch_threads)
        self._pool = self._undo.enter_context(ThreadPoolExecutor(max(self.workers - 1, 1)))
        return self

    def __exit__(self, *_: object) -> None:
        self._undo.close()

    def map(self, function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        """The calling thread is one of the workers: it takes the first share of the items."""
        mine = max(len(items) // self.workers, 1)
        others = self._pool.map(function, items[mine:])
        return [*map(function, items[:mine]), *others]

    def kernels(self, network: Network) -> Kernels | None:
        """What speeds up the network, for as long as its weights stay as they are."""
        return GpuKernels(self.gpu) if self.gpu else compile_if_possible(network)

    def autocast(self) -> contextlib.AbstractContextManager[Any]:
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self.precision == "bf16")

    def __str__(self) -> str:
        if self.games.is_gpu:
            advice = ": raise games to fill the GPU" if self._has_few_games else ""
            return f"{self.device}, {self.precision}{advice}"
        cores = "1 core" if self.cores == 1 else f"{self.cores} cores"
        if self.cores < self.threads:
            cores += f" of {self.threads}: raise games to use them all"
        elif self._is_limited:
            cores += ", as OMP_NUM_THREADS says"
        return f"{self.device}, {self.precision}, {cores}"


def default_threads() -> int:
    """This process's share of the cores, or fewer if OMP_NUM_THREADS says so."""
    asked = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    if asked and not (asked.isdecimal() and int(asked)):
        raise ValueError(f"OMP_NUM_THREADS should be a whole number of 1 or more, not {asked!r}")
    return min(int(asked or _cores()), _cores())


def _cores() -> int:
    return max(joblib.cpu_count() // int(os.environ.get("LOCAL_WORLD_SIZE", 1)), 1)


def why_games_on_cpu(config: TrainConfig) -> str:
    """Of a run on a GPU; empty if its games lie there too."""
    if not has_extra():
        return f"they need an extra: {INSTALL}"
    if config.opponents or config.partners or config.snapshot_share or config.reward:
        return "other agents and rewards are asked there"
    return ""


def defaults_for(config: TrainConfig, threads: Sequence[int]) -> dict[str, Any]:
    """The settings that suit the hardware, given each rank's `default_threads`."""
    defaults: dict[str, Any] = {}
    if config.device == "cuda":  # which is slow at Shampoo's eigenvectors, and quick at steps
        defaults = {"optimizer": "muon", "checkpoint_steps": 200_000_000}
    if config.device == "cuda" and not why_games_on_cpu(config):
        games = _MOST_GAMES["cuda"] * len(threads)
    elif config.opponents or config.partners:  # who may be asked on one thread
        games = 0
    else:  # a rank's threads take turns at the GIL, so with more of them each needs more games
        games = sum(16 * min(config.threads or each, 32) ** 2 for each in threads)
    steps = config.steps // _FEWEST_ROLLOUTS if config.steps else 2**22
    games = min(games, min(steps, 2**22) // config.rollout_steps, 2**18)
    return defaults | {"games": max(games, TrainConfig().games)}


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
