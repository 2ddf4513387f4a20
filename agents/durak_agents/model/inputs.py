"""From views and states to the inputs that a network has asked for."""

import dataclasses
from collections.abc import Collection

import numpy as np
import torch

from durak_agents.model.decisions import Decisions, Hidden
from durak_agents.model.features import FEATURES
from durak_agents.model.features.hidden import describe_hidden
from durak_env.batch.views import Views
from durak_env.core.actions import MAX_ACTIONS
from durak_env.core.batch import write_observations
from durak_env.core.cards import first, place_in_deck, rest
from durak_env.core.jit import Array, kernel
from durak_env.core.layout import slices
from durak_env.core.legal import legal_actions
from durak_env.core.state import MAX_SEATS, States, seat_after
from durak_env.game.observation import observation_size

INPUTS = ("features", "observation", "history", "hidden", "hidden_features")
SHAPE = ("width", "depth", "move_width", "features", "critic_width")  # in `Shape`


@dataclasses.dataclass(frozen=True)
class Shape:
    """What a network is built from: the run's settings of these names, and the inputs' sizes."""

    deck_size: int
    width: int
    depth: int
    move_width: int
    features: int
    critic_width: int = 0
    observation_version: int = 1

    @property
    def action_count(self) -> int:
        return 3 * self.deck_size + 3

    @property
    def observation_size(self) -> int:
        return observation_size(self.deck_size, self.observation_version)

    @property
    def situation_size(self) -> int:
        return sum(FEATURES[self.features].situation(self.deck_size).values())

    @property
    def move_size(self) -> int:
        return sum(FEATURES[self.features].move.values())

    @property
    def situation_layout(self) -> dict[str, slice]:
        """Where each named part lies in a row of `Decisions.situations`."""
        return slices(FEATURES[self.features].situation(self.deck_size))

    @property
    def move_layout(self) -> dict[str, slice]:
        """Where each named part lies in a row of `Decisions.moves`."""
        return slices(FEATURES[self.features].move)


def seen_in(views: Views, shape: Shape, reads: Collection[str], history_length: int) -> Decisions:
    counts = np.empty(len(views), np.int64)
    actions = np.empty(len(views) * MAX_ACTIONS // 3, np.int64)  # a hand's worth for each
    actions = actions[: _list_actions(views.states, counts, actions)]
    arrays = {"counts": counts, "actions": actions}
    if "features" in reads:
        situations = arrays["situations"] = np.zeros((len(views), shape.situation_size), np.uint8)
        moves = arrays["moves"] = np.zeros((len(actions), shape.move_size), np.uint8)
        FEATURES[shape.features].describe(views, counts, actions, situations, moves)
    if "observation" in reads:
        arrays["observation"] = np.empty((len(views), shape.observation_size), np.float32)
        write_observations(views.states, arrays["observation"])
    if "history" in reads:
        arrays["history"] = views.history(history_length)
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
def _list_actions(views: States, counts: Array, actions: Array) -> int:
    """Write all views' legal actions end to end, and return their number."""
    total = 0
    for row in range(len(views)):
        counts[row] = legal_actions(views[row], actions[total:])
        total += counts[row]
    return total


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
