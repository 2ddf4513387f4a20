"""Cards, and lists of them."""

import enum
from collections.abc import Iterable
from typing import Any

from durak_env.notation.spellings import card_words, standard_spelling

RANK_LETTERS = "23456789TJQKA"
SUITS = "CDHS"
SUIT_SIGNS = dict(zip(SUITS, "♣♦♥♠", strict=True))
SUIT_NAMES = dict(zip(SUITS, ("clubs", "diamonds", "hearts", "spades"), strict=True))


class Rank(enum.IntEnum):
    """A number from 2 to 14 that prints as its letter and also equals it."""

    TWO, THREE, FOUR, FIVE, SIX, SEVEN, EIGHT, NINE, TEN, JACK, QUEEN, KING, ACE = range(2, 15)

    def __str__(self) -> str:
        return RANK_LETTERS[self - 2]

    def __eq__(self, other: object) -> bool:
        return str(self) == other if isinstance(other, str) else int(self) == other

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return int(self)


class Card(str):
    """A card. It equals its text, such as "7D", and sorts by rank and then by suit.

    Args:
        text: the card in any spelling, such as "7D", "7♦" or "seven of diamonds"
    """

    rank: Rank
    suit: str
    number: int  # as in the kernels

    def __new__(cls, text: str) -> "Card":
        if isinstance(text, str) and text in _BY_TEXT:
            return _BY_TEXT[text]
        return _BY_TEXT[standard_spelling(text)]

    def __reduce__(self) -> tuple[Any, ...]:
        return Card, (str(self),)

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError("a Card cannot be changed")

    def __lt__(self, other: str) -> bool:
        card = other if isinstance(other, Card) else Card(other)
        return (int(self.rank), self.suit) < (int(card.rank), card.suit)

    def __gt__(self, other: str) -> bool:
        return Card(other) < self

    def __le__(self, other: str) -> bool:
        return not self > other

    def __ge__(self, other: str) -> bool:
        return not self < other


def _make_card(number: int) -> Card:
    rank, suit = Rank(number % 13 + 2), SUITS[number // 13]
    card = str.__new__(Card, f"{rank!s}{suit}")
    vars(card).update(rank=rank, suit=suit, number=number)
    return card


CARDS = tuple(map(_make_card, range(52)))
_BY_TEXT: dict[str, Card] = {card: card for card in CARDS}


def split_cards(cards: str | Iterable[str]) -> list[str]:
    """The words for single cards in a list, or in text with spaces or commas between them."""
    if isinstance(cards, Card):
        return [cards]
    if isinstance(cards, str):
        return card_words(cards)
    if not isinstance(cards, Iterable) or isinstance(cards, dict):
        raise ValueError(f'{cards!r} is not a list of cards, such as "7D KC"')
    return [
        word for item in cards for word in split_cards(item if isinstance(item, str) else str(item))
    ]


def read_cards(cards: str | Iterable[str]) -> tuple[Card, ...]:
    return tuple(map(Card, split_cards(cards)))


def to_set(cards: Iterable[Card]) -> int:
    """Distinct cards as the kernels' bit mask."""
    return sum(1 << card.number for card in cards)


def from_set(cards: int) -> tuple[Card, ...]:
    """The cards of a bit mask, by suit and then by rank."""
    mask, found = int(cards), []
    while mask:
        found.append(CARDS[(mask & -mask).bit_length() - 1])
        mask &= mask - 1
    return tuple(found)
