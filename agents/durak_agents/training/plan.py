"""What a run will do, settled from the user's words and any checkpoint before it begins."""

import dataclasses
import warnings
from typing import Any

from durak_agents.arena.lineup import Entrant
from durak_agents.learning.config import TrainConfig
from durak_agents.model.checkpoint import Checkpoint, new_network
from durak_agents.model.network import Network
from durak_agents.model.policy import Policy
from durak_agents.registry import load, needs_import
from durak_env.util.checks import located

_SHAPE = ("width", "depth", "move_width")
# The defaults with `init`. Those for a new network would first unlearn much of a trained one.
_FINE_TUNING = {"learning_rate": 1e-3, "entropy": 0.03, "final_entropy": 0.01}


@dataclasses.dataclass(frozen=True)
class Plan:
    config: TrainConfig
    network: Network
    opponents: list[Entrant]
    saved: Checkpoint | None

    @classmethod
    def make(cls, settings: dict[str, Any], saved: Checkpoint | None, target: Any = None) -> "Plan":
        """`settings` are those that the user named. A `target` is the one opponent of all games."""
        # A user's network is imported only if it is named again.
        base = saved.config.replace(network=None) if saved else TrainConfig()
        if settings.get("init") and not saved:
            base = base.replace(**_FINE_TUNING)
        config = base.replace(**settings)
        if target is not None:
            config, opponents = _against(config, target, saved)
        else:
            with located("opponents"):
                if "opponents" not in settings and any(map(needs_import, config.opponents)):
                    raise ValueError(
                        "a checkpoint never causes an import; name them again with "
                        f"--opponents {' '.join(config.opponents)}"
                    )
                opponents = [Entrant.of(spec, *config.tables) for spec in config.opponents]
        config, network = _resumed(config, saved) if saved else _begun(config)
        return cls(config, network, opponents, saved)


def _against(
    config: TrainConfig, target: Any, saved: Checkpoint | None
) -> tuple[TrainConfig, list[Entrant]]:
    if len(config.tables) > 1:
        raise ValueError("a best response is measured at one table, so its rules cannot be a mix")
    entrant = Entrant.of(target, *config.tables)
    if saved and (saved.config.opponents, saved.config.opponent_share) != ((entrant.name,), 1):
        raise ValueError(
            f"{config.out} is not a response to {entrant.name}; start from it with --init"
        )
    config = config.replace(opponents=entrant.name, opponent_share=1, snapshot_share=0)
    if not entrant.built_in and not entrant.spec:
        config = config.replace(threads=1)  # a user's object is not asked from two threads at once
    return config, [entrant]


def _begun(config: TrainConfig) -> tuple[TrainConfig, Network]:
    if not config.init:
        return config, new_network(config)
    with located("init"):
        start = load(config.init + (f",network={config.network}" if config.network else ""))
        if not isinstance(start, Policy):
            raise ValueError(f"{config.init} is not a trained network")
        start.check_deck(config.deck_size)
    shape = {name: getattr(start.config, name) for name in (*_SHAPE, "network")}
    for name in _SHAPE:
        if getattr(config, name) not in (shape[name], getattr(TrainConfig(), name)):
            warnings.warn(f"{name} stays {shape[name]}, as in {config.init}", stacklevel=1)
    return config.replace(**shape), start.network


def _resumed(config: TrainConfig, saved: Checkpoint) -> tuple[TrainConfig, Network]:
    if saved.config.init:  # its shape never came from the settings
        config = config.replace(**{name: getattr(saved.config, name) for name in _SHAPE})
    for name in (*_SHAPE, "deck_size", "optimizer"):
        if getattr(config, name) != (was := getattr(saved.config, name)):
            raise ValueError(f"{name} cannot change in a resumed run; it is {was}")
    with located(config.out):
        return config, saved.network(config.network)
