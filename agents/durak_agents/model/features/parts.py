"""What all the features share: bytes that are laid out by name, and a few measures of cards."""

from typing import Any, get_type_hints

import numpy as np

from durak_env.core.cards import (
    CLUBS,
    RANKS,
    SUITS,
    CardSet,
    cards_of_suit,
    count,
    first,
    rank_of,
    ranks_in,
    rest,
    same_ranks,
)
from durak_env.core.counting import Rival, beatable, chance_of
from durak_env.core.jit import Array, kernel
from durak_env.core.state import State, trumps

ONE = 16  # features are bytes, in sixteenths
_MOST_STALLED = 127


def record_of(table: type) -> np.dtype[Any]:
    """A dtype of bytes with the fields of a class. `Annotated[Array, n]` is a field of n."""
    fields = get_type_hints(table, include_extras=True).items()
    return np.dtype([(name, np.uint8, getattr(kind, "__metadata__", ())) for name, kind in fields])


def sizes_of(record: np.dtype[Any]) -> dict[str, int]:
    return {name: record[name].itemsize for name in record.names or ()}


@kernel
def erase(rows: Array) -> None:
    numbers = rows.reshape(rows.size)
    for index in range(len(numbers)):
        numbers[index] = 0


@kernel
def below_ace(card: int) -> int:
    return RANKS - 1 - rank_of(card)


@kernel
def sure_ranks(view: State, hand: CardSet, theirs: CardSet) -> int:
    """In how many ranks the hand has a card that `theirs` can neither beat nor match."""
    return count(ranks_in(hand & ~beatable(view, theirs) & ~same_ranks(theirs)))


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
