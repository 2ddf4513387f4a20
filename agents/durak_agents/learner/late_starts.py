"""Training games that often begin late, since that is where games are won and lost.

A game is saved as it stands when its stock first gets short. Once it is over, the next game in
its place may go on from there, with what is left of the stock shuffled anew.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from durak_agents.config import TrainConfig
from durak_env.batch.games import Games
from durak_env.batch.starts import Starts
from durak_env.core.batch import LONGEST_STEP, Played
from durak_env.core.chance import below, uniform
from durak_env.core.deal import deal, shuffled_deck
from durak_env.core.devices import CPU, Device
from durak_env.core.jit import Array, kernel
from durak_env.core.log import EMPTY, read
from durak_env.core.state import STATE, States
from durak_env.game.states import from_bytes
from durak_env.notation.rules import Rules

SHORT_STOCK = 10
_NEW, _EARLY = -2, -1  # in place of a length: not yet seen with a longer stock, and seen so


def has_late_starts(config: TrainConfig) -> bool:
    stocks = [rules.deck_size - rules.players * rules.hand_size for rules in config.tables]
    plays_itself = config.opponent_share + config.snapshot_share < 1
    return plays_itself and max(stocks) > SHORT_STOCK and not (config.starts or config.partners)


class GameArrays(NamedTuple):
    """The live arrays of `TrainingGames`, for kernels."""

    played: Played
    serials: Array
    deals: Array
    deal_key: int
    late_shares: Array  # for each place, of the new games that begin late
    late_states: States  # where they would begin
    late_lengths: Array  # after how many moves


class TrainingGames(Games):
    """Dealt at once. From then on kernels play them, and start a new game where one is over."""

    def __init__(
        self,
        rules: Sequence[Rules],
        seed: int,
        late_shares: Array,
        starts: Starts | None = None,
        device: Device = CPU,
    ) -> None:
        super().__init__(rules, len(rules), seed, skip_forced=True, device=device)
        self.starts, self.late_shares = starts, device.put(late_shares)
        self.late_states = device.zeros(len(rules), STATE)
        self.late_lengths = device.zeros(len(rules)) + _NEW
        self.deal(self.all)

    def arrays(self) -> GameArrays:
        """With room in the log for a step at least."""
        played = self.played(room=LONGEST_STEP * len(self))
        late = self.late_shares, self.late_states, self.late_lengths
        return GameArrays(played, self.serials, self.deals, self._key, *late)

    def use_starts(self, dealt: Array) -> None:
        """Let the user's positions take the place of their share of these fresh deals."""
        self.deal(dealt, self.deals[dealt], self._key)

    def state_dict(self) -> dict[str, Array]:
        states = np.frombuffer(self.device.get(self.late_states).tobytes(), np.uint8).copy()
        late = {"late_states": states, "late_lengths": self.device.get(self.late_lengths).copy()}
        return super().state_dict() | late

    def load_state_dict(self, saved: dict[str, Array]) -> None:
        super().load_state_dict(saved)
        self.late_states = self.device.put(from_bytes(saved["late_states"].tobytes()))
        self.late_lengths = self.device.put(saved["late_lengths"].copy())


@kernel
def save_late_start(games: GameArrays, game: int) -> None:
    """After each step, so as to catch the first at which the stock is short."""
    state, saved = games.played.states[game], games.late_lengths[game]
    if saved == _NEW and state.stock_size > SHORT_STOCK:
        games.late_lengths[game] = _EARLY
    elif saved == _EARLY and state.stock_size <= SHORT_STOCK:
        games.late_states[game], games.late_lengths[game] = state, games.played.lengths[game]


@kernel
def reset_game(games: GameArrays, game: int, number: int, key: int, deck: Array) -> None:
    """Follow a finished game with deal `number` or, by the chance of `key`, with a late start."""
    states, log, heads, lengths = games.played
    state, saved = states[game], games.late_lengths[game]
    games.serials[game] = games.deals[game] = number
    if saved >= 0 and uniform(key, 0) < games.late_shares[game]:
        for _ in range(lengths[game] - saved):
            heads[game] = read(log, heads[game])[0]
        states[game], lengths[game] = games.late_states[game], saved
        for depth in range(2, state.stock_size):  # the face-up card stays
            other = 1 + below(depth, key, depth)
            state.stock[depth], state.stock[other] = state.stock[other], state.stock[depth]
    else:
        shuffled_deck(state.deck_size, games.deal_key, number, deck)
        deal(state, deck)
        heads[game], lengths[game], games.late_lengths[game] = EMPTY, 0, _NEW
