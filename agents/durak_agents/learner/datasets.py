"""Arrays of decisions for imitation and offline learning, from agents or from records."""

import contextlib
import functools
import os
import shutil
import tempfile
import warnings
from collections.abc import Iterable, Iterator
from typing import IO, Any, NamedTuple

import numpy as np

from durak_agents.arena.chunks import Chunk
from durak_agents.arena.lineup import Lineup
from durak_agents.util.progress import Bar
from durak_env.batch.batched import BatchedAgent, certain
from durak_env.batch.stored import replayed
from durak_env.batch.views import Views
from durak_env.core.batch import write_observation
from durak_env.core.devices import CPU
from durak_env.core.jit import Array
from durak_env.core.state import STATE, States
from durak_env.game.observation import observation_size, observation_version
from durak_env.game.record import Record
from durak_env.game.states import OPAQUE
from durak_env.notation.rules import OPTIONS, Rules
from durak_env.util.archives import Pieces, save_in_pieces
from durak_env.util.checks import known_keys, whole_number
from durak_env.util.files import AnyPath, check_writable, user_path, writing
from durak_env.util.memory import check_fits
from durak_env.util.seeds import stream

MAX_GAMES = 10_000_000
_GAMES = 1000
_OWN_SEED = stream(0, "dataset")  # one that nobody would give to `match`
_LARGE = 2**28  # bytes, above which a file is written in pieces
_PIECE = 8192  # rows


class _Part(NamedTuple):
    """Decisions, kept as views until the end: those are a seventh of an observation's size."""

    rules: Rules
    views: Array
    columns: dict[str, Array]  # the other arrays
    done: float = 1  # the share of all games that is in this part or an earlier one, if known
    unanswered: int = 0  # turns that are left out


def dataset(
    *agents: Any,
    records: AnyPath | Record | Iterable[AnyPath | Record] | None = None,
    out: AnyPath | None = None,
    rules: Rules | None = None,
    games: int = _GAMES,
    seed: int | None = None,
    workers: int | None = None,
    progress: bool = False,
    policy: bool = False,
    history: bool = False,
    **options: Any,
) -> dict[str, Array]:
    """Every decision with a choice, game by game, from games of `agents` or from `records`.

    The arrays are `observation`, `mask`, `action`, `seat`, `game`, `return` (that seat's payoff)
    and `is_agent` (whether the first agent decided; a single agent's copies count as opponents).
    A random move that stood in for a language model's is no decision, and has no row.

    Args:
        agents: an agent or a spec, and its opponents; a single one plays itself
        records: records, or files of them, to read in place of playing
        out: a .npz file for the arrays. A large one is written in pieces, and they are maps of it
        rules: of the games that are played
        games: how many to play, rounded up so that the agent has each seat equally often
        seed: fixes deals and agents. Without one they are always the same, but not a match's
        workers: cores to use; by default all
        progress: whether to show a progress bar
        policy: add `policy`, the mover's probability for each action id. This implies `history`
        history: add `record`, each game as JSON with its rules, its agents' names and its moves,
            and `move_number`, the place of each decision among those moves
        options: options of the rules, such as `players=4` or `preset="classic"`
    """
    if bool(agents) == (records is not None):
        raise ValueError("give either agents or records")
    if out is not None:
        check_writable(out)
        if user_path(out).suffix.lower() != ".npz":
            warnings.warn(f"{out} will be a NumPy .npz file, whatever its name", stacklevel=2)
    bar = Bar("dataset", progress and records is None)
    if records is None:
        # No deal is repeated, so that a split by game keeps test games apart from training games.
        lineup = Lineup(agents[0], agents[1:] or agents, rules, duplicate=False, options=options)
        rounds = -(-whole_number("games", games, 1, MAX_GAMES) // lineup.rules.players)
        job = functools.partial(_played, rounds=rounds, policy=policy, history=history or policy)
        parts: Any = lineup.play(job, rounds, _OWN_SEED if seed is None else seed, workers, bar)
    elif policy:
        raise ValueError("records hold no probabilities; policy=True needs agents that play")
    else:
        for_agents = {"rules": rules, "games": None if games == _GAMES else games, "seed": seed}
        known_keys(options, ("preset", *OPTIONS), "option")
        for_agents |= options
        if unused := [name for name, value in for_agents.items() if value is not None]:
            message = f"dataset ignores {', '.join(unused)} with records, and reads them all"
            warnings.warn(message, stacklevel=2)
        parts = (_recorded(each, game, history) for game, each in enumerate(_all_of(records)))

    target = None if out is None else user_path(out).resolve()
    folder = str(target.parent) if target and (target.is_file() or not target.exists()) else None
    with tempfile.SpooledTemporaryFile(_LARGE // 4 if folder else 0, dir=folder) as file:
        store = _Store(file, folder)
        with bar, contextlib.closing(parts):
            for part in parts:
                store.add(part)
        store.check_content()
        if target and folder and store.size > _LARGE:
            return save_in_pieces(target, store.pieces())  # type: ignore[return-value]
        arrays = store.arrays()
    if out is not None:
        with writing(out) as saved:
            np.savez(saved, **arrays)  # type: ignore[arg-type]
    return arrays


class _Store:
    """The decisions so far. Their views go to `file`, which is on disk if there is a `folder`."""

    def __init__(self, file: IO[bytes], folder: str | None) -> None:
        self._file, self._folder = file, folder
        self._rule_sets: set[Rules] = set()
        self._columns: list[dict[str, Array]] = []
        self._rows = self._checked = self._column_bytes = self._unanswered = 0
        self._widths = 0, 0  # of an observation and a mask

    @property
    def size(self) -> int:
        """Of the arrays, in bytes."""
        return self._rows * (4 * self._widths[0] + self._widths[1]) + self._column_bytes

    def add(self, part: _Part) -> None:
        """Keep a part, if there is room for it and for those that are expected after it."""
        if part.rules not in self._rule_sets:
            self._rule_sets.add(part.rules)
            if len({rules.deck_size for rules in self._rule_sets}) > 1:
                raise ValueError("the records of one data set must have one deck size")
            width = observation_size(part.rules.deck_size, observation_version(*self._rule_sets))
            self._widths = width, len(part.rules.moves)
        self._rows += len(part.views)
        self._unanswered += part.unanswered
        self._column_bytes += sum(column.nbytes for column in part.columns.values())
        if self._rows / part.done > self._checked + _PIECE:
            self._check_room(1 / part.done)
            self._checked = int(self._rows / part.done)
        self._file.write(part.views.tobytes())
        self._columns.append(part.columns)

    def check_content(self) -> None:
        if not self._columns:
            raise ValueError("there are no records")
        if self._unanswered:
            message = f"{self._unanswered:,} turns were unanswered, and their moves are left out"
            if not any(columns["is_agent"].any() for columns in self._columns):
                raise ValueError(f"the agent chose no move: {message}")  # or all would be imitated
            warnings.warn(message, stacklevel=3)

    def arrays(self) -> dict[str, Array]:
        whole = {}
        for name, (shape, dtype, rows) in self.pieces().items():
            whole[name], done = np.empty(shape, dtype), 0
            for piece in rows:
                whole[name][done : done + len(piece)] = piece
                done += len(piece)
        return whole

    def pieces(self) -> dict[str, Pieces]:
        observation, mask = ((self._rows, width) for width in self._widths)
        masks = (Views.without_history(views).action_mask() for views in self._views())
        arrays = {
            "observation": Pieces(observation, np.dtype(np.float32), self._observations()),
            "mask": Pieces(mask, np.dtype(np.int8), masks),
        }
        for name in self._columns[0]:
            parts = [columns[name] for columns in self._columns]
            dtype = np.result_type(*{part.dtype for part in parts})  # records differ in length
            shape = sum(map(len, parts)), *parts[0].shape[1:]
            arrays[name] = Pieces(
                shape, dtype, map(functools.partial(np.asarray, dtype=dtype), parts)
            )
        return arrays

    def _views(self) -> Iterator[States]:
        self._file.seek(0)
        while data := self._file.read(_PIECE * STATE.itemsize):
            yield np.frombuffer(bytearray(data), STATE)

    def _observations(self) -> Iterator[Array]:
        buffer = np.empty((_PIECE, self._widths[0]), np.float32)
        for views in self._views():
            CPU.each(write_observation, len(views), views, buffer)
            yield buffer[: len(views)]

    def _check_room(self, growth: float) -> None:
        what = f"a data set of about {growth * self._rows:,.0f} decisions"
        size = growth * (self.size + self._rows * STATE.itemsize) - self._file.tell()
        if self._folder is None:
            check_fits(what, size, "give out=FILE, which is written in pieces, or fewer games")
            return
        check_fits(what, growth * self._column_bytes, "ask for fewer games")
        if size > (free := shutil.disk_usage(self._folder).free):
            raise ValueError(
                f"{what} needs {size / 1e9:,.1f} GB in {self._folder}, "
                f"which has {free / 1e9:,.1f} GB free; ask for fewer games"
            )


def _all_of(records: Any) -> Iterator[Record]:
    for each in [records] if isinstance(records, str | os.PathLike | Record) else records:
        yield from [each] if isinstance(each, Record) else Record.load_all(each)


def _played(chunk: Chunk, rounds: int, policy: bool, history: bool) -> _Part:
    games, policies, turns = chunk.games, _policies(chunk) if policy else [], []
    for entrant, which, actions in chunk.turns():
        views, own = games.views(which), chunk.chosen(entrant, which)
        turn = [own, views.states.view(OPAQUE), which, actions, games.lengths[which]]
        if policy:
            agent = policies[entrant]
            chances = agent.evaluate(views)[0] if agent else certain(actions, views)
            turn.append(chances.astype(np.float32))
        turns.append(turn)
    own, states, which, actions, numbers, *weights = map(np.concatenate, zip(*turns, strict=True))
    rows = which.argsort(kind="stable")
    rows = rows[own[rows]]
    if chunk.lineup.rules.hand_size == 1:  # then a game's first move may be forced
        rows = rows[_has_choice(Views.without_history(states[rows].view(STATE)))]
    states, which = states[rows], which[rows]
    seats = states.view(STATE)["viewer"].copy()
    columns = {
        "action": actions[rows],
        "seat": seats,
        "game": chunk.deals.start * games.seats + which,
        "return": games.payoffs(games.all)[which, seats],
        "is_agent": chunk.entrants_at(which, seats) == 0,
    }
    if policy:
        columns["policy"] = weights[0][rows]
    if history:
        columns |= _history(numbers[rows], map(chunk.record, range(len(games))))
    return _Part(chunk.lineup.rules, states, columns, chunk.deals.stop / rounds, (~own).sum())


def _policies(chunk: Chunk) -> list[BatchedAgent | None]:
    """What gives each entrant's probabilities. Only an opponent may lack them."""
    policies = []
    for number, entrant in enumerate(chunk.lineup.entrants):
        agent = entrant.player(stream(chunk.seed, "policy", chunk.deals.start, number))
        policies.append(agent.as_policy() if agent.has_policy or number == 0 else None)
    return policies


def _recorded(record: Record, game: int, history: bool) -> _Part:
    whole_number("the number of records", game + 1, 1, MAX_GAMES)
    views, actions, payoffs = replayed(record)
    rows = np.flatnonzero(_has_choice(views))
    seats = views.states["viewer"][rows]
    columns = {
        "action": actions[rows],
        "seat": seats,
        "game": np.full(len(rows), game),
        "return": payoffs[seats],
        "is_agent": np.zeros(len(rows), np.bool_),
    }
    columns |= _history(rows, [record]) if history else {}
    return _Part(record.rules, views.states.view(OPAQUE)[rows], columns)


def _history(move_numbers: Array, records: Iterable[Record]) -> dict[str, Array]:
    texts = [record.to_json().encode() for record in records]
    return {"move_number": move_numbers, "record": np.array(texts)}


def _has_choice(views: Views) -> Array:
    return views.action_mask().sum(1) > 1
