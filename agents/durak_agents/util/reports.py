"""Results as files: JSON, CSV that opens as it should in a spreadsheet, and checksums."""

import csv
import hashlib
import io
import json
from collections.abc import Iterable
from pathlib import Path

from durak_env.util.files import AnyPath, writing


def write_json(path: AnyPath, data: object, indent: int | None = 2) -> None:
    with writing(path) as file:
        file.write(f"{json.dumps(data, indent=indent, default=repr)}\n".encode())


def write_csv(path: AnyPath, rows: Iterable[Iterable[object]]) -> None:
    """Text that a spreadsheet would run as a formula gets an apostrophe in front."""
    text = io.StringIO()
    csv.writer(text).writerows(map(_inert, row) for row in rows)
    with writing(path) as file:
        file.write(text.getvalue().encode("utf-8-sig"))  # without the mark, Excel guesses


def _inert(cell: object) -> object:
    risky = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if risky else cell


def checksum_of(path: str | Path) -> str:
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
