"""What a run will do, settled from the user's words and any checkpoint before it begins."""

import dataclasses
import warnings
from typing import Any

from durak_agents.algorithms import ALGORITHMS
from durak_agents.arena.lineup import Entrant
from durak_agents.learning.algorithm import Algorithm
from durak_agents.learning.config import TrainConfig
from durak_agents.learning.demonstrations import Recorded
from durak_agents.learning.selfplay import Surroundings
from durak_agents.model.checkpoint import Checkpoint, new_network
from durak_agents.model.inputs import SHAPE
from durak_agents.model.network import Network, name_of
from durak_agents.registry import needs_import
from durak_agents.training import ingredients
from durak_agents.training.request import Request
from durak_agents.util.imports import import_named, short_name
from durak_env.batch.starts import Starts
from durak_env.notation.rules import OPTIONS
from durak_env.util.checks import located

# The defaults with `init`. Those for a new network would first unlearn much of a trained one.
_FINE_TUNING = {"learning_rate": 1e-3, "entropy": 0.03, "final_entropy": 0.01}
_FIXED = (*SHAPE, "optimizer", "algorithm", "init", "imitate")  # once a run has begun
_OF_PLAY = ("opponents", "snapshot_share", "starts", "reward", "keep", "gae_lambda")


@dataclasses.dataclass(frozen=True)
class Plan:
    config: TrainConfig
    network: Network
    material: Surroundings | Recorded
    opponents: list[Entrant]
    saved: Checkpoint | None
    init_checksum: str | None

    @classmethod
    def make(cls, request: Request, saved: Checkpoint | None, target: Any = None) -> "Plan":
        """A `target` is the one opponent of all games."""
        # A user's network is imported only if it is named again.
        stored = saved.settings | {"network": None} if saved else {}
        inherited = {name: stored[name] for name in _FIXED if name in stored}
        asked = request.settle(stored=stored, inherited=inherited)
        if saved:
            _check_code_is_named(asked, request, opponents=target is None)
        elif asked.imitate and not request.names("algorithm"):
            request, asked = (
                request.then(algorithm="imitation"),
                asked.replace(algorithm="imitation"),
            )

        # What the settings name can imply further settings.
        kind = ingredients.algorithm_of(asked.algorithm)[0]
        start = ingredients.first_weights(asked) if asked.init and not saved else None
        recorded = ingredients.recorded_in(asked.imitate) if asked.imitate else None
        starts = ingredients.starts_of(asked) if asked.starts else None
        tables = recorded.tables() if recorded else starts.tables if starts else None
        if tables and not saved and not request.names("rules", "preset", *OPTIONS):
            inherited["rules"] = tables
        if start or (saved and stored["init"]):
            source = start.settings if start else stored
            request = _with_shape_of(source, request, asked, warn=bool(start))
        implied = kind.defaults | (_FINE_TUNING if start else {})
        config = request.settle(implied, stored, inherited)
        _check_all_is_used(config, TrainConfig().replace(**implied), kind)

        if target is None:
            with located("opponents"):
                opponents = [Entrant.of(spec, *config.tables) for spec in config.opponents]
        else:
            config, opponents = _against(config, target, saved)
        if saved:
            network = _resumed(config, saved)
        elif start:
            with located("init"):
                start.check_deck(config.deck_size)
            network = start.network
        else:
            network = new_network(config.to_dict())
        material = (
            _checked(recorded, network) if recorded else _surroundings(config, opponents, starts)
        )
        return cls(config, network, material, opponents, saved, start.checksum if start else None)


def _check_code_is_named(config: TrainConfig, request: Request, opponents: bool) -> None:
    code = {
        "algorithm": [config.algorithm] * (":" in config.algorithm),
        "reward": [config.reward] if config.reward else [],
        "opponents": config.opponents
        if opponents and any(map(needs_import, config.opponents))
        else [],
    }
    for name, specs in code.items():
        if specs and not request.names(name):
            raise ValueError(
                f"{name}: a checkpoint never causes an import; name "
                f"{'them' if name == 'opponents' else 'it'} again with --{name} {' '.join(specs)}"
            )


def _with_shape_of(
    source: dict[str, Any], request: Request, asked: TrainConfig, warn: bool
) -> Request:
    """The shape of a fine-tuned network never comes from the settings."""
    for name in SHAPE:
        if warn and request.names(name) and getattr(asked, name) != source[name]:
            warnings.warn(f"{name} stays {source[name]}, as in {asked.init}", stacklevel=1)
    return request.then(
        **{name: source[name] for name in SHAPE}, network=asked.network or source["network"]
    )


def _check_all_is_used(config: TrainConfig, usual: TrainConfig, kind: type[Algorithm]) -> None:
    name = short_name(config.algorithm)
    if name.lower() in ALGORITHMS and (name.lower() == "imitation") != bool(config.imitate):
        raise ValueError(
            f"{name} learns from its own games; imitate first, and then go on with init"
            if config.imitate
            else "imitation needs imitate: a data set or a file of records"
        )
    for setting in (*kind.ignores, *(_OF_PLAY if config.imitate else ())):
        if getattr(config, setting) not in (
            getattr(usual, setting),
            getattr(TrainConfig, setting),
            _FINE_TUNING.get(setting, ()),
        ):
            raise ValueError(f"{setting} has no effect in {name}; leave it out")


def _against(
    config: TrainConfig, target: Any, saved: Checkpoint | None
) -> tuple[TrainConfig, list[Entrant]]:
    if len(config.tables) > 1:
        raise ValueError("a best response is measured at one table, so its rules cannot be a mix")
    entrant = Entrant.of(target, *config.tables)
    if saved and (tuple(saved.settings["opponents"]), saved.settings["opponent_share"]) != (
        (entrant.name,),
        1,
    ):
        raise ValueError(
            f"{config.out} is not a response to {entrant.name}; start from it with --init"
        )
    config = config.replace(opponents=entrant.name, opponent_share=1, snapshot_share=0)
    if not entrant.built_in and not entrant.spec:
        config = config.replace(threads=1)  # a user's object is not asked from two threads at once
    return config, [entrant]


def _resumed(config: TrainConfig, saved: Checkpoint) -> Network:
    before = TrainConfig.from_dict(saved.settings)
    for name in (*SHAPE, "deck_size", "optimizer"):
        if getattr(config, name) != (was := getattr(before, name)):
            raise ValueError(f"{name} cannot change in a resumed run; it is {was}")
    if short_name(config.algorithm).lower() != short_name(before.algorithm).lower():
        raise ValueError(
            f"algorithm cannot change in a resumed run; it is {before.algorithm}. "
            f"Start a new one from its weights, with --init {config.out}"
        )
    if config.init not in (None, before.init):
        raise ValueError(
            "a resumed run goes on from its own weights; give init or resume, not both"
        )
    with located(config.out):
        return saved.network(config.network)


def _checked(recorded: Recorded, network: Network) -> Recorded:
    if recorded.views.deck_size != network.deck_size:
        decks = f"{recorded.views.deck_size} cards, and this run {network.deck_size}"
        raise ValueError(f"imitate: these games have {decks}")
    if "history" in network.reads and not recorded.has_history:
        raise ValueError(f"imitate: {name_of(network)} reads the history, which only records hold")
    if "hidden" in network.reads:
        warnings.warn(
            "imitation sees no hidden cards: critic and losses are not trained", stacklevel=1
        )
    return recorded


def _surroundings(
    config: TrainConfig, opponents: list[Entrant], starts: Starts | None
) -> Surroundings:
    for rules in starts.tables if starts else ():
        if rules not in config.tables:
            raise ValueError(f"starts: a position has {rules}, which is not among this run's rules")
    with located("reward"):
        reward = import_named(config.reward) if config.reward else None
        if config.reward and not callable(reward):
            raise ValueError(f"{config.reward} is not a function")
    return Surroundings([opponent.player for opponent in opponents], reward, starts)
