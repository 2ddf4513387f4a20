"""`train`: start or resume a run, and keep it going until its budget is spent."""

import contextlib
import errno
from pathlib import Path
from typing import Any

from durak_agents.arena.referee import keeping_evidence
from durak_agents.config import TrainConfig, merged, named_settings
from durak_agents.learner.cluster import Cluster
from durak_agents.learner.hardware import Hardware, default_threads
from durak_agents.model.checkpoint import Checkpoint
from durak_agents.model.policy import Policy
from durak_agents.runs.loop import Loop
from durak_agents.runs.monitor import Callback
from durak_agents.runs.plan import Request, make_plan
from durak_agents.runs.result import Run
from durak_agents.runs.run_folder import run_folder
from durak_agents.util.folders import LATEST, free_folder
from durak_env.util.files import AnyPath


def train(
    config: TrainConfig | AnyPath | None = None,
    *,
    resume: bool = False,
    trust_edits: bool = False,
    progress: bool = True,
    callback: Callback | None = None,
    **settings: Any,
) -> Run:
    """Train a network, by self-play unless the settings say otherwise.

    Args:
        config: a TrainConfig, or the path of a TOML recipe
        resume: go on with the run in `out`; a recipe or settings change only what they name
        trust_edits: resume although your code or files have changed since the run was saved
        progress: whether to show a progress bar
        callback: gets a `Progress` at step 0 and after each iteration; False saves and stops
        settings: fields of TrainConfig or options of the rules, which override `config`.
            `init`, `opponents` and `partners` take agents as well as specs
    """
    request = Request(named_settings(config, settings), trust_edits)
    return carry_out(request, resume, progress, callback)


def out_of(named: dict[str, Any]) -> Path | None:
    """The folder that the settings name."""
    out = merged({"out": named.get("out")}).out
    return Path(out) if out else None


def carry_out(
    request: Request, resume: bool, progress: bool, callback: Callback | None = None
) -> Run:
    """Settle a run, take its folder, and train. The other arguments are as for `train`."""
    if callback is not None and not callable(callback):
        raise ValueError(f"callback must be a function of one argument, not {callback!r}")
    if request.trust_edits and not (resume or request.fellows):
        raise ValueError("trust_edits is for going on after an edit: add --resume")
    out = out_of(request.named)
    with Cluster() as cluster, contextlib.ExitStack() as stack:
        # Only rank 0 sees the folder. A new one is made last, once nothing can be refused.
        folder = saved = None
        if resume and cluster.leads:
            folder = stack.enter_context(run_folder(out, resume))
            saved = Checkpoint.load(folder)
        plan = make_plan(request, cluster.gather(saved)[0], cluster.gather(default_threads()))
        hardware = stack.enter_context(Hardware(plan.config, cluster.ranks))
        if not resume and cluster.leads:
            kind = "exploit" if request.is_response else "run"
            folder = stack.enter_context(run_folder(out or free_folder(kind), resume))
        path = Path(str(cluster.gather(folder)[0]))

        loop = Loop(plan, path, hardware, cluster)
        try:
            with keeping_evidence():
                stopped_by = loop.run(progress and cluster.leads, callback)
        except Exception as error:
            if (path / LATEST).exists():
                error.add_note(f"the last good checkpoint is in {path}; {_remedy(error)}")
            raise
    agent = Policy(plan.network.cpu(), loop.config.to_dict(), str(path))
    edits = tuple(plan.history.trusted_edits)
    return Run(agent, path, loop.learner.steps, loop.seconds, stopped_by, loop.stopped_early, edits)


def _remedy(error: Exception) -> str:
    if isinstance(error, FloatingPointError):
        return "--resume with a lower learning_rate"
    is_full = isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)
    return "--resume once there is room on the disk" if is_full else "--resume from it"
