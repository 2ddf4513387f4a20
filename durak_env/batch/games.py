"""The one batch of games under BatchEnv, the vector environment, rollouts and matches."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np

from durak_env.batch.starts import DEALT, Starts
from durak_env.batch.views import Views, read_history
from durak_env.core import batch
from durak_env.core.jit import Array
from durak_env.core.log import EMPTY, compact, space_left
from durak_env.core.state import STATE
from durak_env.game.game import Game, numbered_deck
from durak_env.game.record import Record
from durak_env.game.refusals import legal_action
from durak_env.game.states import OPAQUE, blank, from_bytes, rules_of, scratch
from durak_env.notation.rules import Rules, checked_rules
from durak_env.util.checks import located, whole_number
from durak_env.util.seeds import stream

MAX_GAMES = 2**20
_GIVEN = DEALT - 1  # in place of a position's index, for a game from `go_on`


class Games:
    """Games that each have their own rules, deal and history. Any subset can be stepped.

    Game i is played under `rules[i % len(rules)]`. Its cards depend only on the seed, the deck
    size and its deal's number. `which` is always an int64 array of distinct game indices.
    """

    def __init__(
        self, rules: Sequence[Rules], count: int, seed: int | None, skip_forced: bool = False
    ) -> None:
        count = whole_number("num_games", count, 1, MAX_GAMES)
        rule_sets = [checked_rules(each) for each in rules]
        if not rule_sets:
            raise ValueError("rules must list at least one table")
        rounds = -(-count // len(rule_sets))
        self.rules = (rule_sets * rounds)[:count]
        self.seats = max(each.players for each in rule_sets)
        self.skip_forced = skip_forced
        self.all = np.arange(count)
        self.states = from_bytes(b"".join(map(blank, rule_sets)) * rounds)[:count]
        self.serials = np.zeros(count, np.int64)  # how many games were started before each
        self.deals = np.zeros(count, np.int64)  # the number of each game's deal
        self.lengths = np.zeros(count, np.int64)  # moves so far
        self.in_match = False  # and then the serials are the games' numbers in that match
        self.starts: Starts | None = None  # positions that take the place of some deals
        self._origins = np.full(count, DEALT)  # which of them each game began from
        self._key = stream(seed, "deals")
        self._keys = np.full(count, self._key)  # the stream that each game was dealt from
        self._given: dict[int, Game] = {}
        self._dealt = 0
        self._heads = np.full(count, EMPTY)
        self._log = np.zeros(1, np.int64)

    @classmethod
    def going_on_from(cls, states: Array) -> Self:
        """Games that take over these states, all under one set of rules. They have no records."""
        games = cls([rules_of(states[0])], len(states), 0, skip_forced=True)
        games.states = states
        return games

    def __len__(self) -> int:
        return len(self.all)

    @property
    def to_move(self) -> Array:
        """The seat to move in each game, or -1 where it is over. Live, not a copy."""
        return self.states["to_move"]

    def deal(self, which: Array, numbers: Array | None = None, key: int | None = None) -> None:
        """Start new games: with the deals `numbers`, or else their serials.

        With a `key` they are deals of that stream, and their numbers count as their serials.
        """
        serials = np.arange(self._dealt, self._dealt + len(which))
        self._dealt += len(which)
        numbers = serials if numbers is None else numbers
        self.serials[which] = serials if key is None else numbers
        self._keys[which] = key = self._key if key is None else key
        batch.deal_games(self.states, which, key, numbers, scratch())
        self.deals[which], self.lengths[which], self._heads[which] = numbers, 0, EMPTY
        self._origins[which] = DEALT
        if self.starts:
            picks = self.starts.pick([self.rules[game] for game in which], key, numbers)
            which, picks = which[picks != DEALT], picks[picks != DEALT]
            self._copy(which, self.starts, picks)
            self._origins[which] = picks

    def go_on(self, games: Mapping[int, Game]) -> None:
        """At each index, go on from a copy of its game, which must have the rules there."""
        distinct = {id(game): game for game in games.values()}
        starts, places = Starts(list(distinct.values())), {key: n for n, key in enumerate(distinct)}
        which, picks = np.array(list(games)), [places[id(game)] for game in games.values()]
        self._copy(which, starts, np.array(picks))
        self._origins[which] = _GIVEN
        self._given |= {index: starts.games[n] for index, n in zip(games, picks, strict=True)}

    def _copy(self, which: Array, starts: Starts, picks: Array) -> None:
        lengths = starts.lengths[picks]
        if space_left(self._log) < lengths.sum():
            self._renew_log(int(lengths.sum()))
        heads = starts.heads[picks]
        compact(starts.log, heads, lengths, self._log)
        self.states.view(OPAQUE)[which] = starts.states.view(OPAQUE)[picks]
        self.lengths[which], self._heads[which] = lengths, heads

    def play(self, which: Array, actions: Any) -> None:
        """Play one action id in each game. If any is illegal, raise and change no game."""
        actions = action_array(actions, len(which))
        row = batch.first_illegal(self.states, which, actions)
        if row >= 0:
            with located(f"game {which[row]}"):
                legal_action(self.states[which[row]], self.rules[which[row]], actions[row])
        self.play_legal(which, actions)

    def play_legal(self, which: Array, actions: Array) -> None:
        """As `play`, for int64 actions that are known to be legal."""
        while True:
            played = batch.play_games(
                self.states, which, actions, self.skip_forced, self._log, self._heads, self.lengths
            )
            if played == len(which):
                return
            which, actions = which[played:], actions[played:]
            self._renew_log()

    def views(self, which: Array, seats: Array | None = None) -> Views:
        """The views of `seats`, or else of the seats to move in games that are not over."""
        views = np.empty(len(which), STATE)
        batch.write_views(
            self.states, which, self.to_move[which] if seats is None else seats, views
        )
        histories = self._log, self._heads[which]
        found = Views(views, lambda: histories, self.states)
        found.turns = self.turns(which) if self.in_match else None
        return found

    def turns(self, which: Array) -> Array:
        """For the next move in each game, a number that no other turn has."""
        return self.serials[which] << 32 | self.lengths[which]

    def finished(self) -> Array:
        """The games that are over."""
        found = np.empty(len(self), np.int64)
        return found[: batch.find_finished(self.states, found)]

    def payoffs(self, which: Array) -> Array:
        """(games, seats) float32."""
        payoffs = np.empty((len(which), self.seats), np.float32)
        batch.write_payoffs(self.states, which, payoffs)
        return payoffs

    def record(self, game: int) -> Record:
        rules = self.rules[game]
        moves = tuple(move for _, move in read_history(rules, self._log, self._heads[game]))
        if (pick := self._origins[game]) == _GIVEN:
            origin = self._given[game]
        elif self.starts and pick != DEALT:
            origin = self.starts.games[pick]
        else:
            return Record(rules, numbered_deck(rules, self._keys[game], self.deals[game]), moves)
        record = origin.record()
        return dataclasses.replace(record, moves=record.moves + moves[len(origin.history) :])

    def state_dict(self) -> dict[str, Array]:
        """Plain arrays from which an equal batch can go on, in this version of the kernels."""
        self._renew_log()
        return {
            "states": np.frombuffer(self.states.tobytes(), np.uint8).copy(),
            "counters": np.stack(
                [self.serials, self.deals, self.lengths, self._heads, self._origins]
            ),
            "log": self._log[: self._log[0] + 1].copy(),
            "stream": np.array([self._key, self._dealt]),
        }

    def load_state_dict(self, saved: dict[str, Array]) -> None:
        self.states = from_bytes(saved["states"].tobytes())
        self.serials, self.deals, self.lengths, self._heads, self._origins = saved[
            "counters"
        ].copy()
        self._log = saved["log"].copy()
        self._key, self._dealt = saved["stream"].tolist()
        self._keys[:] = self._key

    def _renew_log(self, room: int = 0) -> None:
        """Move the running games' histories to a new log. Views keep the old one alive."""
        log = np.empty(8 * int(self.lengths.sum()) + 16 * len(self) + 4096 + room, np.int64)
        log[0] = 0
        compact(self._log, self._heads, self.lengths, log)
        self._log = log


def action_array(actions: Any, count: int) -> Array:
    """`count` action ids as the kernels take them."""
    array = np.asarray(actions)
    if array.shape != (count,) or array.dtype.kind not in "iu":
        raise ValueError(
            f"expected {count} integer action ids, not {array.dtype} of shape {array.shape}"
        )
    return np.ascontiguousarray(array, np.int64)
