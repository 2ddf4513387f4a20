"""From views to a network's inputs as NumPy arrays. Nothing here needs torch."""

import dataclasses
import functools
from collections.abc import Collection

import numpy as np

from durak_agents.model.features import FEATURES, v2
from durak_agents.model.features.cards import CARD, count_cards, describe_cards
from durak_env.batch.views import Views
from durak_env.core.actions import MAX_ACTIONS
from durak_env.core.batch import write_observations
from durak_env.core.jit import Array, kernel
from durak_env.core.layout import slices
from durak_env.core.legal import legal_actions
from durak_env.core.state import States
from durak_env.game.observation import observation_size


@dataclasses.dataclass(frozen=True)
class Shape:
    """What a network is built from: the run's settings of these names, and the inputs' sizes."""

    deck_size: int
    width: int
    depth: int
    move_width: int
    features: int = 2
    critic_width: int = 0
    observation_version: int = 1
    card_width: int = 0

    @property
    def action_count(self) -> int:
        return 3 * self.deck_size + 3

    @property
    def observation_size(self) -> int:
        return observation_size(self.deck_size, self.observation_version)

    @functools.cached_property
    def situation_size(self) -> int:
        return sum(FEATURES[self.features].situation(self.deck_size).values())

    @functools.cached_property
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


def seen_arrays(
    views: Views, shape: Shape, reads: Collection[str], history_length: int
) -> dict[str, Array]:
    """The fields of `Decisions` that are asked for, by name."""
    counts = np.empty(len(views), np.int64)
    actions = np.empty(len(views) * MAX_ACTIONS // 3, np.int64)  # a hand's worth for each
    actions = actions[: list_actions(views.states, counts, actions)]
    arrays = {"counts": counts, "actions": actions}
    if "features" in reads:
        situations = arrays["situations"] = np.zeros((len(views), shape.situation_size), np.uint8)
        moves = arrays["moves"] = np.zeros((len(actions), shape.move_size), np.uint8)
        FEATURES[shape.features].describe(views, counts, actions, situations, moves)
    if "cards" in reads:
        arrays |= _card_arrays(views.states, shape, arrays)
    if "observation" in reads:
        arrays["observation"] = np.empty((len(views), shape.observation_size), np.float32)
        write_observations(views.states, arrays["observation"])
    if "history" in reads:
        arrays["history"] = views.history(history_length)
    return arrays


def _card_arrays(views: States, shape: Shape, arrays: dict[str, Array]) -> dict[str, Array]:
    counts, actions = arrays["counts"], arrays["actions"]
    card_counts, move_cards = np.empty_like(counts), np.empty(len(actions), np.uint8)
    total = count_cards(views, card_counts)
    cards, places = np.zeros((total, CARD.itemsize), np.uint8), np.empty(total, np.uint8)
    has_evidence = shape.features == 2 and "situations" in arrays
    evidence = v2.ranks_of(arrays["situations"]) if has_evidence else v2.NO_RANKS
    describe_cards(views, counts, actions, evidence, cards.view(CARD), places, move_cards)
    return {
        "card_counts": card_counts,
        "cards": cards,
        "card_places": places,
        "move_cards": move_cards,
    }


@kernel
def list_actions(views: States, counts: Array, actions: Array) -> int:
    """Write all views' legal actions end to end, and return their number."""
    total = 0
    for row in range(len(views)):
        counts[row] = legal_actions(views[row], actions[total:])
        total += counts[row]
    return total
