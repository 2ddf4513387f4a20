"""Refusing a run that cannot fit in memory, before any of it is allocated."""

import os

from durak_agents.config import TrainConfig
from durak_agents.model.checkpoint import shape_of
from durak_agents.model.features.cards import CARD
from durak_agents.model.features.hidden import hidden_size
from durak_env.util.memory import check_fits

_MOVES = 4  # legal ones, in an average turn
_CARDS = 12  # in play
_COPIES = 7  # of each weight: itself, its gradient in parts and whole, momentum, and a checkpoint's


def check_memory(config: TrainConfig) -> None:
    """The estimate is on the low side. It leaves out what lies on a GPU, and a user's network."""
    shape, ranks = shape_of(config.to_dict()), int(os.environ.get("WORLD_SIZE", 1))
    turns = config.games * config.rollout_steps // ranks
    inputs = shape.situation_size + _MOVES * shape.move_size
    inputs += hidden_size(shape.deck_size) if shape.critic_width else 0
    weights = shape.depth * shape.width**2 + shape.move_width**2 + shape.critic_width**2
    units = (shape.depth + 1) * shape.width + 2 * _MOVES * shape.move_width
    if shape.card_width:  # the kernels keep little more than the trunk's output for a gradient
        inputs += _CARDS * CARD.itemsize
        weights += shape.depth * shape.card_width * (5 * shape.card_width + 4 * shape.width)
        units = 2 * shape.width
    sizes = {
        "width or depth": 4 * _COPIES * weights,
        "games or rollout_steps": 2 * turns * inputs,
        "keep, or raise minibatches": 4 * units * int(turns * config.keep / config.minibatches),
    }
    if config.device == "cpu" and not config.network:
        check_fits("this run", sum(sizes.values()), f"lower {max(sizes, key=sizes.__getitem__)}")
