"""Finding a user's class by `package.module:Name`."""

import functools
import importlib
import re
import sys
from pathlib import Path
from typing import Any

IMPORT_PATH = re.compile(r"(?:(.*[/\\]))?([\w.-]+?)(?:\.py)?:([A-Za-z_][\w.]*)")


def import_named(path: str) -> Any:
    """The object at `module:Name` or `folder/file.py:Name`. The working folder is searched too."""
    found = IMPORT_PATH.fullmatch(path)
    if not found:
        raise ValueError(f"{path!r} should have the form module:Name")
    folder, module_name, name = found.groups("")
    if (home := str(Path(folder).expanduser().resolve())) not in sys.path:
        sys.path.append(home)
    importlib.invalidate_caches()
    try:
        module = importlib.import_module(module_name)
    except Exception as error:
        raise ValueError(f"cannot import {module_name}: {type(error).__name__}: {error}") from error
    try:
        return functools.reduce(getattr, name.split("."), module)
    except AttributeError:
        where = getattr(module, "__file__", module_name)
        raise ValueError(f"{where} has no {name}") from None
