"""How an agent plays: what it does with its chances, and how often it spoils an endgame."""

import dataclasses
import functools
from typing import Any

import numpy as np

from durak_agents.arena.chunks import Chunk
from durak_agents.arena.lineup import Lineup
from durak_agents.arena.results import joined, percent
from durak_agents.arena.stats import ratio_interval
from durak_agents.registry import AgentLike, built_in
from durak_agents.search.solver import MAX_NODES, WORTH, Solver, is_endgame
from durak_agents.util.progress import Bar
from durak_env.batch.views import Views
from durak_env.core.actions import BEAT, SHOW, TAKE, TRANSFER
from durak_env.core.jit import Array
from durak_env.core.state import STATE
from durak_env.game.states import OPAQUE, Row
from durak_env.notation.rules import Rules
from durak_env.util.checks import whole_number
from durak_env.util.text import printable

HABITS = {
    "transfer": "transfers or shows, when it can",
    "trump_transfer": "transfers with a trump, when it can",
    "take": "takes, when it could beat",
    "blunder": "gives up value, in solved endgame decisions",
    "solved": "endgame decisions that were solved",
}


@dataclasses.dataclass(frozen=True)
class Habit:
    """How many `times` an agent did something, out of its `chances`."""

    times: int
    chances: int
    rate: float | None  #: None without a chance
    ci95: tuple[float, float]


@dataclasses.dataclass(frozen=True, repr=False)
class Style:
    """What `style` returns: how often an agent does each of a few things when it can.

    Attributes:
        habits: a `Habit` for each of "transfer", "trump_transfer", "take", "blunder" and "solved"
        unanswered_turns: those left out, because a random move stood in for a language model's
    """

    agent: str
    opponents: tuple[str, ...]
    rules: Rules
    deals: int
    seed: int
    nodes: int
    habits: dict[str, Habit]
    partners: tuple[str, ...] = ()
    unanswered_turns: int = 0

    def to_dict(self) -> dict[str, Any]:
        return dataclasses.asdict(self)

    def __repr__(self) -> str:
        sides = f"{joined(self.agent, *self.partners)} against {joined(*self.opponents)}"
        conditions = f"{self.rules}; {self.deals:,} deals; seed {self.seed}"
        lines = [f"{sides} ({conditions})"]
        for name, habit in self.habits.items():
            share = "no chance arose" if habit.rate is None else percent(habit.rate, habit.ci95)
            lines.append(f"  {HABITS[name]:44} {share}, {habit.times:,} of {habit.chances:,}")
        if self.unanswered_turns:
            lines.append(f"  {self.unanswered_turns:,} unanswered turns are left out")
        return printable("\n".join(lines))


def style(
    agent: AgentLike,
    *opponents: AgentLike,
    rules: Rules | None = None,
    deals: int = 500,
    seed: int = 0,
    nodes: int = 200_000,
    workers: int | None = None,
    progress: bool = False,
    **options: Any,
) -> Style:
    """Count the agent's habits in a match, by default against `lowest`.

    Args:
        agent: an object or a spec.
        opponents: as in `match`.
        rules: the table. By default it seats the agents that are named.
        deals: how many, each played from every side.
        seed: fixes the deals and the agents' chance.
        nodes: the solver's budget for each decision with two seats left and no stock.
        workers: the cores to use; all by default.
        progress: whether to show a bar on standard error.
        options: options of the rules, such as `players=4` or `preset="classic"`.
    """
    lineup = Lineup(agent, opponents or [built_in("lowest")], rules, options=options)
    job = functools.partial(_count, nodes=whole_number("nodes", nodes, 1, MAX_NODES))
    with Bar("style", progress) as bar:
        results = lineup.play(job, deals, seed, workers, bar, slow=True)
        parts, unanswered = zip(*results, strict=True)
    habits = dict(zip(HABITS, map(_habit, np.concatenate(parts).transpose(1, 2, 0)), strict=True))
    setting = lineup.names[0], lineup.opponents, lineup.rules, deals, seed, nodes
    return Style(*setting, habits, lineup.partners, sum(unanswered))


def _habit(counts: Array) -> Habit:
    times, chances = counts.sum(1).tolist()
    return Habit(times, chances, times / chances if chances else None, ratio_interval(*counts))


def _count(chunk: Chunk, nodes: int) -> tuple[Array, int]:
    """The times and the chances, (deals, habits, 2), and the number of unanswered turns."""
    games, turns = chunk.games, []
    counts, unanswered = np.zeros((len(games), len(HABITS), 2), np.int64), 0
    for entrant, which, actions in chunk.turns():
        if entrant == 0:
            own = chunk.chosen(entrant, which)
            unanswered += own.tolist().count(False)
            which, actions = which[own], actions[own]
            turns.append((which, games.views(which).states.view(OPAQUE), actions))
            for game, action in zip(which.tolist(), actions.tolist(), strict=True):
                if is_endgame(games.states[game]):
                    counts[game, 3:] += _endgame(games.states[game], action, nodes)
    if turns:
        which, seen, actions = map(np.concatenate, zip(*turns, strict=True))
        np.add.at(counts[:, :3], which, _defences(Views.without_history(seen.view(STATE)), actions))
    return counts.reshape(len(chunk.deals), -1, len(HABITS), 2).sum(1), unanswered


def _defences(views: Views, actions: Array) -> Array:
    """(views, 3, 2): whether it did and could transfer, do so with a trump, and take needlessly."""
    legal, size = views.action_mask() == 1, views.deck_size
    ids = np.arange(legal.shape[1])
    kinds = np.where(ids < 3 * size, ids // size, SHOW + ids % size)
    trumps = ids % size // (size // 4) == views.states["trump"][:, None]
    transfers = legal & ((kinds == TRANSFER) | (kinds == SHOW))
    with_trump = legal & (kinds == TRANSFER) & trumps
    takes = (kinds == TAKE) & (legal & (kinds == BEAT)).any(1, keepdims=True)
    moves = np.stack([transfers, with_trump, takes], axis=1)
    return np.stack([moves[np.arange(len(views)), :, actions], moves.any(2)], axis=2)


def _endgame(state: Row, action: int, nodes: int) -> list[tuple[bool, bool]]:
    """Whether it blundered in a solved decision, and whether this decision was solved."""
    solver = Solver(nodes)
    best, chosen = solver.value(state, state["to_move"]), solver.move_value(state, action)
    solved = best in WORTH and chosen in WORTH
    return [(solved and chosen != best, solved), (solved, True)]
