"""Telling a failure in code, which needs its traceback, from bad input, which needs one line."""

import contextlib
import dis
import os
import sysconfig
import traceback
from collections.abc import Iterator
from pathlib import Path

import durak_env
from durak_env.util.checks import located

_OURS = (f"{Path(__file__).parent.parent}{os.sep}", f"{Path(durak_env.__file__).parent}{os.sep}")
_LIBRARIES = tuple(sysconfig.get_path(kind) for kind in ("stdlib", "purelib", "platlib"))
_NOT_A_USERS = (*_OURS, *_LIBRARIES, "<frozen", "<string>")  # the last: what dataclasses generate
_MARK = "arose_in_code"


class NotFinite(FloatingPointError, ValueError):
    """A network's numbers have become NaN or infinite."""


@contextlib.contextmanager
def blaming(what: str) -> Iterator[None]:
    """Around a call of a user's code. An exception keeps its type, and a note names `what`.

    Our own refusal, as of what that code has returned, gets `what` in front of its message.
    """
    try:
        yield
    except (Exception, SystemExit) as error:
        file, _ = _frames(error)[-1]
        if isinstance(error, ValueError) and file.startswith(_OURS) and not _users_frames(error):
            with located(what):
                raise
        error.add_note(f"this arose in {what}")
        vars(error)[_MARK] = True  # installed code looks like a library's
        raise


def failure(what: str, error: BaseException) -> str:
    """One line for an exception that cannot be passed on, with its place in a user's files."""
    places = [f" at {Path(file).name}:{line}" for file, line in _users_frames(error)]
    return f"{what} failed{''.join(places[-1:])} with {type(error).__name__}: {error}"


def failure_in_code(error: BaseException) -> BaseException | None:
    """The exception whose traceback a command shows: `error` or a cause. None for bad input."""
    link: BaseException | None = error
    while link is not None and not (_MARK in vars(link) or _users_frames(link)):
        link = link.__cause__
    return error if link is None and not _is_bad_input(error) else link


def keep_blame(error: BaseException) -> None:
    """Before it is sent to another process, which gets its traceback only as text."""
    if failure_in_code(error) is not None:
        vars(error)[_MARK] = True


def _is_bad_input(error: BaseException) -> bool:
    """A ValueError that no `raise` has made, as from NumPy or from unpacking, is a slip of ours."""
    last = error.__traceback__
    while last and last.tb_next:
        last = last.tb_next
    if last and isinstance(error, ValueError):
        return dis.opname[last.tb_frame.f_code.co_code[last.tb_lasti]] == "RAISE_VARARGS"
    return isinstance(error, ValueError | OSError | FloatingPointError)


def _frames(error: BaseException) -> list[tuple[str, int]]:
    """Each file and line that it has passed through, the innermost last."""
    frames = traceback.walk_tb(error.__traceback__)
    return [(frame.f_code.co_filename, line) for frame, line in frames]


def _users_frames(error: BaseException) -> list[tuple[str, int]]:
    return [(file, line) for file, line in _frames(error) if not file.startswith(_NOT_A_USERS)]
