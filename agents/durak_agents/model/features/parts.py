"""What the versions of the features share: bytes, and parts that are laid out by name."""

import dataclasses
from collections.abc import Callable
from typing import Any, get_type_hints

import numpy as np

from durak_env.batch.views import Views
from durak_env.core.cards import CardSet
from durak_env.core.counting import Rival, chance_of
from durak_env.core.jit import Array, kernel

ONE = 16  # features are bytes, in sixteenths


@dataclasses.dataclass(frozen=True)
class Features:
    """One version. `describe(views, counts, actions, situations, moves)` fills rows of zeros."""

    situation: Callable[[int], dict[str, int]]  # the size of each part, for a deck size
    move: dict[str, int]
    describe: Callable[[Views, Array, Array, Array, Array], None]


def record_of(table: type) -> np.dtype[Any]:
    """A dtype of bytes with the fields of a class. `Annotated[Array, n]` is a field of n."""
    fields = get_type_hints(table, include_extras=True).items()
    return np.dtype([(name, np.uint8, getattr(kind, "__metadata__", ())) for name, kind in fields])


def sizes_of(record: np.dtype[Any]) -> dict[str, int]:
    return {name: record[name].itemsize for name in record.names or ()}


def last_columns(rows: Array, record: np.dtype[Any]) -> Array:
    """The end of each row as one record, whose fields a kernel can write by name."""
    return rows[:, -record.itemsize :].view(record)[:, 0]


@kernel
def chance(rival: Rival, cards: CardSet) -> int:
    return int(ONE * chance_of(rival, cards) + 0.5)


@kernel
def capped(number: int) -> int:
    """For a number that might not fit a byte."""
    return min(number, 255)
