"""Finished work on disk, so that it can go on after a stop."""

import contextlib
import json
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from durak_env.util.checks import located
from durak_env.util.files import check_version, naming, writing


class Journal:
    """A JSON Lines file: a header with the conditions, and then an entry for each piece of work.

    Attributes:
        header: as the file has it; empty if there is no file.
    """

    def __init__(self, path: Path, version: int) -> None:
        self.path, self._version = path, version
        self.header: dict[str, Any] = {}
        if path.exists():
            with path.open("rb") as file, located(path):
                header = _parsed(file.readline())
                if not header or "version" not in header:
                    raise ValueError("this is damaged, or not durak-rl's; choose another --out")
                check_version(header, version)
            self.header = header

    def entries(self) -> Iterator[dict[str, Any]]:
        """Those that are whole. A kill may have cut one short."""
        with contextlib.suppress(FileNotFoundError), self.path.open("rb") as file:
            file.readline()
            with located(self.path):
                yield from filter(None, map(_parsed, file))

    def check_same(self, conditions: Mapping[str, Any]) -> None:
        """Refuse to go on under other conditions than the header's."""
        for name, value in json.loads(json.dumps(conditions)).items():
            if self.header.get(name, value) != value:
                then = self.header[name]
                raise ValueError(f"{self.path.parent} has other {name}: {then}, and not {value}")

    def write_header(self, header: Mapping[str, Any]) -> None:
        """Begin the file, or give its entries a new header."""
        header = json.loads(json.dumps({"version": self._version, **header}))
        if header != self.header:
            with writing(self.path) as file:
                file.write(json.dumps(header).encode())
                file.writelines(map(_line, self.entries()))
            self.header = header

    def add(self, entry: Mapping[str, Any]) -> None:
        with naming(self.path), self.path.open("ab") as file:
            file.write(_line(entry))
            file.flush()
            os.fsync(file.fileno())


def _line(entry: Mapping[str, Any]) -> bytes:
    """It begins with the line end, so that it is whole after one that is not."""
    return b"\n" + json.dumps(entry).encode()


def _parsed(line: bytes) -> dict[str, Any] | None:
    try:
        return dict(json.loads(line))
    except RecursionError:
        raise ValueError("this is nested too deeply") from None
    except (ValueError, TypeError):
        return None
