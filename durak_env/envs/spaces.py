"""The Gymnasium space of an observation."""

import numpy as np
from gymnasium import spaces

from durak_env.game.observation import observation_size, observation_version
from durak_env.notation.rules import Rules


def observation_space(rules: Rules) -> spaces.Dict:
    size = observation_size(rules.deck_size, observation_version(rules))
    return spaces.Dict(
        observation=spaces.Box(0, 1, (size,), np.float32),
        action_mask=spaces.Box(0, 1, (len(rules.moves),), np.int8),
    )
