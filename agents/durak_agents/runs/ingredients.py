"""The things that a run's settings name: its algorithm, first weights, reward and files."""

import copy
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

from durak_agents.algorithms import ALGORITHMS
from durak_agents.config import OTHER_PLAYERS, TrainConfig
from durak_agents.learner.algorithm import Algorithm
from durak_agents.learner.demonstrations import Recorded
from durak_agents.learner.shaping import Transitions
from durak_agents.model.checkpoint import UnnamedNetwork
from durak_agents.model.network import Network, name_of, output_of
from durak_agents.model.policy import Policy
from durak_agents.registry import Spec, load
from durak_agents.util.blame import blaming
from durak_agents.util.imports import import_named
from durak_agents.util.options import check_options
from durak_env.batch.starts import Starts
from durak_env.game.game import Game
from durak_env.game.position_file import load_position
from durak_env.game.record import Record
from durak_env.notation.rules import Rules
from durak_env.util.checks import known_keys, located, unknown
from durak_env.util.seeds import stream

_WORLDS = 1024  # sampled from a position with unseen cards
_A_RECORD = '{"format"'  # a game among `starts` is kept as the text of its record


def first_policy(config: TrainConfig) -> Policy | None:
    """What `init` names."""
    if (start := config.init) in (None, ""):
        return None
    with located("init"):
        if isinstance(start, str):
            try:
                start = load(start)
            except UnnamedNetwork:
                if not config.network:
                    raise
                start = load(f"{start},network={Spec(config.network).name}")
        if not isinstance(start, Policy):
            raise ValueError(f"{config.to_dict()['init']} is not a trained network")
        return start


def recorded_games(config: TrainConfig) -> Recorded | None:
    """What `imitate` names."""
    parts = []
    with located("imitate"):
        for spec in _imitated(config):
            known_keys(spec.options, ["player"], "option")
            player = str(spec.options["player"]) if spec.options else None
            parts.append(Recorded.load(Path(spec.name), player))
        return Recorded.join(parts) if parts else None


def starting_games(config: TrainConfig) -> Starts | None:
    """What `starts` names."""
    with located("starts"):
        games = [game for each in config.starts for game in _games(each)]
        return Starts(games, config.start_share) if games else None


def reward_function(config: TrainConfig) -> Callable[[Transitions], Any] | None:
    with located("reward"):
        reward = import_named(config.reward) if config.reward else None
        if config.reward and not callable(reward):
            raise ValueError(f"{config.reward} is not a function")
        return reward


def own_code(config: TrainConfig) -> dict[str, str]:
    """The settings that name a user's class or function."""
    named = {name: getattr(config, name) or "" for name in ("algorithm", "network", "reward")}
    return {name: spec for name, spec in named.items() if ":" in spec}


def users_own(config: TrainConfig) -> dict[str, list[str]]:
    """The settings whose specs would run a user's code, or stand for objects."""
    plain = config.to_dict()
    own = {name: [spec] for name, spec in own_code(config).items()}
    agents = {name: plain[name] for name in OTHER_PLAYERS} | {"init": [plain["init"] or ""]}
    for name, specs in agents.items():
        if any(spec.startswith("<") or Spec(spec).needs_import for spec in specs):
            own[name] = list(specs)
    return own


def data_files(config: TrainConfig) -> dict[str, list[str]]:
    """The files of games that the settings name."""
    starts = [each for each in config.starts if not each.startswith(_A_RECORD)]
    return {"imitate": [spec.name for spec in _imitated(config)], "starts": starts}


def warn_of_state(network: Network, rules: Rules) -> None:
    """A user's network is always in eval mode, and is asked about many games in any order."""
    name, trial = name_of(network), copy.deepcopy(network)
    if any(getattr(module, "running_mean", None) is not None for module in network.modules()):
        advice = "is always in eval mode, so its BatchNorm never updates; use LayerNorm"
        warnings.warn(f"{name} {advice}", stacklevel=1)
    game = Game(rules, seed=0, leader=0)
    seen = trial.inputs([game.view(0)] * 2)
    with torch.no_grad(), torch.random.fork_rng(devices=[]):
        outputs = [output_of(trial, seen) for _ in range(2)]
    first, second = (torch.cat([each.logits, each.values]) for each in outputs)
    if not torch.allclose(first, second, atol=1e-6, equal_nan=True):
        warnings.warn(
            f"{name} answers one view differently each time. Calls mix many games in any order, "
            'so it can keep no state between them; for a memory, add "history" to its reads',
            stacklevel=1,
        )


def algorithm_of(spec: str) -> tuple[type[Algorithm], dict[str, Any]]:
    """The class, and all its options."""
    name, options = (parsed := Spec(spec)).name, parsed.options
    if ":" not in name and name.lower() not in ALGORITHMS:
        raise ValueError(f"{unknown('algorithm', name, ALGORITHMS)} (or give module:Name)")
    with located("algorithm"):
        kind = import_named(ALGORITHMS.get(name.lower(), name))
        if not (isinstance(kind, type) and issubclass(kind, Algorithm)):
            raise ValueError(f"{name} is not a subclass of durak_agents.Algorithm")
        defaults = check_options(kind, 2, options)
        known_keys([*kind.defaults, *kind.ignores], TrainConfig().to_dict(), "setting")
    return kind, defaults | options


def new_algorithm(network: Network, config: TrainConfig) -> Algorithm:
    kind, options = algorithm_of(config.algorithm)
    with torch.random.fork_rng(devices=[]), blaming(f"{kind.__name__}(network, config)"):
        torch.default_generator.manual_seed(stream(config.seed, "algorithm"))
        return kind(network, config, **options)


def _games(start: str) -> list[Game]:
    if start.startswith(_A_RECORD):
        return [Record.from_json(start).replay()]
    if Path(start).suffix.lower() in (".json", ".jsonl"):
        return [record.replay() for record in Record.load_all(start)]
    position = load_position(start)
    if isinstance(position, Game):
        return [position]
    return [position.sample_world(seed) for seed in range(_WORLDS)]


def _imitated(config: TrainConfig) -> list[Spec]:
    """Each file, with its options."""
    specs = [config.imitate] if isinstance(config.imitate, str) else config.imitate
    return [Spec(spec) for spec in specs or () if spec]
