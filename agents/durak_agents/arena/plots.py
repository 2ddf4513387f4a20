"""Figures for leagues and learning curves. They need no display and leave pyplot alone."""

import io
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import matplotlib
import numpy as np
from matplotlib.colors import TwoSlopeNorm
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, PercentFormatter

from durak_env.core.jit import Array
from durak_env.game.states import side_count
from durak_env.util.files import writing
from durak_env.util.text import printable

if TYPE_CHECKING:
    from durak_agents.arena.leagues import League

_INK = "#1f5f8b"


class Plot(Figure):
    """A figure that shows itself in a notebook."""

    def _repr_png_(self) -> bytes:
        image = io.BytesIO()
        self.savefig(image, format="png", dpi=90)
        return image.getvalue()


class Curve(NamedTuple):
    steps: Array
    values: Array
    band: Array | None = None  # (2, steps)
    seeds: Array | tuple[()] = ()  # (seeds, steps): the curves that `values` is the mean of


def save_figure(figure: Figure, folder: Path, name: str) -> None:
    """As PNG, and as PDF with TrueType fonts, which publishers ask for."""
    for kind in "png", "pdf":
        with (
            writing(folder / f"{name}.{kind}") as file,
            matplotlib.rc_context({"pdf.fonttype": 42}),
        ):
            figure.savefig(file, format=kind, dpi=150)


def plot_ratings(league: "League") -> Figure:
    figure = Plot((7.5, 1.5 + 0.4 * len(league.agents)), layout="constrained")
    axes, rows = figure.subplots(), np.arange(len(league.agents))
    axes.hlines(rows, *league.ci95.T, color=_INK, linewidth=7, alpha=0.35)
    axes.plot(league.ratings, rows, "|", color=_INK, markersize=13, markeredgewidth=2)
    for row, rating in enumerate(league.ratings):
        place = league.ci95[row, 1], row
        axes.annotate(f"{rating:.0f}", place, (7, 0), textcoords="offset points", va="center")
    axes.set_yticks(rows, _agents(league), parse_math=False)
    axes.set(ylim=(len(rows) - 0.5, -0.5), xlabel=f"rating ({league.scale}), with 95% intervals")
    axes.set_title(league.conditions, fontsize="medium", wrap=True)
    axes.margins(x=0.1)
    axes.grid(axis="x", alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
    return figure


def plot_cross_table(league: "League") -> Figure:
    labels, size = _agents(league), len(league.agents)
    figure = Plot((3.6 + 0.7 * size, 2.2 + 0.55 * size), layout="constrained")
    axes, rates = figure.subplots(), np.ma.array(league.cross_table, mask=np.eye(size, dtype=bool))
    rules = league.matches[0].rules
    scale = TwoSlopeNorm(1 / side_count(rules), 0, 1)
    image = axes.imshow(rates, cmap="RdBu_r", norm=scale, aspect="auto")
    for (row, column), rate in np.ma.ndenumerate(rates):
        ink = "white" if abs(scale(rate) - 0.5) > 0.3 else "black"
        axes.text(column, row, f"{rate:.1%}", ha="center", va="center", color=ink, size="small")
    axes.set_xticks(range(size), labels, rotation=30, ha="right", parse_math=False)
    axes.set_yticks(range(size), labels, parse_math=False)
    axes.set(xlabel="the other team" if rules.teams else "opponent in every other seat")
    axes.set(ylabel="agent")
    figure.suptitle(league.conditions, fontsize="medium", wrap=True)
    figure.colorbar(image, label="the agent's durak rate", format=PercentFormatter(1))
    return figure


def plot_curves(curves: Mapping[str, Curve], tag: str, title: str) -> Figure:
    figure = Plot((6.5, 3.6), layout="constrained")
    axes, lines = figure.subplots(), []
    for steps, mean, band, seeds in curves.values():
        lines += axes.plot(
            steps, mean, ".-" if len(steps) < 40 else "-", color=_INK if len(curves) == 1 else None
        )
        for own in seeds:
            axes.plot(steps, own, color=lines[-1].get_color(), alpha=0.6, linewidth=0.6)
        if band is not None:
            axes.fill_between(steps, *band, color=lines[-1].get_color(), alpha=0.15, linewidth=0)
    if len(curves) > 1:
        for label in axes.legend(lines, _labels(list(curves)), frameon=False).get_texts():
            label.set_parse_math(False)
    if tag.startswith("durak_rate/"):
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.set_ylim(0, min(axes.get_ylim()[1], 1.02))
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.set(xlabel="steps", ylabel=printable(tag).replace("durak_rate/", "durak rate against "))
    axes.set_title(printable(title), fontsize="medium", parse_math=False)
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
    return figure


def _agents(league: "League") -> list[str]:
    """With a second line for a model's random moves."""
    notes = map(str.removeprefix, league.labels, league.agents)
    return [f"{a}\n{b}".strip() for a, b in zip(_labels(league.agents), notes, strict=True)]


def _labels(names: Sequence[str]) -> list[str]:
    """Names short enough for an axis: a snapshot is called by its step."""
    pattern = re.compile(r"(.*)snapshots.step-0*(\d+)\.pt.*")
    found = [pattern.fullmatch(name) for name in names]
    several_runs = len({each[1] for each in found if each}) > 1
    labels = [
        f"{each[1].rstrip(os.sep) + ', ' if several_runs else ''}{int(each[2]):,} steps"
        if each
        else name
        for each, name in zip(found, names, strict=True)
    ]
    return [label if len(label) <= 32 else f"…{label[-31:]}" for label in map(printable, labels)]
