"""Cards, and the ways in which people write them."""

import enum
import re
from collections.abc import Iterable
from typing import Any

RANK_LETTERS = "23456789TJQKA"
SUITS = "CDHS"
SUIT_SIGNS = dict(zip(SUITS, "♣♦♥♠", strict=True))
SUIT_NAMES = dict(zip(SUITS, ("clubs", "diamonds", "hearts", "spades"), strict=True))

# Cyrillic Т is the ace (туз); Latin T is the ten. Cyrillic А, С and Н mean what they look like.
_RANK_SPELLINGS = {
    "2": ["2", "two"],
    "3": ["3", "three"],
    "4": ["4", "four"],
    "5": ["5", "five"],
    "6": ["6", "six"],
    "7": ["7", "seven"],
    "8": ["8", "eight"],
    "9": ["9", "nine"],
    "T": ["T", "10", "ten"],
    "J": ["J", "В", "jack", "валет"],
    "Q": ["Q", "Д", "queen", "дама"],
    "K": ["K", "К", "king", "король"],
    "A": ["A", "Т", "А", "ace", "туз"],
}
_SUIT_SPELLINGS = {
    "C": ["C", "С", "♣", "♧", "club", "clubs", "треф", "трефы", "крести"],
    "D": ["D", "♦", "♢", "diamond", "diamonds", "бубен", "бубны", "буби"],
    "H": ["H", "Н", "♥", "♡", "❤", "heart", "hearts", "червей", "черви", "червы"],
    "S": ["S", "♠", "♤", "spade", "spades", "пик", "пики"],
}
_RANK_OF = {word.lower(): rank for rank, words in _RANK_SPELLINGS.items() for word in words}
_SUIT_OF = {word.lower(): suit for suit, words in _SUIT_SPELLINGS.items() for word in words}
_CARD = re.compile(rf"({'|'.join(_RANK_OF)})\s*(?:of\s+)?({'|'.join(_SUIT_OF)})")
_WORD = re.compile(rf"{_CARD.pattern}(?![^\s,;])|[^\s,;]+", re.IGNORECASE)
_INVISIBLE = dict.fromkeys([0xFE0E, 0xFE0F, 0x200B])  # emoji selectors, zero-width space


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
    """A card. It equals its text, such as "7D", and sorts by rank and then by suit."""

    rank: Rank
    suit: str
    number: int  # as in the kernels

    def __new__(cls, text: str) -> "Card":
        if isinstance(text, str) and text in _BY_TEXT:
            return _BY_TEXT[text]
        found = isinstance(text, str) and _CARD.fullmatch(
            text.translate(_INVISIBLE).strip().casefold()
        )
        if not found:
            raise ValueError(f"{text!r} is not a card; write the rank, then the suit: 7D, 10H, Q♠")
        rank, suit = _RANK_OF[found[1]], _SUIT_OF[found[2]]
        return CARDS[13 * SUITS.index(suit) + RANK_LETTERS.index(rank)]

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


def read_suit(text: str) -> str:
    suit = _SUIT_OF.get(str(text).translate(_INVISIBLE).strip().lower())
    if suit is None:
        raise ValueError(f"{text!r} is not a suit; write C, D, H or S, its sign or its name")
    return suit


def split_cards(cards: str | Iterable[str]) -> list[str]:
    """The words for single cards in a list, or in text with spaces or commas between them."""
    if isinstance(cards, Card):
        return [cards]
    if isinstance(cards, str):
        return [word[0] for word in _WORD.finditer(cards.translate(_INVISIBLE))]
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
    mask = int(cards)
    return tuple(card for card in CARDS if mask >> card.number & 1)
