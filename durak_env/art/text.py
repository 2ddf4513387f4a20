"""A game or a view as text."""

from durak_env.game.public import Public
from durak_env.game.refusals import cards_text
from durak_env.notation.cards import SUIT_NAMES


def table_text(shown: Public) -> str:
    under = f", {shown.face_up} face up" if shown.face_up else ""
    beats = [f"/{card}" for card in shown.beats] + [""] * len(shown.attacks)
    table = "  ".join(attack + beat for attack, beat in zip(shown.attacks, beats, strict=False))
    lines = [
        f"trump: {SUIT_NAMES[shown.trump]}   stock: {cards_text(shown.stock_size)}{under}   "
        f"discards: {len(shown.discards)}   bouts played: {shown.bouts_played}",
        *(_seat_line(shown, seat) for seat in range(shown.rules.players)),
        f"table: {table or 'empty'}",
    ]
    return "\n".join([*lines, shown.ending()] if shown.over else lines)


def _seat_line(shown: Public, seat: int) -> str:
    hand = " ".join(card or "??" for card in shown.visible_hand(seat))
    pointer = ">" if seat == shown.to_move else " "
    team = f"{team_name(seat)}  " if shown.rules.teams else ""
    return f"{pointer} seat {seat}  {team}{shown.role(seat):9} {hand}".rstrip()


def team_name(seat: int) -> str:
    return "team B" if seat % 2 else "team A"
