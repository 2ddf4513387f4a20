"""What a run will do, settled once before it begins: by `new_plan` or by `resumed_plan`."""

import dataclasses
import re
import warnings
from collections.abc import Sequence
from typing import Any

from durak_agents.arena.entrants import Entrant
from durak_agents.learner.config import TrainConfig
from durak_agents.learner.demonstrations import Recorded
from durak_agents.learner.late_starts import SHORT_STOCK, has_late_starts
from durak_agents.learner.selfplay import GameSetup
from durak_agents.model.checkpoint import Checkpoint, new_network
from durak_agents.model.features import FEATURES
from durak_agents.model.growing import inherit
from durak_agents.model.inputs import SHAPE
from durak_agents.model.network import Network
from durak_agents.model.policy import Policy
from durak_agents.registry import AgentLike, needs_import, pinned, split_spec
from durak_agents.runs import ingredients
from durak_agents.runs.ingredients import algorithm_of
from durak_agents.runs.memory import check_memory
from durak_agents.runs.request import Request
from durak_agents.runs.strength import exact_rules
from durak_agents.util.imports import short_name
from durak_env.batch.starts import Starts
from durak_env.notation.rules import OPTIONS
from durak_env.util.checks import located

# The defaults with `init`. Those for a new network would first unlearn much of a trained one.
_FINE_TUNING = {"learning_rate": 1e-3, "entropy": 0.03, "final_entropy": 0.01}
_FIXED = (*SHAPE, "optimizer", "algorithm", "init", "imitate")  # once a run has begun
_OF_PLAY = (
    *("opponents", "snapshot_share", "starts", "reward", "stall_cost", "late_share"),
    *("keep", "keep_by", "gae_lambda"),
)


@dataclasses.dataclass(frozen=True)
class Plan:
    config: TrainConfig  # as it is stored: aliases are pinned, and objects are <their names>
    network: Network
    material: GameSetup | Recorded
    opponents: list[Entrant]
    saved: Checkpoint | None
    checksums: dict[str, str]  # of the user's code and files, by the setting that names them


def new_plan(request: Request, target: AgentLike | None = None) -> Plan:
    """Settle a new run. What the user has not named follows from what they have.

    Args:
        request: what the user has named
        target: an agent or a spec that fills the other seats of every game, as in `exploit`
    """
    request = _against(target, request)
    asked = request.over({})
    init = ingredients.first_policy(asked)
    recorded, starts = ingredients.recorded_games(asked), ingredients.starting_games(asked)

    # What the user has not named follows from the weights, then the data, then the algorithm.
    implied: dict[str, Any] = {}
    if init and not request.whole:
        implied |= _FINE_TUNING
    if recorded:
        implied["algorithm"] = "imitation"
        if not recorded.has_history:
            implied["features"] = 1
    rule_sets = recorded.rule_sets() if recorded else starts.rule_sets if starts else []
    if rule_sets and not request.names("rules", "preset", *OPTIONS):
        implied["rules"] = rule_sets
    implied |= algorithm_of(request.over(implied).algorithm)[0].defaults
    if init:
        request = request.then(**_shape_after(init, request, request.over(implied)))
    config = request.over(implied)

    _check(config, request, target)
    network = _network_after(init, config) if init else new_network(config.to_dict())
    if config.network:
        ingredients.warn_of_state(network, next(iter(config.tables)))
    return _plan(config, request, network, recorded, starts, init=init)


def resumed_plan(request: Request, saved: Checkpoint, target: AgentLike | None = None) -> Plan:
    """Settle a resumed run. What the user has not named is as it was stored.

    Args:
        request: what the user has named this time
        saved: the run's latest checkpoint
        target: an agent or a spec that fills the other seats of every game, as in `exploit`
    """
    before = TrainConfig.from_dict(saved.settings)
    request = with_stored_aliases(_against(target, request), saved)
    stored = before.to_dict() | {"network": None}  # a user's is imported only if it is named again
    kept = {name: stored[name] for name in _FIXED} if request.whole else stored
    asked = request.over(kept)

    _check_code_is_named(asked, request)
    if short_name(asked.algorithm).lower() != short_name(before.algorithm).lower():
        raise ValueError(
            f"algorithm cannot change in a resumed run; it is {before.algorithm}. "
            f"Start a new one from its weights, with --init {asked.out}"
        )
    kept |= {name: stored[name] for name in algorithm_of(asked.algorithm)[0].defaults}
    request = request.then(algorithm=_with_options_of(before.algorithm, asked.algorithm))
    if before.init:  # its shape never came from the settings
        request = request.then(**{name: stored[name] for name in SHAPE})
    config = request.over(kept)

    for name in (*SHAPE, "deck_size", "optimizer"):
        if getattr(config, name) != (was := getattr(before, name)):
            raise ValueError(f"{name} cannot change in a resumed run; it is {was}")
    if _to_store(config).init not in (None, before.init):
        raise ValueError("a resumed run has its own weights; give init or resume, not both")
    if target is not None:
        _check_same_target(_to_store(config), before)
    _check(config, request, target)
    with located(config.out):
        network = saved.network(config.network)
    recorded, starts = ingredients.recorded_games(config), ingredients.starting_games(config)
    return _plan(config, request, network, recorded, starts, saved=saved)


def with_stored_aliases(request: Request, saved: Checkpoint) -> Request:
    """`ppo` and `search` move on from release to release, but not within a run or a study."""
    aliases = {**saved_history(saved).get("names", {}), **request.aliases}

    def as_then(given: Any, stored: Sequence[str]) -> Any:
        if not _has_alias(given) or (now := pinned(given)) in stored:
            return given
        for spec in stored:
            if _unversioned(spec) == _unversioned(now):
                warnings.warn(f"{given} stays {spec}, as when this began", stacklevel=1)
                aliases[spec] = given
                return spec
        return given

    if request.names("init"):
        request = request.then(init=as_then(request.named["init"], [saved.settings["init"] or ""]))
    if given := request.named.get("opponents"):
        listed = given if isinstance(given, list | tuple) else [given]
        stored = list(saved.settings["opponents"])
        for each in listed:  # a version that was named in its own right is not what an alias meant
            if isinstance(each, str) and not _has_alias(each) and pinned(each) in stored:
                stored.remove(pinned(each))
        request = request.then(opponents=[as_then(each, stored) for each in listed])
    return dataclasses.replace(request, aliases=aliases)


def _has_alias(given: Any) -> bool:
    return isinstance(given, str) and pinned(given).count("-v") > given.lower().count("-v")


def _unversioned(spec: str) -> str:
    return re.sub(r"-v\d+", "", spec).lower()


def saved_history(saved: Checkpoint | None) -> dict[str, Any]:
    """What `Manifest` keeps in a checkpoint. A snapshot has none, nor had the first release."""
    return ((saved and saved.training) or {}).get("history", {})


def _plan(
    config: TrainConfig,
    request: Request,
    network: Network,
    recorded: Recorded | None,
    starts: Starts | None,
    init: Policy | None = None,
    saved: Checkpoint | None = None,
) -> Plan:
    """Load the opponents and the reward, and see that all the parts fit each other."""
    with located("opponents"):
        opponents = [Entrant.of(each, *config.tables) for each in config.opponents]
    # Their curves keep the names under which they began.
    opponents = [
        dataclasses.replace(o, name=request.aliases.get(o.name, o.name)) for o in opponents
    ]
    if any(not each.built_in and not each.spec for each in opponents):
        if (config.threads or 1) > 1:
            warnings.warn("threads is 1 against an object of your own", stacklevel=1)
        config = config.replace(threads=1)  # it is not asked from two threads at once
    for rules in starts.rule_sets if starts else ():
        if rules not in config.tables:
            raise ValueError(f"starts: a position has {rules}, which is not among this run's rules")
    if recorded:
        with located("imitate"):
            recorded.check_for(network)
    players, reward = [each.player for each in opponents], ingredients.reward_function(config)
    material = recorded or GameSetup(players, reward, starts)
    checksums = ingredients.checksums(config, init, starts)
    return Plan(_to_store(config), network, material, opponents, saved, checksums)


def _to_store(config: TrainConfig) -> TrainConfig:
    plain = config.to_dict()
    init, opponents = plain["init"] and pinned(plain["init"]), map(pinned, plain["opponents"])
    return config.replace(init=init, opponents=list(opponents))


def _against(target: AgentLike | None, request: Request) -> Request:
    if target is None:
        return request
    return request.then(opponents=[target], opponent_share=1, snapshot_share=0)


def _shape_after(init: Policy, request: Request, asked: TrainConfig) -> dict[str, Any]:
    """That of `init`. A built-in network can gain newer features, and another critic."""
    shape = {name: init.settings[name] for name in SHAPE}
    for name in SHAPE:
        wanted, named = getattr(asked, name), request.names(name)
        gains = {"features": wanted > shape[name], "critic_width": named or not shape[name]}
        if gains.get(name) and (named or request.whole) and not init.settings["network"]:
            shape[name] = wanted
        elif named and wanted != shape[name]:
            warnings.warn(f"{name} stays {shape[name]}, as in {init.name}", stacklevel=1)
    return shape | {"network": init.settings["network"]}


def _network_after(init: Policy, config: TrainConfig) -> Network:
    if config.network or not FEATURES[config.features].any_deck:
        try:
            init.check_deck(config.deck_size)
        except ValueError as error:
            way_out = "" if config.network else "; or add --features 2, so that it can learn"
            raise ValueError(f"init: {error}{way_out}") from None
    network = new_network(config.to_dict())
    try:
        inherit(network, init.network)
    except RuntimeError as error:
        fault = str(error).splitlines()[-1].strip()
        raise ValueError(f"init: {init.name} does not fit these rules: {fault}") from None
    return network


def _with_options_of(earlier: str, spec: str) -> str:
    name, options = split_spec(spec)
    return ",".join([name, *(f"{k}={v}" for k, v in (split_spec(earlier)[1] | options).items())])


def _check(config: TrainConfig, request: Request, target: AgentLike | None) -> None:
    """Refuse what would have no effect, or cannot be done."""
    kind, usual = algorithm_of(config.algorithm)[0], TrainConfig()
    if config.imitate and "records" not in kind.learns_from:
        raise ValueError(f"{kind.__name__} learns from its own games; imitate, and then use init")
    if not config.imitate and "play" not in kind.learns_from:
        raise ValueError(f"{kind.__name__} needs imitate: a data set or a file of records")
    for name in (*kind.ignores, *(_OF_PLAY if config.imitate else ())):
        if request.names(name) and getattr(config, name) != getattr(usual, name):
            raise ValueError(f"{name} has no effect in {kind.__name__}; leave it out")
    is_own = request.names("late_share") and config.late_share not in (0, usual.late_share)
    if is_own and not has_late_starts(config):
        raise ValueError(
            f"late_share needs self-play, a stock of over {SHORT_STOCK} cards and no starts"
        )
    if target is not None and len(config.tables) > 1:
        raise ValueError("a best response is measured at one table, so its rules cannot be a mix")
    check_memory(config)
    exact_rules(config)


def _check_code_is_named(config: TrainConfig, request: Request) -> None:
    for name, spec in ingredients.own_code(config).items():
        if not request.names(name):
            raise ValueError(
                f"{name}: a checkpoint never causes an import; name it again with --{name} {spec}"
            )
    if not request.names("opponents"):
        specs = " ".join(config.opponents)
        if any(spec.startswith("<") for spec in config.opponents):
            raise ValueError(f"opponents: a checkpoint holds no objects; pass {specs} again")
        if any(map(needs_import, config.opponents)):
            raise ValueError(
                "opponents: a checkpoint never causes an import; "
                f"name them again with --opponents {specs}"
            )


def _check_same_target(config: TrainConfig, before: TrainConfig) -> None:
    target, met = config.opponents[0].strip("<>"), [spec.strip("<>") for spec in before.opponents]
    if list(map(pinned, met)) != [pinned(target)] or before.opponent_share < 1:
        raise ValueError(
            f"{config.out} is not a response to {target}; start from it with --init. "
            f"It was trained against {' and '.join(met) or 'itself'}"
        )
