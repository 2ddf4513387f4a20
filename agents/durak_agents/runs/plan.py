"""What a run will do, settled once before it begins.

Each setting comes from the last of these that has it: the defaults; what the hardware, `init`, the
data and the algorithm imply; what the run or its study has stored; the recipe; the keywords.
"""

import dataclasses
import re
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from durak_agents.arena.entrants import Entrant
from durak_agents.config import OTHER_PLAYERS, SETTINGS, TrainConfig, merged, named_in
from durak_agents.learner.demonstrations import Recorded
from durak_agents.learner.hardware import defaults_for
from durak_agents.learner.late_starts import SHORT_STOCK, has_late_starts
from durak_agents.learner.selfplay import GameSetup
from durak_agents.model.arrays import SHAPE
from durak_agents.model.checkpoint import Checkpoint, network_from, new_network
from durak_agents.model.network import Network
from durak_agents.model.policy import Policy
from durak_agents.registry import Spec, spec_of
from durak_agents.runs import ingredients
from durak_agents.runs.history import History, carried_on
from durak_agents.runs.ingredients import algorithm_of
from durak_agents.runs.memory import check_memory
from durak_agents.runs.strength import exact_rules
from durak_agents.util.imports import short_name
from durak_agents.util.options import with_options_of
from durak_env.batch.starts import Starts
from durak_env.util.checks import located
from durak_env.util.text import printable

# The defaults with `init`. Those for a new network would first unlearn much of a trained one.
_FINE_TUNING = {"learning_rate": 1e-3, "entropy": 0.03, "final_entropy": 0.01}
_OF_PLAY = (
    *(*OTHER_PLAYERS, "snapshot_share", "starts", "reward", "stall_cost", "late_share"),
    *("keep", "keep_by", "gae_lambda"),
)


@dataclasses.dataclass(frozen=True)
class Request:
    """What a caller asks of a run."""

    named: dict[str, Any]  # settings, and options of the rules
    trust_edits: bool = False
    is_response: bool = False  # to its one opponent, for `exploit`
    fellows: Sequence[Path] = ()  # other runs of its study, which a new one must be like
    in_study: bool = False  # and so with a number of games that no machine or variant changes


@dataclasses.dataclass(frozen=True)
class Plan:
    config: TrainConfig  # as it is stored: aliases are pinned, and objects are <their names>
    network: Network
    material: GameSetup | Recorded
    opponents: list[Entrant]  # under the names of their curves
    partners: list[Entrant]
    history: History
    saved: Checkpoint | None  # of a resumed run


def make_plan(
    request: Request, saved: Checkpoint | None = None, threads: Sequence[int] = ()
) -> Plan:
    """Settle a new run, or one that goes on from `saved`, for ranks with so many `threads`."""
    fellows = {} if saved else {path: Checkpoint.load(path) for path in request.fellows}
    base = saved or next(iter(fellows.values()), None)
    asked = merged(_stored(base, request, resumes=bool(saved)) if base else {}, request.named)
    init = None if saved else ingredients.first_policy(asked)
    recorded, starts = ingredients.recorded_games(asked), ingredients.starting_games(asked)
    fixed = _fixed_by_run(saved, asked) if saved else _fixed_by_init(init, asked) if init else {}
    layers = _implied(asked, recorded, starts), named_in(asked), fixed
    config = merged(defaults_for(merged(*layers), () if request.in_study else threads), *layers)

    if saved:
        _check_same_run(config, saved, request.is_response)
    for folder, fellow in fellows.items():
        _check_same_study(config, fellow, folder)
    # A resumed run has its own weights, so it reads `init` only to check one that is named again.
    used = config.replace(init=None) if saved and not request.named.get("init") else config
    earlier: dict[Any, Checkpoint] = {config.out: saved} if saved else fellows
    history = carried_on(earlier, used, request.named, request.trust_edits)
    _check(config, request, starts)

    if saved:
        with located(config.out):
            network = saved.network(config.network)
    else:
        network = _first_network(config, init, recorded, base)
    if recorded:
        with located("imitate"):
            recorded.check_for(network)
    opponents = _opponents(config, history.names)
    with located("partners"):
        partners = [Entrant.of(each, *config.tables) for each in config.partners]
    if any(not each.built_in and not each.spec for each in (*opponents, *partners)):
        if (config.threads or 1) > 1:
            warnings.warn("threads is 1 against an object of your own", stacklevel=1)
        config = config.replace(threads=1)  # it is not asked from two threads at once
    players, reward = [each.player for each in opponents], ingredients.reward_function(config)
    material = recorded or GameSetup(players, reward, starts, [each.player for each in partners])
    return Plan(_as_stored(config), network, material, opponents, partners, history, saved)


def _stored(base: Checkpoint, request: Request, resumes: bool) -> dict[str, Any]:
    """A checkpoint's settings. It never causes an import, so the caller must name their own."""
    config = TrainConfig.from_dict(base.settings)
    own = ingredients.users_own(config)
    for name in "algorithm", "reward", *OTHER_PLAYERS, *([] if resumes else ["init"]):
        if name in own and name not in request.named:
            raise ValueError(
                f"{name}: a checkpoint holds no objects and never causes an import; "
                f"name it again with --{name} {' '.join(own[name])}"
            )
    init = request.named.get("init")  # the network may be named through it
    given = spec.options if (spec := spec_of(init)) else getattr(init, "settings", {})
    return named_in(config) | {"network": given.get("network") if resumes else None}


def _implied(
    asked: TrainConfig, recorded: Recorded | None, starts: Starts | None
) -> dict[str, Any]:
    """The defaults that follow from the first weights, then the data, then the algorithm."""
    implied: dict[str, Any] = dict(_FINE_TUNING) if asked.init else {}
    if recorded:
        implied["algorithm"] = "imitation"
    if rule_sets := recorded.rule_sets() if recorded else starts and starts.rule_sets:
        implied["rules"] = rule_sets
    algorithm = (implied | named_in(asked)).get("algorithm", asked.algorithm)
    return implied | algorithm_of(algorithm)[0].defaults


def _fixed_by_init(init: Policy, asked: TrainConfig) -> dict[str, Any]:
    """Its shape, except that it can become a subclass, and a built-in one take another critic."""
    shape = {name: init.settings[name] for name in (*SHAPE, "network")}
    own = shape["network"] or ""
    for name, wanted in named_in(asked).items():
        if name == "critic_width" and not own:
            shape[name] = wanted
        elif name == "network" and wanted:
            shape[name] = with_options_of(own, wanted)
        elif name in shape and wanted not in (None, shape[name]):
            warnings.warn(printable(f"{name} stays {shape[name]}, as in {init.name}"), stacklevel=1)
    return shape


def _fixed_by_run(saved: Checkpoint, asked: TrainConfig) -> dict[str, Any]:
    """Options that are not named again stay, and so does a shape from `init`."""
    before, (was, now) = saved.settings, map(Spec, (saved.settings["algorithm"], asked.algorithm))
    if short_name(now.name).lower() != short_name(was.name).lower():
        raise ValueError(
            f"algorithm cannot change in a resumed run; it is {was.text}. "
            f"Start a new one from its weights, with --init {asked.out}"
        )
    fixed = {"algorithm": with_options_of(was.text, now.text), "init": asked.init or before["init"]}
    fixed["network"] = saved.settings_with(asked.network)["network"]
    return fixed | {name: before[name] for name in SHAPE if before["init"]}


def _as_stored(config: TrainConfig) -> TrainConfig:
    plain = config.to_dict()
    init = plain["init"] and Spec(plain["init"]).pinned
    others = {name: [Spec(spec).pinned for spec in plain[name]] for name in OTHER_PLAYERS}
    return config.replace(init=init, **others)


def _first_network(
    config: TrainConfig, init: Policy | None, recorded: Recorded | None, fellow: Checkpoint | None
) -> Network:
    """Of a new run. Without the history, it reads only version 1 of the features."""
    features = 1 if recorded and not recorded.has_history and not init else 2
    features = fellow.features_version if fellow else features
    if not init:
        network = new_network(config.to_dict(), features)
    else:
        with located("init"):
            if config.network:  # the built-in ones can learn any deck
                init.check_deck(config.deck_size)
            network = network_from(init.network, config.to_dict(), features)
    if config.network:
        ingredients.warn_of_state(network, next(iter(config.tables)))
    return network


def _opponents(config: TrainConfig, names: dict[str, str]) -> list[Entrant]:
    """Under the names that their curves have. That of a new one is added to `names`."""
    with located("opponents"):
        loaded = [Entrant.of(each, *config.tables) for each in config.opponents]
    return [
        dataclasses.replace(each, name=names.setdefault(spec, each.name))
        for spec, each in zip(_as_stored(config).opponents, loaded, strict=True)
    ]


def _check(config: TrainConfig, request: Request, starts: Starts | None) -> None:
    """Refuse what would have no effect, or cannot be done."""
    kind, usual = algorithm_of(config.algorithm)[0], TrainConfig()
    if config.imitate and "records" not in kind.learns_from:
        raise ValueError(f"{kind.__name__} learns from its own games; imitate, and then use init")
    if not config.imitate and "play" not in kind.learns_from:
        raise ValueError(f"{kind.__name__} needs imitate: a data set or a file of records")
    for name in (*kind.ignores, *(_OF_PLAY if config.imitate else ())):
        if name in request.named and getattr(config, name) != getattr(usual, name):
            raise ValueError(f"{name} has no effect in {kind.__name__}; leave it out")
    is_own = "late_share" in request.named and config.late_share not in (0, usual.late_share)
    if is_own and not has_late_starts(config):
        raise ValueError(
            f"late_share needs plain self-play, a stock of over {SHORT_STOCK} cards and no starts"
        )
    for rules in starts.rule_sets if starts else ():
        if rules not in config.tables:
            raise ValueError(f"starts: a position has {rules}, which is not among this run's rules")
    if request.is_response and len(config.tables) > 1:
        raise ValueError("a best response is measured at one table, so its rules cannot be a mix")
    if request.is_response and config.partners:
        raise ValueError("a best response has its whole team, and so no partners")
    check_memory(config)
    exact_rules(config)


def _check_same_run(config: TrainConfig, saved: Checkpoint, is_response: bool) -> None:
    now, before = _as_stored(config), _as_stored(TrainConfig.from_dict(saved.settings))
    for name in (*SHAPE, "deck_size", "optimizer", "init", "partners"):
        if getattr(now, name) != (was := getattr(before, name)):
            raise ValueError(f"{name} cannot change in a resumed run; it is {was}")
    targets, met = ([Spec(s.strip("<>")).pinned for s in each.opponents] for each in (now, before))
    if is_response and (met != targets or before.opponent_share < 1):
        raise ValueError(
            f"{config.out} is not a response to {targets[0]}; start from it with --init. "
            f"It was trained against {' and '.join(met) or 'itself'}"
        )
    for spec in set(before.opponents) - set(now.opponents):  # `ppo` moves on with the releases
        name = History.of(saved).names.get(spec, re.sub(r"-v\d+", "", spec))
        if name in config.opponents:
            raise ValueError(f"opponents: in this run {name} was {spec}; name it so")


def _check_same_study(config: TrainConfig, fellow: Checkpoint, folder: Path) -> None:
    now, then = _as_stored(config), _as_stored(TrainConfig.from_dict(fellow.settings))
    for name in SETTINGS:
        if name not in ("out", "seed", "threads") and _identity(then, name) != _identity(now, name):
            raise ValueError(
                f"{folder} already holds a run with {name} = {getattr(then, name)!r}, "
                f"not {getattr(now, name)!r}; choose another out"
            )


def _identity(config: TrainConfig, name: str) -> Any:
    """What of a setting the runs of a study must share."""
    value = config.tables if name == "rules" else getattr(config, name)
    return re.sub(r"#\d+", "", value) if isinstance(value, str) else value  # as from `name_for`
