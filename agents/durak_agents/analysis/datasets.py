"""Arrays of decisions for imitation and offline learning, from agents or from records."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from durak_agents.arena.lineup import Chunk, Lineup
from durak_agents.util.progress import Bar
from durak_env.batch.replay import replayed
from durak_env.batch.views import Views
from durak_env.core.jit import Array
from durak_env.core.state import STATE
from durak_env.game.record import Record
from durak_env.notation.rules import Rules
from durak_env.util.checks import whole_number
from durak_env.util.files import AnyPath, check_writable, writing

MAX_GAMES = 200_000  # about 20 GB of observations
_ROW = f"V{STATE.itemsize}"  # states as opaque rows, which NumPy copies fast


class _Part(NamedTuple):
    """Decisions, kept as views until the end: those are a seventh of an observation's size."""

    views: Array
    action: Array
    game: Array
    payoff: Array
    is_agent: Array


def dataset(
    *agents: Any,
    records: AnyPath | Record | Iterable[AnyPath | Record] | None = None,
    out: AnyPath | None = None,
    rules: Rules | None = None,
    games: int = 1000,
    seed: int = 0,
    workers: int | None = None,
    progress: bool = False,
) -> dict[str, Array]:
    """Every decision with a choice, game by game, from games of `agents` or from `records`.

    The arrays are `observation`, `mask`, `action`, `seat`, `game`, `return` (that seat's payoff)
    and `is_agent` (whether the first agent decided). `out` names a .npz file for them.
    """
    if bool(agents) == (records is not None):
        raise ValueError("give either agents or records")
    if out is not None:
        check_writable(out)
    if records is None:
        # No deal is repeated, so that a split by game keeps test games apart from training games.
        lineup = Lineup(agents[0], agents[1:] or agents, rules, duplicate=False)
        rounds = -(-whole_number("games", games, 1, MAX_GAMES) // lineup.rules.players)
        with Bar("dataset", progress) as bar:
            parts = list(lineup.play(_played, rounds, seed, workers, bar))
    else:
        parts = [_recorded(record, game) for game, record in enumerate(_all_of(records))]
    if not parts:
        raise ValueError("there are no records")

    whole = _Part(*map(np.concatenate, zip(*parts, strict=True)))
    views = Views.without_history(whole.views.view(STATE))
    if (views.states["deck_size"] != views.deck_size).any():
        raise ValueError("the records of one data set must have one deck size")
    arrays = {
        "observation": views.observation(),
        "mask": views.action_mask(),
        "action": whole.action,
        "seat": views.states["viewer"].copy(),
        "game": whole.game,
        "return": whole.payoff,
        "is_agent": whole.is_agent,
    }
    if out is not None:
        with writing(Path(out)) as file:
            np.savez(file, **arrays)  # type: ignore[arg-type]
    return arrays


def _all_of(records: Any) -> Iterator[Record]:
    for each in [records] if isinstance(records, str | os.PathLike | Record) else records:
        yield from [each] if isinstance(each, Record) else Record.load_all(each)


def _played(chunk: Chunk) -> _Part:
    games = chunk.games
    turns = [
        (games.views(which).states.view(_ROW), actions, which)
        for _, which, actions in chunk.turns()
    ]
    views, actions, which = map(np.concatenate, zip(*turns, strict=True))
    order = which.argsort(kind="stable")
    views, actions, which = views[order], actions[order], which[order]
    seats = views.view(STATE)["viewer"]
    payoffs, first_game = games.payoffs(games.all)[which, seats], chunk.deals.start * games.seats
    return _Part(views, actions, first_game + which, payoffs, seats == chunk.agent_seats[which])


def _recorded(record: Record, game: int) -> _Part:
    views, actions, payoffs = replayed(record)
    chosen = views.action_mask().sum(1) > 1 if len(views) else np.zeros(0, np.bool_)
    seats = views.states["viewer"][chosen]
    whole_number("the number of records", game + 1, 1, MAX_GAMES)
    games, unknown = np.full(len(seats), game), np.zeros(len(seats), np.bool_)
    return _Part(views.states.view(_ROW)[chosen], actions[chosen], games, payoffs[seats], unknown)
