"""Each seat's chance of ending as durak, by letting a bot finish a game many times."""

import math
import threading
import time
from collections.abc import Sequence
from concurrent.futures import CancelledError
from typing import NamedTuple

import numpy as np

from durak_agents.search.rollouts import Rollouts
from durak_agents.table import limits
from durak_agents.table.bots import ANY_TABLE, Bots
from durak_env.batch.agent import fresh_copy
from durak_env.batch.batched import BatchedAgent, RandomAgent
from durak_env.batch.views import Views
from durak_env.core.jit import Array
from durak_env.game.game import Game
from durak_env.game.states import from_bytes
from durak_env.notation.rules import Rules

_FIRST_ROUND = 8  # playouts from each position
_ROUNDS = 4  # of that size that a bot must be able to afford
_GAMES_AT_ONCE = 20_000
_SLIP_EVERY = 20


class Chances(NamedTuple):
    shares: Array  # (moments, seats): how often each seat lost. In a draw nobody does.
    tries: int  # playouts from each moment, all played to the end
    player: str


class Fallible(BatchedAgent):
    """A fixed strategy that slips now and then, or all its playouts of an endgame would be one."""

    temperature, reads_history = 1.0, False

    def __init__(self, bot: BatchedAgent) -> None:
        super().__init__()
        self.name = f"{bot.name}, with 1 move in {_SLIP_EVERY} at random"
        self._bot, self._careless = bot, RandomAgent()

    def _choose(self, views: Views) -> Array:
        slips = self._random.integers(_SLIP_EVERY, size=len(views)) == 0
        return np.where(slips, self._careless.act_batch(views), self._bot.act_batch(views))


def stop_if(unwanted: threading.Event) -> None:
    if unwanted.is_set():
        raise CancelledError


def durak_chances(games: Sequence[Game], bots: Bots, unwanted: threading.Event) -> Chances:
    """At each moment of a game, from as many playouts as there is time for.

    They are played by the adviser, or by a quick bot if they would be few.
    """
    # A forced move is nobody's doing, so it takes the chances of the next choice.
    choices = [index for index, game in enumerate(games[:-1]) if len(game.legal_moves()) > 1]
    starts, rules = [games[index] for index in (*choices, -1)], games[0].rules
    quick_bot, random = Fallible(bots.seat(ANY_TABLE, rules)), np.random.default_rng(0)
    bot = fresh_copy(bots.adviser(rules) or quick_bot, 0)
    bot.temperature = 1.0

    began, tries = time.monotonic(), _FIRST_ROUND
    deadline, soon = began + limits.REVIEW_SECONDS, began + limits.REVIEW_SECONDS / _ROUNDS
    try:
        losses = _losses(starts, bot, tries, random, unwanted, soon)
    except TimeoutError:
        bot, began = quick_bot, time.monotonic()
        losses = _losses(starts, bot, tries, random, unwanted)
    while True:
        now = time.monotonic()
        affordable = int(tries * (deadline - now) / max(now - began, 1e-3))
        more = min(affordable, limits.REVIEW_PLAYOUTS - tries, _GAMES_AT_ONCE // len(starts))
        if more < _FIRST_ROUND:
            next_choices = np.searchsorted(choices, range(len(games)))
            return Chances(losses[next_choices] / tries, tries, bot.name)
        losses, tries = losses + _losses(starts, bot, more, random, unwanted), tries + more


def _losses(
    starts: Sequence[Game],
    bot: BatchedAgent,
    tries: int,
    random: np.random.Generator,
    unwanted: threading.Event,
    deadline: float = math.inf,
) -> Array:
    """(starts, seats). Out of time, it keeps nothing: the short games are no fair sample."""
    if bot.slow and len(starts) > 1:  # so that little is played between looks at the clock
        return np.vstack([_losses([one], bot, tries, random, unwanted, deadline) for one in starts])
    worlds = from_bytes(b"".join(game.kernel_state.tobytes() * tries for game in starts))
    for index, game in enumerate(starts):
        hidden = worlds["stock"][index * tries : (index + 1) * tries, 1 : game.stock_size]
        random.permuted(hidden, axis=1, out=hidden)
    # Play that goes round in circles never has a durak, however long the rules let it go on.
    worlds["max_bouts"] = np.minimum(worlds["max_bouts"], worlds["bouts_played"] + Rules.max_bouts)
    rollouts = Rollouts(bot, worlds, Views.of([game.view(0) for game in starts]))
    for _ in rollouts.steps():
        stop_if(unwanted)
        if time.monotonic() >= deadline:
            raise TimeoutError
    payoffs = rollouts.games.payoffs(rollouts.games.all)
    return (payoffs < 0).reshape(len(starts), tries, -1).sum(1)
