"""Endgames with a proven answer: the fixed set, and fresh ones from a seed."""

import bisect
import csv
import dataclasses
import functools
import itertools
import random
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from durak_agents.bots.lowest import Lowest
from durak_agents.search.solver import Solver, open_cards
from durak_agents.util.progress import Bar
from durak_env.batch.games import Games
from durak_env.game.position import Position
from durak_env.game.prompt import PROMPT_VERSION
from durak_env.game.record import Record
from durak_env.game.view import View
from durak_env.notation.moves import Move
from durak_env.notation.rules import Rules
from durak_env.util.checks import whole_number
from durak_env.util.seeds import stream

FIXED_SET = "puzzles-v1"  # it never changes; another set would get another name
RULES = Rules()
PROOF_LIMITS = (100, 1_000, 10_000, 100_000)  # the most positions in a proof of grade 1, 2, ...
COUNT = 1000
_MOST = 1_000_000


@dataclasses.dataclass(frozen=True)
class Puzzle:
    """An endgame in which some moves win against any defence, and most do not.

    Attributes:
        record: the position, as a game from the start of its bout
        winning: the right answers
        proof: how many positions the solver searched to settle every legal move
    """

    record: Record
    winning: tuple[Move, ...]
    proof: int

    @functools.cached_property
    def view(self) -> View:
        """What the seat to move sees."""
        game = self.record.replay()
        return game.view(game.to_move or 0)

    @property
    def grade(self) -> int:
        """From 1 to 4, by the size of the proof."""
        return 1 + bisect.bisect_left(PROOF_LIMITS, self.proof)

    def to_dict(self) -> dict[str, Any]:
        """The question and its answers as plain data. `Record.from_json` reads "record"."""
        return {
            "prompt": self.view.prompt(),
            "prompt_version": PROMPT_VERSION,
            "winning": self.winning,
            "legal": self.view.legal_moves(),
            "grade": self.grade,
            "proof": self.proof,
            "record": self.record.to_json(),
        }


def puzzle_set(count: int = COUNT, seed: int | None = None, progress: bool = False) -> list[Puzzle]:
    """Puzzles whose grades take turns, so that any number of them is an even mix.

    Args:
        count: how many, from the start of the set. The fixed set has 1,000.
        seed: None for the fixed set, or a number for fresh puzzles, none of which is in that set.
        progress: whether to show a bar while fresh puzzles are made.
    """
    if seed is None:
        return list(_fixed()[: whole_number("count, without a seed,", count, 1, COUNT)])
    count, puzzles = whole_number("count", count, 1, _MOST), []
    with Bar("making puzzles", progress) as bar:
        for puzzle in itertools.islice(_fresh(stream(seed, "puzzles"), _fixed()), count):
            puzzles.append(puzzle)
            bar.update(len(puzzles) / count)
    return puzzles


@functools.cache
def _fixed() -> tuple[Puzzle, ...]:
    with Path(__file__).with_name(f"{FIXED_SET}.csv").open(newline="") as file:
        return tuple(map(_from_row, csv.DictReader(file)))


def _from_row(row: dict[str, Any]) -> Puzzle:
    moves, winning = ([*filter(None, row[name].split(";"))] for name in ("moves", "winning"))
    numbers = {name: int(row[name]) for name in ("leader", "bouts_played")}
    cards = {"hands": [row["hand0"], row["hand1"]], "trump": row["trump"], "known": row["known"]}
    position = Position.read(RULES, cards | numbers | {"moves": moves})
    return Puzzle(Record(RULES, position, ()), tuple(map(Move, winning)), int(row["proof"]))


def _fresh(key: int, excluded: tuple[Puzzle, ...]) -> Iterator[Puzzle]:
    """At most one from each game, so that the puzzles are independent samples."""
    taken, endgames = {_identity(puzzle.view) for puzzle in excluded}, _endgames(key)
    for low, high in itertools.cycle(itertools.pairwise((0, *PROOF_LIMITS))):
        for view in itertools.chain.from_iterable(endgames):
            if (puzzle := _proved(view, low, high)) and _identity(view) not in taken:
                taken.add(_identity(view))
                yield puzzle
                break


def _endgames(key: int) -> Iterator[list[View]]:
    """For each game of `lowest` with itself, its turns with no stock and three or more moves."""
    games, player = Games([RULES], 64, key, skip_forced=True), Lowest()
    chance = random.Random(key)
    while True:
        games.deal(games.all)
        turns: list[list[View]] = [[] for _ in games.all]
        while len(running := np.flatnonzero(games.to_move >= 0)):
            views = games.views(running)
            fitting = (views.states["stock_size"] == 0) & (views.action_mask().sum(1) > 2)
            for game, view in zip(running[fitting], views[fitting], strict=True):
                turns[game].append(view)
            games.play(running, player.act_batch(views))
        yield from (chance.sample(each, len(each)) for each in turns)


def _proved(view: View, low: int, high: int) -> Puzzle | None:
    """The view as a puzzle, if it is one with a proof of above `low` and up to `high` positions."""
    state, solver, legal = open_cards(view.kernel_state), Solver(high), view.legal_moves()
    winning = []
    for move in legal:
        value = solver.move_value(state, RULES.action_id(move))
        winning += [move] * (value == "win")
        if value == "unknown" or 2 * len(winning) >= len(legal):
            return None
    if not winning or solver.nodes <= low:
        return None
    return Puzzle(view.sample_world(0).record(), tuple(winning), solver.nodes)


def _identity(view: View) -> tuple[Any, ...]:
    """The same question, whatever the seat and the way to it."""
    return view.trump, view.hand, view.discards, view.attacks, view.beats, view.taking
