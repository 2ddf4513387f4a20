"""Rank the moves in a position, or say whether a move is legal."""

import argparse
import json

import durak_agents
import durak_env
from durak_agents.cli import flags


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="a position, as TOML, with ? for unseen cards")
    parser.add_argument("move", metavar="MOVE", nargs="*", help="a move to rule on: transfer 7C")
    parser.add_argument("--agent", default="ppo", help="the trained policy to ask (default ppo)")
    flags.add_json(parser)


def run(args: argparse.Namespace) -> None:
    position = durak_env.load_position(args.file)
    if not args.move:
        flags.show(durak_agents.hint(position, args.agent), args)
        return
    move = durak_env.Move(" ".join(args.move))
    refusal = position.refusal(move)
    reason, sentence = (
        (refusal.reason, f"{refusal} ({refusal.reason})") if refusal else (None, f"{move} is legal")
    )
    ruling = {"move": move, "legal": not refusal, "reason": reason, "sentence": sentence}
    print(json.dumps(ruling) if args.json else sentence)
