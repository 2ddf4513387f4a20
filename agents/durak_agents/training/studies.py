"""One config over several seeds, as a mean curve with an interval."""

import dataclasses
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import stdtrit

from durak_agents.learning.config import TrainConfig, named_settings
from durak_agents.training.result import Run
from durak_agents.training.run import train
from durak_agents.util.folders import free_folder
from durak_env.core.jit import Array
from durak_env.util.checks import known_keys, whole_number
from durak_env.util.files import AnyPath

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclasses.dataclass(frozen=True)
class Study:
    runs: tuple[Run, ...]
    folder: Path

    def curve(self, tag: str = "durak_rate/lowest") -> tuple[Array, Array, Array]:
        """Steps, the mean over seeds, and its 95% t-interval (2, steps), where all runs reach."""
        known_keys([tag], self.runs[0].metrics, "tag")
        curves = [run.metrics[tag] for run in self.runs]
        steps = np.unique(np.concatenate([steps for steps, _ in curves]))
        steps = steps[steps <= min(each[-1] for each, _ in curves)]
        values = np.array([np.interp(steps, *curve) for curve in curves])
        margin = stdtrit(len(values) - 1, 0.975) * values.std(0, ddof=1) / len(values) ** 0.5
        return steps, values.mean(0), values.mean(0) + np.array([-margin, margin])

    def plot(self, tag: str = "durak_rate/lowest") -> "Figure":
        from durak_agents.analysis.plots import plot_curve

        title = f"mean of {len(self.runs)} seeds, with its 95% interval"
        return plot_curve(*self.curve(tag), tag, title)


def train_seeds(
    config: TrainConfig | AnyPath | None = None,
    seeds: int | Iterable[int] = 3,
    *,
    progress: bool = True,
    **settings: Any,
) -> Study:
    """Train once for each seed, in `out`/seed-N, and save a plot of each durak rate in `out`."""
    planned = TrainConfig().replace(**named_settings(config, settings))
    chosen = seeds if isinstance(seeds, Iterable) else range(whole_number("seeds", seeds, 2))
    configs = {seed: planned.replace(seed=seed) for seed in chosen}
    if len(configs) < 2:
        raise ValueError("an interval needs two different seeds or more")
    folder, runs = Path(planned.out or free_folder("study")), []
    for seed, each in configs.items():
        runs.append(train(each, out=folder / f"seed-{seed}", progress=progress))
        runs[-1].raise_if_stopped()
    study = Study(tuple(runs), folder)
    for tag in runs[0].metrics:
        if tag.startswith("durak_rate/"):
            study.plot(tag).savefig(folder / f"{tag.replace('/', '-')}.png", dpi=150)
    return study
