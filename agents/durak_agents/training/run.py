"""`train`: start or resume a run, and keep it going until its budget is spent."""

import contextlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from durak_agents.arena.lineup import Entrant
from durak_agents.folders import LATEST, free_folder
from durak_agents.ppo.checkpoint import Checkpoint, new_network
from durak_agents.ppo.cluster import Cluster
from durak_agents.ppo.config import TrainConfig
from durak_agents.ppo.hardware import Hardware
from durak_agents.ppo.learner import Learner
from durak_agents.ppo.network import Network
from durak_agents.ppo.policy import Policy
from durak_agents.ppo.run_folder import RunFolder
from durak_agents.registry import load
from durak_agents.training.loop import Loop
from durak_agents.training.result import Run
from durak_env.checks import located
from durak_env.files import AnyPath

_SHAPE = ("width", "depth", "move_width")


def train(
    config: TrainConfig | AnyPath | None = None,
    *,
    resume: bool = False,
    progress: bool = True,
    **settings: Any,
) -> Run:
    """Train by self-play. `config` is a TrainConfig or a TOML recipe; `settings` override it.

    With `resume`, the run in `out` goes on, and a recipe or settings change only what they name.
    """
    return train_against(None, config, resume, progress, settings)


def train_against(
    opponents: Sequence[Entrant] | None,
    given: TrainConfig | AnyPath | None,
    resume: bool,
    progress: bool,
    settings: dict[str, Any],
) -> Run:
    """`train`, with `opponents` in place of those that the config names."""
    config = merged(TrainConfig(), given, settings)
    with Cluster(config.device) as cluster, contextlib.ExitStack() as stack:
        saved = None
        if resume:  # only rank 0 needs to see the folder
            folder = stack.enter_context(_folder_to_resume(config)) if cluster.leads else None
            saved = cluster.gather(folder and Checkpoint.load(folder.path))[0]
        config, network = _resumed(saved, given, settings) if saved else _begun(config)
        opponents = opponents or _entrants(config)
        hardware = stack.enter_context(Hardware(config, cluster.ranks))
        players = [opponent.player for opponent in opponents]
        learner = Learner(config, network, players, hardware, cluster, saved.steps if saved else 0)
        learner.remember()
        if saved and saved.training:
            learner.load_state_dict(saved.training)
        if not resume:
            out = cluster.gather(config.out or (cluster.leads and free_folder("run")))[0]
            learner.config = config = config.replace(out=out)
            folder = RunFolder(Path(str(out)), resume=False) if cluster.leads else None
            stack.enter_context(folder or contextlib.nullcontext())
        loop = Loop(learner, folder, saved.seconds if saved else 0.0)
        try:
            stopped_by = loop.run(progress and cluster.leads)
        except (OSError, FloatingPointError) as error:
            if Path(str(config.out), LATEST).exists():
                advice = (
                    "with a lower learning_rate"
                    if isinstance(error, ArithmeticError)
                    else "from it"
                )
                error.add_note(f"the last good checkpoint is in {config.out}; --resume {advice}")
            raise
    agent = Policy(network.cpu().eval(), config, str(config.out))
    return Run(agent, Path(str(config.out)), learner.steps, loop.seconds, stopped_by)


def merged(base: TrainConfig, given: TrainConfig | AnyPath | None, settings: Any) -> TrainConfig:
    if given is not None:
        base = given if isinstance(given, TrainConfig) else base.with_recipe(given)
    return base.replace(**settings)


def _folder_to_resume(config: TrainConfig) -> RunFolder:
    if not config.out or not Path(config.out).is_dir():
        missing = f"there is no run in {config.out}" if config.out else "name it with --out"
        raise ValueError(f"cannot resume a run: {missing}")
    return RunFolder(Path(config.out), resume=True)


def _begun(config: TrainConfig) -> tuple[TrainConfig, Network]:
    if not config.init:
        return config, new_network(config)
    with located("init"):
        start = load(config.init + (f",network={config.network}" if config.network else ""))
        if not isinstance(start, Policy):
            raise ValueError(f"{config.init} is not a trained network")
        start.check_deck(config.deck_size)
    shape = {name: getattr(start.config, name) for name in _SHAPE}
    return config.replace(**shape), start.network


def _resumed(
    saved: Checkpoint, given: TrainConfig | AnyPath | None, settings: Any
) -> tuple[TrainConfig, Network]:
    config = merged(saved.config.replace(network=None), given, settings)  # it must be named anew
    if saved.config.init:
        config = config.replace(**{name: getattr(saved.config, name) for name in _SHAPE})
    for name in (*_SHAPE, "deck_size", "optimizer"):
        if getattr(config, name) != getattr(saved.config, name):
            was = getattr(saved.config, name)
            raise ValueError(f"{name} cannot change in a resumed run; it is {was}")
    with located(config.out):
        return config, saved.network(config.network)


def _entrants(config: TrainConfig) -> list[Entrant]:
    with located("opponents"):
        return [Entrant.of(spec, *config.tables) for spec in config.opponents]
