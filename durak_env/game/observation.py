"""The versions of the observation, and its named parts. docs/observation.md describes them."""

import functools

from durak_env.core.layout import slices
from durak_env.core.observe import APPENDED, HIDDEN_PLANES, NUMBERS, PLANES
from durak_env.core.state import States
from durak_env.notation.rules import LATER_OPTIONS, SINCE, Rules, format_version

_NUMBERS = {1: NUMBERS, 2: NUMBERS | APPENDED}  # by version


def observation_version(*rule_sets: Rules) -> int:
    """The lowest version that describes all these rules: 1 for hands of six and no teams."""
    return format_version(*rule_sets)


def version_of_states(states: States) -> int:
    """The `observation_version` of the rules in an array of states or views."""
    used = (name for name, default in LATER_OPTIONS.items() if (states[name] != default).any())
    return max((SINCE[name] for name in used), default=1)


def observation_layout(rules: Rules) -> dict[str, slice]:
    """Where each part lies: `observation[observation_layout(rules)["hand"]]`.

    Args:
        rules: they decide the observation's size and version
    """
    return layout_of(rules.deck_size, observation_version(rules))


def layout_of(deck_size: int, version: int) -> dict[str, slice]:
    return slices({name: planes * deck_size for name, planes in PLANES.items()} | _NUMBERS[version])


@functools.cache
def observation_size(deck_size: int, version: int = 1) -> int:
    return sum(PLANES.values()) * deck_size + sum(_NUMBERS[version].values())


def state_size(deck_size: int, version: int = 1) -> int:
    return observation_size(deck_size, version) + HIDDEN_PLANES * deck_size
