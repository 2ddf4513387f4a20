"""Checkpoints of earlier formats, brought up to the present one, a version at a time."""

import re
from typing import Any

VERSION = 2
_METHOD_OF_VERSION_1 = {"algorithm": "ppo", "critic_width": 0, "keep_by": "size", "stall_cost": 0.0}
_ALIAS = re.compile(r"^(ppo|search)(?=,|$)(?!.*policy)", re.IGNORECASE)  # since moved on


def migrated(saved: dict[str, Any]) -> dict[str, Any]:
    return _from_version_1(saved) if saved.get("version", 1) == 1 else saved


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
    opponents = [_ALIAS.sub(r"\1-v1", spec) for spec in saved["config"]["opponents"]]
    config = saved["config"] | _METHOD_OF_VERSION_1 | {"opponents": opponents}
    return saved | {"config": config, "weights": renamed(saved["weights"]), "training": training}
