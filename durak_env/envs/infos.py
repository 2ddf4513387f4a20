"""The forms that Gymnasium's `info` takes, for one game and for many."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np

from durak_env.core.jit import Array

Info: TypeAlias = dict[str, Any]


class _EqualToInt(type):
    """Gymnasium's vector environments stack a value as a number only if its type `== int`."""

    def __eq__(cls, other: object) -> bool:
        return other is cls or other is int

    __hash__ = type.__hash__


class Index(int, metaclass=_EqualToInt):
    """An int, as `json` needs, with the `dtype` that TorchRL asks of every info."""

    dtype = np.dtype(np.int64)


def of_one_game(infos: Mapping[str, Array]) -> Info:
    return {key: rows[0] if rows.ndim > 1 else Index(rows[0]) for key, rows in infos.items()}


def marked(infos: Mapping[str, Array], present: Array) -> Info:
    """The vector form: `_key` says which games have `key`, and the others hold zeros."""
    if not present.all():
        for values in infos.values():
            values[~present] = 0
    return {**infos, **{f"_{key}": present.copy() for key in infos}}
