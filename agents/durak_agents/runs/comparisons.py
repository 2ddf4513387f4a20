"""Several settings, each over the same seeds, side by side."""

import dataclasses
import itertools
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from scipy.special import stdtrit

from durak_agents.config import TrainConfig, layered, merged, named_settings
from durak_agents.runs.monitor import Callback
from durak_agents.runs.result import Run
from durak_agents.runs.strength import main_rules
from durak_agents.runs.studies import (
    STRENGTHS,
    Study,
    conduct,
    least_margin,
    plot_studies,
    save_plots,
)
from durak_agents.util.reports import write_csv
from durak_env.util.checks import known_keys
from durak_env.util.files import AnyPath
from durak_env.util.text import printable

_COLUMNS = ("variant", "tag", "steps", "mean", "low", "high", "seeds")
_UNEVEN = 1.1  # by what factor whole rollouts may make the steps of one budget differ


@dataclasses.dataclass(frozen=True, repr=False)
class Comparison:
    """What `compare` returns. It prints the final durak rates, and their differences.

    Attributes:
        studies: a `Study` for each variant, by its name
        folder: where they are, with comparison.csv, seeds.csv and a plot of each durak rate
    """

    studies: dict[str, Study]
    folder: Path
    _partners: dict[str, object]  # by variant, what tells its partners apart, objects too

    @property
    def trusted_edits(self) -> tuple[str, ...]:
        """The files that changed while it went on, with `trust_edits`."""
        return tuple(sorted({f for study in self.studies.values() for f in study.trusted_edits}))

    def table(self, *tags: str) -> list[dict[str, Any]]:
        """A row for each variant, tag and measurement.

        Args:
            tags: curves of the log; by default the durak rates and exploitabilities
        """
        rows = []
        for name, study in self.studies.items():
            for tag in tags or [each for each in study.tags if each.startswith(STRENGTHS)]:
                steps, mean, (low, high) = (each.tolist() for each in study.curve(tag))
                rows += [
                    (name, tag, *at, len(study.runs))
                    for at in zip(steps, mean, low, high, strict=True)
                ]
        return [dict(zip(_COLUMNS, row, strict=True)) for row in rows]

    def difference(
        self, one: str, other: str, tag: str = "durak_rate/lowest"
    ) -> tuple[float, tuple[float, float]]:
        """One variant's last value less another's, as means over seeds, with Welch's 95% interval.

        For a durak rate, `one` is the better if the whole interval is below 0.

        Args:
            one: a variant's name
            other: another's
            tag: a curve of the log, such as "losses/entropy"
        """
        known_keys([one, other], self.studies, "variant")
        studies = self.studies[one], self.studies[other]
        if reason := self._why_unlike(one, other):
            raise ValueError(reason)
        ones, others = (study.by_seed(tag)[1][:, -1] for study in studies)
        variances = np.array([each.var(ddof=1) / len(each) for each in (ones, others)]) + 1e-30
        freedom = variances.sum() ** 2 / (variances**2 / [len(ones) - 1, len(others) - 1]).sum()
        margin = stdtrit(freedom, 0.975) * variances.sum() ** 0.5
        margin = max(margin, *(least_margin(study, tag) for study in studies))
        gap, limit = ones.mean() - others.mean(), 1 if tag.startswith(STRENGTHS) else np.inf
        return float(gap), (float(max(gap - margin, -limit)), float(min(gap + margin, limit)))

    def plot(self, tag: str = "durak_rate/lowest") -> Figure:
        """The curves of each variant that has logged this tag, as in `Study.plot`.

        Args:
            tag: a curve of the log, such as "losses/entropy"
        """
        having = {k: study for k, study in self.studies.items() if tag in study.tags}
        figure, first = plot_studies(having or self.studies, tag), next(iter(self.studies))
        if not all(self._measured_alike(first, name) for name in self.studies):
            figure.supxlabel("these were measured at unlike tables or with unlike partners", size=9)
        return figure

    def _by_seed(self) -> Iterator[tuple[object, ...]]:
        yield "variant", "tag", "seed", "steps", "value"
        for name, study in self.studies.items():
            for run, tag in itertools.product(study.runs, study.tags):
                points = zip(*(each.tolist() for each in run.metrics[tag]), strict=True)
                if tag.startswith(STRENGTHS):
                    yield from ((name, tag, run.agent.settings["seed"], *each) for each in points)

    def __repr__(self) -> str:
        last = {(row["tag"], row["variant"]): row for row in self.table()}
        width, lines = max(map(len, self.studies)), []
        for tag in dict.fromkeys(tag for tag, _ in last):
            lines.append(f"{tag}: the mean over seeds, and each seed's own")
            first, *others = names = [name for each, name in last if each == tag]
            for name in names:
                own = ", ".join(f"{each:.1%}" for each in self.studies[name].by_seed(tag)[1][:, -1])
                mean, steps = last[tag, name]["mean"], last[tag, name]["steps"]
                lines.append(f"  {name:{width}} {mean:7.1%} ({own}) after {steps:,} steps")
            lines += [self._in_words(name, first, tag) for name in others]
        if self.trusted_edits:
            lines.append(f"trusted edits: {', '.join(self.trusted_edits)}")
        return printable("\n".join([*lines, f"the results are in {self.folder}"]))

    def _in_words(self, one: str, other: str, tag: str) -> str:
        if reason := self._why_unlike(one, other):
            return f"  {reason}"
        gap, (low, high) = self.difference(one, other, tag)
        span = f"{100 * low:+.1f} to {100 * high:+.1f}"
        return f"  {one} less {other}: {100 * gap:+.1f} points (95% interval {span})"

    def _measured_alike(self, *names: str) -> bool:
        tables = (tuple(main_rules(self.studies[name].runs[0].agent.config)) for name in names)
        return len({*zip(tables, map(self._partners.get, names), strict=True)}) == 1

    def _why_unlike(self, one: str, other: str) -> str:
        """Why their last values cannot be set against each other, if they cannot."""
        if not self._measured_alike(one, other):
            return (
                f"{one} and {other} were measured at other tables or beside other partners; "
                "play their bots in matches at one table, beside one partner"
            )
        runs = (*self.studies[one].runs, *self.studies[other].runs)
        shares = [run.steps / run.agent.settings["steps"] for run in runs]
        if min(shares) < 1:
            return f"a run of {one} or {other} was stopped before its last step"
        if max(shares) > _UNEVEN * min(shares):
            return (
                f"whole rollouts gave {one} and {other} unlike steps; raise steps, or lower games"
            )
        return ""


def _partners_of(run: Run, named: Mapping[str, Any]) -> object:
    """Objects may share a name, so they count as the same only if they are."""
    given = merged(named).partners if "partners" in named else ()
    return *run.agent.config.partners, *(id(each) for each in given if not isinstance(each, str))


def compare(
    variants: Mapping[str, Mapping[str, Any]],
    config: TrainConfig | AnyPath | None = None,
    *,
    seeds: int | Iterable[int] = 3,
    trust_edits: bool = False,
    progress: bool = True,
    callback: Callback | None = None,
    **settings: Any,
) -> Comparison:
    """Train each variant, a name with the settings that it changes, once for each seed.

    Runs go to `out`/NAME/seed-N. One that is already there is kept if it has finished, and
    otherwise resumed.

    Args:
        variants: for each name, the settings in which it differs
        config: a TrainConfig or a recipe, common to all
        seeds: how many, or which
        trust_edits: go on although your code or files have changed since the runs in `out`
        progress: whether to show a progress bar
        callback: as for `train`
        settings: common to all, as for `train`; the budget must be in `steps`
    """
    if (
        not isinstance(variants, Mapping)
        or not variants
        or not all(
            isinstance(name, str) and isinstance(each, Mapping) for name, each in variants.items()
        )
    ):
        raise ValueError('variants must map names to settings, as in {"slow": {"keep": 1}}')
    if "seed" in settings or any({"seed", "out"} & each.keys() for each in variants.values()):
        raise ValueError("the seeds go in `seeds`, and all variants share one `out`")
    places = {name: re.sub(r"[^\w.=+-]+", "-", name).strip(".-") for name in variants}
    if len({place.casefold() for place in places.values()} - {""}) < len(places):
        raise ValueError(f"the variants need names that make different folders: {list(variants)}")
    placed = {places[name]: changes for name, changes in variants.items()}
    common = named_settings(config, settings)
    done = conduct(placed, common, seeds, trust_edits, progress, callback)
    folder = next(iter(done.values())).folder.parent
    studies = {name: done[place] for name, place in places.items()}
    partners = {n: _partners_of(studies[n].runs[0], layered(common, variants[n])) for n in studies}
    comparison = Comparison(studies, folder, partners)
    rows = comparison.table()
    write_csv(
        folder / "comparison.csv", [_COLUMNS, *(row.values() for row in rows)], for_excel=False
    )
    write_csv(folder / "seeds.csv", comparison._by_seed(), for_excel=False)  # noqa: SLF001
    save_plots(comparison.plot, [row["tag"] for row in rows], folder)
    return comparison
