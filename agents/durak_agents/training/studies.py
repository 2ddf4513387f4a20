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
from durak_agents.learning.config import TrainConfig
from durak_agents.model.checkpoint import Checkpoint
from durak_agents.training.plan import Plan
from durak_agents.training.request import Request
from durak_agents.training.result import Run
from durak_agents.training.run import carry_out
from durak_agents.util.folders import LATEST, free_folder
from durak_agents.util.imports import short_name
from durak_env.core.jit import Array
from durak_env.util.checks import known_keys, whole_number
from durak_env.util.files import AnyPath

_RATE = re.compile(r"durak_rate/.*|.*(_rate|_share|clipfrac|accuracy)(?<!learning_rate)")
_MEASUREMENTS = 10  # in a run of a fixed number of steps, unless the settings say when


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
        """
        known_keys([tag], self.runs[0].metrics, "tag")
        curves = [run.metrics[tag] for run in self.runs]
        steps = np.unique(np.concatenate([steps for steps, _ in curves]))
        steps = steps[steps <= min(each[-1] for each, _ in curves)]
        values = np.array([np.interp(steps, *curve) for curve in curves])
        margin = stdtrit(len(values) - 1, 0.975) * values.std(0, ddof=1) / len(values) ** 0.5
        band = values.mean(0) + np.array([-margin, margin])
        return steps, values.mean(0), band.clip(0, 1) if _RATE.fullmatch(tag) else band

    def plot(self, tag: str = "durak_rate/lowest") -> Figure:
        """The mean curve with its interval."""
        title = f"mean of {len(self.runs)} seeds, with its 95% interval"
        return plot_curves({"": self.curve(tag)}, tag, title)


def train_seeds(
    config: TrainConfig | AnyPath | None = None,
    seeds: int | Iterable[int] = 3,
    *,
    progress: bool = True,
    **settings: Any,
) -> Study:
    """Train once for each seed, in `out`/seed-N, and save a plot of each durak rate in `out`.

    A run that is already there is kept if it has finished, and otherwise resumed.
    """
    if "seed" in settings:
        warnings.warn("seed has no effect here; list the seeds in `seeds`", stacklevel=2)
    request, chosen = Request.of(config, settings), seed_list(seeds)
    planned = Plan.make(request := with_fixed_measurements(request), None).config
    folder = Path(planned.out or free_folder("study"))
    check_stored(folder, planned, chosen)
    return conduct(request, folder, chosen, progress)


def seed_list(seeds: int | Iterable[int]) -> list[int]:
    given = seeds if isinstance(seeds, Iterable) else range(whole_number("seeds", seeds, 2))
    chosen = list(dict.fromkeys(whole_number("seed", seed, 0) for seed in given))
    if len(chosen) < 2:
        raise ValueError("an interval needs two different seeds or more")
    return chosen


def with_fixed_measurements(request: Request) -> Request:
    steps = request.settle().steps
    if not steps or request.names("eval_steps", "eval_seconds"):
        return request
    return request.then(eval_steps=-(-steps // _MEASUREMENTS))


def check_stored(folder: Path, planned: TrainConfig, seeds: list[int]) -> None:
    """Refuse, before any training, to take a run with other settings for one of this study's."""
    for path in (folder / f"seed-{seed}" for seed in seeds):
        if (path / LATEST).exists():
            stored = TrainConfig.from_dict(Checkpoint.load(path).settings)
            for name in planned.to_dict().keys() - {"out", "seed", "threads"}:
                if _identity(stored, name) != _identity(planned, name):
                    raise ValueError(
                        f"{path} already holds a run with {name} = {getattr(stored, name)!r}, "
                        f"not {getattr(planned, name)!r}; choose another out"
                    )


def _identity(config: TrainConfig, name: str) -> Any:
    value = config.tables if name == "rules" else getattr(config, name)
    return short_name(value) if isinstance(value, str) and "#" in value else value


def conduct(request: Request, folder: Path, seeds: list[int], progress: bool) -> Study:
    runs = []
    for seed in seeds:
        out = folder / f"seed-{seed}"
        resume = (out / LATEST).exists()
        runs.append(carry_out(request.then(seed=seed, out=out), resume, progress))
        runs[-1].raise_if_stopped()
    study = Study(tuple(runs), folder)
    for tag in filter(is_strength, runs[0].metrics):
        study.plot(tag).savefig(folder / f"{tag.replace('/', '-')}.png", dpi=150)
    return study


def is_strength(tag: str) -> bool:
    return tag.startswith("durak_rate/")
