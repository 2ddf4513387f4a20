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

    def before_moves(self, games: Games, which: Array, actions: Array) -> None:
        seats = MAX_SEATS * which + games.to_move[which]
        self.views.view(OPAQUE)[seats, 0] = games.views(which).states.view(OPAQUE)
        self.actions[seats] = actions

    def after_moves(self, games: Games, buffer: RolloutBuffer) -> None:
        """Reward the seats that are to choose again, and all those whose game is over."""
        over = games.states["phase"] == OVER
        is_due = over[:, None] | (np.arange(MAX_SEATS) == games.to_move[:, None])
        seats = np.flatnonzero(is_due.ravel() & (buffer.latest != NO_TURN))
        seats = seats[~buffer.ended[buffer.latest[seats]]]
        if not len(seats):
            return
        which, viewers = np.divmod(seats, MAX_SEATS)
        before = Views.without_history(self.views[seats].view(STATE)[:, 0])
        after = games.views(which, viewers)
        payoffs = games.payoffs(which)[np.arange(len(which)), viewers]
        with full_precision(), blaming(f"the reward {self._name}"):
            given = self._reward(
                Transitions(before, self.actions[seats], after, payoffs, over[which])
            )
            rewards = np.asarray(given, np.float32)
            if rewards.shape != seats.shape or not np.isfinite(rewards).all():
                raise ValueError(f"it must return {len(seats)} finite numbers, not {given!r:.60}")
        buffer.rewards[buffer.latest[seats]] += rewards
