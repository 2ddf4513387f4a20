"""What the versions of the features share: bytes, and parts that are laid out by name."""

import dataclasses
from collections.abc import Callable
from typing import Any, get_type_hints

import numpy as np

from durak_env.batch.views import Views
from durak_env.core.cards import (
    CLUBS,
    RANKS,
    SUITS,
    CardSet,
    cards_of_suit,
    count,
    first,
    rank_of,
    rest,
)
from durak_env.core.counting import Rival, chance_of
from durak_env.core.jit import Array, kernel
from durak_env.core.state import State, States, trumps
from durak_env.notation.cards import RANK_LETTERS

ONE = 16  # features are bytes, in sixteenths
_MOST_STALLED = 127


@dataclasses.dataclass(frozen=True)
class Features:
    """One version. `describe(views, counts, actions, situations, moves)` fills rows of zeros."""

    situation: Callable[[int], dict[str, int]]  # the size of each part, for a deck size
    move: dict[str, int]
    describe: Callable[[Views, Array, Array, Array, Array], None]
    history: bool = False  # whether they depend on the moves that led to a view
    any_deck: bool = False  # whether a smaller deck's situation is the start of a larger one's


def record_of(table: type) -> np.dtype[Any]:
    """A dtype of bytes with the fields of a class. `Annotated[Array, n]` is a field of n."""
    fields = get_type_hints(table, include_extras=True).items()
    return np.dtype([(name, np.uint8, getattr(kind, "__metadata__", ())) for name, kind in fields])


def sizes_of(record: np.dtype[Any]) -> dict[str, int]:
    return {name: record[name].itemsize for name in record.names or ()}


def by_rank(record: np.dtype[Any], deck_size: int) -> dict[str, int]:
    """The sizes of a record for each rank, from the ace down."""
    return {
        f"rank_{letter}": record.itemsize for letter in RANK_LETTERS[::-1][: deck_size // SUITS]
    }


def columns(rows: Array, *records: np.dtype[Any]) -> tuple[Array, ...]:
    """Each row as these records in turn, for kernels to write by name. The last one may repeat."""
    parts, start = [], 0
    for record in records[:-1]:
        parts.append(rows[:, start : (start := start + record.itemsize)].view(record))
    return *parts, rows[:, start:].view(records[-1])


@kernel
def chance(rival: Rival, cards: CardSet) -> int:
    return int(ONE * chance_of(rival, cards) + 0.5)


@kernel
def capped(number: int) -> int:
    """For a number that might not fit a byte."""
    return min(number, 255)


@kernel
def mean_worth(view: State, cards: CardSet) -> int:
    """About 0 for twos, 1 for plain aces and 2 for the ace of trumps."""
    total, size = RANKS * count(cards & trumps(view)), count(cards)
    while cards:
        total, cards = total + 1 + rank_of(first(cards)), rest(cards)
    return ONE * total // (RANKS * max(size, 1))


@kernel
def stalled(view: State) -> int:
    """By how much the bouts outnumber the discards, which grows as cards go to and fro."""
    return min(max(view.bouts_played - count(view.discards), 0), _MOST_STALLED)


def stalled_bouts(states: States) -> Array:
    out = np.empty(len(states), np.float32)
    _write_stalled(states, out)
    return out


@kernel
def _write_stalled(states: States, out: Array) -> None:
    for row in range(len(states)):
        out[row] = stalled(states[row])


@kernel
def suit_places(view: State, rival: Rival) -> int:
    """Two bits a suit: 0 for trumps, then 1 to 3 in an order that only the cards decide."""
    hand, places = view.hands[view.viewer], 0
    keys = (
        _suit_key(view, hand, rival, 0),
        _suit_key(view, hand, rival, 1),
        _suit_key(view, hand, rival, 2),
        _suit_key(view, hand, rival, 3),
    )
    for suit in range(SUITS):
        for other in range(SUITS):
            places += (keys[other] > keys[suit]) << 2 * suit
    return places


@kernel
def _suit_key(view: State, hand: CardSet, rival: Rival, suit: int) -> int:
    key = (suit == view.trump) << 4 | count(hand & cards_of_suit(suit))
    for cards in (hand, rival[0], rival[1]):
        key = key << RANKS | cards >> RANKS * suit & CLUBS
    return key << 2 | suit
