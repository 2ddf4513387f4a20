"""Whether something would fit in memory, asked before the work starts."""

import contextlib
from pathlib import Path

import psutil

_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def memory_left() -> int:
    """The most bytes that this process could add, if other programs made way."""
    process = psutil.Process()
    used = process.memory_info()
    limits = [psutil.virtual_memory().total - used.rss]
    for path in _CONTAINER_LIMITS:
        with contextlib.suppress(OSError, ValueError):  # no such file, or "max"
            limits.append(int(Path(path).read_text()) - used.rss)
    if hasattr(psutil, "RLIMIT_AS") and (cap := process.rlimit(psutil.RLIMIT_AS)[0]) > 0:
        limits.append(cap - used.vms)
    return max(min(limits), 0)


def check_fits(what: str, size: float, advice: str) -> None:
    """Refuse `what`, which takes `size` bytes, if it cannot fit."""
    if size > (left := memory_left()):
        raise ValueError(
            f"{what} needs about {size / 1e9:,.1f} GB of memory, "
            f"and this process has {left / 1e9:,.1f} GB; {advice}"
        )
