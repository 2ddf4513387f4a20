"""Who holds the unseen cards, judged by how likely the policy was to play as the others did."""

import math

import numpy as np

from durak_agents.search.resampling import imagine_pasts, trade_places
from durak_agents.search.rollouts import distinct
from durak_env.batch.batched import BatchedAgent
from durak_env.core.cards import holds
from durak_env.core.chance import below, shuffle, subkey, uniform
from durak_env.core.hidden import redeal, unseen
from durak_env.core.jit import Array, kernel
from durak_env.core.state import MAX_SEATS, STATE, State, States
from durak_env.game.states import Row, scratch
from durak_env.game.view import View

NO_EVIDENCE = np.zeros((MAX_SEATS, 52))
_TURNS = 20  # of the other seats, the latest
_SLIP = 0.15  # added to each move's probability, since the others may play unlike the policy
_DOUBT = 4  # games of average likelihood, added to each side of each comparison
_SWAPS = 8  # tried for each unseen card of a world


def holding_odds(policy: BatchedAgent, view: View, games: int, key: int) -> Array:
    """(seats, 52): the log of the factor by which a seat's moves raise its odds of holding a card.

    Each move is compared across imagined games in which the seat does and does not hold the card
    now, and the moves count as independent.
    """
    pasts = imagine_pasts(view, games, _TURNS, key)
    if pasts is None:
        return NO_EVIDENCE
    asked, places = pasts.views, np.arange(len(pasts.views))
    if not policy.reads_history:
        asked, places = distinct(asked.states)
    played = policy.evaluate(asked)[0][places, np.tile(pasts.actions, games)]
    likelihoods = _SLIP + played.reshape(games, -1)

    held = pasts.ends["hands"][:, pasts.seats, None] >> np.arange(52) & 1  # (games, turns, cards)
    with_card, without = (
        (np.einsum("gt,gtc->tc", likelihoods, side) + _DOUBT * likelihoods.mean(0)[:, None])
        / (side.sum(0) + _DOUBT)
        for side in (held, 1 - held)
    )
    odds = NO_EVIDENCE.copy()
    np.add.at(odds, pasts.seats, np.log(with_card / without))
    return odds


def sample_worlds(view: Row, count: int, key: int, odds: Array = NO_EVIDENCE) -> States:
    """Full states that the view could be of, with the unseen cards dealt by `holding_odds`."""
    worlds = np.empty(count, STATE)
    _sample(view, odds, key, scratch(), worlds)
    return worlds


@kernel
def _sample(view: State, odds: Array, key: int, cards: Array, worlds: States) -> None:
    """A uniform deal, and then Metropolis steps that each swap two cards."""
    for row in range(len(worlds)):
        worlds[row] = view
        world, steps = worlds[row], subkey(~key, row)
        redeal(world, subkey(key, row), cards)
        size = shuffle(unseen(view), key, cards)
        for step in range(0, 3 * _SWAPS * size, 3):
            one, other = cards[below(size, steps, step)], cards[below(size, steps, step + 1)]
            gain = 0.0
            for seat in range(view.players):
                side = holds(world.hands[seat], one) - holds(world.hands[seat], other)
                gain += side * (odds[seat, other] - odds[seat, one])
            if uniform(steps, step + 2) < math.exp(gain):
                trade_places(world, one, other)
