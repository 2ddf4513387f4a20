"""An agent's answers to puzzles, kept in a folder as they come."""

import contextlib
import hashlib
from collections import Counter
from pathlib import Path
from typing import Any

from durak_agents.analysis.puzzle_sets import Puzzle
from durak_agents.arena.entrants import Entrant
from durak_agents.util.fingerprints import check_unedited, edited
from durak_agents.util.journal import Journal
from durak_env.notation.moves import Move

Answer = tuple[int, Move | None, Counter[str]]  # the puzzle's index, the move, and what was counted


class PuzzleStore:
    """Refuses a folder that holds the answers of another agent, or to another set.

    Attributes:
        count: how many puzzles the folder was last asked for, if it has answers.
        trusted_edits: the agent's files that have changed since the first of those.
    """

    def __init__(
        self, folder: Path, entrant: Entrant, seed: int | None, resume: bool, trust_edits: bool
    ) -> None:
        self._journal = Journal(folder / "answers.jsonl", version=1)
        if self._journal.header and "agent" not in self._journal.header:
            raise ValueError(f"{self._journal.path} is not from puzzles; choose another --out")
        agent = entrant.spec.identity if entrant.spec else entrant.name
        self._header = {"agent": agent, "seed": seed}
        then: dict[str, Any] = self._journal.header if any(self._journal.entries()) else {}
        if then:
            if not resume:
                advice = "go on with --resume, or choose another --out"
                raise ValueError(f"{folder} already holds answers; {advice}")
            self._journal.check_same(self._header)
        self._fingerprint, self._keys = entrant.fingerprint, list[str]()
        edits = edited(then.get("fingerprint", self._fingerprint), self._fingerprint)
        check_unedited(edits, folder, trust_edits)
        self.count: int | None = then.get("count")
        self.trusted_edits = tuple(sorted({*then.get("trusted_edits", ()), *edits}))

    def begin(self, puzzles: list[Puzzle]) -> list[Answer]:
        """Go on with these puzzles, and return the answers that are kept for them."""
        more = {"fingerprint": self._fingerprint, "trusted_edits": self.trusted_edits}
        self._journal.write_header(self._header | {"count": len(puzzles)} | more)
        # An answer is filed under its prompt, since a release may change the puzzles of a seed.
        self._keys = [hashlib.sha256(each.view.prompt().encode()).hexdigest() for each in puzzles]
        indices, kept = {key: index for index, key in enumerate(self._keys)}, {}
        for entry in self._journal.entries():
            with contextlib.suppress(LookupError, TypeError, ValueError):  # damaged, or not asked
                index, move = indices[entry["prompt"]], entry["move"] and Move(entry["move"])
                kept[index] = index, move, Counter(entry["counts"])
        return list(kept.values())

    def add(self, answer: Answer) -> None:
        index, move, counts = answer
        self._journal.add({"prompt": self._keys[index], "move": move, "counts": counts})
