"""An agent's score on endgames with a proven answer."""

import contextlib
import dataclasses
import hashlib
from collections import Counter
from collections.abc import Generator, Sequence
from typing import Any

import numpy as np

from durak_agents.analysis.puzzle_sets import COUNT, FIXED_SET, RULES, Puzzle, puzzle_set
from durak_agents.arena.entrants import Entrant
from durak_agents.arena.matches import check_resuming, telling_how_to_go_on
from durak_agents.arena.results import percent, remarks
from durak_agents.arena.stats import interval
from durak_agents.bots.chat import Chat
from durak_agents.registry import AgentLike
from durak_agents.util.fingerprints import check_unedited, edited
from durak_agents.util.folders import free_folder, locked
from durak_agents.util.isolation import one_torch_thread, prints_to_stderr, seeded_globals
from durak_agents.util.journal import Journal
from durak_agents.util.progress import Bar
from durak_agents.util.version import __version__
from durak_env.batch.agent import checked_actions
from durak_env.batch.batched import Failure
from durak_env.batch.views import Views
from durak_env.game.prompt import PROMPT_VERSION
from durak_env.notation.moves import Move
from durak_env.util.files import AnyPath
from durak_env.util.text import printable

_BATCH = 20  # puzzles that a quick agent is asked together


@dataclasses.dataclass(frozen=True)
class Score:
    """The share of `count` puzzles that was `solved`, and the share that `guessing` expects."""

    count: int
    solved: float
    ci95: tuple[float, float]
    guessing: float

    def __str__(self) -> str:
        share = percent(self.solved, self.ci95)
        return f"{share} of {self.count:,}; guessing gives {self.guessing:.1%}"


@dataclasses.dataclass(frozen=True, repr=False)
class PuzzleResult:
    """What `puzzles` returns.

    Attributes:
        puzzles: those that were asked
        moves: the answer to each, or None where a language model gave no usable one
        counts: what the agent has counted, such as tokens
        trusted_edits: the agent's files that changed between its answers, by `trust_edits`
    """

    agent: str
    seed: int | None
    puzzles: Sequence[Puzzle]
    moves: Sequence[Move | None]
    counts: dict[str, int]
    trusted_edits: tuple[str, ...] = ()

    @property
    def solved(self) -> float:
        """The share of the puzzles whose answer wins."""
        return self.score().solved

    @property
    def grades(self) -> dict[int, Score]:
        return {grade: self.score(grade) for grade in sorted({p.grade for p in self.puzzles})}

    def score(self, grade: int | None = None) -> Score:
        """The share solved, with its interval and what guessing would get.

        Args:
            grade: from 1 to 4, or None for all the puzzles
        """
        asked = zip(self.puzzles, self.moves, strict=True)
        rows = [
            (move in puzzle.winning, len(puzzle.winning) / len(puzzle.view.legal_moves()))
            for puzzle, move in asked
            if grade in (None, puzzle.grade)
        ]
        if not rows:
            raise ValueError(f"no puzzle of grade {grade!r} was asked")
        right, odds = np.array(rows).T
        return Score(len(rows), float(right.mean()), interval(right), float(odds.mean()))

    def to_dict(self) -> dict[str, Any]:
        return {
            "agent": self.agent,
            "set": FIXED_SET if self.seed is None else "fresh",
            "seed": self.seed,
            **vars(self.score()),
            "grades": [{"grade": grade, **vars(each)} for grade, each in self.grades.items()],
            "counts": self.counts,
            "moves": list(self.moves),
            "trusted_edits": self.trusted_edits,
            "prompt_version": PROMPT_VERSION,
            "version": __version__,
        }

    def __repr__(self) -> str:
        source = FIXED_SET if self.seed is None else f"fresh puzzles of seed {self.seed}"
        lines = [f"{self.agent} on {source}: solved {self.score()}"]
        lines += [f"  grade {grade}: {score}" for grade, score in self.grades.items()]
        lines += remarks([(self.agent, self.counts)], self.trusted_edits)
        return printable("\n".join(lines))


def puzzles(
    agent: AgentLike,
    count: int | None = None,
    seed: int | None = None,
    progress: bool = False,
    out: AnyPath | None = None,
    resume: bool = False,
    trust_edits: bool = False,
) -> PuzzleResult:
    """Ask an agent for one move in each of some endgames, and count the moves that win.

    An error or Ctrl-C carries the score so far as a note.

    Args:
        agent: an agent or a spec.
        count: how many puzzles, from the start of the set: 1,000, or as before with `resume`.
        seed: None for the fixed set, or a number for fresh puzzles.
        progress: whether to show a bar.
        out: a folder that gets each answer as it comes. A language model's answers cost money,
            and so go to a new runs/puzzles-N by default.
        resume: whether to ask only the puzzles that `out` lacks.
        trust_edits: whether to resume although the agent's files have changed. The result says so.
    """
    check_resuming(out, resume)
    if trust_edits and not resume:
        raise ValueError("trust_edits is for going on after an edit: add --resume")
    entrant = Entrant.of(agent, RULES)
    if out is None and entrant.at_once:
        out = free_folder("puzzles")
    with contextlib.nullcontext() if out is None else locked(out) as folder:
        journal = folder and Journal(folder / "answers.jsonl", version=1)
        header = _header(journal, entrant, seed, resume, trust_edits) if journal else {}
        count = header.get("count", COUNT) if count is None else count
        questions, edits = puzzle_set(count, seed, progress), header.get("trusted_edits", ())
        answers = _kept(journal, questions) if journal else {}

        def result() -> PuzzleResult:
            asked, moves, counts = [], [], Counter[str]()
            for index, (move, counted) in sorted(answers.items()):
                asked.append(questions[index])
                moves.append(move)
                counts.update(counted)
            return PuzzleResult(entrant.name, seed, asked, moves, dict(counts), edits)

        coming = _answers(entrant, questions, [i for i in range(count) if i not in answers])
        with Bar("puzzles", progress) as bar, telling_how_to_go_on(out), contextlib.closing(coming):
            if journal:
                journal.write_header(header | {"count": len(questions)})
                bar.say(f"answers are kept in {out}, which has {len(answers):,} of {count:,}")
            try:
                for index, move, counts in coming:
                    answers[index] = move, counts
                    if journal:
                        prompt = _key(questions[index])
                        journal.add({"prompt": prompt, "move": move, "counts": counts})
                    bar.update(len(answers) / count)
            except (Exception, KeyboardInterrupt) as error:
                if answers:
                    error.add_note(f"so far, {result()}")
                raise
    return result()


def _header(
    journal: Journal, entrant: Entrant, seed: int | None, resume: bool, trust_edits: bool
) -> dict[str, Any]:
    """What the journal goes on under. Refuses the answers of another agent, or to another set."""
    if journal.header and "agent" not in journal.header:
        raise ValueError(f"{journal.path} is not from puzzles; choose another --out")
    conditions = {"agent": entrant.identity, "seed": seed}
    folder, now = journal.path.parent, entrant.fingerprint
    if not any(journal.entries()):
        return (
            (journal.header if resume else {})
            | conditions
            | {"fingerprint": now, "trusted_edits": ()}
        )
    if not resume:
        advice = "go on with --resume, or choose another --out"
        raise ValueError(f"{folder} already holds answers; {advice}")
    journal.check_same(conditions)
    edits = edited(journal.header["fingerprint"], now) + entrant.unchecked
    check_unedited(edits, folder, trust_edits)
    trusted = tuple(sorted({*journal.header["trusted_edits"], *edits}))
    return journal.header | {"fingerprint": now, "trusted_edits": trusted}


def _key(puzzle: Puzzle) -> str:
    """An answer is filed under its prompt, since a release may change the puzzles of a seed."""
    return hashlib.sha256(puzzle.view.prompt().encode()).hexdigest()


def _kept(journal: Journal, questions: list[Puzzle]) -> dict[int, tuple[Move | None, Counter[str]]]:
    """By the puzzle's index: the move, and what the agent has counted for it."""
    indices, answers = {_key(puzzle): index for index, puzzle in enumerate(questions)}, {}
    for entry in journal.entries():
        with contextlib.suppress(LookupError, TypeError, ValueError):  # damaged, or not asked
            move = entry["move"] and Move(entry["move"])
            answers[indices[entry["prompt"]]] = move, Counter(entry["counts"])
    return answers


def _answers(
    entrant: Entrant, questions: list[Puzzle], indices: list[int]
) -> Generator[tuple[int, Move | None, Counter[str]], None, None]:
    """To the puzzles at these indices, as they come. A random move for want of one is none."""
    with prints_to_stderr(), one_torch_thread(), seeded_globals(0):
        player = entrant.player(0)
        if isinstance(player, Chat):
            for row, move, counts in player.answers(Views.of(questions[i].view for i in indices)):
                yield indices[row], move, counts
            return
        size = max(player.at_once, 1) if player.slow else _BATCH
        for batch in (indices[start : start + size] for start in range(0, len(indices), size)):
            views = Views.of(questions[index].view for index in batch)
            views.turns = np.array(batch)
            try:
                actions = checked_actions(player, views, np.arange(len(batch)), views.turns)
            except Failure as failure:
                place = "" if failure.row is None else f" (puzzle {batch[failure.row] + 1})"
                raise ValueError(f"agent {player.name}{place} {failure}") from failure
            for index, action in zip(batch, actions, strict=True):
                move = None if index in player.fallbacks else RULES.moves[action]
                yield index, move, player.counts.copy()
                player.counts.clear()
