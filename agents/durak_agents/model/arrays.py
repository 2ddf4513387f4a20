"""From views to a network's inputs as NumPy arrays. Nothing here needs torch."""

import dataclasses
import functools
from collections.abc import Collection

import numpy as np

from durak_agents.model.features import VERSION
from durak_agents.model.features.cards import CARD, count_cards, describe_cards
from durak_agents.model.features.evidence import gather_clues, workspace
from durak_agents.model.features.hidden import describe_hidden
from durak_agents.model.features.layout import move_parts, situation_columns, situation_parts
from durak_agents.model.features.moves import MOVE, describe_move
from durak_agents.model.features.parts import columns
from durak_agents.model.features.situation import RANK, SITUATION, describe_situation
from durak_env.batch.views import Views
from durak_env.core.actions import MAX_ACTIONS
from durak_env.core.batch import write_observations
from durak_env.core.cards import SUITS, first, place_in_deck, rest
from durak_env.core.counting import rival_of, rival_seat
from durak_env.core.jit import Array, kernel
from durak_env.core.layout import slices
from durak_env.core.legal import legal_actions
from durak_env.core.state import MAX_SEATS, States, seat_after
from durak_env.game.observation import observation_size

SHAPE = ("width", "depth", "move_width", "critic_width", "card_width")  # the settings in `Shape`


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
    counts = np.empty(len(views), np.int64)
    actions = np.empty(len(views) * MAX_ACTIONS // 3, np.int64)  # a hand's worth for each
    actions = actions[: list_actions(views.states, counts, actions)]
    arrays: dict[str, Array] = {"counts": counts, "actions": actions}
    ranks = np.zeros((0, 0), RANK)  # without the features, the cards get no evidence
    if "features" in reads:
        size = SITUATION.itemsize + shape.deck_size // SUITS * RANK.itemsize
        situations = np.zeros((len(views), size), np.uint8)
        moves = np.zeros((len(actions), MOVE.itemsize), np.uint8)
        table, ranks = columns(situations, SITUATION, RANK)
        log = (views if shape.features > 1 else Views.without_history(views.states)).log()
        records = table, ranks, moves.view(MOVE)
        describe_all(views.states, *log, counts, actions, records, *workspace())
        if shape.features == 1:
            situations = situations.take(situation_columns(shape.deck_size, 1), 1)
            moves = moves[:, : shape.move_size].copy()
        arrays |= {"situations": situations, "moves": moves}
    if "cards" in reads:
        arrays |= _card_arrays(views.states, counts, actions, ranks)
    if "observation" in reads:
        arrays["observation"] = np.empty((len(views), shape.observation_size), np.float32)
        write_observations(views.states, arrays["observation"])
    if "history" in reads:
        arrays["history"] = views.history(history_length)
    return arrays


def _card_arrays(views: States, counts: Array, actions: Array, ranks: Array) -> dict[str, Array]:
    card_counts, move_cards = np.empty_like(counts), np.empty(len(actions), np.uint8)
    total = count_cards(views, card_counts)
    cards, places = np.zeros((total, CARD.itemsize), np.uint8), np.empty(total, np.uint8)
    describe_cards(views, counts, actions, ranks, cards.view(CARD), places, move_cards)
    return {
        "card_counts": card_counts,
        "cards": cards,
        "card_places": places,
        "move_cards": move_cards,
    }


def hidden_arrays(
    states: States, which: Array, shape: Shape, reads: Collection[str]
) -> dict[str, Array]:
    """The fields of `Hidden` that are asked for, by name, for the games `which`."""
    arrays = {}
    if "hidden" in reads:
        hands = arrays["hands"] = np.zeros((len(which), MAX_SEATS, shape.deck_size), np.bool_)
        stock = arrays["stock"] = np.zeros((len(which), shape.deck_size), np.uint8)
        _open_cards(states, which, hands, stock)
    if "hidden_features" in reads:
        arrays["features"] = describe_hidden(states, which, shape.deck_size)
    return arrays


@kernel
def list_actions(views: States, counts: Array, actions: Array) -> int:
    """Write all views' legal actions end to end, and return their number."""
    total = 0
    for row in range(len(views)):
        counts[row] = legal_actions(views[row], actions[total:])
        total += counts[row]
    return total


@kernel
def describe_all(
    views: States,
    log: Array,
    heads: Array,
    counts: Array,
    actions: Array,
    out: tuple[Array, Array, Array],
    history: Array,
    clues: Array,
) -> None:
    """Fill in zeros of SITUATION, RANK and MOVE. `history` and `clues` are working space."""
    (tables, ranks, moves), move = out, 0
    for row in range(len(views)):
        view = views[row]
        rival, seat = rival_of(view), rival_seat(view)
        found = gather_clues(view, seat, log, heads[row], history, clues) if rival[1] else 0
        declined = describe_situation(view, rival, clues[:found], tables[row, 0], ranks[row])
        for _ in range(counts[row]):
            describe_move(view, rival, actions[move], declined, ranks[row], moves[move, 0])
            move += 1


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
