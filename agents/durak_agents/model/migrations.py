"""Checkpoints of earlier formats, brought up to the present one, a version at a time."""

import re
from typing import Any

from torch import Tensor, nn

from durak_agents.model.features.cards import CARD
from durak_agents.model.features.layout import situation_columns
from durak_agents.model.features.moves import MOVE
from durak_agents.model.features.parts import sizes_of
from durak_agents.model.trained import fits_payoffs
from durak_env.core.layout import slices
from durak_env.notation.mixes import decks_in

VERSION = 4
_METHOD_OF_VERSION_1 = {"algorithm": "ppo", "critic_width": 0, "keep_by": "size", "stall_cost": 0.0}
# Aliases have since moved on. `search-v1` takes no other policy, so such a search is version 2's.
_ALIASES = {
    1: r"(^ppo|^search(?!.*policy)|policy\s*=\s*ppo)(?=\s*,|$)",
    2: r"(^ppo|^search|policy\s*=\s*ppo)(?=\s*,|$)",
}


def migrated(saved: dict[str, Any]) -> dict[str, Any]:
    for version in range(saved.get("version", 1), VERSION):
        saved = (_from_version_1, _from_version_2, _from_version_3)[version - 1](saved)
        if version in _ALIASES:
            saved = saved | {"config": _with_aliases_pinned(saved["config"], version)}
    return saved


def _with_aliases_pinned(config: dict[str, Any], version: int) -> dict[str, Any]:
    def pinned(spec: str) -> str:
        return re.sub(_ALIASES[version], rf"\1-v{version}", spec, flags=re.IGNORECASE)

    init = config.get("init") and pinned(config["init"])
    return config | {"init": init, "opponents": list(map(pinned, config["opponents"]))}


def _from_version_1(saved: dict[str, Any]) -> dict[str, Any]:
    """The trunk became a module of its own, and the method a setting."""

    def renamed(weights: dict[str, Any]) -> dict[str, Any]:
        pairs = dict(weights).items()
        return {re.sub(r"^(?=situation\.|blocks\.)", "trunk.", name): w for name, w in pairs}

    training = saved["training"] and {
        "optimizer": saved["training"]["optimizer"],
        "algorithm": [{"modules": {}, "memory": {}}],
        "source": {"past": list(map(renamed, saved["training"]["past"]))},
    }
    config = saved["config"] | _METHOD_OF_VERSION_1
    return saved | {"config": config, "weights": renamed(saved["weights"]), "training": training}


def _from_version_2(saved: dict[str, Any]) -> dict[str, Any]:
    """There were no cards' vectors and no late starts, and stalling cost only at 52 cards."""
    config = saved["config"] | {"card_width": 0, "late_share": 0.0}
    if config["stall_cost"] is None:
        config["stall_cost"] = 3e-4 if 52 in decks_in(config["rules"]) else 0.0
    return saved | {"config": config}


def _from_version_3(saved: dict[str, Any]) -> dict[str, Any]:
    """The features' version was a setting too. `Policy.save` wrote settings but no steps."""
    config = {name: value for name, value in saved["config"].items() if name != "features"}
    return saved | {"config": config, "has_values": saved["steps"] > 0 and fits_payoffs(config)}


def widened(weights: dict[str, Tensor], deck_size: int) -> dict[str, Tensor]:
    """A built-in network's weights for version 1 of the features, with 0 for all that it lacks."""
    weights = {name: each.clone() for name, each in weights.items()}
    situation, move = weights["trunk.situation.weight"], weights["move.weight"]
    wider = situation.new_zeros(len(situation), len(situation_columns(52, 2)))
    wider[:, situation_columns(deck_size, 1)] = situation
    if (card := weights.get("trunk.card.weight")) is not None:  # it only ever read zeros here
        parts = slices(sizes_of(CARD))
        card[:, parts["rank_declined"]] = card[:, parts["not_covered_with"]] = 0
    move = nn.functional.pad(move, (0, MOVE.itemsize - move.shape[1]))
    return weights | {"trunk.situation.weight": wider, "move.weight": move}
