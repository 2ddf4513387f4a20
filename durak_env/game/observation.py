"""The named parts of an observation."""

import functools

from durak_env.core.layout import slices
from durak_env.core.observe import HIDDEN_PLANES, NUMBERS, PLANES
from durak_env.notation.rules import Rules


def observation_layout(rules: Rules) -> dict[str, slice]:
    """Where each part lies: `observation[observation_layout(rules)["hand"]]`."""
    sizes = {name: planes * rules.deck_size for name, planes in PLANES.items()} | NUMBERS
    return slices(sizes)


@functools.cache
def observation_size(deck_size: int) -> int:
    return sum(PLANES.values()) * deck_size + sum(NUMBERS.values())


def state_size(deck_size: int) -> int:
    return observation_size(deck_size) + HIDDEN_PLANES * deck_size
