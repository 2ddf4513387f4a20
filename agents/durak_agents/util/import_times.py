"""When each module was imported, so that a later edit to its file can be told from an earlier."""

import sys
import time

_BEGAN = time.time()
_times: dict[str, float] = {}
RELOADS: dict[str, float] = {}


class _Clock:
    """A finder that finds nothing. Python asks it at each first import, and at each reload."""

    @staticmethod
    def find_spec(name: str, path: object, target: object = None) -> None:
        _times[name] = time.time()
        if target:
            RELOADS[name] = _times[name]


def imported_at(module: str) -> float:
    """For a module that came before this package, when this package came."""
    return _times.get(module, _BEGAN)


sys.meta_path.insert(0, _Clock)
