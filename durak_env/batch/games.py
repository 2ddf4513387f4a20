"""The one batch of games under BatchEnv, the vector environment, rollouts and matches."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np

from durak_env.batch.starts import DEALT, Starts
from durak_env.batch.views import Views, read_history
from durak_env.core import batch
from durak_env.core.actions import MAX_ACTIONS
from durak_env.core.batch import Played
from durak_env.core.devices import CPU, Device
from durak_env.core.jit import Array
from durak_env.core.log import EMPTY, compact
from durak_env.core.state import OVER, STATE
from durak_env.game.game import Game, numbered_deck
from durak_env.game.record import Record
from durak_env.game.refusals import legal_action
from durak_env.game.states import blank, from_bytes, rules_of
from durak_env.notation.rules import Rules, checked_rules
from durak_env.util.checks import located, whole_number
from durak_env.util.seeds import stream

MAX_GAMES = 2**20
_GIVEN = DEALT - 1  # in place of a position's index, for a game from `go_on`


class Games:
    """Games that each have their own rules, deal and history. Any subset can be stepped.

    Game i is played under `rules[i % len(rules)]`. Its cards depend only on the seed, the deck
    size and its deal's number. `which` is always an int64 array of distinct game indices.
    All arrays are the `device`'s, except in `Views` and in what is saved.
    """

    def __init__(
        self,
        rules: Sequence[Rules],
        count: int,
        seed: int | None,
        skip_forced: bool = False,
        device: Device = CPU,
    ) -> None:
        count = whole_number("num_games", count, 1, MAX_GAMES)
        rule_sets = [checked_rules(each) for each in rules]
        if not rule_sets:
            raise ValueError("rules must list at least one table")
        rounds = -(-count // len(rule_sets))
        self.rules = (rule_sets * rounds)[:count]
        self.seats = max(each.players for each in rule_sets)
        self.skip_forced, self.device = skip_forced, device
        self.all = device.put(np.arange(count))
        self.states = device.put(from_bytes(b"".join(map(blank, rule_sets)) * rounds)[:count])
        self.serials = device.zeros(count)  # how many games were started before each
        self.deals = device.zeros(count)  # the number of each game's deal
        self.lengths = device.zeros(count)  # moves so far
        self.in_match = False  # and then the serials are the games' numbers in that match
        self.starts: Starts | None = None  # positions that take the place of some deals
        self._origins = device.zeros(count) + DEALT  # which of them each game began from
        self._key = stream(seed, "deals")
        self._keys = device.zeros(count) + self._key  # the stream that each game was dealt from
        self._given: dict[int, Game] = {}
        self._dealt = 0
        self._heads = device.zeros(count) + EMPTY
        self._log = device.zeros(1)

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
        device, serials = self.device, self.all[: len(which)] + self._dealt
        self._dealt += len(which)
        numbers = serials if numbers is None else numbers
        self.serials[which] = serials if key is None else numbers
        self._keys[which] = key = self._key if key is None else key
        decks = device.work(len(which), MAX_ACTIONS)
        device.each(batch.deal_game, len(which), which, self.states, key, numbers, decks)
        self.deals[which], self.lengths[which], self._heads[which] = numbers, 0, EMPTY
        self._origins[which] = DEALT
        if self.starts:
            which, numbers = device.get(which), device.get(numbers)
            picks = self.starts.pick([self.rules[game] for game in which], key, numbers)
            self._copy(which[picks != DEALT], self.starts, picks[picks != DEALT])

    def go_on(self, games: Mapping[int, Game]) -> None:
        """At each index, go on from a copy of its game, which must have the rules there."""
        distinct = {id(game): game for game in games.values()}
        starts, places = Starts(list(distinct.values())), {key: n for n, key in enumerate(distinct)}
        which, picks = np.array(list(games)), [places[id(game)] for game in games.values()]
        self._copy(which, starts, np.array(picks))
        self._origins[self.device.put(which)] = _GIVEN
        self._given |= {index: starts.games[n] for index, n in zip(games, picks, strict=True)}

    def _copy(self, which: Array, starts: Starts, picks: Array) -> None:
        games, put = self.played(room=int(starts.played.lengths[picks].sum())), self.device.put
        which, picks, others = put(which), put(picks), Played(*map(put, starts.played))
        self.device.each(batch.copy_game, len(which), which, games, picks, others)
        self._origins[which] = picks

    def played(self, room: int = 0) -> Played:
        """The live arrays, for kernels, with `room` in the log for so many more moves."""
        if room and len(self._log) - 1 - self._log[0] < room:
            self._renew_log(room)
        return Played(self.states, self._log, self._heads, self.lengths)

    def play(self, which: Array, actions: Any) -> None:
        """Play one action id in each game. If any is illegal, raise and change no game."""
        device, actions = self.device, action_array(actions, len(which), self.device)
        if device.is_gpu:
            illegal = device.empty(len(which), np.bool_)
            device.each(batch.mark_illegal, len(which), which, self.states, actions, illegal)
            row = next(iter(device.indices(illegal)[:1].tolist()), -1)
        else:
            row = batch.first_illegal(self.states, which, actions)
        if row >= 0:
            with located(f"game {(game := int(which[row]))}"):
                legal_action(device.get(self.states)[game], self.rules[game], int(actions[row]))
        self.play_legal(which, actions)

    def play_legal(self, which: Array, actions: Array) -> None:
        """As `play`, for int64 actions that are known to be legal."""
        count, skips = len(which), self.skip_forced
        if self.device.is_gpu:  # whose threads cannot stop where the log is full
            games = self.played(room=count * (batch.LONGEST_STEP if skips else 1))
            return self.device.each(batch.play_row, count, which, games, actions, skips)
        while (done := batch.play_rows(which, self.played(), actions, skips)) < len(which):
            which, actions = which[done:], actions[done:]
            self._renew_log()

    def censored(self, which: Array, seats: Array | None = None) -> Played:
        """As `views`, on the device."""
        views = self.device.empty(len(which), STATE)
        seats = self.to_move[which] if seats is None else seats
        self.device.each(batch.write_view, len(which), which, self.states, seats, views)
        return Played(views, self._log, self._heads[which], self.lengths[which])

    def views(self, which: Array, seats: Array | None = None) -> Views:
        """The views of `seats`, or else of the seats to move in games that are not over."""
        states, log, heads, lengths = self.censored(which, seats)
        if (device := self.device).is_gpu:
            shared, log = log, device.zeros(1 + int(lengths.sum()))
            compact(shared, heads, lengths, log, device)
            states, log, heads = map(device.get, (states, log, heads))
        found = Views(states, lambda: (log, heads), states if device.is_gpu else self.states)
        found.turns = self.turns(which) if self.in_match else None
        return found

    def turns(self, which: Array) -> Array:
        """For the next move in each game, a number that no other turn has."""
        return self.serials[which] << 32 | self.lengths[which]

    def finished(self) -> Array:
        """The games that are over."""
        return self.device.indices(self.states["phase"] == OVER)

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
        get = self.device.get
        counters = self.serials, self.deals, self.lengths, self._heads, self._origins
        return {
            "states": np.frombuffer(get(self.states).tobytes(), np.uint8).copy(),
            "counters": np.stack(list(map(get, counters))),
            "log": get(self._log[: int(self._log[0]) + 1]).copy(),
            "stream": np.array([self._key, self._dealt]),
        }

    def load_state_dict(self, saved: dict[str, Array]) -> None:
        put = self.device.put
        self.states, counters = put(from_bytes(saved["states"].tobytes())), saved["counters"].copy()
        self.serials, self.deals, self.lengths, self._heads, self._origins = map(put, counters)
        self._log = put(saved["log"].copy())
        self._key, self._dealt = saved["stream"].tolist()
        self._keys[:] = self._key

    def _renew_log(self, room: int = 0) -> None:
        """Move the running games' histories to a new log. Views keep the old one alive."""
        log = self.device.empty(8 * int(self.lengths.sum()) + 16 * len(self) + 4096 + room)
        log[0] = 0
        compact(self._log, self._heads, self.lengths, log, self.device)
        self._log = log


def action_array(actions: Any, count: int, device: Device = CPU) -> Array:
    """`count` action ids as the kernels take them."""
    array = device.put(actions)
    is_whole = "int" in str(array.dtype) if device.is_gpu else array.dtype.kind in "iu"
    if array.shape != (count,) or not is_whole:
        raise ValueError(
            f"expected {count} integer action ids, not {array.dtype} of shape {tuple(array.shape)}"
        )
    return device.put(array, np.int64)
