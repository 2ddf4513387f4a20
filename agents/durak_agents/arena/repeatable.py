"""What makes users' agents and networks play the same in any process."""

import contextlib
import random
import sys
from collections.abc import Iterator

import numpy as np


@contextlib.contextmanager
def one_torch_thread() -> Iterator[None]:
    """Chunks take the cores, and a network's sums then come out the same on any number of them."""
    with contextlib.ExitStack() as undo:
        if torch := sys.modules.get("torch"):
            undo.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(1)
        yield


@contextlib.contextmanager
def seeded_globals(seed: int) -> Iterator[None]:
    """Make an agent that uses the global generators repeatable, and then put them back."""
    with contextlib.ExitStack() as undo:
        undo.callback(random.setstate, random.getstate())
        undo.callback(np.random.set_state, np.random.get_state())
        random.seed(seed)
        np.random.seed(seed % 2**32)
        if torch := sys.modules.get("torch"):
            undo.callback(torch.set_rng_state, torch.get_rng_state())
            torch.default_generator.manual_seed(seed)
        yield
