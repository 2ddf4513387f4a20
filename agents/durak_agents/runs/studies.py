"""One config over several seeds, as a mean curve with an interval."""

import dataclasses
import re
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from scipy.special import stdtrit

from durak_agents.analysis.plots import plot_curves
from durak_agents.learner.config import TrainConfig
from durak_agents.model.checkpoint import Checkpoint
from durak_agents.runs.manifest import release_of
from durak_agents.runs.monitor import Callback
from durak_agents.runs.plan import Plan, new_plan, saved_history, with_stored_aliases
from durak_agents.runs.rehearsal import Rehearsal
from durak_agents.runs.request import Request
from durak_agents.runs.result import Run
from durak_agents.runs.run import carry_out
from durak_agents.util.folders import LATEST, free_folder
from durak_agents.util.version import __version__
from durak_env.core.jit import Array
from durak_env.util.checks import known_keys, whole_number
from durak_env.util.files import AnyPath

_RATES = (
    "durak_rate/",
    "exploitability/",
    "charts/transfer_rate",
    "charts/truncated_share",
    "losses/clipfrac",
    "losses/accuracy",
)
_MEASUREMENTS = 10  # in a run of a fixed number of steps, unless the settings say when
_FREE = ("out", "seed", "threads")  # to differ between the runs of a study
_NAMING = ("rules", "init", "imitate", "opponents", "starts", "reward", "network", "algorithm")


@dataclasses.dataclass(frozen=True)
class Study:
    """What `train_seeds` returns.

    Attributes:
        runs: one for each seed
        folder: where they are, with a plot of each durak rate
    """

    runs: tuple[Run, ...]
    folder: Path

    def curve(self, tag: str = "durak_rate/lowest") -> tuple[Array, Array, Array]:
        """Steps, the mean over seeds, and its 95% t-interval (2, steps), where all runs reach.

        The interval of a rate is cut to the range from 0 to 1, which costs it no coverage.

        Args:
            tag: a curve of the log, such as "losses/entropy"
        """
        known_keys([tag], self.runs[0].metrics, "tag")
        curves = [run.metrics[tag] for run in self.runs]
        steps = np.unique(np.concatenate([steps for steps, _ in curves]))
        steps = steps[steps <= min(each[-1] for each, _ in curves)]
        values = np.array([np.interp(steps, *curve) for curve in curves])
        margin = stdtrit(len(values) - 1, 0.975) * values.std(0, ddof=1) / len(values) ** 0.5
        if tag.startswith("durak_rate/"):  # seeds that agree on a few games prove little
            deals = sum(run.agent.settings["eval_deals"] for run in self.runs)
            margin = np.maximum(margin, 1 - 0.025 ** (1 / deals))
        band = values.mean(0) + np.array([-margin, margin])
        return steps, values.mean(0), band.clip(0, 1) if tag.startswith(_RATES) else band

    def plot(self, tag: str = "durak_rate/lowest") -> Figure:
        """The mean curve with its interval.

        Args:
            tag: a curve of the log, such as "losses/entropy"
        """
        title = f"mean of {len(self.runs)} seeds, with its 95% interval"
        return plot_curves({"": self.curve(tag)}, tag, title)


def train_seeds(
    config: TrainConfig | AnyPath | None = None,
    seeds: int | Iterable[int] = 3,
    *,
    progress: bool = True,
    callback: Callback | None = None,
    **settings: Any,
) -> Study:
    """Train once for each seed, in `out`/seed-N, and save a plot of each durak rate in `out`.

    A run that is already there is kept if it has finished, and otherwise resumed.

    Args:
        config: a TrainConfig, or the path of a TOML recipe
        seeds: how many, or which
        progress: whether to show a progress bar
        callback: as for `train`
        settings: as for `train`
    """
    if "seed" in settings:
        warnings.warn("seed has no effect here; list the seeds in `seeds`", stacklevel=2)
    request, chosen = Request.of(config, settings), seed_list(seeds)
    design = Design(request, Path(request.out) if request.out else None)
    return design.conduct(Path(request.out or free_folder("study")), chosen, progress, callback)


def seed_list(seeds: int | Iterable[int]) -> list[int]:
    given = seeds if isinstance(seeds, Iterable) else range(whole_number("seeds", seeds, 2))
    chosen = list(dict.fromkeys(whole_number("seed", seed, 0) for seed in given))
    if len(chosen) < 2:
        raise ValueError("an interval needs two different seeds or more")
    return chosen


class Design:
    """What all runs of a study share. It refuses a `folder` whose runs were made otherwise."""

    def __init__(self, request: Request, folder: Path | None) -> None:
        paths = sorted(folder.glob(f"seed-*/{LATEST}")) if folder else []
        stored = {path.parent: Checkpoint.load(path) for path in paths}
        if stored:
            request = with_stored_aliases(request, stored[paths[0].parent])
        if earlier := [saved for saved in stored.values() if release_of(saved) != __version__]:
            request = _with_stored_defaults(request, earlier[0].settings)
        elif (steps := request.over({}).steps) and not request.names("eval_steps", "eval_seconds"):
            request = request.then(eval_steps=-(-steps // _MEASUREMENTS))
        plan = new_plan(request)
        for path, saved in stored.items():
            if difference := _difference(saved, plan):
                raise ValueError(
                    f"{path} already holds a run with {difference}; choose another out"
                )
        self.request, self._rehearsal = request, Rehearsal.of(plan)
        if folder and stored and self._rehearsal:
            self._rehearsal.check(folder)

    def conduct(
        self, folder: Path, seeds: list[int], progress: bool, callback: Callback | None
    ) -> Study:
        if self._rehearsal:
            self._rehearsal.save(folder)
        runs = []
        for seed in seeds:
            out = folder / f"seed-{seed}"
            request = self.request.then(seed=seed, out=out)
            runs.append(carry_out(request, (out / LATEST).exists(), progress, callback))
            runs[-1].raise_if_stopped()
        study = Study(tuple(runs), folder)
        for tag in filter(is_strength, runs[0].metrics):
            study.plot(tag).savefig(folder / f"{tag.replace('/', '-')}.png", dpi=150)
        return study


def _with_stored_defaults(request: Request, stored: dict[str, Any]) -> Request:
    """An earlier release had other defaults, and a new seed must have those of its fellows."""
    then, now = TrainConfig.from_dict(stored).to_dict(), new_plan(request).config.to_dict()
    settled = {*request.named, *_FREE, *_NAMING, "minutes", "steps"}
    kept = {name: then[name] for name in then if name not in settled and then[name] != now[name]}
    if kept:
        listed = ", ".join(f"{name} = {value!r}" for name, value in kept.items())
        warnings.warn(f"this study is from an earlier release, and keeps {listed}", stacklevel=1)
    return dataclasses.replace(request, kept=kept)


def _difference(saved: Checkpoint, plan: Plan) -> str | None:
    stored, config = TrainConfig.from_dict(saved.settings), plan.config
    for name in config.to_dict():
        if name not in _FREE and _identity(stored, name) != _identity(config, name):
            return f"{name} = {getattr(stored, name)!r}, not {getattr(config, name)!r}"
    checksums = saved_history(saved).get("checksums", {})
    for name in ("init", "imitate", "starts"):
        if name in checksums and checksums[name] != plan.checksums.get(name):
            return f"an earlier version of this {name}"
    return None


def _identity(config: TrainConfig, name: str) -> Any:
    if name == "minutes" and config.steps:
        return None
    value = config.tables if name == "rules" else getattr(config, name)
    return re.sub(r"#\d+", "", value) if isinstance(value, str) else value  # as from `name_for`


def is_strength(tag: str) -> bool:
    return tag.startswith(("durak_rate/", "exploitability/"))
