"""Report how often an agent transfers, takes and blunders."""

import argparse

import durak_agents
from durak_agents.cli import flags


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("agent", metavar="AGENT", help=flags.AGENT_HELP)
    parser.add_argument("opponents", metavar="OPPONENT", nargs="*", help="by default, lowest")
    about = "the solver's budget for each endgame decision (default 200,000)"
    parser.add_argument("--nodes", type=int, metavar="N", help=about)
    flags.add_measurement(parser, deals=500)


def run(args: argparse.Namespace) -> None:
    options = flags.measurement(args) | flags.given(args, ("nodes",))
    rules = flags.rules_for_lineup(args)
    flags.show(durak_agents.style(args.agent, *args.opponents, rules=rules, **options), args)
