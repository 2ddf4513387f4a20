"""Measure how often an agent ends as durak."""

import argparse

import durak_agents
from durak_agents.cli import flags


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("agent", metavar="AGENT", help=flags.AGENT_HELP)
    about = "one agent for all other seats or the other team, or one for each seat, clockwise"
    parser.add_argument("opponents", metavar="OPPONENT", nargs="+", help=about)
    parser.add_argument("--records", metavar="FILE", help="save the games as JSON Lines")
    parser.add_argument("--outcomes", action="store_true", help="JSON, with each deal's outcomes")
    flags.add_measurement(parser)


def run(args: argparse.Namespace) -> None:
    rules = flags.rules_for_lineup(args)
    result = durak_agents.match(
        args.agent, *args.opponents, rules=rules, records=args.records, **flags.measurement(args)
    )
    args.json |= args.outcomes
    flags.show(result, args, **({"outcomes": result.outcomes.tolist()} if args.outcomes else {}))
