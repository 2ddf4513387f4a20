"""Where the named parts of an array lie."""

import itertools
from collections import namedtuple
from collections.abc import Mapping
from typing import Any


def offsets(sizes: Mapping[str, int]) -> Any:
    """Each part's start by its name, and the total as `end`. To a kernel these are constants."""
    kind: Any = namedtuple("Offsets", [*sizes, "end"])  # type: ignore[misc]
    return kind(*itertools.accumulate(sizes.values(), initial=0))


def slices(sizes: Mapping[str, int]) -> dict[str, slice]:
    bounds = itertools.pairwise(offsets(sizes))
    return {name: slice(*pair) for name, pair in zip(sizes, bounds, strict=True)}
