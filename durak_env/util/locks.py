"""Keeping threads apart. Kernels release the GIL, so two in one game would corrupt it."""

import threading
from typing import Any


class Lock:
    """A re-entrant lock whose owner can still be pickled or copied: the copy gets a new one."""

    def __init__(self) -> None:
        self._lock = threading.RLock()

    def __enter__(self) -> None:
        self._lock.acquire()

    def __exit__(self, *_: object) -> None:
        self._lock.release()

    def __reduce__(self) -> tuple[Any, ...]:
        return Lock, ()
