"""The default recipe's strength against its training time, for docs/training.md.

python benchmarks/recipes.py --plot learning.png
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np

import durak_agents
from durak_agents.arena.plots import Curve, plot_curves
from durak_agents.arena.results import percent
from durak_agents.model.checkpoint import Checkpoint
from durak_agents.util.folders import snapshots_in

FRESH_SEED = 2036
MINUTES = 3


def train_and_report(folder: Path, minutes: float) -> None:
    run = durak_agents.train(out=folder, minutes=minutes, progress=False)
    print(f"{minutes} minutes: {run.steps:,} steps", flush=True)
    for opponent in "ppo-v1", "lowest":
        result = durak_agents.match(run.agent, opponent, deals=5000, seed=FRESH_SEED)
        print(f"  against {opponent}: {percent(result.durak_rate, result.ci95)}", flush=True)


def curve(folder: Path) -> tuple[np.ndarray, ...]:
    paths = snapshots_in(folder).values()
    results = [durak_agents.match(path, "ppo-v1", deals=1000, seed=FRESH_SEED) for path in paths]
    seconds = [Checkpoint.load(path).seconds for path in paths]
    rates, bounds = [each.durak_rate for each in results], [each.ci95 for each in results]
    return np.array(seconds), np.array(rates), np.transpose(bounds)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--plot", type=Path, default=Path("learning.png"))
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        train_and_report(folder := Path(scratch, "run"), MINUTES)
        curves = {"": curve(folder)}
    figure = plot_curves(
        {name: Curve(*each) for name, each in curves.items()},
        "durak_rate/ppo-v1",
        "one run, with 95% intervals",
    )
    figure.axes[0].set(xlabel="seconds of training", ylim=(0.45, None))
    figure.axes[0].axhline(0.5, color="grey", linestyle=":")
    figure.savefig(args.plot, dpi=150)
