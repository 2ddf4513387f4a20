"""From views and states to the tensors that a network has asked for."""

from collections.abc import Collection

import numpy as np
import torch

from durak_agents.model.arrays import Shape, seen_arrays
from durak_agents.model.decisions import Decisions, Hidden
from durak_agents.model.features.hidden import describe_hidden
from durak_env.batch.views import Views
from durak_env.core.cards import first, place_in_deck, rest
from durak_env.core.jit import Array, kernel
from durak_env.core.state import MAX_SEATS, States, seat_after

INPUTS = ("features", "observation", "history", "hidden", "hidden_features", "cards")
SHAPE = ("width", "depth", "move_width", "critic_width", "card_width")  # in `Shape`


def seen_in(views: Views, shape: Shape, reads: Collection[str], history_length: int) -> Decisions:
    arrays = seen_arrays(views, shape, reads, history_length)
    return Decisions(**{name: torch.from_numpy(array) for name, array in arrays.items()})


def hidden_in(states: States, which: Array, shape: Shape, reads: Collection[str]) -> Hidden | None:
    arrays = {}
    if "hidden" in reads:
        hands = arrays["hands"] = np.zeros((len(which), MAX_SEATS, shape.deck_size), np.bool_)
        stock = arrays["stock"] = np.zeros((len(which), shape.deck_size), np.uint8)
        _open_cards(states, which, hands, stock)
    if "hidden_features" in reads:
        arrays["features"] = describe_hidden(states, which, shape.deck_size)
    return (
        Hidden(**{name: torch.from_numpy(each) for name, each in arrays.items()})
        if arrays
        else None
    )


@kernel
def _open_cards(states: States, which: Array, hands: Array, stock: Array) -> None:
    for row in range(len(which)):
        state = states[which[row]]
        for steps in range(state.players):
            cards = state.hands[seat_after(state, state.to_move, steps)]
            while cards:
                hands[row, steps, place_in_deck(first(cards), state.deck_size)] = True
                cards = rest(cards)
        for depth in range(state.stock_size):
            stock[row, place_in_deck(state.stock[depth], state.deck_size)] = depth + 1
