"""One config over several seeds, as a mean curve with an interval."""

import contextlib
import dataclasses
import warnings
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from scipy.special import stdtrit

from durak_agents.arena.plots import Curve, plot_curves, save_figure
from durak_agents.config import SETTINGS, TrainConfig, layered, named_settings
from durak_agents.runs.monitor import Callback
from durak_agents.runs.plan import Request, make_plan
from durak_agents.runs.result import Run
from durak_agents.runs.run import carry_out, out_of
from durak_agents.runs.run_folder import holds_a_run
from durak_agents.util.fingerprints import check_unedited
from durak_agents.util.folders import free_folder
from durak_env.core.jit import Array
from durak_env.util.checks import known_keys, located, whole_number
from durak_env.util.files import AnyPath
from durak_env.util.text import printable

STRENGTHS = "durak_rate/", "exploitability/"
_RATES = (
    *STRENGTHS,
    *("charts/transfer_rate", "charts/truncated_share", "losses/clipfrac", "losses/accuracy"),
)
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

    @property
    def tags(self) -> list[str]:
        """The curves that all its runs have logged."""
        return [tag for tag in self.runs[0].metrics if all(tag in r.metrics for r in self.runs)]

    @property
    def trusted_edits(self) -> tuple[str, ...]:
        """The files that changed while it went on, with `trust_edits`."""
        return tuple(sorted({file for run in self.runs for file in run.trusted_edits}))

    def by_seed(self, tag: str = "durak_rate/lowest") -> tuple[Array, Array]:
        """The steps that all runs reach, and each run's own values there (seeds, steps).

        Args:
            tag: a curve of the log, such as "losses/entropy"
        """
        known_keys([tag], self.tags, "tag")
        curves = [run.metrics[tag] for run in self.runs]
        steps = np.unique(np.concatenate([steps for steps, _ in curves]))
        steps = steps[steps <= min(each[-1] for each, _ in curves)]
        return steps, np.array([np.interp(steps, *curve) for curve in curves])

    def curve(self, tag: str = "durak_rate/lowest") -> tuple[Array, Array, Array]:
        """Steps, the mean over seeds, and its 95% t-interval (2, steps), where all runs reach.

        The interval of a rate is cut to the range from 0 to 1, which costs it no coverage.

        Args:
            tag: a curve of the log, such as "losses/entropy"
        """
        steps, values = self.by_seed(tag)
        margin = stdtrit(len(values) - 1, 0.975) * values.std(0, ddof=1) / len(values) ** 0.5
        margin = np.maximum(margin, least_margin(self, tag))
        band = values.mean(0) + np.array([-margin, margin])
        return steps, values.mean(0), band.clip(0, 1) if tag.startswith(_RATES) else band

    def plot(self, tag: str = "durak_rate/lowest") -> Figure:
        """The mean curve, each seed's own and, with three seeds or more, the mean's interval.

        Args:
            tag: a curve of the log, such as "losses/entropy"
        """
        return plot_studies({"": self}, tag)


def least_margin(study: Study, tag: str) -> float:
    """Of an interval: seeds that agree on a few games prove little."""
    deals = sum(run.agent.settings["eval_deals"] for run in study.runs)
    return 1 - 0.025 ** (1 / deals) if tag.startswith("durak_rate/") else 0.0


def plot_studies(studies: Mapping[str, Study], tag: str) -> Figure:
    """The interval of two seeds would fill the plot."""
    seeds, curves = len(next(iter(studies.values())).runs), {}
    for name, study in studies.items():
        steps, mean, band = study.curve(tag)
        curves[name] = Curve(steps, mean, band if seeds > 2 else None, study.by_seed(tag)[1])
    title = f"each of {seeds} seeds, and their mean" + " with its 95% interval" * (seeds > 2)
    return plot_curves(curves, tag, title)


def train_seeds(
    config: TrainConfig | AnyPath | None = None,
    seeds: int | Iterable[int] = 3,
    *,
    trust_edits: bool = False,
    progress: bool = True,
    callback: Callback | None = None,
    **settings: Any,
) -> Study:
    """Train once for each seed, in `out`/seed-N, and save a plot of each durak rate in `out`.

    A run that is already there is kept if it has finished, and otherwise resumed.

    Args:
        config: a TrainConfig, or the path of a TOML recipe
        seeds: how many, or which
        trust_edits: go on although your code or files have changed since the runs in `out`
        progress: whether to show a progress bar
        callback: as for `train`
        settings: as for `train`
    """
    if "seed" in settings:
        warnings.warn("seed has no effect here; list the seeds in `seeds`", stacklevel=2)
    common = named_settings(config, settings)
    return conduct({"": {}}, common, seeds, trust_edits, progress, callback)[""]


def conduct(
    variants: Mapping[str, Mapping[str, Any]],
    common: dict[str, Any],
    seeds: int | Iterable[int],
    trust_edits: bool,
    progress: bool,
    callback: Callback | None,
) -> dict[str, Study]:
    """A study of each variant, in the subfolder of that name. The rest is as for `compare`."""
    given = seeds if isinstance(seeds, Iterable) else range(whole_number("seeds", seeds, 2))
    chosen = list(dict.fromkeys(whole_number("seed", seed, 0) for seed in given))
    if len(chosen) < 2:
        raise ValueError("an interval needs two different seeds or more")
    designs, studies, out = {}, {}, out_of(common)
    for name, changes in variants.items():  # refuse any mistake before the first run
        with located(name) if name else contextlib.nullcontext():
            named = layered(common, changes, {"out": out and out / name})
            designs[name] = _design(named, trust_edits, needs_steps=bool(name))
    if out and not all(_runs_in(out / name) for name in variants):
        for named in designs.values():
            _check_todays_defaults(named)

    out = out or free_folder("study" if "" in variants else "comparison")
    for name, named in designs.items():
        runs, folder = [], out / name
        for seed in chosen:
            place, stored = folder / f"seed-{seed}", _runs_in(folder)
            trusts = trust_edits and bool(stored)  # a new variant has nothing to trust
            own = named | {"seed": seed, "out": place}
            request = Request(own, trusts, fellows=stored[:1], in_study=True)
            runs.append(carry_out(request, place in stored, progress, callback))
            runs[-1].raise_if_stopped()
        studies[name] = study = Study(tuple(runs), folder)
        save_plots(study.plot, study.tags, folder)
    return studies


def _design(named: dict[str, Any], trust_edits: bool, needs_steps: bool) -> dict[str, Any]:
    """What each run of a study is to name. Those in `out` are its base, and must all be like it."""
    stored = _runs_in(named["out"]) if named["out"] else []
    plan = make_plan(Request(named, trust_edits, fellows=stored))
    objects = [name for each in (*plan.opponents, *plan.partners) for name in each.unchecked]
    check_unedited(objects if stored else [], named["out"], trust_edits)
    if kept := {*plan.history.named} - {*named, "seed", "eval_steps"}:
        listed = ", ".join(sorted(kept))
        warnings.warn(
            f"{printable(named['out'])} keeps the {listed} that it began with", stacklevel=1
        )
    if not (steps := plan.config.steps) and needs_steps:
        raise ValueError("a comparison needs a budget in steps, so that all seeds match")
    if steps and not stored and "eval_seconds" not in named:
        return {"eval_steps": -(-steps // _MEASUREMENTS)} | named
    return named


def _check_todays_defaults(named: dict[str, Any]) -> None:
    """A new variant would otherwise differ from a stored one in more than it names."""
    if stored := _runs_in(named["out"])[:1]:
        then, now = (make_plan(Request(named, True, fellows=each)).config for each in (stored, []))
        for name in sorted(set(SETTINGS) - {"eval_steps", "seed", "threads", "rules"}):
            if (value := getattr(then, name)) != getattr(now, name):
                advice = "name that for all variants, so that a new one has it too"
                raise ValueError(f"{named['out']} has {name} = {value!r}; {advice}")


def save_plots(plot: Callable[[str], Figure], tags: Iterable[str], folder: Path) -> None:
    """Of those tags that are measures of strength."""
    for tag in {tag for tag in tags if tag.startswith(STRENGTHS)}:
        save_figure(plot(tag), folder, tag.replace("/", "-"))


def _runs_in(folder: Path) -> list[Path]:
    return sorted(filter(holds_a_run, filter(Path.is_dir, folder.glob("seed-*"))))
