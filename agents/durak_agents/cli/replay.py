"""Step through a recorded game, or write it as a GIF."""

import argparse
import itertools
import sys
import warnings

import durak_env
from durak_agents.cli import flags
from durak_env.util.checks import whole_number
from durak_env.util.text import printable


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="a record, or many as JSON Lines or an array")
    parser.add_argument("--game", type=int, default=1, metavar="N", help="which record (default 1)")
    parser.add_argument("--seat", type=int, help="show only what this seat knew")
    parser.add_argument("--gif", metavar="OUT.gif", help="write an animation instead")
    about = "how long the animation shows a move (default 900)"
    parser.add_argument("--milliseconds", type=int, metavar="N", help=about)


def run(args: argparse.Namespace) -> None:
    from durak_env.art.replay import pages

    skipped = whole_number("--game", args.game, 1) - 1
    record = next(itertools.islice(durak_env.Record.load_all(args.file), skipped, None), None)
    if record is None:
        raise ValueError(f"{args.file} holds fewer than {args.game} games")
    if args.gif:
        record.save_gif(args.gif, args.seat, **flags.given(args, ("milliseconds",)))
        print(printable(args.gif))
        return
    if args.milliseconds is not None:
        warnings.warn("--milliseconds is ignored without --gif", stacklevel=1)
    frames, place = list(pages(record, args.seat)), 0
    print(
        record.rules,
        *(f"seat {seat}: {name!r}" for seat, name in enumerate(record.players)),
        sep="; ",
    )
    while place < len(frames):
        print(f"\n{frames[place]}")
        answer = _ask() if sys.stdin.isatty() and place + 1 < len(frames) else ""
        if answer == "q":
            return
        place = min(int(answer), len(frames) - 1) if answer.isdecimal() else place + 1
        place = max(place - 2, 0) if answer == "b" else place


def _ask() -> str:
    try:
        return input("Enter: next, b: back, a number: that move, q: quit > ").strip().lower()
    except EOFError:
        return "q"
