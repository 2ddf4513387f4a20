"""A user's reward, in place of the payoff."""

import dataclasses
from collections.abc import Callable
from typing import Any

import numpy as np

from durak_agents.learner.buffer import NO_TURN, RolloutBuffer
from durak_agents.learner.hardware import full_precision
from durak_agents.util.blame import blaming
from durak_env.batch.games import Games
from durak_env.batch.views import Views
from durak_env.core.jit import Array
from durak_env.core.state import MAX_SEATS, OVER, STATE
from durak_env.game.states import OPAQUE


@dataclasses.dataclass(frozen=True)
class Transitions:
    """What a reward function gets: seats, each from one choice to its next or to the game's end.

    Attributes:
        before: the seat's view at its choice, without the history
        actions: the action id that it chose
        after: its view at its next choice, or once the game is over
        payoffs: the usual reward: its payoff where the game is over, and otherwise 0
        ended: whether the game is over
    """

    before: Views
    actions: Array
    after: Views
    payoffs: Array
    ended: Array


class RewardShaper:
    """Holds each seat's latest choice until its transition is complete, and then rewards it."""

    def __init__(self, reward: Callable[[Transitions], Any], games: int) -> None:
        self._reward, self._name = reward, getattr(reward, "__name__", reward)
        self.views = np.zeros((games * MAX_SEATS, STATE.itemsize), np.uint8)
        self.actions = np.zeros(games * MAX_SEATS, np.int64)

    def on_moves(self, games: Games, buffer: RolloutBuffer, which: Array, actions: Array) -> None:
        """Before these actions are played: each ends one transition, and begins the next."""
        seats = MAX_SEATS * which + games.to_move[which]
        self._pay(games, buffer, seats)
        self.views.view(OPAQUE)[seats, 0] = games.views(which).states.view(OPAQUE)
        self.actions[seats] = actions

    def on_endings(self, games: Games, buffer: RolloutBuffer, which: Array) -> None:
        self._pay(games, buffer, (MAX_SEATS * which[:, None] + np.arange(games.seats)).ravel())

    def _pay(self, games: Games, buffer: RolloutBuffer, seats: Array) -> None:
        """Those of these seats that have had a turn in their present game."""
        turns = buffer.latest[seats]
        seats = seats[(turns != NO_TURN) & ~buffer.ended[turns]]
        if not len(seats):
            return
        which, viewers = np.divmod(seats, MAX_SEATS)
        before = Views.without_history(self.views[seats].view(STATE)[:, 0])
        after, ended = games.views(which, viewers), games.states["phase"][which] == OVER
        payoffs = games.payoffs(which)[np.arange(len(which)), viewers]
        with full_precision(), blaming(f"the reward {self._name}"):
            given = self._reward(Transitions(before, self.actions[seats], after, payoffs, ended))
            rewards = np.asarray(given, np.float32)
            if rewards.shape != seats.shape or not np.isfinite(rewards).all():
                raise ValueError(f"it must return {len(seats)} finite numbers, not {given!r:.60}")
        buffer.rewards[buffer.latest[seats]] += rewards
