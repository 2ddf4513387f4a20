"""A match's folder: its finished deals, and what they were played by."""

import contextlib
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from durak_agents.arena.lineup import Finished, Lineup
from durak_agents.arena.referee import Conduct
from durak_agents.registry import Spec
from durak_agents.util.fingerprints import edited
from durak_agents.util.journal import Journal
from durak_agents.util.version import __version__
from durak_env.core.jit import Array

VERSION = 2
JOURNAL, RECORDS, RESULT = "deals.jsonl", "games.jsonl", "match.json"
DAMAGE = ValueError, LookupError, TypeError, RecursionError
_IN_VERSION_1: dict[str, Any] = {"traced": 0, "release": "0.3.0", "version": 1}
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
    traced: int = 0  # the deals that the trace is of, if not all
    release: str = __version__
    version: int = VERSION  # of the folder that it was played for

    def to_dict(self) -> dict[str, Any]:
        conduct = [each.to_dict() for each in self.conduct]
        return self._asdict() | {"outcomes": self.outcomes.tolist(), "conduct": conduct}

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Self:
        fields = {name: (_IN_VERSION_1 | data)[name] for name in cls._fields}
        fields["outcomes"] = np.array(data["outcomes"], np.float64)
        fields["conduct"] = list(map(Conduct.from_dict, data["conduct"]))
        return cls(**fields)


class MatchStore:
    """Refuses a folder whose match had other conditions, or whose files are not a match's.

    Attributes:
        parts: the finished chunks by their deals, each with the entrant that it has withdrawn.
        edits: by entrant, its files that have changed since those were played.
        trusted_edits: those of all entrants, with the edits that are on record already.
    """

    def __init__(self, folder: Path, lineup: Lineup, seed: int, sprt: object = None) -> None:
        self.folder, self._lineup = folder, lineup
        self._journal = Journal(folder / JOURNAL, VERSION)
        self.parts: dict[range, Finished[Part]] = {}
        for entry in self._journal.entries():
            with contextlib.suppress(*DAMAGE):  # it is then played again
                part = Part.from_dict(entry)
                deals = range(entry["start"], entry["start"] + len(part.outcomes))
                self.parts[deals] = part, entry["withdrawn"]
        for path in (folder / name for name in (JOURNAL, RECORDS, RESULT)):
            if path.exists() and "agents" not in self._journal.header:
                raise ValueError(f"{path} is not a match's; choose another --out")

        self._conditions = conditions_of(lineup, seed) | {"sprt": sprt}
        self.fingerprints = [each.fingerprint for each in lineup.entrants]
        if self._journal.header.get("version") == 1:
            self._journal.header = self._from_version_1(lineup)
        header = self._journal.header if self.parts else {}
        then = header.get("fingerprints", self.fingerprints)
        self.edits = list(map(edited, then, self.fingerprints))
        for edits, entrant in zip(self.edits, lineup.entrants, strict=False):
            edits += entrant.unchecked if lineup.at_once and self.parts else []
        self.trusted_edits = tuple(sorted(set(header.get("trusted_edits", ())).union(*self.edits)))

    @property
    def deals(self) -> int | None:
        """How many it was last asked for."""
        return self._journal.header.get("deals")

    @property
    def reached(self) -> int:
        """Where its last chunk ends."""
        return max((each.stop for each in self.parts), default=0)

    @property
    def finished(self) -> int:
        """How many deals it holds."""
        return sum(map(len, self.fitting(self.reached)))

    def fitting(self, deals: int) -> dict[range, Finished[Part]]:
        """The chunks that stand in a match of this length. No two overlap."""
        fitting, reached = {}, 0
        for chunk in sorted(self.parts, key=lambda each: (each.start, -each.stop)):
            # A user's code cannot take up a chunk in the middle, so one that was cut begins again.
            is_cut = chunk.stop < min(self._lineup.chunk_end(chunk.start), deals)
            is_whole = not is_cut or self.parts[chunk][0].version == 1
            if is_whole and reached <= chunk.start and chunk.stop <= deals:
                fitting[chunk], reached = self.parts[chunk], chunk.stop
        return fitting

    def traces(self, before: int, of_version_1: bool) -> dict[range, Trace]:
        """Of the chunks that begin before this deal, if they can be played again as they were."""
        return {
            range(chunk.start, chunk.start + (part.traced or len(chunk))): part.trace
            for chunk, (part, _) in self.parts.items()
            if chunk.start < before and part.trace and (part.version == 1) == of_version_1
            if not (of_version_1 and any(each.forfeits for each in part.conduct))
        }

    def check_conditions(self) -> None:
        if self.parts:
            self._journal.check_same(self._conditions)

    def begin(self, deals: int) -> None:
        """Go on under today's fingerprints, with any edits on record."""
        self.folder.mkdir(parents=True, exist_ok=True)
        more = {"fingerprints": self.fingerprints, "trusted_edits": self.trusted_edits}
        self._journal.write_header(self._conditions | {"deals": deals} | more)

    def add(self, deals: range, finished: Finished[Part], edits: Iterable[str] = ()) -> None:
        if new := set(edits).difference(self.trusted_edits):
            self.trusted_edits = tuple(sorted(new.union(self.trusted_edits)))
            self.begin(self._journal.header["deals"])
        part, withdrawn = finished
        self._journal.add({"start": deals.start, "withdrawn": withdrawn} | part.to_dict())

    def _from_version_1(self, lineup: Lineup) -> dict[str, Any]:
        """It has the checksums of built-in agents alone, and not the number of deals."""
        header, fingerprints = self._journal.header, []
        for entrant, checksum in zip(lineup.entrants, header["weights"], strict=False):
            same = not checksum or checksum == entrant.agent.checksum
            fingerprints.append(entrant.fingerprint | ({} if same else {entrant.name: checksum}))
        deals = None
        with contextlib.suppress(FileNotFoundError, *DAMAGE):  # only a finished match says
            deals = max(self.reached, json.loads((self.folder / RESULT).read_bytes())["deals"])
        agents = [
            Spec(name).identity if entrant.spec else name
            for name, entrant in zip(header["agents"], lineup.entrants, strict=False)
        ]
        agents += header["agents"][len(agents) :]
        return header | {"agents": agents, "deals": deals, "fingerprints": fingerprints}


def conditions_of(lineup: Lineup, seed: int) -> dict[str, Any]:
    """What must be the same for a match to go on."""
    return {
        "agents": [each.identity for each in lineup.entrants],
        "rules": vars(lineup.rules),
        "seed": seed,
        "terms": lineup.terms._asdict(),
    }
