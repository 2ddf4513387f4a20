"""An agent of your own. From the repository's root: durak match examples.my_agent:Miser lowest"""

from durak_env import Move, View


class Miser:
    """Plays its lowest plain card, a trump only if it must, and takes or passes last of all."""

    def act(self, view: View) -> Move:
        moves = [move for move in view.legal_moves() if move.card]
        if "pass" in view.legal_moves():
            moves = [move for move in moves if move.card.suit != view.trump]
        fallback = view.legal_moves()[-1]
        return min(moves, key=lambda m: (m.card.suit == view.trump, m.card.rank), default=fallback)
