"""A game or a view as plain data for the page. A view's frame holds only what the view does."""

from collections.abc import Collection
from typing import Any

from durak_agents.table.wording import refusal
from durak_env.game.public import Public
from durak_env.game.view import View
from durak_env.notation.cards import Card
from durak_env.notation.moves import Move

_AS_THEY_ARE = ("trump", "face_up", "stock_size", "attacks", "beats", "to_move")
_RESULT = ("durak", "losers", "places", "truncated")


def frame(shown: Public) -> dict[str, Any]:
    seats = range(shown.rules.players)
    return {name: getattr(shown, name) for name in (*_AS_THEY_ARE, *_RESULT)} | {
        "hands": [shown.visible_hand(seat) for seat in seats],
        "roles": [shown.role(seat) for seat in seats],
        "discards": len(shown.discards),
        "recent": shown.history[-8:],
        "last_bout": shown.last_bout(),
        "ending": shown.ending(),
    }


def choice(view: View) -> dict[str, Any]:
    """The mover's legal moves, and by card the rules that stand in the way of others."""
    legal = view.legal_moves()
    playable = {move.card for move in legal}
    objections = {card: why for card in view.hand if (why := objection(view, card, legal))}
    trumps = (card for card in view.hand if card.suit == view.trump and "show" in legal)
    return {
        "legal": legal,
        "to_show": next((card for card in trumps if card.rank == view.attacks[0].rank), None),
        "refusals": {card: why for card, why in objections.items() if card not in playable},
        "cautions": {card: why for card, why in objections.items() if card in playable},
    }


def objection(view: View, card: Card, legal: Collection[Move]) -> str:
    """The rules against what the mover may mean by a card, or "" if there are none."""
    kinds = ["attack"]
    if view.to_move == view.defender:
        same_rank = card.rank == view.attacks[len(view.beats)].rank
        kinds = ["transfer", "beat"] if same_rank else ["beat"]
    meant = [move for kind in kinds if (move := f"{kind} {card}") not in legal]
    if meant == [f"beat {card}"] and len(kinds) == 2:  # a plain transfer, which needs no remark
        return ""
    return "; ".join(refusal(view.refusal(move)) for move in meant)
