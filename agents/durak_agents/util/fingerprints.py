"""Checksums that tell whether a file, a function or a class is still what it was."""

import functools
import hashlib
import inspect
import types
from collections.abc import Iterator
from pathlib import Path
from typing import Any


def of_file(path: str | Path) -> str:
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def of_code(code: Any) -> str:
    """Of its bytecode and bound values, which a notebook's code has too; not of what it calls."""
    return hashlib.sha256("\n".join(_parts(code, depth=6)).encode()).hexdigest()


def _parts(thing: Any, depth: int) -> Iterator[str]:
    inner: list[Any] = []
    if isinstance(thing, bytes | str | int | float):
        yield repr(thing)
    elif isinstance(thing, tuple | dict):
        inner = list(thing.items() if isinstance(thing, dict) else thing)
    elif isinstance(thing, functools.partial):
        inner = [thing.func, thing.args, thing.keywords]
    elif isinstance(thing, types.CodeType):
        inner = [thing.co_code, thing.co_names, *thing.co_consts]
    elif isinstance(thing, types.FunctionType):
        bound = inspect.getclosurevars(thing).nonlocals.values()
        inner = [thing.__code__, thing.__defaults__, *(v for v in bound if not isinstance(v, type))]
    elif isinstance(thing, type):
        own = (
            each
            for each in thing.__mro__
            if not each.__module__.startswith(("torch", "durak_agents"))
        )
        inner = [v for each in own for k, v in vars(each).items() if k == "__init__" or k[0] != "_"]
    for each in inner if depth else ():
        yield from _parts(each, depth - 1)
