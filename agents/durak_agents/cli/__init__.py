"""The `durak` command. Each subcommand is a module with `configure(parser)` and `run(args)`."""

import importlib
import io
import os
import sys
import traceback
import warnings
from collections.abc import Sequence

from durak_agents.cli.flags import Parser, tell
from durak_agents.util.blame import failure_in_code
from durak_agents.util.isolation import no_early_success
from durak_agents.util.version import __version__

COMMANDS = (
    "train",
    "match",
    "league",
    "exploit",
    "style",
    "puzzles",
    "engine",
    "export",
    "solve",
    "hint",
    "replay",
    "play",
    "serve",
)


def main(argv: Sequence[str] | None = None) -> int:
    for output in (sys.stdout, sys.stderr):  # a pipe on Windows has a code page without λ or ♠
        if isinstance(output, io.TextIOWrapper):
            output.reconfigure(encoding="utf-8", errors="backslashreplace")
    parser = Parser(prog="durak", description="Train, measure and play transfer Durak bots.")
    parser.add_argument("--version", action="version", version=f"durak-rl {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")
    for name in COMMANDS:
        module = importlib.import_module(f"{__name__}.{name}")
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.configure(command)
        command.set_defaults(run=module.run)
    try:
        words = sys.argv[1:] if argv is None else argv
        if words and words[0] in COMMANDS:  # flags may then stand anywhere among its arguments
            parser = commands.choices[words[0]]
            args, extras = parser.parse_known_intermixed_args(words[1:])
        else:
            args, extras = parser.parse_known_args(words)
        if extras:
            parser.refuse(extras[0])
        if "run" not in args:
            parser.print_help()
            return 0
        with warnings.catch_warnings(), no_early_success():
            warnings.showwarning = lambda text, *_, **__: tell(f"warning: {text}")
            return args.run(args) or 0
    except KeyboardInterrupt as interruption:
        tell(interruption)
        return 130
    except BrokenPipeError:  # the reader has gone, as `head` does
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except Exception as error:
        if os.environ.get("DURAK_TRACEBACK"):
            raise
        if (failed := failure_in_code(error)) is not None:
            tell("".join(traceback.format_exception(failed)).rstrip())
        if failed is not error:  # bad input, or our word on a failure
            tell("\n".join([f"durak: {_cause(error)}", *getattr(error, "__notes__", ())]))
        return 1 if isinstance(error, ConnectionError) else 2


def _cause(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    return str(error)
