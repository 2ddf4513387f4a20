"""Finished play on disk, so that a match or a league can go on after a stop."""

import contextlib
import hashlib
import json
import os
import warnings
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from durak_agents.arena.referee import Conduct
from durak_agents.arena.results import MatchResult
from durak_agents.util.reports import write_json
from durak_env.core.jit import Array
from durak_env.util.files import check_version

_DAMAGE = ValueError, LookupError, TypeError
Trace = list[list[int]]  # for each turn in a chunk of deals: the entrant, and its moves' hash


class Part(NamedTuple):
    """What a match keeps of one chunk of deals."""

    outcomes: Array  # (deals, agent's seat)
    draws: int
    truncated: int
    records: str  # as JSON Lines
    conduct: list[Conduct]  # by entrant
    counts: list[dict[str, int]]  # by entrant
    trace: Trace

    def to_dict(self) -> dict[str, Any]:
        conduct = [each.to_dict() for each in self.conduct]
        return self._asdict() | {"outcomes": self.outcomes.tolist(), "conduct": conduct}

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Self:
        fields = {name: data[name] for name in cls._fields}
        fields["outcomes"] = np.array(data["outcomes"], np.float64)
        fields["conduct"] = list(map(Conduct.from_dict, data["conduct"]))
        return cls(**fields)


class Journal:
    """One match: a line with its conditions, and then a line for each chunk of deals as it ends.

    Attributes:
        saved: what the file held when it was opened. By its first deal, each chunk with the
            entrant that it has withdrawn.
    """

    def __init__(self, folder: Path, conditions: dict[str, Any], resume: bool) -> None:
        self._path = folder / "deals.jsonl"
        self._header = json.dumps({"version": 1} | conditions).encode()
        self.saved: dict[int, tuple[Part, int | None]] = {}
        lines = self._path.read_bytes().splitlines() if self._path.exists() else []
        self._begun = len(lines) > 1
        if not self._begun:
            return
        if not resume:
            raise ValueError(
                f"{folder} already holds a match; go on with --resume, or choose another --out"
            )
        self._check_conditions(lines[0])
        for line in lines[1:]:
            with contextlib.suppress(*_DAMAGE):  # cut short by a kill, and so played again
                data = json.loads(line)
                self.saved[int(data["start"])] = Part.from_dict(data), data["withdrawn"]

    def add(self, start: int, finished: tuple[Part, int | None]) -> None:
        """Each entry begins with its line end, so that it is whole after one that is not."""
        part, withdrawn = finished
        if not self._begun:
            self._path.write_bytes(self._header)
            self._begun = True
        entry = {"start": start, "withdrawn": withdrawn} | part.to_dict()
        with self._path.open("ab") as file:
            file.write(b"\n" + json.dumps(entry).encode())
            file.flush()
            os.fsync(file.fileno())

    def _check_conditions(self, line: bytes) -> None:
        try:
            saved = dict(json.loads(line))
        except _DAMAGE:
            raise ValueError(f"{self._path} is damaged in its first line") from None
        check_version(saved, 1)
        for name, value in json.loads(self._header).items():
            if saved.get(name) != value:
                raise ValueError(
                    f"the match in {self._path.parent} has other {name}: "
                    f"{saved.get(name)}, and not {value}"
                )


class SavedMatch(NamedTuple):
    result: MatchResult
    trace: Trace  # of its first chunk


class LeagueStore:
    """Each match in a file of its own, named for the league's `conditions` and its two agents."""

    def __init__(self, folder: Path, conditions: object) -> None:
        self._folder, self._prefix = folder / "matches", _digest(conditions)
        self._folder.mkdir(exist_ok=True)

    @property
    def is_empty(self) -> bool:
        """Whether it has no match that was played under these conditions."""
        return not any(self._folder.glob(f"{self._prefix}-*"))

    def save(self, agents: object, result: MatchResult, trace: Trace) -> None:
        data = result.to_dict() | {"outcomes": result.outcomes.tolist(), "trace": trace}
        write_json(self._path(agents), data, indent=None)

    def find(self, agents: object) -> SavedMatch | None:
        path = self._path(agents)
        try:
            data = json.loads(path.read_bytes())
            return SavedMatch(MatchResult.from_dict(data), data["trace"])
        except FileNotFoundError:
            return None
        except _DAMAGE:
            warnings.warn(f"{path} is damaged, so that match is played again", stacklevel=1)
            return None

    def _path(self, agents: object) -> Path:
        return self._folder / f"{self._prefix}-{_digest(agents)}.json"


def _digest(data: object) -> str:
    return hashlib.sha256(json.dumps(data).encode()).hexdigest()[:16]
