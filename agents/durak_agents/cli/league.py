"""Rate agents, or the snapshots of a run, in a round robin."""

import argparse

import durak_agents
from durak_agents.cli import flags
from durak_agents.util.folders import free_folder


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("agents", metavar="AGENT", nargs="*", help=flags.AGENT_HELP)
    about = "with --teams, enter a team: an agent for each of its seats. Repeat it for more"
    parser.add_argument("--team", metavar="AGENT", nargs="+", action="append", help=about)
    about = "enter the snapshots of each run, as happens when a run is named alone"
    parser.add_argument("--snapshots", action="store_true", help=about)
    about = "the folder for the matches, tables and plots (default: a new runs/league-N)"
    parser.add_argument("--out", metavar="DIR", help=about)
    about = "play only the matches that --out lacks: after a stop, or of new or changed agents"
    parser.add_argument("--resume", action="store_true", help=about)
    flags.add_trust(parser)
    flags.add_forfeits(parser)
    flags.add_measurement(parser)
    parser.set_defaults(deals=None)


def run(args: argparse.Namespace) -> None:
    if args.resume and not args.out:
        raise ValueError("--resume needs the league's folder: add --out DIR")
    options = flags.measurement(args) | flags.forfeits(args)
    options |= flags.given(args, ("snapshots", "resume", "trust_edits")) | {
        "rules": flags.rules_from(args)
    }
    folder = args.out or free_folder("league")
    try:
        flags.show(
            durak_agents.league([*args.agents, *(args.team or ())], out=folder, **options), args
        )
    finally:
        if not args.out and not any(folder.iterdir()):  # the league was refused
            folder.rmdir()
    flags.tell(f"the tables and the plots are in {folder}")
