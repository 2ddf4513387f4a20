"""Games with one learner each, in which agents play the other seats: what Gymnasium sees."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from durak_env.batch.agent import actions_in
from durak_env.batch.games import Games, action_array
from durak_env.batch.views import Views
from durak_env.core.batch import first_illegal
from durak_env.core.jit import Array, kernel
from durak_env.core.state import NOBODY, States
from durak_env.envs.common import forfeit
from durak_env.envs.opponents import Chance, Lineup, Opponent, read_pool
from durak_env.game.game import Game
from durak_env.game.record import opening
from durak_env.game.refusals import legal_action
from durak_env.notation.moves import IllegalMove
from durak_env.notation.rules import AnyMove, Rules
from durak_env.util.checks import one_of, whole_number

_SHARED = -1  # in place of a game's index, for the seed of all games without one of their own


class SoloGames:
    def __init__(
        self,
        rules: Rules,
        count: int,
        opponent: Opponent,
        seat: int | None,
        on_illegal: str,
        skip_forced: bool,
    ) -> None:
        self.rules = rules
        self._seat = None if seat is None else whole_number("seat", seat, 0, rules.players - 1)
        self._raises = one_of("on_illegal", on_illegal, ("forfeit", "raise")) == "raise"
        self.games = Games([rules], count, 0, skip_forced)
        count = len(self.games)
        self.seats = np.zeros(count, np.int64)  # the learner's
        self.ended = np.ones(count, np.bool_)
        self.started = False
        self._chances: dict[int, Chance] = {}
        self._chance_of = np.full(count, _SHARED)
        self._lineups: dict[int, Lineup] = {}  # the pool's, and earlier ones still at a game
        self._lineup_of = np.full(count, -1)
        self._first = 0  # the number of the pool's first line-up
        self._weights = np.zeros(0)
        self._endings: dict[int, list[int]] = {}  # all action ids of games that `_rewind` set back
        self.set_opponent(opponent)

    def set_opponent(self, opponent: Opponent) -> None:
        """From the next deal on."""
        lineups, weights = read_pool(opponent, self.rules)
        busy = set(self._lineup_of.tolist())
        for chance in self._chances.values():
            chance.keep_only(busy)
        self._first, self._weights = self._first + len(self._weights), weights
        self._lineups = {n: lineup for n, lineup in self._lineups.items() if n in busy}
        self._lineups |= enumerate(lineups, self._first)

    def seed(self, seed: int) -> None:
        """Let one seed decide all games."""
        self._chances = {_SHARED: Chance(seed, self._first)}
        self._chance_of[:] = _SHARED

    def seed_each(self, seeds: Mapping[int, int]) -> None:
        """Let these games go as each would in an environment of its own, with that seed."""
        if len(seeds) == len(self.games):
            self.seed(seeds[0])
        for game, seed in seeds.items():
            self._chances[game], self._chance_of[game] = Chance(seed, self._first), game

    def reset(self, which: Array, starts: Mapping[int, Game], env: Any) -> None:
        """Start these games of `env` from `starts`, or else with their next deals."""
        if _SHARED not in self._chances:
            given = env.np_random_seed == -1  # Gymnasium's mark of a generator that a user has set
            seed = int(env.np_random.integers(2**63)) if given else None
            self._chances[_SHARED] = Chance(seed, self._first)
        self.started = False  # until it has worked
        self.deal(which, {game: starts[game] for game in which.tolist() if game in starts})
        self.started = True

    def deal(self, which: Array, starts: Mapping[int, Game] | None = None) -> None:
        """Start these games, skipping any deal in which the learner never has a turn."""
        self.ended[which] = False
        for game in self._among(which):
            del self._endings[game]
        while len(which):
            for owner, rows in _groups(self._chance_of, which):
                self._draw(self._chances[owner], rows)
            if starts:
                self.games.go_on(starts)
                if self._seat is None:
                    self.seats[list(starts)] = self.games.to_move[list(starts)]
            self._let_opponents_play(which)
            over = which[self.games.to_move[which] < 0].tolist()
            missed = [game for game in over if not self._rewind(game, (starts or {}).get(game))]
            which, starts = np.array(missed, np.int64), None

    def step(
        self, which: Array, actions: Any, written: Sequence[AnyMove] = ()
    ) -> tuple[Array, Array, Array]:
        """Play the learners' action ids in these games. Returns rewards, terminated, truncated.

        A refusal quotes the move as `written`, if that is given.
        """
        games, actions = self.games, action_array(actions, len(which))
        legal, forfeits = self._legal(which, actions, written or actions)
        played = which[legal]
        games.play_legal(played, actions[legal])
        for game in self._among(played):
            while games.to_move[game] >= 0:
                games.play(games.all[game : game + 1], [self._endings[game][games.lengths[game]]])
        self._let_opponents_play(played)

        rewards = games.payoffs(which)[np.arange(len(which)), self.seats[which]]
        rewards[~legal] = forfeits
        truncated = games.states["truncated"][which]
        self.ended[which] = (games.to_move[which] < 0) | ~legal
        return rewards, self.ended[which] & ~truncated, truncated

    def views(self) -> Views:
        return self.games.views(self.games.all, self.seats)

    def observe(self) -> Array:
        """The learners' observations. It also brings their masks up to date."""
        views = self.views()
        self._masks = views.action_mask()
        return views.observation()

    def infos(self) -> dict[str, Array]:
        infos = {"action_mask": self.masks(), "seat": self.seats.copy()}
        if len(self._weights) > 1:
            infos["opponent"] = np.maximum(self._lineup_of - self._first, -1)
        return infos

    def masks(self) -> Array:
        """An ended game allows `pass`, so that a mask is never empty."""
        self.check_started()
        masks = self._masks.copy()
        if len(ended := self.ended.nonzero()[0]):
            masks[ended] = 0
            masks[ended, -1] = 1
        return masks

    def check_started(self) -> None:
        if not self.started:
            raise ValueError("call reset() first")

    def _draw(self, chance: Chance, which: Array) -> None:
        count, weights = len(which), self._weights
        numbers = chance.next_deals(count)
        self.games.deal(which, numbers, chance.key)
        seats = chance.random.integers(self.rules.players, size=count)
        self.seats[which] = seats if self._seat is None else self._seat
        picks = chance.random.choice(len(weights), count, p=weights) if len(weights) > 1 else 0
        self._lineup_of[which] = self._first + picks

    def _rewind(self, game: int, start: Game | None) -> bool:
        """Set a game that ended without a choice for the learner back to its last forced move.

        With small hands such games are common, and leaving them out would bias the rewards.
        """
        row, seat = self.games.all[game : game + 1], self.seats[game]
        history = self.games.views(row, self.seats[row])[0].history
        earlier = opening(self.games.record(game)) if start is None else start.copy()
        done = len(earlier.history)
        turns = [turn for turn in range(done, len(history)) if history[turn][0] == seat]
        if not turns:
            if start is not None:
                raise ValueError(f"this game ended without a turn for the learner, in seat {seat}")
            return False
        for _, move in history[done : turns[-1]]:
            earlier.play(move)
        self.games.go_on({game: earlier})
        self._endings[game] = [self.rules.action_id(move) for _, move in history]
        return True

    def _among(self, which: Array) -> Sequence[int]:
        """Those of these games that have been set back."""
        return list(self._endings.keys() & which.tolist()) if self._endings else ()

    def _legal(self, which: Array, actions: Array, written: Any) -> tuple[Array, list[float]]:
        """Which actions are legal, and the learner's payoff for each of the others."""
        legal, forfeits, row = np.ones(len(which), np.bool_), [], 0
        while (found := first_illegal(self.games.states, which[row:], actions[row:])) >= 0:
            row += found
            state, seat = self.games.states[which[row]], self.seats[which[row]]
            try:
                legal_action(state, self.rules, written[row])
            except IllegalMove as refusal:
                if self._raises:
                    raise
                forfeits.append(forfeit(state, seat, refusal)[seat])
            legal[row] = False
            row += 1
        return legal, forfeits

    def _let_opponents_play(self, which: Array) -> None:
        for number, rows in _groups(self._lineup_of, which):
            agents = len(self._lineups[number])
            while len(rows := self._waiting(rows)):
                if agents == 1:
                    self._answer(number, 0, rows)
                    continue
                places = (self.games.to_move[rows] - self.seats[rows]) % self.rules.players - 1
                for place in range(agents):
                    if len(mine := rows[places == place]):
                        self._answer(number, place, mine)

    def _waiting(self, which: Array) -> Array:
        """Those of these games in which an opponent is to move."""
        found = np.empty(len(which), np.int64)
        return found[: _find_waiting(self.games.states, self.seats, which, found)]

    def _answer(self, number: int, place: int, which: Array) -> None:
        """Play one agent's moves: in one batch, unless they depend on seeds that differ."""
        games, lineup, one_seed = self.games, self._lineups[number], len(self._chances) == 1
        player = self._chances[_SHARED].players(number, lineup)[place]
        if one_seed or not player.used_randomness():
            actions = actions_in(games, which, player)
            if one_seed or not player.used_randomness():  # which its first random move shows
                games.play_legal(which, actions)
                return
        for owner, rows in _groups(self._chance_of, which):
            own = self._chances[owner].players(number, lineup)[place]
            games.play_legal(rows, actions_in(games, rows, own))


@kernel
def _find_waiting(states: States, learners: Array, which: Array, out: Array) -> int:
    found = 0
    for game in which:
        out[found] = game
        found += states[game].to_move not in (NOBODY, learners[game])
    return found


def _groups(labels: Array, which: Array) -> Iterator[tuple[int, Array]]:
    """Each label that these games have, with its games."""
    found = labels[which]
    if len(found) == 1 or (len(found) and (found == found[0]).all()):
        yield int(found[0]), which
    else:
        yield from ((label, which[found == label]) for label in np.unique(found).tolist())
