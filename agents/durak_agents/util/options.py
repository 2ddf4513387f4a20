"""A name with options after commas, as in "pimc,worlds=400" or "nets:Net,heads=4"."""

import contextlib
import inspect
import re
from collections.abc import Mapping
from typing import Any

from durak_agents.util.imports import IMPORT_PATH
from durak_env.util.checks import known_keys
from durak_env.util.files import user_path

_BEFORE_OPTION = re.compile(r"\s*,\s*(?=\w+\s*=)")


def split(text: str) -> tuple[str, dict[str, Any]]:
    """A path may hold commas, so the longest that exists is the name."""
    cuts = [*(comma.start() for comma in _BEFORE_OPTION.finditer(text)), len(text)]
    name = next((text[:cut] for cut in reversed(cuts) if exists(text[:cut])), text[: cuts[0]])
    pairs = (setting.split("=", 1) for setting in _BEFORE_OPTION.split(text[len(name) :])[1:])
    return name, {key.strip(): _value(value.strip()) for key, value in pairs}


def joined(name: str, options: Mapping[str, Any]) -> str:
    return ",".join([name, *(f"{key}={value}" for key, value in options.items())])


def with_options_of(earlier: str, text: str) -> str:
    """`text`, with the options of `earlier` that it leaves out."""
    name, named = split(text)
    return joined(name, split(earlier)[1] | named)


def check_options(kind: Any, arguments: int, options: Mapping[str, Any]) -> dict[str, Any]:
    """Refuse those that a class does not take after so many `arguments`. Returns its defaults."""
    is_class = isinstance(kind, type)
    signature = inspect.signature(kind.__init__ if is_class else kind)
    parameters = list(signature.parameters.values())[arguments + is_class :]
    if options and not parameters:
        raise ValueError(f"{kind.__name__} has no options")
    if not any(each.kind == each.VAR_KEYWORD for each in parameters):
        known_keys(options, [each.name for each in parameters], "option")
    return {each.name: each.default for each in parameters if each.default is not each.empty}


def exists(name: str) -> bool:
    """Whether this is a path, or `folder/file.py:Name` for a file that is there."""
    code = IMPORT_PATH.fullmatch(name)
    paths = [name, f"{code[1] or ''}{code[2]}.py"] if code else [name]
    with contextlib.suppress(ValueError, OSError):  # a spec may have tabs, or be very long
        return any(user_path(path).exists() for path in paths)
    return False


def _value(text: str) -> Any:
    for number in (int, float):
        with contextlib.suppress(ValueError):
            return number(text)
    return {"true": True, "false": False}.get(text.lower(), text)
