"""Card faces and backs. Everything is drawn large and then reduced, for smooth edges."""

import functools
import importlib.util
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from durak_env.notation.cards import SUIT_SIGNS, Card

Point = tuple[float, float]

GOLD = "#f2c14e"
_W, _H = 300, 420
_INKS = {"C": "#1d2330", "S": "#1d2330", "D": "#c62f3a", "H": "#c62f3a"}

# Where the pips of each rank lie: x from -1 to 1, y from -1 to 1.
_CORNERS = [(x, y) for x in (-1, 1) for y in (-1, 1)]
_SIX = [*_CORNERS, (-1, 0), (1, 0)]
_EIGHT = [*_CORNERS, *((x, y / 3) for x, y in _CORNERS)]
_PIPS: dict[int, list[Point]] = {
    2: [(0, -1), (0, 1)],
    3: [(0, -1), (0, 0), (0, 1)],
    4: [*_CORNERS],
    5: [*_CORNERS, (0, 0)],
    6: [*_SIX],
    7: [*_SIX, (0, -0.5)],
    8: [*_SIX, (0, -0.5), (0, 0.5)],
    9: [*_EIGHT, (0, 0)],
    10: [*_EIGHT, (0, -0.67), (0, 0.67)],
}
# The points of the jack's cap, the queen's coronet and the king's crown.
_CROWNS = {11: 2, 12: 5, 13: 3}


@functools.cache
def font(size: int) -> ImageFont.FreeTypeFont:
    """DejaVu Sans, which comes with matplotlib and has the suits and Cyrillic."""
    spec = importlib.util.find_spec("matplotlib")
    assert spec
    return ImageFont.truetype(
        Path(str(spec.origin)).parent / "mpl-data/fonts/ttf/DejaVuSans-Bold.ttf", size
    )


@functools.lru_cache(maxsize=1024)
def sprite(card: Card | None, width: int, is_trump: bool = False, turn: int = 0) -> Image.Image:
    """A face, or the back for None, turned anticlockwise by `turn` degrees."""
    image = _back() if card is None else _face(card, is_trump)
    image = image.rotate(turn, Image.Resampling.BICUBIC, expand=True)
    size = round(image.width * width / _W), round(image.height * width / _W)
    return image.resize(size, Image.Resampling.LANCZOS)


def _blank(fill: str, edge: str, thickness: int) -> tuple[Image.Image, ImageDraw.ImageDraw]:
    image = Image.new("RGBA", (_W, _H))
    pen = ImageDraw.Draw(image)
    pen.rounded_rectangle((0, 0, _W - 1, _H - 1), 26, fill, edge, thickness)
    return image, pen


def _back() -> Image.Image:
    image, pen = _blank("#fbfaf6", "#6c7480", 4)
    pen.rounded_rectangle((20, 20, _W - 21, _H - 21), 14, "#8c2f39")
    for row in range(7):
        for column in range(4 + row % 2):
            _draw_suit(pen, "D", (78 + 48 * column - 24 * (row % 2), 66 + 48 * row), 52, "#c9757c")
    return image


def _face(card: Card, is_trump: bool) -> Image.Image:
    image, pen = _blank(*(("#fff3cf", "#d99a06", 12) if is_trump else ("#fdfdfa", "#6c7480", 4)))
    ink, label = _INKS[card.suit], "10" if card.rank == 10 else str(card.rank)
    pen.text((56, 58), label, ink, font(66 if card.rank == 10 else 88), anchor="mm")
    _draw_suit(pen, card.suit, (56, 142), 92, ink)
    x, y = 188, 250
    if card.rank == 14:
        _draw_suit(pen, card.suit, (x - 8, y), 228, ink)
    elif card.rank in _CROWNS:
        pen.rounded_rectangle((106, 96, 272, 392), 12, outline=ink, width=5)
        points = 2 * _CROWNS[card.rank] - 1
        teeth = [(132 + 114 * n / (points - 1), 184 if n % 2 else 134) for n in range(points)]
        pen.polygon([(142, 226), *teeth, (236, 226)], GOLD, ink, 4)
        _draw_suit(pen, card.suit, (x, 308), 146, ink)
    else:
        for across, down in _PIPS[card.rank]:
            _draw_suit(pen, card.suit, (x + 54 * across, y + 108 * down), 73, ink)
    return image


def _draw_suit(pen: ImageDraw.ImageDraw, suit: str, centre: Point, size: int, ink: str) -> None:
    pen.text(centre, SUIT_SIGNS[suit], ink, font(size), anchor="mm")
