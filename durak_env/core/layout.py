"""Where the named parts of an array lie."""

import itertools
from collections import namedtuple
from collections.abc import Mapping
from typing import Any


def offsets(sizes: Mapping[str, int]) -> Any:
    """Each part's start by its name, and the total as `end`. To a kernel these are constants."""
    return namedtuple("Offsets", [*sizes, "end"])(*itertools.accumulate(sizes.values(), initial=0))
