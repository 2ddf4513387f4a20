"""Sphinx's settings for `make docs`, in which any warning is an error."""

import dataclasses
import inspect
import re
import types
import typing
from typing import Any

from sphinx.application import Sphinx
from sphinx.util import logging

from durak_agents import Network, TrainConfig, __version__
from durak_env import Rules

project = html_title = "durak-rl"
release = __version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon", "sphinx_copybutton"]
html_theme = "furo"
html_show_copyright = html_show_sphinx = html_copy_source = False
myst_heading_anchors = 4  # the same anchors as GitHub's
default_role = "literal"  # docstrings quote code in single backticks, as Markdown does
smartquotes_action = "D"  # dashes only, so that quoted values can be copied

autodoc_member_order = "groupwise"
autodoc_typehints = "description"
autodoc_typehints_description_target = "documented_params"
autodoc_default_options = {
    "members": True,
    "undoc-members": True,
    "exclude-members": "training",  # torch's
    "inherited-members": "Module,AECEnv,EzPickle,Sequence,BaseException,Exception,str,tuple",
}
napoleon_use_ivar = True
python_use_unqualified_type_names = True
toc_object_entries_show_parents = "hide"

# By class, the members that are public only so that the package's other modules can reach them.
_AGENT = """act_in as_policy at_once built_in copy counts decide deep_copy fallbacks has_policy
    has_values prior reads_history reseed samples_after slow traits used_randomness"""
_COLUMNS = "BY_CARD BY_MOVE select"
INTERNAL = {
    "Card": "number",
    "CardNet": "relations trunk",
    "Decisions": _COLUMNS,
    "DurakEnv": "metadata",
    "Game": "kernel_state",
    "Hidden": _COLUMNS,
    "MatchResult": "from_dict",
    "Mixture": f"{_AGENT} agents evaluate temperature",
    "Policy": f"{_AGENT} check_deck has_critic members rival_odds",
    "Run": "advice raise_if_stopped",
    "TrainConfig": "from_dict",
    "Turns": _COLUMNS,
    "View": "kernel_state",
    "Views": "after log states turns without_history",
}
MADE_FOR_YOU = {"DurakEnv", "Policy", "View", "Views"}  # their constructors are internal too

_explained: dict[str, list[str]] = {}  # by class, the attributes that its docstring lists
_log = logging.getLogger(__name__)


def is_hidden(app: Sphinx, what: str, name: str, *_: Any) -> bool | None:
    """None leaves the choice to Sphinx."""
    owner = "" if what == "module" else app.env.current_document.autodoc_class
    return name in INTERNAL.get(owner, "").split() + _explained.get(owner, []) or None


def signature(app: Sphinx, what: str, name: str, member: Any, *_: Any) -> tuple[str, str] | None:
    if what == "class" and issubclass(member, Network):  # whose `__new__` takes anything
        return "(shape)", ""
    return ("", "") if what == "class" and not has_arguments(member) else None


def has_arguments(cls: Any) -> bool:
    """Whether users call this class, with arguments that are not just its fields."""
    return cls.__name__ not in MADE_FOR_YOU and not dataclasses.is_dataclass(cls)


def keep_colons(app: Sphinx, what: str, name: str, member: Any, _: Any, lines: list[str]) -> None:
    """Napoleon takes what precedes a colon in an attribute's first line for its type."""
    if what in ("attribute", "property") and lines:
        lines[:0] = ["..", ""]


def settings_of(cls: Any) -> list[str]:
    """For each field its name, its type, a sentence and its default."""
    lines, kinds = [], typing.get_type_hints(cls)
    for field in dataclasses.fields(cls):
        about = field.metadata.get("help") or cls.__pydantic_fields__[field.name].description
        lines.append(f":ivar {field.name}: {about} (default `{getattr(cls(), field.name)!r}`)")
        lines.append(f":vartype {field.name}: {in_words(kinds[field.name])}")
    return lines


def in_words(kind: Any) -> str:
    origin, parts = typing.get_origin(kind), typing.get_args(kind)
    if origin in (typing.Union, types.UnionType):
        return " or ".join(map(in_words, parts))
    if origin is typing.Literal:
        return " or ".join(map(repr, parts))
    if origin is tuple:
        return f"list of {in_words(parts[0])}"
    return {Any: "Agent or str", type(None): "None"}.get(kind) or (origin or kind).__name__


def check(app: Sphinx, what: str, name: str, member: Any, options: Any, lines: list[str]) -> None:
    """Warn of a public function or class whose docstring is missing or leaves an argument out."""
    if member is Rules or member is TrainConfig:
        lines += settings_of(member)
    lines[:] = [re.sub(r"docs/([\w-]+)\.md", r":doc:`/\1`", line) for line in lines]
    text, short = "\n".join(lines), name.rpartition(".")[2]
    if what == "class":
        _explained[short] = re.findall(r"^:ivar (\w+):", text, re.MULTILINE)
    if what in ("function", "class", "exception") and not text:
        _log.warning(f"{name} has no docstring")
    if what in ("function", "method") or (what == "class" and has_arguments(member)):
        named = {"self", "cls", "args", "kwargs", *re.findall(r":param [\\*]*(\w+):", text)}
        called = member.__init__ if what == "class" and issubclass(member, Network) else member
        missing = [each for each in inspect.signature(called).parameters if each not in named]
        if missing:
            _log.warning(f"{name} has no `Args:` for {', '.join(missing)}")


def setup(app: Sphinx) -> None:
    app.connect("autodoc-skip-member", is_hidden)
    app.connect("autodoc-process-signature", signature)
    app.connect("autodoc-process-docstring", keep_colons, priority=400)  # before napoleon
    app.connect("autodoc-process-docstring", check, priority=600)  # after napoleon
