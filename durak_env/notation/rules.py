"""The options of a table, and the action ids of its deck."""

import dataclasses
import functools
import operator
from collections.abc import Mapping
from typing import Any, Self, SupportsIndex, TypeAlias

from durak_env.notation.cards import CARDS, Card
from durak_env.notation.moves import BARE_KINDS, CARD_KINDS, IllegalMove, Move
from durak_env.util.checks import known_keys, one_of, whole_number

AnyMove: TypeAlias = str | SupportsIndex  # a Move, its text or its action id

PRESETS: dict[str, dict[str, Any]] = {
    "online": {},
    "classic": {"first_bout_transfer": False, "first_bout_limit": 5},
    "podkidnoy": {"transfers": False, "first_bout_limit": 5},
}
DECK_SIZES = range(8, 53, 4)
_RANGES = {
    "players": (2, 6),
    "deck_size": (1, None),
    "attack_limit": (1, 52),
    "first_bout_limit": (1, 6),
    "max_bouts": (1, 2**63 - 1),
    "hand_size": (1, 12),
}


def _option(since: int, default: Any, meaning: str) -> Any:
    """`since` is the first version of records and observations that has this option."""
    return dataclasses.field(default=default, metadata={"help": meaning, "since": since})


@dataclasses.dataclass(frozen=True)
class Rules:
    """The options of a table; see docs/rules.md. Impossible ones raise ValueError."""

    players: int = _option(1, 2, "seats at the table, 2 to 6")
    deck_size: int = _option(1, 36, "cards in the deck: a multiple of 4, from 8 to 52")
    transfers: bool = _option(1, True, "whether a defender may transfer or show")
    first_bout_transfer: bool = _option(1, True, "whether the first bout may be transferred")
    attack_limit: int = _option(1, 6, "most attack cards in a bout, 1 to 52")
    first_bout_limit: int = _option(1, 6, "a further cap on the first bout, 1 to 6")
    show_trump: bool = _option(1, False, "whether showing a trump transfers")
    multi_card_lead: bool = _option(1, False, "whether a lead may be several cards of one rank")
    throw_in: str = _option(1, "all", "who may throw in: all or neighbours")
    max_bouts: int = _option(1, 500, "bouts after which a game is truncated")
    hand_size: int = _option(2, 6, "cards in a full hand, 1 to 12")
    teams: bool = _option(2, False, "whether even seats play against odd seats, at 4 or 6 seats")

    def __post_init__(self) -> None:
        for name, value in list(vars(self).items()):
            if name in _RANGES:
                value = whole_number(name, value, *_RANGES[name])
            elif name == "throw_in":
                value = one_of(name, value, ("all", "neighbours"))
            elif type(value).__name__ == "bool":  # Python's or NumPy's
                value = bool(value)
            else:
                raise ValueError(f"{name} must be true or false, not {value!r}")
            object.__setattr__(self, name, value)
        if self.deck_size not in DECK_SIZES:
            raise ValueError(
                "deck_size must be a multiple of 4 from 8 to 52, such as 24, 36 or 52, "
                f"not {self.deck_size}"
            )
        if self.hand_size * self.players > self.deck_size:
            raise ValueError(
                f"{self.players} players need {self.hand_size * self.players} cards, "
                f"but deck_size is {self.deck_size} (hand_size is {self.hand_size})"
            )
        if self.teams and self.players not in (4, 6):
            raise ValueError(f"teams need 4 or 6 players, but players is {self.players}")

    @classmethod
    def preset(cls, name: str, /, **options: Any) -> Self:
        """A named set of rules.

        Args:
            name: "online", "classic" or "podkidnoy"
            options: options to change, such as `players=3`
        """
        known_keys(options, OPTIONS, "option")
        return cls(**PRESETS[one_of("preset", name, PRESETS)] | options)

    @property
    def cards(self) -> tuple[Card, ...]:
        """The deck, by suit and then by rank."""
        return deck_of(self.deck_size)

    @property
    def moves(self) -> tuple[Move, ...]:
        """Every move of this deck, indexed by action id."""
        return _moves(self.deck_size)

    def action_id(self, move: AnyMove) -> int:
        """A move's number, which is its index in `moves` and in an action mask.

        Args:
            move: a `Move`, its text or its action id
        """
        if isinstance(move, str):
            meant, ids = Move(move), action_ids(self.deck_size)
            if meant not in ids:
                raise IllegalMove(f"{meant.card} is not in the deck", "card_not_held")
            return ids[meant]
        try:
            action = operator.index(move)
        except TypeError:
            raise ValueError(f"{move!r} is not a move, its text or its action id") from None
        last = 3 * self.deck_size + 2
        if isinstance(move, bool) or not 0 <= action <= last:
            raise ValueError(f"action ids run from 0 to {last}, not {move}")
        return action

    def __str__(self) -> str:
        """The number of players, the nearest preset, and the options that differ from it."""

        preset, changes = nearest_preset(self)
        listed = (f"{name}={value}".lower() for name, value in changes.items())
        return ", ".join([f"{self.players} players", f"{preset} rules", *listed])


OPTIONS = tuple(field.name for field in dataclasses.fields(Rules))
SINCE: dict[str, int] = {field.name: field.metadata["since"] for field in dataclasses.fields(Rules)}
NEWEST_FORMAT = max(SINCE.values())
LATER_OPTIONS = {name: getattr(Rules, name) for name in OPTIONS if SINCE[name] > 1}  # with defaults


def nearest_preset(rules: Rules) -> tuple[str, dict[str, Any]]:
    """Its name, and the options other than `players` in which these rules differ from it."""
    changes = {name: _changes(Rules.preset(name, players=rules.players), rules) for name in PRESETS}
    return min(changes.items(), key=lambda pair: len(pair[1]))


def as_flags(rules: Rules) -> list[str]:
    """What a command needs to play by these rules."""
    flags = []
    for name, value in _changes(Rules(), rules).items():
        word = name.replace("_", "-")
        switch = f"--{word}" if value else f"--no-{word}"
        flags.append(switch if isinstance(value, bool) else f"--{word} {value}")
    return flags


def _changes(usual: Rules, rules: Rules) -> dict[str, Any]:
    return {name: value for name, value in vars(rules).items() if value != getattr(usual, name)}


def format_version(*rule_sets: Rules) -> int:
    """The oldest version of records and observations that has every option these rules use."""
    version = 1
    for rules in rule_sets:
        for name, default in LATER_OPTIONS.items():
            if getattr(rules, name) != default:
                version = max(version, SINCE[name])
    return version


def read_rules(options: Any, **defaults: Any) -> Rules:
    """Rules from a file or flags: a preset's name, or options that may include `preset`."""
    if isinstance(options, str):
        options = {"preset": options}
    if not isinstance(options, Mapping):
        raise ValueError(f"rules must be a table of options or a preset's name, not {options!r}")
    chosen = defaults | dict(options)
    return Rules.preset(chosen.pop("preset", "online"), **chosen)


def checked_rules(rules: Rules | None, **options: Any) -> Rules:
    """The `rules` argument of a function, or the defaults, with any `options` changed."""
    if rules is None:
        return read_rules(options)
    if not isinstance(rules, Rules):
        raise ValueError(f"rules must be a Rules, such as Rules.preset('classic'), not {rules!r}")
    known_keys(options, OPTIONS, "option")
    return dataclasses.replace(rules, **options) if options else rules


@functools.cache
def deck_of(deck_size: int) -> tuple[Card, ...]:
    return tuple(card for card in CARDS if card.rank > 14 - deck_size // 4)


@functools.cache
def _moves(deck_size: int) -> tuple[Move, ...]:
    with_card = (Move(kind, card) for kind in CARD_KINDS for card in deck_of(deck_size))
    return (*with_card, *map(Move, BARE_KINDS))


@functools.cache
def action_ids(deck_size: int) -> dict[str, int]:
    return {move: action for action, move in enumerate(_moves(deck_size))}
