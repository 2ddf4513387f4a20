"""Let another program use an agent, over JSON lines on standard input and output."""

import argparse

from durak_agents.cli import flags


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("agent", metavar="AGENT", help=flags.AGENT_HELP)


def run(args: argparse.Namespace) -> None:
    from durak_agents.arena.engine import engine

    engine(args.agent)
