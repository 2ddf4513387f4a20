"""Cards as the numbers 13 * suit + rank, whatever the deck, and sets of them as bit masks."""

from typing import Any, TypeAlias

from numba import int64
from numba.extending import intrinsic

from durak_env.core.jit import kernel

CardSet: TypeAlias = int

SUITS = 4
RANKS = 13
NO_CARD = -1
NO_CARDS = 0
CLUBS = (1 << RANKS) - 1
TWOS = sum(1 << RANKS * suit for suit in range(SUITS))


@intrinsic
def _count_ones(_context: Any, _bits: Any) -> Any:
    return int64(int64), lambda _, builder, __, args: builder.ctpop(args[0])


@kernel
def count(cards: CardSet) -> int:
    return _count_ones(cards)  # type: ignore[call-arg, unused-ignore]


@kernel
def only(card: int) -> CardSet:
    return 1 << card


@kernel
def holds(cards: CardSet, card: int) -> bool:
    return cards >> card & 1 == 1


@kernel
def first(cards: CardSet) -> int:
    """The first card of a set that is not empty, by suit and then by rank."""
    return count((cards & -cards) - 1)


@kernel
def rest(cards: CardSet) -> CardSet:
    """The set without its first card."""
    return cards & cards - 1


@kernel
def suit_of(card: int) -> int:
    return card // RANKS


@kernel
def rank_of(card: int) -> int:
    return card % RANKS


@kernel
def cards_of_suit(suit: int) -> CardSet:
    return CLUBS << RANKS * suit


@kernel
def cards_of_rank(rank: int) -> CardSet:
    return TWOS << rank


@kernel
def ranks_in(cards: CardSet) -> int:
    """One bit for each rank that occurs in the set."""
    return (cards | cards >> RANKS | cards >> 2 * RANKS | cards >> 3 * RANKS) & CLUBS


@kernel
def same_ranks(cards: CardSet) -> CardSet:
    """Every card whose rank occurs in the set."""
    return ranks_in(cards) * TWOS


@kernel
def lowest(cards: CardSet) -> int:
    """The lowest card of a set that is not empty, by rank and then by suit."""
    return first(cards & cards_of_rank(first(ranks_in(cards))))


@kernel
def lowest_rank(deck_size: int) -> int:
    return RANKS - deck_size // SUITS


@kernel
def deck(deck_size: int) -> CardSet:
    skipped = lowest_rank(deck_size)
    return (CLUBS >> skipped << skipped) * TWOS


@kernel
def place_in_deck(card: int, deck_size: int) -> int:
    """A card's index in a block of actions or in a plane of the observation."""
    return card - (suit_of(card) + 1) * lowest_rank(deck_size)


@kernel
def places_in_deck(cards: CardSet, deck_size: int) -> int:
    """One bit for the `place_in_deck` of each card."""
    places = 0
    for suit in range(SUITS):
        places |= (cards & cards_of_suit(suit)) >> (suit + 1) * lowest_rank(deck_size)
    return places


@kernel
def cards_beating(card: int, trump: int) -> CardSet:
    higher = cards_of_suit(suit_of(card)) & -only(card + 1)
    return higher if suit_of(card) == trump else higher | cards_of_suit(trump)
