"""Keeping standard output for results."""

import contextlib
import os
import sys
from collections.abc import Iterator


@contextlib.contextmanager
def prints_to_stderr() -> Iterator[None]:
    """Whatever is printed inside, by Python, C or a child process, goes to standard error."""
    output = sys.stdout
    output.flush()
    kept = os.dup(1)
    os.dup2(2, 1)
    try:
        with contextlib.redirect_stdout(sys.stderr):
            yield
    finally:
        output.flush()
        os.dup2(kept, 1)
        os.close(kept)
