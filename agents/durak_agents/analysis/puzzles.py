"""An agent's score on endgames with a proven answer."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

from durak_agents.analysis.puzzle_sets import FIXED_SET, RULES, Puzzle, puzzle_set
from durak_agents.arena.entrants import Entrant
from durak_agents.arena.results import percent
from durak_agents.arena.stats import interval
from durak_agents.bots.chat import Chat
from durak_agents.registry import AgentLike
from durak_agents.util.isolation import one_torch_thread, prints_to_stderr, seeded_globals
from durak_agents.util.progress import Bar
from durak_agents.util.version import __version__
from durak_env.batch.agent import checked_actions
from durak_env.batch.batched import BatchedAgent, Failure
from durak_env.batch.views import Views
from durak_env.game.prompt import PROMPT_VERSION
from durak_env.notation.moves import Move

_BATCH = 20  # puzzles that an agent is asked together, unless it takes more at once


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
    """

    agent: str
    seed: int | None
    puzzles: Sequence[Puzzle]
    moves: Sequence[Move | None]
    counts: dict[str, int]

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
            "prompt_version": PROMPT_VERSION,
            "version": __version__,
        }

    def __repr__(self) -> str:
        source = FIXED_SET if self.seed is None else f"fresh puzzles of seed {self.seed}"
        lines = [f"{self.agent} on {source}: solved {self.score()}"]
        lines += [f"  grade {grade}: {score}" for grade, score in self.grades.items()]
        counts = [f"{count:,} {name.replace('_', ' ')}" for name, count in self.counts.items()]
        return "\n".join(lines + [", ".join(counts)] * bool(counts))


def puzzles(
    agent: AgentLike, count: int = 1000, seed: int | None = None, progress: bool = False
) -> PuzzleResult:
    """Ask an agent for one move in each of some endgames, and count the moves that win.

    An error or Ctrl-C carries the score so far as a note.

    Args:
        agent: an agent or a spec.
        count: how many puzzles, from the start of the set. The fixed set has 1,000.
        seed: None for the fixed set, or a number for fresh puzzles.
        progress: whether to show a bar.
    """
    entrant = Entrant.of(agent, RULES)
    questions, size = puzzle_set(count, seed, progress), max(_BATCH, 4 * entrant.at_once)
    moves: list[Move | None] = []

    def so_far() -> PuzzleResult:
        return PuzzleResult(entrant.name, seed, questions[: len(moves)], moves, dict(player.counts))

    with Bar("puzzles", progress) as bar, prints_to_stderr(), one_torch_thread(), seeded_globals(0):
        player = entrant.player(0)
        try:
            for start in range(0, count, size):
                moves += _answers(player, questions[start : start + size], start)
                bar.update(len(moves) / count)
        except (Exception, KeyboardInterrupt) as error:
            if moves:
                error.add_note(f"so far, {so_far()}")
            raise
    return so_far()


def _answers(player: BatchedAgent, batch: list[Puzzle], start: int) -> Sequence[Move | None]:
    views, slots = Views.of(puzzle.view for puzzle in batch), np.arange(len(batch))
    if isinstance(player, Chat):  # its random move for want of an answer would earn a guess's score
        answers = sorted(player.answers(views))
        for _, _, counts in answers:
            player.counts.update(counts)
        return [move for _, move, _ in answers]
    try:
        actions = checked_actions(player, views, slots, start + slots)
    except Failure as failure:
        place = "" if failure.row is None else f" (puzzle {start + failure.row + 1})"
        raise ValueError(f"agent {player.name}{place} {failure}") from failure
    return [RULES.moves[action] for action in actions]
