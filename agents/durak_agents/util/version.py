"""The release. The build reads it from here."""

import importlib.metadata
import platform

__version__ = "0.4.0"


def versions() -> dict[str, str]:
    """Of all that a result may depend on."""
    libraries = {name: importlib.metadata.version(name) for name in ("numba", "numpy", "torch")}
    return {"durak-rl": __version__, "python": platform.python_version()} | libraries
