"""Transfer Durak: exact rules, one game or thousands at once, and standard RL interfaces."""

import lazy_loader

from durak_env.envs import registration

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
registration.register()
