"""A game or a view as a picture of the table."""

import math
from collections.abc import Sequence

from PIL import Image, ImageDraw

from durak_env.art.cards import GOLD, Point, font, sprite
from durak_env.game.public import TEAM_NAMES, Public
from durak_env.notation.cards import SUIT_NAMES, SUIT_SIGNS, Card

WIDTH, HEIGHT = 960, 600
_FELT, _SHADE, _CHALK = "#1e5c46", "#174a38", "#e9f1ea"
_TEAM_COLOURS = "#27567f", "#7a4a26"  # blue and brown differ for colour-blind eyes too
_MAT, _MIDDLE = (190, 200, WIDTH - 140, 420), 305


def draw_table(shown: Public, bottom: int, names: Sequence[str] = ()) -> Image.Image:
    """Seat `bottom` sits nearest, and the others go clockwise from the left along the top."""
    players = shown.rules.players
    canvas = _Canvas(shown, names or [""] * players)
    span = (WIDTH - 20) / (players - 1)
    for place in range(players - 1):
        canvas.seat(
            (bottom + 1 + place) % players, 10 + span * (place + 0.5), span - 14, near=False
        )
    canvas.piles()
    canvas.bout()
    canvas.seat(bottom, WIDTH / 2, WIDTH - 60, near=True)
    return canvas.image


class _Canvas:
    def __init__(self, shown: Public, names: Sequence[str]) -> None:
        self.shown, self.names = shown, names
        self.image = Image.new("RGB", (WIDTH, HEIGHT), _FELT)
        self.pen = ImageDraw.Draw(self.image)
        self.pen.rounded_rectangle(_MAT, 24, _SHADE)

    def card(self, card: Card | None, centre: Point, width: int, turn: int = 0) -> None:
        art = sprite(card, width, card is not None and card.suit == self.shown.trump, turn)
        self.image.paste(
            art, (round(centre[0] - art.width / 2), round(centre[1] - art.height / 2)), art
        )

    def text(self, centre: Point, words: str, size: int = 14, ink: str = _CHALK) -> None:
        self.pen.text(centre, words, ink, font(size), anchor="mm")

    def seat(self, seat: int, x: float, room: float, near: bool) -> None:
        if self.shown.rules.teams:
            self.team_mat(seat, x, room, near)
        name, role = " ".join(self.names[seat].split()), self.shown.role(seat)
        name = name if len(name) <= 12 else f"{name[:11]}…"
        label, y = f"{seat}: {name}" if name else f"seat {seat}", 582 if near else 18
        label += f" · {role}" if role and (near or room > 220) else ""
        moving, half = seat == self.shown.to_move, font(14).getlength(label) / 2 + 12
        self.pen.rounded_rectangle(
            (x - half, y - 12, x + half, y + 12), 12, GOLD if moving else _SHADE
        )
        self.text((x, y), label, ink="#222222" if moving else _CHALK)
        if not near and room <= 220:
            self.text((x, y + 22), role, 13)

        cards, width = self.shown.visible_hand(seat), 92 if near else 58
        rows = 1 if near else min(math.ceil(len(cards) / ((room - width) // 19 + 1)), 3)
        in_row = math.ceil(len(cards) / max(rows, 1))
        step = min(0.75 * width, (room - width) / max(in_row - 1, 1))
        for index, card in enumerate(cards):
            row, column = divmod(index, in_row)
            place = x + step * (column - (in_row - 1) / 2), 498 if near else 92 + 32 * row
            self.card(card, place, width)

    def team_mat(self, seat: int, x: float, room: float, near: bool) -> None:
        top, bottom = (424, HEIGHT - 2) if near else (2, 196)
        box = x - room / 2 - 4, top, x + room / 2 + 4, bottom
        self.pen.rounded_rectangle(box, 14, _TEAM_COLOURS[seat % 2])
        self.text((box[0] + 38, bottom - 15), TEAM_NAMES[seat % 2])

    def piles(self) -> None:
        shown = self.shown
        if shown.face_up:
            self.card(shown.face_up, (118, _MIDDLE), 76, turn=-90)
        for layer in range(math.ceil((shown.stock_size - 1) / 8)):
            self.card(None, (68 - 2 * layer, _MIDDLE - 2 * layer), 76)
        self.text((95, 378), f"stock: {shown.stock_size}")
        self.text(
            (95, 400), f"trump: {SUIT_SIGNS[shown.trump]} {SUIT_NAMES[shown.trump]}", ink=GOLD
        )
        for layer in range(min(len(shown.discards), 3)):
            self.card(None, (WIDTH - 70, _MIDDLE), 66, turn=(8, -11, 2)[layer])
        self.text((WIDTH - 70, 378), f"discards: {len(shown.discards)}")

    def bout(self) -> None:
        shown, centre = self.shown, (WIDTH + 50) / 2
        attacks, beats = (shown.attacks, shown.beats) if shown.attacks else shown.last_bout()
        step = min(112, 490 / max(len(attacks) - 1, 1))
        for index, attack in enumerate(attacks):
            x = centre - 12 + step * (index - (len(attacks) - 1) / 2)
            self.card(attack, (x, _MIDDLE - 30), 72)
            if index < len(beats):
                self.card(beats[index], (x + 22, _MIDDLE + 14), 72, turn=-18)
        if not shown.attacks:  # a bout that is over fades
            ImageDraw.Draw(self.image, "RGBA").rounded_rectangle(_MAT, 24, f"{_SHADE}99")
        if shown.over:
            self.text((centre, 400), shown.ending(), 22, GOLD)
        elif shown.history:
            self.text((centre, 402), "seat {}: {}".format(*shown.history[-1]))
