"""Rate agents, or the snapshots of a run, in a round robin."""

import argparse
import sys
from pathlib import Path

import durak_agents
from durak_agents.cli import flags
from durak_agents.util.folders import free_folder


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("agents", metavar="AGENT", nargs="+", help=flags.AGENT_HELP)
    about = "enter the snapshots of each run, as happens when a run is named alone"
    parser.add_argument("--snapshots", action="store_true", help=about)
    about = "the folder for league.json and the plots (default: a new runs/league-N)"
    parser.add_argument("--out", type=Path, metavar="DIR", help=about)
    flags.add_measurement(parser)


def run(args: argparse.Namespace) -> None:
    if args.out:
        args.out.mkdir(parents=True, exist_ok=True)
    result = durak_agents.league(
        *args.agents,
        rules=flags.rules_from(args),
        snapshots=args.snapshots,
        **flags.measurement(args),
    )
    flags.show(result, args)
    folder = args.out or free_folder("league")
    result.save(folder)
    print(f"the table and the plots are in {folder}", file=sys.stderr)
