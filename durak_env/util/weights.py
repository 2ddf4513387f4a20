"""Pools whose members are drawn by weight."""

import math
from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any


def read_weights(pool: object) -> list[tuple[Any, float]]:
    """Each member of `{member: weight}`, or of (member, weight) pairs, with its chance.

    The order is kept, and so are members of weight 0.
    """
    given = pool.items() if isinstance(pool, Mapping) else pool
    pairs: list[Any] = list(given) if isinstance(given, Iterable) else [given]
    if not all(map(is_pair, pairs)):
        raise ValueError(f"expected {{agent: weight}} or pairs of (agent, weight), not {pool!r}")
    for _, weight in pairs:
        if not isinstance(weight, Real) or not 0 <= float(weight) < math.inf:
            raise ValueError(f"a weight must be a number of 0 or more, not {weight!r}")
    total = sum(float(weight) for _, weight in pairs)
    if not 0 < total < math.inf:
        raise ValueError("the weights must have a finite sum, with a weight above 0")
    return [(member, float(weight) / total) for member, weight in pairs]


def is_pair(item: object) -> bool:
    return isinstance(item, list | tuple) and len(item) == 2
