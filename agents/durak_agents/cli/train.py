"""Train a bot by self-play."""

import argparse
import os
import shlex
import sys
from pathlib import Path

import durak_agents
from durak_agents.cli import flags
from durak_agents.config import SETTINGS, merged, named_settings

_SETTINGS = tuple(name for name in SETTINGS if name != "rules")


def configure(parser: argparse.ArgumentParser) -> None:
    about = "a recipe; flags override it"
    parser.add_argument("config", nargs="?", metavar="CONFIG.toml", help=about)
    parser.add_argument("--resume", action="store_true", help="go on with the run in --out")
    flags.add_trust(parser)
    flags.add_settings(parser, _SETTINGS)
    flags.add_rules(parser, mixed=True)


def run(args: argparse.Namespace) -> int:
    if not args.config and args.imitate and args.imitate[-1].lower().endswith(".toml"):
        args.config = args.imitate.pop()  # --imitate games.npz recipe.toml
    if args.config and Path(args.config).is_dir():
        raise ValueError(f"{args.config} is a folder, not a recipe; name a run's folder with --out")
    settings = flags.given(args, _SETTINGS) | flags.rule_flags(args)
    if not args.resume:  # refuse a mistake before the seconds that torch takes to load
        merged(named_settings(args.config, settings))
    how = {"resume": args.resume, "trust_edits": args.trust_edits}
    result = durak_agents.train(args.config, **how, **settings)
    if os.environ.get("RANK", "0") == "0":
        print(result.advice(_tool("durak"), _tool("tensorboard")))
    return 128 + result.stopped_by if result.stopped_by else 0


def _tool(name: str) -> str:
    """How to type a command of this Python's environment, which may not be on the PATH."""
    path = Path(sys.executable).with_name(name)
    if not path.exists() or str(path.parent) in os.get_exec_path():
        return name
    return shlex.quote(str(path.relative_to(Path.cwd()) if Path.cwd() in path.parents else path))
