"""The columns that each part of the features takes up, in each version.

The kernels write the newest. Version 1 is a choice of its columns, none of which needs the history.
"""

import functools
import itertools

import numpy as np

from durak_agents.model.features.moves import MOVE
from durak_agents.model.features.parts import sizes_of
from durak_agents.model.features.situation import RANK, SITUATION
from durak_env.core.cards import SUITS
from durak_env.core.jit import Array
from durak_env.core.layout import slices
from durak_env.notation.cards import RANK_LETTERS


def situation_parts(deck_size: int, version: int) -> dict[str, Array]:
    """Version 1 begins with a row for each byte of a rank, from the lowest rank up."""
    table, count = _parts(sizes_of(SITUATION)), deck_size // SUITS
    ranks = SITUATION.itemsize + np.arange(count * RANK.itemsize).reshape(count, RANK.itemsize)
    if version > 1:
        names = (f"rank_{letter}" for letter in reversed(RANK_LETTERS))
        return table | dict(zip(names, ranks, strict=False))
    rows = {
        name.replace("trump_known", "trumps_known"): ranks[::-1, part].T.ravel()
        for name, part in _before("declined", _parts(sizes_of(RANK))).items()
        if name != "partners_known"
    }
    return rows | _before("teams", table)


@functools.cache
def situation_columns(deck_size: int, version: int) -> Array:
    return np.concatenate(list(situation_parts(deck_size, version).values()))


def move_parts(version: int) -> dict[str, Array]:
    parts = _parts(sizes_of(MOVE))
    return parts if version > 1 else _before("twin_declined", parts)


def _parts(sizes: dict[str, int]) -> dict[str, Array]:
    return {name: np.arange(part.start, part.stop) for name, part in slices(sizes).items()}


def _before(end: str, parts: dict[str, Array]) -> dict[str, Array]:
    return dict(itertools.takewhile(lambda part: part[0] != end, parts.items()))
