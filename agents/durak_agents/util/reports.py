"""Results as files: JSON, CSV that opens as it should in a spreadsheet, and checksums."""

import codecs
import csv
import functools
import hashlib
import io
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from durak_env.util.files import AnyPath, writing
from durak_env.util.text import utf8


def write_json(path: AnyPath, data: object, indent: int | None = 2, default: Any = None) -> None:
    """`indent` and `default` are as for `json.dumps`."""
    text = json.dumps(data, ensure_ascii=False, indent=indent, default=default)
    with writing(path) as file:
        file.write(utf8(f"{text}\n"))


def write_csv(path: AnyPath, rows: Iterable[Iterable[object]], for_excel: bool = True) -> None:
    """Text that a spreadsheet would run as a formula gets an apostrophe in front.

    Excel needs a mark to read more than ASCII, which `csv` takes for part of the first name.
    """
    csv.writer(text := io.StringIO()).writerows(map(_inert, row) for row in rows)
    data = utf8(text.getvalue())
    with writing(path) as file:
        file.write(codecs.BOM_UTF8 * (for_excel and not data.isascii()) + data)


def _inert(cell: object) -> object:
    risky = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if risky else cell


def checksum_of(path: str | Path) -> str:
    """A large file is read again only once the system says that it has changed."""
    stat = Path(path).stat()
    is_large = stat.st_size > 2**24
    mark = stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns
    return (_checksum if is_large else _checksum.__wrapped__)(path, mark)


@functools.lru_cache
def _checksum(path: str | Path, mark: object) -> str:
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
