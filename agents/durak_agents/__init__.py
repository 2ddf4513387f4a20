"""Players for transfer Durak, the trainer that makes them and the arena that measures them."""

import lazy_loader

from durak_agents.util import import_times as _import_times  # noqa: F401 (it starts a clock)
from durak_agents.util.version import __version__ as __version__

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
