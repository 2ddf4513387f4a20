"""Errors that name the user's code in which they arose."""

import contextlib
import sysconfig
import traceback
from collections.abc import Iterator
from pathlib import Path

import durak_env

_LIBRARIES = (
    *(sysconfig.get_path(kind) for kind in ("stdlib", "purelib", "platlib")),
    str(Path(__file__).parent.parent),
    str(Path(durak_env.__file__).parent),
)


class NotFinite(FloatingPointError, ValueError):
    """A network's numbers have become NaN or infinite."""


@contextlib.contextmanager
def blaming(code: str) -> Iterator[None]:
    """Turn any failure inside into a ValueError that names `code`, and the line if it can."""
    try:
        yield
    except (Exception, SystemExit) as error:
        raise ValueError(failure(code, error)) from error


def failure(code: str, error: BaseException) -> str:
    frames = traceback.extract_tb(error.__traceback__)
    theirs = [frame for frame in frames if not frame.filename.startswith((*_LIBRARIES, "<frozen"))]
    place = f" at {Path(theirs[-1].filename).name}:{theirs[-1].lineno}" if theirs else ""
    return f"{code} failed{place} with {type(error).__name__}: {error}"
