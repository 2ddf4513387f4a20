"""Play against bots in the terminal."""

import argparse

from durak_agents.cli import flags


def configure(parser: argparse.ArgumentParser) -> None:
    about = "one agent for all other seats, or one for each (default ppo)"
    parser.add_argument("opponents", metavar="OPPONENT", nargs="*", help=about)
    parser.add_argument("--seed", type=int, help="fixes the deal and the bots")
    parser.add_argument("--hints", action="store_true", help="show a bot's probabilities each turn")
    parser.add_argument("--record", metavar="FILE", help="save the game")
    flags.add_rules(parser)


def run(args: argparse.Namespace) -> None:
    from durak_agents.table.terminal import play
    from durak_env.util.files import check_writable

    if args.record:
        check_writable(args.record)
    record = play(args.opponents, flags.rules_for_lineup(args), args.seed, args.hints)
    if args.record:
        record.save(args.record)
