"""A record move by move, as text or as an animation."""

from collections.abc import Iterator

from durak_env.game.public import Public
from durak_env.game.record import Record, opening
from durak_env.util.checks import whole_number
from durak_env.util.files import AnyPath, writing

MAX_FRAMES = 5000


def moments(record: Record, seat: int | None = None) -> Iterator[Public]:
    """The game at its start and after each move: with open hands, or as `seat` saw it."""
    game = opening(record)
    for move in (None, *record.moves):
        if move:
            game.play(move)
        yield game.copy() if seat is None else game.view(seat)


def pages(record: Record, seat: int | None = None) -> Iterator[str]:
    """The same moments as text, each under a title."""
    game, title = opening(record), "the start"
    for number, move in enumerate((None, *record.moves)):
        if move:
            title = f"move {number}, seat {game.to_move}: {move}"
            game.play(move)
        yield f"{title}\n{game if seat is None else game.view(seat)}"


def write_gif(record: Record, path: AnyPath, seat: int | None, milliseconds: int) -> None:
    whole_number("the milliseconds for a move", milliseconds, 20, 60_000)
    if len(record.moves) > MAX_FRAMES:
        raise ValueError(f"an animation is limited to {MAX_FRAMES:,} moves")
    pictures = (moment.picture(record.players) for moment in moments(record, seat))
    first = next(pictures).quantize(128)  # one palette keeps still parts still, and the file small
    others = (picture.quantize(palette=first, dither=0) for picture in pictures)  # type: ignore[arg-type]
    durations = [milliseconds] * len(record.moves) + [min(4 * milliseconds, 60_000)]
    with writing(path) as file:
        first.save(
            file,
            "GIF",
            save_all=True,
            append_images=others,
            duration=durations if record.moves else milliseconds,
            loop=0,
        )
