"""The ways in which people write a card."""

import re
import unicodedata

# Cyrillic Т is the ace (туз); Latin T is the ten. Cyrillic А, С and Н mean what they look like.
_RANK_SPELLINGS = {
    "2": "2 two два двойка",
    "3": "3 three три тройка",
    "4": "4 four четыре четвёрка четверка",
    "5": "5 five пять пятёрка пятерка",
    "6": "6 six шесть шестёрка шестерка",
    "7": "7 seven семь семёрка семерка",
    "8": "8 eight восемь восьмёрка восьмерка",
    "9": "9 nine девять девятка",
    "T": "t 10 ten десять десятка",
    "J": "j 11 jack в валет вальт",
    "Q": "q 12 queen д дама",
    "K": "k 13 king к король",
    "A": "a 14 ace т а туз",
}
_SUIT_SPELLINGS = {
    "C": "c с ♣ ♧ club clubs т треф трефа трефы трефей трефовый трефовая "
    "к крест крести кресты крестей крестовый крестовая",
    "D": "d ♦ ♢ diamond diamonds б бубен бубён бубна бубны буби бубей бубновый бубновая",
    "H": "h н ♥ ♡ ❤ heart hearts ч черв черва червы черви червей "
    "червовый червовая червонный червонная",
    "S": "s ♠ ♤ spade spades п пик пика пики пикей пиковый пиковая вини виней",
}
_RANK_OF = {word: rank for rank, words in _RANK_SPELLINGS.items() for word in words.split()}
_SUIT_OF = {word: suit for suit, words in _SUIT_SPELLINGS.items() for word in words.split()}

_RANK, _SUIT, _GAP = f"({'|'.join(_RANK_OF)}|1)", f"({'|'.join(_SUIT_OF)})", r"[\s_–-]"
_RANK_FIRST = re.compile(rf"{_RANK}{_GAP}*+(?:of{_GAP}++)?{_SUIT}")
_SUIT_FIRST = re.compile(rf"{_SUIT}{_GAP}*+{_RANK}")
_CARD = f"(?:{_RANK_FIRST.pattern}|{_SUIT_FIRST.pattern})"  # in lower case
_WORD = re.compile(rf"{_CARD}(?![^\s,;])|[^\s,;]+", re.IGNORECASE)
_INVISIBLE = dict.fromkeys([0xFE0E, 0xFE0F, 0x200B])  # emoji selectors, zero-width space


def standard_spelling(text: object) -> str:
    """A card as its rank's letter and its suit's. ValueError if it is none, or could be two."""
    word = _plain(text).casefold() if isinstance(text, str) else ""
    readings = set()
    if found := _RANK_FIRST.fullmatch(word):
        readings.add((found[1], found[2]))
    if found := _SUIT_FIRST.fullmatch(word):
        readings.add((found[2], found[1]))
    if any(rank == "1" for rank, _ in readings):
        raise ValueError(f"{text!r} is unclear: 1 could be the ace or the ten; write A or 10")
    cards = sorted({_RANK_OF[rank] + _SUIT_OF[suit] for rank, suit in readings})
    if len(cards) > 1:
        raise ValueError(
            f"{text!r} is unclear: either letter could be the suit; write {' or '.join(cards)}"
        )
    if not cards:
        raise ValueError(f"{text!r} is not a card; write a rank and a suit: 7D, 10H, Q♠")
    return cards[0]


def read_suit(text: str) -> str:
    suit = _SUIT_OF.get(_plain(str(text)).casefold())
    if suit is None:
        raise ValueError(f"{text!r} is not a suit; write C, D, H or S, its sign or its name")
    return suit


def card_words(text: str) -> list[str]:
    """Text cut at its spaces and commas, except those inside a card such as `7 of clubs`."""
    return [word[0] for word in _WORD.finditer(_plain(text))]


def _plain(text: str) -> str:
    return unicodedata.normalize("NFC", text).translate(_INVISIBLE).strip()
