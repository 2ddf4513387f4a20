"""Several settings, each over the same seeds, side by side."""

import dataclasses
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from durak_agents.arena.plots import plot_curves
from durak_agents.config import TrainConfig, named_settings
from durak_agents.runs.monitor import Callback
from durak_agents.runs.studies import STRENGTHS, Study, conduct, save_plots
from durak_agents.util.reports import write_csv
from durak_env.util.files import AnyPath
from durak_env.util.text import printable

_COLUMNS = ("variant", "tag", "steps", "mean", "low", "high", "seeds")


@dataclasses.dataclass(frozen=True, repr=False)
class Comparison:
    """What `compare` returns. It prints as a table of the final durak rates.

    Attributes:
        studies: a `Study` for each variant, by its name
        folder: where they are, with comparison.csv and a plot of each durak rate
    """

    studies: dict[str, Study]
    folder: Path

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

    def plot(self, tag: str = "durak_rate/lowest") -> Figure:
        """The mean curve of each variant that has logged this tag, with its interval.

        Args:
            tag: a curve of the log, such as "losses/entropy"
        """
        having = {k: study for k, study in self.studies.items() if tag in study.tags}
        curves = {name: study.curve(tag) for name, study in (having or self.studies).items()}
        seeds = len(next(iter(self.studies.values())).runs)
        return plot_curves(curves, tag, f"means of {seeds} seeds, with 95% intervals")

    def __repr__(self) -> str:
        last = {(row["tag"], row["variant"]): row for row in self.table()}
        width, lines = max(map(len, self.studies)), []
        for tag in dict.fromkeys(tag for tag, _ in last):
            lines.append(f"{tag}: the mean over seeds, and its 95% interval")
            lines += [
                f"  {name:{width}} {row['mean']:7.1%} ({row['low']:.1%} to {row['high']:.1%}) "
                f"after {row['steps']:,} steps"
                for (each, name), row in last.items()
                if each == tag
            ]
        if self.trusted_edits:
            lines.append(f"trusted edits: {', '.join(self.trusted_edits)}")
        return printable("\n".join([*lines, f"the results are in {self.folder}"]))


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
    done = conduct(placed, named_settings(config, settings), seeds, trust_edits, progress, callback)
    folder = next(iter(done.values())).folder.parent
    comparison = Comparison({name: done[place] for name, place in places.items()}, folder)
    rows = comparison.table()
    write_csv(folder / "comparison.csv", [_COLUMNS, *(row.values() for row in rows)])
    save_plots(comparison.plot, [row["tag"] for row in rows], folder)
    return comparison
