"""Keeping standard output for results."""

import contextlib
import os
import sys
import threading
from collections.abc import Iterator

_lock, _undo = threading.Lock(), contextlib.ExitStack()
_users = 0  # threads may leave in any order, so the last one puts the stream back


@contextlib.contextmanager
def prints_to_stderr() -> Iterator[None]:
    """Whatever is printed inside, by Python or by a child process, goes to standard error."""
    global _users
    with _lock:
        if not _users and sys.stdout:
            sys.stdout.flush()
            _undo.callback(os.close, kept := os.dup(1))
            _undo.callback(os.dup2, kept, 1)
            _undo.callback(sys.stdout.flush)
            os.dup2(2, 1)
            _undo.enter_context(contextlib.redirect_stdout(sys.stderr))
        _users += 1
    try:
        yield
    finally:
        with _lock:
            _users -= 1
            if not _users:
                _undo.close()
