"""`train`: start or resume a run, and keep it going until its budget is spent."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from durak_agents.arena.referee import keeping_evidence
from durak_agents.learner.cluster import Cluster
from durak_agents.learner.config import TrainConfig
from durak_agents.learner.hardware import Hardware
from durak_agents.model.checkpoint import Checkpoint
from durak_agents.model.policy import Policy
from durak_agents.registry import AgentLike
from durak_agents.runs.loop import Loop
from durak_agents.runs.monitor import Callback
from durak_agents.runs.plan import new_plan, resumed_plan
from durak_agents.runs.request import Request
from durak_agents.runs.result import Run
from durak_agents.runs.run_folder import run_folder
from durak_agents.util.folders import LATEST, free_folder
from durak_env.util.files import AnyPath


def train(
    config: TrainConfig | AnyPath | None = None,
    *,
    resume: bool = False,
    progress: bool = True,
    callback: Callback | None = None,
    **settings: Any,
) -> Run:
    """Train a network, by self-play unless the settings say otherwise.

    Args:
        config: a TrainConfig, or the path of a TOML recipe
        resume: go on with the run in `out`; a recipe or settings change only what they name
        progress: whether to show a progress bar
        callback: gets a `Progress` after each iteration, and may return False to save and stop
        settings: fields of TrainConfig or options of the rules, which override `config`.
            `init` and `opponents` take agents as well as specs
    """
    if callback is not None and not callable(callback):
        raise ValueError(f"callback must be a function of one argument, not {callback!r}")
    return carry_out(Request.of(config, settings), resume, progress, callback)


def train_against(
    target: AgentLike,
    config: TrainConfig | AnyPath | None,
    settings: dict[str, Any],
    *,
    resume: bool,
    progress: bool,
    minutes: float,
) -> Run:
    """Train a response to one agent.

    Args:
        target: an agent or a spec that fills the other seats of every game
        config: as for `train`, as are `settings`, `resume` and `progress`
        minutes: the budget of a new run, if the user has named none
    """
    request = Request.of(config, settings)
    if not (resume or request.whole or request.names("minutes", "steps")):
        request = request.then(minutes=minutes)
    return carry_out(request, resume, progress, target=target)


def carry_out(
    request: Request,
    resume: bool,
    progress: bool,
    callback: Callback | None = None,
    target: AgentLike | None = None,
) -> Run:
    """Settle a run, take its folder, and train.

    Args:
        request: what the user has named
        resume: as for `train`, as are `progress` and `callback`
        target: an agent or a spec that fills the other seats of every game, as in `exploit`
    """
    out = request.out
    with Cluster() as cluster, contextlib.ExitStack() as stack:
        # Only rank 0 sees the folder. A new one is made last, once nothing can be refused.
        folder = saved = None
        if resume and cluster.leads:
            folder = stack.enter_context(run_folder(out, resume))
            saved = Checkpoint.load(folder)
        saved = cluster.gather(saved)[0]
        plan = resumed_plan(request, saved, target) if saved else new_plan(request, target)
        hardware = stack.enter_context(Hardware(plan.config, cluster.ranks))
        if not resume and cluster.leads:
            kind = "run" if target is None else "exploit"
            folder = stack.enter_context(run_folder(out or free_folder(kind), resume))
        path = Path(str(cluster.gather(folder)[0]))

        loop = Loop(plan, path, hardware, cluster)
        with _pointing_to_checkpoint(path), keeping_evidence():
            stopped_by = loop.run(progress and cluster.leads, callback)
    agent = Policy(plan.network.cpu(), loop.config.to_dict(), str(path))
    return Run(agent, path, loop.learner.steps, loop.seconds, stopped_by, loop.stopped_early)


@contextlib.contextmanager
def _pointing_to_checkpoint(folder: Path) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if (folder / LATEST).exists():
            how = (
                "with a lower learning_rate" if isinstance(error, FloatingPointError) else "from it"
            )
            error.add_note(f"the last good checkpoint is in {folder}; --resume {how}")
        raise
