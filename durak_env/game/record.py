"""A game as cards and moves, to keep and replay. docs/files.md has the file format."""

import dataclasses
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import IO, Any, Self

import numpy as np

from durak_env.core.batch import replay_views
from durak_env.core.jit import Array
from durak_env.core.state import STATE, States
from durak_env.game.from_play import in_strict_turns
from durak_env.game.game import Game, Start, play_all
from durak_env.game.position import Position, read_deck, read_leader, read_moves
from durak_env.game.states import Row
from durak_env.game.view import View
from durak_env.notation.moves import Move
from durak_env.notation.rules import (
    NEWEST_FORMAT,
    SINCE,
    Rules,
    action_ids,
    format_version,
    read_rules,
)
from durak_env.util.checks import known_keys, located
from durak_env.util.files import MAX_TEXT_BYTES, AnyPath, check_version, parse, reading, writing
from durak_env.util.text import utf8

FORMAT = "durak-record"
_KEYS = ("format", "version", "rules", "players", "deck", "leader", "position", "moves")


@dataclasses.dataclass(frozen=True)
class Record:
    """A game as its rules, its start (a deck or a position) and its moves."""

    rules: Rules
    start: Start
    moves: tuple[Move, ...]
    players: tuple[str, ...] = ()  #: a name for each seat, or none
    leader: int | None = None  #: of a deck's first bout, if that seat was given

    def __post_init__(self) -> None:
        """The kernels trust the cards, so a record is checked however it was made."""
        if isinstance(self.start, Position):
            if self.leader is not None:
                raise ValueError("leader goes with a deck: a position names its own")
            with located("position"):
                start: Start = Position.read(self.rules, vars(self.start))
        else:
            start = read_deck(self.rules, self.start)
        object.__setattr__(self, "start", start)
        object.__setattr__(self, "leader", read_leader(self.rules, self.leader))
        object.__setattr__(self, "moves", read_moves(self.moves))

    @classmethod
    def from_play(
        cls, start: Game, moves: Iterable[tuple[int, str]], players: Sequence[str] = ()
    ) -> "Record":
        """The record of a game that people played, put in the strict order of the rules.

        Passes may be left out, several cards led at once, and cards covered in any order.

        Args:
            start: the game before those moves, which is left as it is
            moves: (seat, move) pairs, as docs/files.md describes
            players: a name for each seat
        """
        if not isinstance(start, Game):
            raise ValueError(f"start must be a Game, as in Game(rules, deck=...), not {start!r}")
        if isinstance(players, str) or len(players) not in (0, start.rules.players):
            raise ValueError(f"players must be a list of {start.rules.players} names")
        record = start.record()
        played = record.moves + in_strict_turns(start, moves)
        return dataclasses.replace(record, moves=played, players=tuple(map(str, players)))

    def replay(self) -> Game:
        """The game after all the moves."""
        game = opening(self)
        play_all(game, self.moves)
        return game

    def decisions(self) -> Iterator[tuple[View, Move]]:
        """Each move, forced ones too, with the view of the seat that made it."""
        game = opening(self)
        for move in self.moves:
            yield game.view(game.to_move or 0), move
            game.play(move)

    def save(self, path: AnyPath) -> None:
        """Write a file that holds this one record.

        Args:
            path: the JSON file to write
        """
        with writing(path) as file:
            file.write(f"{self.to_json()}\n".encode())

    def save_gif(self, path: AnyPath, seat: int | None = None, milliseconds: int = 900) -> None:
        """Write the game as an animation.

        Args:
            path: the GIF file to write
            seat: show only what this seat saw; by default all hands are open
            milliseconds: how long each move is shown
        """
        from durak_env.art.replay import write_gif

        write_gif(self, path, seat, milliseconds)

    @classmethod
    def load(cls, path: AnyPath) -> "Record":
        """Read the one record in a file.

        Args:
            path: a JSON file
        """
        records = cls.load_all(path)
        record = next(records)
        if next(records, None):
            raise ValueError(f"{path}: this holds several records; read it with Record.load_all")
        return record

    @staticmethod
    def load_all(path: AnyPath) -> Iterator["Record"]:
        """Read one record, a JSON array of them, or JSON Lines of any length, one at a time.

        Args:
            path: the file
        """
        with reading(path) as file:
            yield from records_in(file)

    def to_json(self) -> str:
        """One line of JSON, in the oldest version of the format that can hold the game."""
        version = format_version(self.rules)
        if self.leader is not None or self.rules.deck_size not in (24, 36, 52):
            version = max(version, 2)
        rules = {name: value for name, value in vars(self.rules).items() if SINCE[name] <= version}
        data: dict[str, Any] = {"format": FORMAT, "version": version, "rules": rules}
        if self.players:
            data["players"] = self.players
        if isinstance(self.start, Position):
            data["position"] = vars(self.start)
        else:
            data["deck"] = " ".join(self.start)
        if self.leader is not None:
            data["leader"] = self.leader
        return utf8(json.dumps(data | {"moves": self.moves}, ensure_ascii=False)).decode()

    @classmethod
    def from_json(cls, text: str) -> Self:
        """Read a record, and check every move in it.

        Args:
            text: JSON, as `to_json` gives it
        """
        return cls._from_data(parse(text, json.loads))

    @classmethod
    def _from_data(cls, data: Any) -> Self:
        if not isinstance(data, dict) or data.get("format") != FORMAT:
            raise ValueError(f'this is not a game record: it lacks "format": "{FORMAT}"')
        check_version(data, NEWEST_FORMAT)
        known_keys(data, _KEYS)
        players = data.get("players", [])
        seats = len(players) if isinstance(players, list) and players else 2
        with located("rules"):
            rules = read_rules(data.get("rules", {}), players=seats)
        if not isinstance(players, list) or len(players) not in (0, rules.players):
            raise ValueError(f"players must be a list of {rules.players} names")
        moves, names = data.get("moves", []), tuple(map(str, players))
        record = cls(rules, _read_start(rules, data), moves, names, data.get("leader"))
        play_through(record, opening(record).kernel_state)
        return record


def opening(record: Record) -> Game:
    """The game before the record's moves."""
    return Game._begin(record.rules, record.start, leader=record.leader)


def play_through(record: Record, state: Row) -> tuple[States, Array]:
    """Play the moves on the opening `state`, compiled. Returns the movers' views and action ids."""
    ids = action_ids(record.rules.deck_size)
    actions = np.array([ids.get(move, -1) for move in record.moves], np.int64)
    views = np.empty(len(actions), STATE)
    played = replay_views(state, actions, views)
    if played < len(actions) or any(move.named for move in record.moves):
        record.replay()  # raises with the reason, and sees the cards that ids leave out
    return views, actions


def records_in(file: IO[str]) -> Iterator[Record]:
    filled = filter(None, map(str.strip, _lines(file)))
    first, second = next(filled, ""), next(filled, "")
    file.seek(0)
    if first.startswith("["):
        yield from _array_of_records(file.read(MAX_TEXT_BYTES + 1))
    elif not first.startswith("{"):
        raise ValueError("this is not a game record, which is JSON and starts with {")
    elif _goes_on(first, second):
        yield Record.from_json(file.read(MAX_TEXT_BYTES + 1))
    else:
        for number, line in enumerate(_lines(file), 1):
            if line.strip():
                with located(f"line {number}"):
                    record = Record.from_json(line.rstrip())
                yield record


def _goes_on(first: str, second: str) -> bool:
    """Whether these lines begin one record that is spread out, and not JSON Lines, cut or whole."""
    structure = re.sub(r'"(\\.|[^"\\])*+"', "", first)  # a name may hold braces
    another = second.startswith("{") and FORMAT in second
    return structure.count("{") > structure.count("}") and bool(second) and not another


def _array_of_records(text: str) -> Iterator[Record]:
    with located("read as an array of game records"):
        entries = parse(text, json.loads)
    if not entries:
        raise ValueError("this array holds no game record")
    for number, data in enumerate(entries, 1):
        with located(f"record {number}"):
            record = Record._from_data(data)
        yield record


def _lines(file: IO[str]) -> Iterator[str]:
    return iter(lambda: file.readline(MAX_TEXT_BYTES + 1), "")


def _read_start(rules: Rules, data: dict[str, Any]) -> Start:
    if "deck" in data and "position" not in data:
        return data["deck"]
    if "deck" in data or not isinstance(data.get("position"), dict):
        raise ValueError("a record needs either a deck or a position")
    with located("position"):
        return Position.read(rules, data["position"])
