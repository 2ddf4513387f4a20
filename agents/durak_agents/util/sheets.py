"""CSV files that open as they should in a spreadsheet."""

import csv
import io
from collections.abc import Iterable

from durak_env.util.files import AnyPath, writing


def write_csv(path: AnyPath, rows: Iterable[Iterable[object]]) -> None:
    """Text that a spreadsheet would run as a formula gets an apostrophe in front."""
    text = io.StringIO()
    csv.writer(text).writerows(map(_inert, row) for row in rows)
    with writing(path) as file:
        file.write(text.getvalue().encode("utf-8-sig"))  # without the mark, Excel guesses


def _inert(cell: object) -> object:
    risky = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if risky else cell
