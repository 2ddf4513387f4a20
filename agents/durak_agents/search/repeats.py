"""Sampled worlds often look the same to the mover, and the network need only be asked once."""

import numpy as np

from durak_env.batch.views import Views
from durak_env.core.jit import Array
from durak_env.core.state import STATE, States
from durak_env.game.states import OPAQUE


def distinct(views: States) -> tuple[Views, Array]:
    """The different ones among these views, and where each view is among those."""
    rows, places = np.unique(views.view(OPAQUE), return_inverse=True)
    return Views.without_history(rows.view(STATE)), places
