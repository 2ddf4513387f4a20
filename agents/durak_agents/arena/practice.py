"""Compiling and loading kernels ahead of play, so that no agent's clock runs meanwhile."""

from typing import Any

from durak_env.batch.batched import BatchedAgent
from durak_env.batch.views import Views
from durak_env.game.game import Game
from durak_env.notation.rules import Rules


def practise(rules: Rules, agent: Any = None) -> None:
    """Use all that a view offers, and let a built-in agent make an early and a late move."""
    game, choices = Game(rules, seed=0), []
    while game.to_move is not None and game.bouts_played < 100:
        view = game.view(game.to_move)
        choices += [view] * (len(view.legal_moves()) > 1)
        game.play(view.legal_moves()[0])
    for view in choices[:1] + choices[-1:]:
        views = Views.of([view])
        _ = view.observation(), view.action_mask(), view.sample_world(0), view.unseen
        _ = views.observation(), views.action_mask(), views.history(1), views[0].history
        if isinstance(agent, BatchedAgent):
            agent.act(view)
