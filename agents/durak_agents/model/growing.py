"""Trained weights in a network that has since gained features or a critic. It plays as before."""

import numpy as np
from torch import Tensor

from durak_agents.model.arrays import Shape
from durak_agents.model.features import v1, v2
from durak_agents.model.features.parts import sizes_of
from durak_agents.model.network import Network
from durak_env.core.cards import SUITS
from durak_env.core.jit import Array
from durak_env.core.layout import slices


def inherit(network: Network, trained: Network) -> None:
    """New inputs get weights of 0, and a critic of another width keeps its fresh ones."""
    weights, fresh = trained.state_dict(), network.state_dict()
    if trained.shape.critic_width != network.shape.critic_width:
        kept = [name for name in weights if "all_seeing." not in name or ".guess." in name]
        weights = fresh | {name: weights[name] for name in kept if name in fresh}
    if trained.shape.features < network.shape.features:
        for name, places in {
            "trunk.situation.weight": _places_in_version_2(trained.shape),
            "move.weight": np.arange(trained.shape.move_size),
        }.items():
            weights[name] = _spread(weights[name], places, fresh[name])
    network.load_state_dict(weights)


def _spread(columns: Tensor, places: Array, like: Tensor) -> Tensor:
    wider = like.new_zeros(like.shape)
    wider[:, places] = columns
    return wider


def _places_in_version_2(old: Shape) -> Array:
    """For each number of a situation in version 1, its index in version 2."""
    from_the_ace = np.arange(old.deck_size // SUITS)[::-1]
    ranks = sum(v2.NUMBERS.values()) + v2.RANK.itemsize * from_the_ace
    fields = slices(sizes_of(v2.RANK))
    rows = [
        ranks + fields[name.replace("trumps_known", "trump_known")].start + row
        for name, count in v1.ROWS.items()
        for row in range(count)
    ]
    return np.concatenate([*rows, np.arange(v1.SITUATION.itemsize)])
