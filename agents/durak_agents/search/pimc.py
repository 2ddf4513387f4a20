"""`pimc`: perfect-information Monte Carlo, the stronger yardstick. Its play never changes."""

import numpy as np

from durak_agents.bots.lowest import lowest_action
from durak_env.batch.batched import BatchedAgent
from durak_env.batch.views import Views
from durak_env.core.chance import subkey
from durak_env.core.hidden import redeal, unseen
from durak_env.core.jit import Array, kernel
from durak_env.core.legal import legal_actions
from durak_env.core.payoff import points
from durak_env.core.play import play
from durak_env.core.state import OVER, STATE, State, States
from durak_env.game.states import scratch
from durak_env.util.checks import whole_number


class Pimc(BatchedAgent):
    """Plays each legal move in sampled worlds, with `lowest` in all seats to the end."""

    name = "pimc"
    slow = True

    def __init__(self, worlds: int = 100, seed: int | None = 0) -> None:
        super().__init__(seed)
        self.worlds = whole_number("worlds", worlds, 1, 100_000)

    def _choose(self, views: Views) -> Array:
        key, draws = self._draws(views)
        space = np.empty(2, STATE), scratch(), scratch(), scratch()
        # One call a view, so that Ctrl-C is heard between them.
        return np.array(
            [
                _best_action(view, self.worlds, subkey(key, draw), *space)
                for view, draw in zip(views.states, draws, strict=True)
            ]
        )


@kernel
def _best_action(
    view: State, worlds: int, key: int, games: States, cards: Array, legal: Array, totals: Array
) -> int:
    options = legal_actions(view, legal)
    if options == 1:
        return legal[0]
    if (view.players == 2 and view.stock_size <= 1) or not unseen(view):
        worlds = 1  # they would all be the same
    for option in range(options):
        totals[option] = 0
    for world in range(worlds):
        games[0] = view
        redeal(games[0], subkey(key, world), cards)
        for option in range(options):
            games[1] = games[0]
            totals[option] += _play_out(games[1], legal[option])

    best, habit = 0, lowest_action(view)
    for option in range(options):
        if (totals[option], legal[option] == habit) > (totals[best], legal[best] == habit):
            best = option
    return legal[best]


@kernel
def _play_out(game: State, action: int) -> int:
    """The mover's points: a whole number, so that ties are exact."""
    seat = game.to_move
    play(game, action)
    while game.phase != OVER:
        play(game, lowest_action(game))
    return points(game, seat, game.durak)
