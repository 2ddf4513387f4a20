"""Score an agent on endgames with a proven answer, or write such puzzles to a file."""

import argparse
import json

import durak_agents
from durak_agents.cli import flags
from durak_env.util.files import writing
from durak_env.util.text import printable


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("agent", metavar="AGENT", nargs="?", help=flags.AGENT_HELP)
    about = "how many puzzles, from the start of the set (default 1000)"
    parser.add_argument("--count", type=int, metavar="N", help=about)
    parser.add_argument("--seed", type=int, help="make fresh puzzles, in place of the fixed set")
    about = "a folder that keeps each answer (for chat:MODEL, a new runs/puzzles-N by default). "
    about += "Without AGENT: a file for the prompts and the right moves, as JSON Lines"
    parser.add_argument("--out", metavar="PATH", help=about)
    parser.add_argument("--resume", action="store_true", help="ask only what --out lacks")
    flags.add_trust(parser)
    flags.add_json(parser)


def run(args: argparse.Namespace) -> None:
    options = flags.given(args, ("count", "seed"))
    if args.agent is not None:
        options |= flags.given(args, ("out", "resume", "trust_edits"))
        flags.show(durak_agents.puzzles(args.agent, progress=True, **options), args)
        return
    if args.out is None or args.resume or args.trust_edits:
        raise ValueError("give either an AGENT to score, or only --out FILE to write the puzzles")
    with writing(args.out) as file:
        puzzles = durak_agents.puzzle_set(progress=True, **options)
        file.writelines(f"{json.dumps(puzzle.to_dict())}\n".encode() for puzzle in puzzles)
    summary = f"wrote {len(puzzles):,} puzzles to {printable(args.out)}"
    print(json.dumps({"count": len(puzzles), "out": args.out}) if args.json else summary)
