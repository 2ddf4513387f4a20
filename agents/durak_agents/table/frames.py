"""A game or a view as plain data for the page. A view's frame holds only what the view does."""

from typing import Any

from durak_env.game.public import Public
from durak_env.game.view import View
from durak_env.notation.cards import Card


def frame(shown: Public) -> dict[str, Any]:
    seats = range(shown.rules.players)
    return {
        "hands": [shown.visible_hand(seat) for seat in seats],
        "roles": [shown.role(seat) for seat in seats],
        "discards": len(shown.discards),
        "recent": shown.history[-8:],
        "last_bout": shown.last_bout(),
        "ending": shown.ending(),
    } | {
        name: getattr(shown, name)
        for name in ("trump", "face_up", "stock_size", "attacks", "beats", "to_move", "durak")
    }


def card_refusals(view: View) -> dict[Card, str]:
    """For each card in the mover's hand that cannot be played, the rule that forbids it."""
    playable = {move.card for move in view.legal_moves()}
    return {card: why_not(view, card) for card in view.hand if card not in playable}


def why_not(view: View, card: Card) -> str:
    kinds = ["attack"]
    if view.to_move == view.defender:
        same_rank = card.rank == view.attacks[len(view.beats)].rank
        kinds = ["transfer", "beat"] if same_rank else ["beat"]
    return "; ".join(str(view.refusal(f"{kind} {card}")) for kind in kinds)
