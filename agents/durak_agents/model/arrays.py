"""From views to a network's inputs as NumPy arrays. Nothing here needs torch."""

import dataclasses
import functools
from collections.abc import Collection

import numpy as np

from durak_agents.model.features import VERSION
from durak_agents.model.features.batch import count_rows, describe, new_seen
from durak_agents.model.features.evidence import workspace
from durak_agents.model.features.hidden import describe_hidden, hidden_size
from durak_agents.model.features.layout import move_parts, situation_columns, situation_parts
from durak_env.batch.views import Views
from durak_env.core.actions import MAX_ACTIONS
from durak_env.core.batch import write_observations
from durak_env.core.cards import first, place_in_deck, rest
from durak_env.core.jit import Array, kernel
from durak_env.core.layout import slices
from durak_env.core.state import MAX_SEATS, STATE, States, seat_after
from durak_env.game.observation import observation_size

SHAPE = ("width", "depth", "move_width", "critic_width", "card_width")  # the settings in `Shape`
FIELDS = {  # of `Decisions`, for these names among a network's `reads`
    "features": ("situations", "moves"),
    "cards": ("card_counts", "cards", "card_places", "move_cards"),
}


@dataclasses.dataclass(frozen=True)
class Shape:
    """What a network is built from: the run's settings of these names, and the inputs' sizes.

    `features` is the version of the built-in features that it reads; 1 leaves out the history.
    """

    deck_size: int
    width: int
    depth: int
    move_width: int
    features: int = VERSION
    critic_width: int = 0
    observation_version: int = 1
    card_width: int = 0

    def __post_init__(self) -> None:
        if self.features not in (1, VERSION):
            raise ValueError(f"features must be 1 or {VERSION}, not {self.features!r}")

    @property
    def action_count(self) -> int:
        return 3 * self.deck_size + 3

    @property
    def observation_size(self) -> int:
        return observation_size(self.deck_size, self.observation_version)

    @functools.cached_property
    def situation_size(self) -> int:
        return len(situation_columns(self.deck_size, self.features))

    @functools.cached_property
    def move_size(self) -> int:
        return sum(map(len, move_parts(self.features).values()))

    @property
    def situation_layout(self) -> dict[str, slice]:
        """Where each named part lies in a row of `Decisions.situations`."""
        return _layout(situation_parts(self.deck_size, self.features))

    @property
    def move_layout(self) -> dict[str, slice]:
        """Where each named part lies in a row of `Decisions.moves`."""
        return _layout(move_parts(self.features))


def _layout(parts: dict[str, Array]) -> dict[str, slice]:
    return slices({name: len(part) for name, part in parts.items()})


def seen_arrays(
    views: Views, shape: Shape, reads: Collection[str], history_length: int
) -> dict[str, Array]:
    """The fields of `Decisions` that are asked for, by name."""
    counts, card_counts = np.empty(len(views), np.int64), np.empty(len(views), np.int64)
    actions = np.empty(len(views) * MAX_ACTIONS // 3, np.int64)  # a hand's worth for each
    moves, cards = count_rows(views.states, counts, actions, card_counts)
    arrays: dict[str, Array] = {"counts": counts, "actions": actions[:moves]}
    if fields := [field for name in FIELDS if name in reads for field in FIELDS[name]]:
        cards = cards if "cards" in reads else 0
        seen = new_seen(shape.deck_size, counts, actions[:moves], card_counts, cards)
        has_evidence = "features" in reads and shape.features > 1
        log = (views if has_evidence else Views.without_history(views.states)).log()
        describe(views.states, *log, seen, workspace())
        arrays |= {field: getattr(seen, field) for field in fields}
        if "features" in reads and shape.features == 1:
            arrays["situations"] = seen.situations.take(situation_columns(shape.deck_size, 1), 1)
            arrays["moves"] = seen.moves[:, : shape.move_size].copy()
    if "observation" in reads:
        arrays["observation"] = np.empty((len(views), shape.observation_size), np.float32)
        write_observations(views.states, arrays["observation"])
    if "history" in reads:
        arrays["history"] = views.history(history_length)
    return arrays


def hidden_arrays(
    states: States, which: Array, shape: Shape, reads: Collection[str]
) -> dict[str, Array]:
    """The fields of `Hidden` that are asked for, by name, for the games `which`."""
    arrays: dict[str, Array] = {}
    if "hidden" in reads:
        hands = arrays["hands"] = np.zeros((len(which), MAX_SEATS, shape.deck_size), np.bool_)
        stock = arrays["stock"] = np.zeros((len(which), shape.deck_size), np.uint8)
        _open_cards(states, which, hands, stock)
    if "hidden_features" in reads:
        arrays["features"] = np.empty((len(which), hidden_size(shape.deck_size)), np.uint8)
        describe_hidden(states, which, np.empty(1, STATE), arrays["features"])
    return arrays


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
