"""From views to a network's inputs as arrays, on any device. Nothing here needs torch."""

import dataclasses
import functools
from collections.abc import Collection

import numpy as np

from durak_agents.model.features import VERSION
from durak_agents.model.features.batch import count_row, describe_row, list_actions, new_seen
from durak_agents.model.features.evidence import workspace
from durak_agents.model.features.hidden import describe_hidden, hidden_size
from durak_agents.model.features.layout import move_parts, situation_columns, situation_parts
from durak_env.batch.views import Views
from durak_env.core.actions import MAX_ACTIONS
from durak_env.core.batch import write_history, write_observation
from durak_env.core.cards import first, place_in_deck, rest
from durak_env.core.devices import CPU, Device
from durak_env.core.jit import Array, kernel
from durak_env.core.layout import slices
from durak_env.core.state import MAX_SEATS, States, seat_after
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
    source = views if reads_history(shape, reads) else Views.without_history(views.states)
    return arrays_on(CPU, (views.states, *source.log()), shape, reads, history_length)


def reads_history(shape: Shape, reads: Collection[str]) -> bool:
    return "history" in reads or ("features" in reads and shape.features > 1)


def arrays_on(
    device: Device,
    views: tuple[States, Array, Array],
    shape: Shape,
    reads: Collection[str],
    history_length: int,
) -> dict[str, Array]:
    """`seen_arrays`, for views on a device with their log and their heads in it."""
    states, log, heads = views
    count, each = len(states), device.each
    counts, card_counts = sizes = device.empty((2, count))
    each(count_row, count, states, counts, card_counts, device.work(count, MAX_ACTIONS))
    moves, cards = sizes.sum(1).tolist()  # for which the host waits on a GPU
    starts = counts.cumsum(0) - counts, card_counts.cumsum(0) - card_counts
    arrays = {"counts": counts, "actions": (actions := device.empty(moves))}
    each(list_actions, count, states, starts[0], actions)
    if fields := [field for name in FIELDS if name in reads for field in FIELDS[name]]:
        cards = cards if "cards" in reads else 0
        seen = new_seen(shape.deck_size, counts, actions, card_counts, cards, device)
        has_evidence = "features" in reads and shape.features > 1
        known = states, log, heads if has_evidence else device.zeros(count)
        each(describe_row, count, known, starts, seen, workspace(device, count))
        arrays |= {field: getattr(seen, field) for field in fields}
        if "features" in reads and shape.features == 1:
            columns = device.put(situation_columns(shape.deck_size, 1))
            arrays["situations"] = device.put(seen.situations[:, columns])
            arrays["moves"] = device.put(seen.moves[:, : shape.move_size])
    if "observation" in reads:
        arrays["observation"] = device.empty((count, shape.observation_size), np.float32)
        each(write_observation, count, states, arrays["observation"])
    if "history" in reads:
        arrays["history"] = device.empty((count, history_length, 2))
        each(write_history, count, states, log, heads, arrays["history"])
    return arrays


def hidden_arrays(
    device: Device, games: tuple[States, Array, States], shape: Shape, reads: Collection[str]
) -> dict[str, Array]:
    """The fields of `Hidden` that are asked for, given the states, which, and those views."""
    (states, which, _), count = games, len(games[1])
    arrays: dict[str, Array] = {}
    if "hidden" in reads:
        hands = arrays["hands"] = device.zeros((count, MAX_SEATS, shape.deck_size), np.bool_)
        stock = arrays["stock"] = device.zeros((count, shape.deck_size), np.uint8)
        device.each(_open_cards, count, states, which, hands, stock)
    if "hidden_features" in reads:
        arrays["features"] = device.zeros((count, hidden_size(shape.deck_size)), np.uint8)
        device.each(describe_hidden, count, *games, arrays["features"])
    return arrays


@kernel
def _open_cards(row: int, states: States, which: Array, hands: Array, stock: Array) -> None:
    state = states[which[row]]
    for steps in range(state.players):
        cards = state.hands[seat_after(state, state.to_move, steps)]
        while cards:
            hands[row, steps, place_in_deck(first(cards), state.deck_size)] = True
            cards = rest(cards)
    for depth in range(state.stock_size):
        stock[row, place_in_deck(state.stock[depth], state.deck_size)] = depth + 1
