"""Telling a failure in code, which needs its traceback, from bad input, which needs one line."""

import contextlib
import os
import sysconfig
import traceback
from collections.abc import Iterator
from pathlib import Path

import durak_env

_OURS = (f"{Path(__file__).parent.parent}{os.sep}", f"{Path(durak_env.__file__).parent}{os.sep}")
_LIBRARIES = tuple(sysconfig.get_path(kind) for kind in ("stdlib", "purelib", "platlib"))


class NotFinite(FloatingPointError, ValueError):
    """A network's numbers have become NaN or infinite."""


class CodeFailure(ValueError):
    """Code has failed, a user's or ours. Its cause is the original exception."""


@contextlib.contextmanager
def blaming(code: str) -> Iterator[None]:
    """Turn any failure inside into a CodeFailure that names `code`, and the line if it can."""
    try:
        yield
    except (Exception, SystemExit) as error:
        raise CodeFailure(failure(code, error)) from error


def failure(code: str, error: BaseException) -> str:
    theirs = _users_frames(error)
    place = f" at {Path(theirs[-1].filename).name}:{theirs[-1].lineno}" if theirs else ""
    return f"{code} failed{place} with {type(error).__name__}: {error}"


def arose_in_code(error: BaseException) -> bool:
    """Whether it needs a traceback. Bad input is what a `raise` refuses, outside a user's files."""
    slip = isinstance(error, ValueError) and not _raised_in(error)  # as from NumPy, or unpacking
    return slip or _blames_code(error) or vars(error).get("arose_in_code", False)


def keep_blame(error: BaseException) -> None:
    """Before it is sent to another process, which gets its traceback only as text."""
    vars(error)["arose_in_code"] = arose_in_code(error)


def _blames_code(error: BaseException | None) -> bool:
    if error is None:
        return False
    cause = error.__cause__
    refusal = isinstance(cause, ValueError) and _raised_in(cause).startswith(_OURS)
    failed = isinstance(error, CodeFailure) and not refusal
    return failed or bool(_users_frames(error)) or _blames_code(cause)


def _raised_in(error: BaseException) -> str:
    """The file whose `raise` statement made it, or "" if none did."""
    frames = traceback.extract_tb(error.__traceback__)
    return frames[-1].filename if frames and (frames[-1].line or "").startswith("raise") else ""


def _users_frames(error: BaseException) -> list[traceback.FrameSummary]:
    frames = traceback.extract_tb(error.__traceback__)
    others = (*_OURS, *_LIBRARIES, "<frozen", "<string>")  # the last is what dataclasses generate
    return [frame for frame in frames if not frame.filename.startswith(others)]
