"""`lowest`: the yardstick that always plays its cheapest card. Its play never changes."""

import numpy as np

from durak_env.batch.batched import BatchedAgent, Traits
from durak_env.batch.views import Views
from durak_env.core.actions import ATTACK, BEAT, PASS, TAKE, TRANSFER, bare_action, card_action
from durak_env.core.cards import CardSet, cards_of_suit, lowest
from durak_env.core.jit import Array, kernel
from durak_env.core.legal import attack_cards, beat_cards, transfer_cards
from durak_env.core.state import DEFEND, LEAD, State, States


class Lowest(BatchedAgent):
    name, reads_history = "lowest", False
    traits = Traits("deterministic", reads_layout=False)

    def _choose(self, views: Views) -> Array:
        actions = np.empty(len(views), np.int64)
        _choose_all(views.states, actions)
        return actions


@kernel
def cheapest(state: State, cards: CardSet) -> int:
    """Non-trumps before trumps, then by rank, then by suit."""
    return lowest(cards & ~cards_of_suit(state.trump) or cards)


@kernel
def spare(state: State, cards: CardSet) -> CardSet:
    """Trumps are spare only once the stock is empty."""
    return cards & ~cards_of_suit(state.trump) if state.stock_size else cards


@kernel
def lowest_action(state: State) -> int:
    if state.phase == LEAD:
        return card_action(state, ATTACK, cheapest(state, attack_cards(state)))
    if state.phase != DEFEND:
        extras = spare(state, attack_cards(state))
        if extras:
            return card_action(state, ATTACK, cheapest(state, extras))
        return bare_action(state, PASS)
    transfers, beats = spare(state, transfer_cards(state)), beat_cards(state)
    if transfers:
        return card_action(state, TRANSFER, cheapest(state, transfers))
    if beats:
        return card_action(state, BEAT, cheapest(state, beats))
    return bare_action(state, TAKE)


@kernel
def _choose_all(views: States, out: Array) -> None:
    for row in range(len(views)):
        out[row] = lowest_action(views[row])
