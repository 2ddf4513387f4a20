"""Reading files as people save them, and writing files that are never left half done."""

import contextlib
import io
import json
import os
import re
import time
import tomllib
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import IO, Any, TypeAlias

from durak_env.util.checks import located, whole_number

AnyPath: TypeAlias = str | os.PathLike[str]

MAX_TEXT_BYTES = 16 * 2**20  # of a config, a position or one record
_TYPED_AS = str.maketrans("“”„«»‘’\u00a0", '"""""\'\' ')
_QUOTED = re.compile(  # in JSON or TOML
    r"""
    (?P<plain>  # a comment, or a string in straight quotes: curly ones in it are its text
        \#.* | \\. | "{3}[\s\S]*?"{3} | '{3}[\s\S]*?'{3}
        | (?: "(?:\\.|[^"\\\n])*+" | '[^'\n]*+' ) (?= \s*+ (?:[,:=.\]}\#]|\Z) | [^\S\n]*+\n )
    )
    | ["“”„«»] (?:\\.|[^"“”„«»\\\n])*+ ["“”„«»]? | ['‘’] [^'‘’\n]*+ ['‘’]? | \u00a0
    """,
    re.VERBOSE,
)
_NOT_TEXT = "this is not UTF-8 or UTF-16 text; save it as UTF-8"
_STRING = re.compile(  # in TOML, with the kinds whose backslashes need no thought first
    r"""\#.* | "{3}[\s\S]*?"{3} | '{3}[\s\S]*?'{3} | '[^'\n]*' | (?P<basic>"(?:\\.|[^"\\\n])*+")""",
    re.VERBOSE,
)
_MEANT_ESCAPE = re.compile(r'\\(?:["\\]|u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8})')
_DEEP_KEY = re.compile(  # in TOML, whose parser takes memory by the square of a key's parts
    r"""(?:\.[ \t]*+ (?:[\w-]++ | "(?:\\.|[^"\\\n])*+" | '[^'\n]*+') [ \t]*+){32}""", re.VERBOSE
)
_LOCK_WAITS = (0.01, 0.05, 0.2, 0.5, 1, 1, 2)  # seconds


def user_path(path: AnyPath) -> Path:
    """A path as a user gives it. Every one goes through here, so that `~` is the home folder."""
    text = os.path.expanduser(path)  # noqa: PTH111 (Path's method raises for a file named ~draft)
    if re.search(r"[\0-\x1f]", text) and not Path(text).exists():
        raise ValueError(
            f"the path {text!r} holds a control character, which is what a backslash "
            "before a letter gives in a string; write / between folders"
        )
    return Path(text)


def decode(data: bytes) -> str:
    """UTF-8 or UTF-16, with or without a byte order mark. JSON's rule for these fits TOML too."""
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeError:
        raise ValueError(_NOT_TEXT) from None


@contextlib.contextmanager
def reading(path: AnyPath) -> Iterator[IO[str]]:
    """Open a user's text file, with any line ends. Every ValueError inside names the file."""
    with user_path(path).open("rb") as raw, located(path):
        try:
            yield io.TextIOWrapper(raw, json.detect_encoding(raw.peek(4)))
        except UnicodeError:
            raise ValueError(_NOT_TEXT) from None


def plain_quotes(text: str) -> str:
    """JSON or TOML with straight quotes where a word processor put curly ones round a string."""
    return _QUOTED.sub(lambda found: found["plain"] or found[0].translate(_TYPED_AS), text)


def parse(text: str, loads: Callable[[str], Any]) -> Any:
    """Parse JSON or TOML as people type it."""
    if len(text) > MAX_TEXT_BYTES:
        raise ValueError(f"this is larger than the limit of {MAX_TEXT_BYTES >> 20} MiB")
    text = plain_quotes(text)
    if loads is not json.loads and _DEEP_KEY.search(text):
        raise ValueError("this is nested too deeply: a key has more than 32 parts")
    try:
        return loads(text)
    except RecursionError:
        raise ValueError("this is nested too deeply") from None
    except ValueError as error:
        raise ValueError(f"cannot be read: {error}") from None


def read_toml(path: AnyPath, holds_paths: bool = False) -> dict[str, Any]:
    """A TOML file. If it `holds_paths`, Windows' backslashes in double quotes read as typed."""
    with reading(path) as file:
        text = file.read(MAX_TEXT_BYTES + 1)
        if text.lstrip().startswith("{"):
            raise ValueError("this looks like JSON, such as a record, but TOML is needed here")
        return parse(text, _toml_with_paths if holds_paths else tomllib.loads)


def _toml_with_paths(text: str) -> dict[str, Any]:
    def as_typed(found: re.Match[str]) -> str:
        is_path = "\\" in _MEANT_ESCAPE.sub("", found["basic"] or "")
        return json.dumps(found[0][1:-1], ensure_ascii=False) if is_path else found[0]

    return tomllib.loads(_STRING.sub(as_typed, text))


def check_version(data: Mapping[str, Any], newest: int, key: str = "version") -> None:
    """Refuse a file from a newer release. A typed file may leave its version out."""
    version = whole_number(key, data.get(key, 1), 1)
    if version > newest:
        raise ValueError(
            f"this is from a newer durak-rl ({key} {version}; this one reads up to {newest}); "
            "upgrade durak-rl"
        )


def check_writable(path: AnyPath) -> None:
    """Refuse a path for a result before the work that makes the result."""
    target = user_path(path)
    if target.is_dir():
        raise ValueError(f"{path} is a folder; name a file")
    if not target.exists() and not os.access(target.parent, os.W_OK):
        raise ValueError(f"cannot write {path}: its folder is missing or read-only")


def patiently(change: Callable[[], object]) -> None:
    """Replace or delete a file, waiting a few seconds if it is locked.

    On Windows, nobody may do either while a virus scanner or a reader has the file open.
    """
    for seconds in _LOCK_WAITS:
        with contextlib.suppress(PermissionError):
            change()
            return
        time.sleep(seconds)
    change()


@contextlib.contextmanager
def naming(path: AnyPath, *stand_ins: Path) -> Iterator[None]:
    """Name `path` in an OSError that names no file, as a full disk's, or one of `stand_ins`."""
    try:
        yield
    except OSError as error:
        if error.errno and error.filename in (None, *map(str, stand_ins)):
            raise OSError(error.errno, error.strerror, os.fspath(path)) from None
        raise


@contextlib.contextmanager
def writing(path: AnyPath) -> Iterator[IO[bytes]]:
    """Write a file atomically: on any error, what was at `path` stays as it was."""
    check_writable(path)
    target = user_path(path)
    if target.exists() and not target.is_file():  # a pipe or a device cannot be replaced
        with naming(target), target.open("wb") as file:
            yield file
        return
    target = target.resolve()
    draft = target.with_name(f".{target.name}.{os.getpid()}.tmp")
    try:
        with naming(target, draft):
            with draft.open("wb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            patiently(lambda: draft.replace(target))
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()
