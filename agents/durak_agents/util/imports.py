"""Finding a user's class by `package.module:Name`."""

import functools
import importlib
import re
import sys
from pathlib import Path
from typing import Any

from durak_agents.util.isolation import package_for
from durak_env.util.files import user_path

IMPORT_PATH = re.compile(r"(?:(.*[/\\]))?([\w.-]+?)(?:\.py)?:([A-Za-z_][\w.]*)")
_UNIMPORTABLE: dict[str, Any] = {}  # lambdas and local classes, by the names that they were given


def name_for(code: Any) -> str:
    """The name under which `import_named` finds a class or a function, at least in this process."""
    if isinstance(code, functools.partial) and isinstance(code.func, type) and not code.args:
        return ",".join([name_for(code.func), *(f"{k}={v}" for k, v in code.keywords.items())])
    module, name = code.__module__, getattr(code, "__qualname__", type(code).__qualname__)
    if getattr(sys.modules.get(module), name, None) is code:
        return f"{module}:{name}"
    known = (path for path, each in _UNIMPORTABLE.items() if each is code)
    path = next(known, f"{module}:{name}#{len(_UNIMPORTABLE)}")
    _UNIMPORTABLE[path] = code
    return path


def short_name(path: str) -> str:
    """Of `module:Name,option=1`, the part that stays the same from process to process."""
    return re.sub(r"#\d+", "", path.partition(",")[0].rpartition(":")[2])


def import_named(path: str) -> Any:
    """The object at `module:Name` or `folder/file.py:Name`. The working folder is searched too."""
    if path in _UNIMPORTABLE:
        return _UNIMPORTABLE[path]
    found = IMPORT_PATH.fullmatch(path)
    if not found:
        raise ValueError(f"{path!r} should have the form module:Name")
    folder, module_name, name = found.groups("")
    home = user_path(folder).resolve()
    for each in map(str, (Path.cwd().resolve(), home)):  # so ./bot.py is found before v1/bot.py
        if each not in sys.path:  # pickle, for one, looks there
            sys.path.append(each)
    importlib.invalidate_caches()
    package = "" if home == Path.cwd().resolve() else f"{package_for(home)}."
    try:
        module = importlib.import_module(package + module_name)
    except (Exception, SystemExit) as error:
        cause = f"{type(error).__name__}: {error}".replace(package, "")
        raise ValueError(f"cannot import {module_name} from {home}: {cause}") from error
    try:
        return functools.reduce(getattr, name.split("."), module)
    except AttributeError:
        where = getattr(module, "__file__", module_name)
        raise ValueError(f"{where} has no {name}") from None
