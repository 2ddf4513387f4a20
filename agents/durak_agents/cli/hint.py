"""Rank the moves in a position, or say whether a move is legal."""

import argparse
import json

import durak_agents
from durak_agents.cli import flags


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="a position, as TOML, with ? for unseen cards")
    parser.add_argument("move", metavar="MOVE", nargs="*", help="a move to rule on: transfer 7C")
    parser.add_argument("--agent", default="ppo", help="the trained policy to ask (default ppo)")
    flags.add_json(parser)


def run(args: argparse.Namespace) -> None:
    from durak_env.moves import Move
    from durak_env.position_file import load_position, rule_on

    if not args.move:
        flags.show(durak_agents.hint(load_position(args.file), args.agent), args)
        return
    move = Move(" ".join(args.move))
    refusal = rule_on(args.file, move)
    reason, sentence = (
        (refusal.reason, f"{refusal} ({refusal.reason})") if refusal else (None, f"{move} is legal")
    )
    ruling = {"move": move, "legal": not refusal, "reason": reason, "sentence": sentence}
    print(json.dumps(ruling) if args.json else sentence)
