"""Give the exact value of each move in a two-player endgame."""

import argparse

import durak_agents
import durak_env
from durak_agents.cli import flags
from durak_env.util.checks import located


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="a position, as TOML")
    about = "positions to search before answering unknown (default 10,000,000)"
    parser.add_argument("--nodes", type=int, metavar="N", help=about)
    flags.add_json(parser)


def run(args: argparse.Namespace) -> None:
    position = durak_env.load_position(args.file)
    with located(args.file):
        flags.show(durak_agents.solve(position, **flags.given(args, ("nodes",))), args)
