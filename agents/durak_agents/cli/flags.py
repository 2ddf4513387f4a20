"""Flags and output that several commands share."""

import argparse
import dataclasses
import json
import sys
from typing import Any, NoReturn

from durak_agents.config import TrainConfig
from durak_env.notation.rules import OPTIONS, PRESETS, Rules, read_rules
from durak_env.util.checks import unknown
from durak_env.util.text import printable

AGENT_HELP = (
    "a built-in name, a checkpoint, a run's folder, an ONNX file or module:Name, with options "
    "after commas; or exec:COMMAND, or chat:MODEL"
)


class Parser(argparse.ArgumentParser):
    """Raises a one-line ValueError where argparse would print its usage."""

    def __init__(self, **options: Any) -> None:
        super().__init__(allow_abbrev=False, **options)

    def error(self, message: str) -> NoReturn:
        raise ValueError(f"{message}; see {self.prog} --help")

    def refuse(self, word: str) -> NoReturn:
        if not word.startswith("-"):
            self.error(f"unexpected {word!r}")
        raise unknown("flag", word.partition("=")[0], self._option_string_actions)


def flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def add_rules(parser: argparse.ArgumentParser, mixed: bool = False) -> None:
    """--preset and a flag for each option. With `mixed`, they take several values."""
    group = parser.add_argument_group("rules", "Several values are mixed." if mixed else None)
    values: dict[str, Any] = {"nargs": "+"} if mixed else {}
    group.add_argument("--preset", metavar="NAME", help=" or ".join(PRESETS), **values)
    for option in dataclasses.fields(Rules):
        name, meaning = flag(option.name), f"{option.metadata['help']} (default {option.default})"
        if option.type is bool:
            group.add_argument(name, action=argparse.BooleanOptionalAction, help=meaning)
        else:
            metavar = "N" if option.type is int else "WHO"
            group.add_argument(name, type=option.type, metavar=metavar, help=meaning, **values)


def given(args: argparse.Namespace, names: tuple[str, ...]) -> dict[str, Any]:
    """The flags among `names` that the user has set."""
    return {name: getattr(args, name) for name in names if getattr(args, name) is not None}


def rule_flags(args: argparse.Namespace) -> dict[str, Any]:
    return given(args, ("preset", *OPTIONS))


def rules_from(args: argparse.Namespace, **defaults: Any) -> Rules:
    """Without --players, --teams seats four."""
    if args.teams:
        defaults["players"] = max(defaults.get("players", 4), 4)
    return read_rules(rule_flags(args), **defaults)


def rules_for_lineup(args: argparse.Namespace) -> Rules:
    """Without --players, a table that seats the agent and its opponents."""
    return rules_from(args, players=min(max(len(args.opponents), 1) + 1, 6))


def add_settings(parser: argparse.ArgumentParser, names: tuple[str, ...], **about: str) -> None:
    """Flags for settings of a TrainConfig, which checks their values."""
    for name in names:
        several = "+" if name in ("opponents", "partners", "starts", "imitate") else None
        kind = int if name == "seed" else str  # `exploit` also hands the seed to a match
        field = TrainConfig.__pydantic_fields__[name]  # type: ignore[attr-defined]
        default = "" if field.default in (None, ()) else f" (default {field.default})"
        meaning = about.get(name, field.description + default)
        parser.add_argument(flag(name), nargs=several, type=kind, metavar="X", help=meaning)


def add_measurement(parser: argparse.ArgumentParser, deals: int = 1000) -> None:
    """The flags of a command that plays duplicate deals."""
    about = f"deals, each played from every side (default {deals})"
    parser.add_argument("--deals", type=int, default=deals, metavar="N", help=about)
    parser.add_argument("--seed", type=int, default=0, help="fixes deals and agents (default 0)")
    parser.add_argument("--workers", type=int, metavar="N", help="cores to use (default all)")
    add_json(parser)
    add_rules(parser)


def measurement(args: argparse.Namespace) -> dict[str, Any]:
    return {"deals": args.deals, "seed": args.seed, "workers": args.workers, "progress": True}


def add_trust(parser: argparse.ArgumentParser) -> None:
    about = "go on although your code or files have changed; the result records that"
    parser.add_argument("--trust-edits", action="store_true", help=about)


def add_forfeits(parser: argparse.ArgumentParser) -> None:
    about = "when an agent fails: stop (the default), or forfeit that game and go on"
    parser.add_argument("--on-error", metavar="WHAT", help=about)
    about = "the time for each move; implies --on-error forfeit"
    parser.add_argument("--move-seconds", type=float, metavar="S", help=about)


def forfeits(args: argparse.Namespace) -> dict[str, Any]:
    return given(args, ("on_error", "move_seconds"))


def add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print the result as JSON")


def show(result: Any, args: argparse.Namespace, **more: Any) -> None:
    print(json.dumps(result.to_dict() | more) if args.json else printable(result))


def tell(message: object) -> None:
    """Print a remark, a warning or an error, apart from the result."""
    print(printable(message), file=sys.stderr)
