"""Moves, and the error for an illegal one."""

from typing import Any

from durak_env.notation.cards import Card

CARD_KINDS = ("attack", "beat", "transfer")
BARE_KINDS = ("show", "take", "pass")

_MOVES: dict[str, "Move"] = {}  # each is made once


class Move(str):
    """A move: `Move("attack 7D")` or `Move("attack", card)`. It equals its text."""

    kind: str
    card: Card | None

    def __new__(cls, text: str, card: str | None = None) -> "Move":
        written = text if card is None else f"{text} {card}"
        if isinstance(written, str) and written in _MOVES:
            return _MOVES[written]
        kind, *words = str(written).split() or [""]
        kind = kind.lower()
        if kind not in (CARD_KINDS if words else BARE_KINDS):
            raise ValueError(
                f"{written!r} is not a move; write attack, beat or transfer with a card, "
                "or show, take or pass"
            )
        played = Card(" ".join(words)) if words else None
        move = super().__new__(cls, f"{kind} {played}" if played else kind)
        vars(move).update(kind=kind, card=played)
        return _MOVES.setdefault(move, move)

    def __reduce__(self) -> tuple[Any, ...]:
        return Move, (str(self),)

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError("a Move cannot be changed")


class IllegalMove(ValueError):
    """A move that the rules forbid now. `reason` is one of the names in docs/rules.md."""

    def __init__(self, message: str, reason: str) -> None:
        super().__init__(message, reason)
        self.reason = reason

    def __str__(self) -> str:
        return self.args[0]
