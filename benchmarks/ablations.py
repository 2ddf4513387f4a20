"""Prints the table in docs/training.md: a recipe with one change, for equal time on a core."""

import argparse
import statistics
import tempfile
from pathlib import Path
from typing import Any

import joblib
import torch

import durak_agents

RECIPE = Path(__file__).parent.parent / "configs" / "first-release.toml"
CHANGES: list[dict[str, Any]] = [
    {},
    {"network": "ablations:PlainNetwork"},
    {"optimizer": "adam"},
    {"keep": 1.0},
    {"precision": "fp32"},
    {"entropy": 0.01, "final_entropy": 0.01},
    {"gae_lambda": 0.95},
]


class PlainNetwork(torch.nn.Sequential):
    """A perceptron on the public observation, as wide and as deep as the built-in trunk."""

    def __init__(self, inputs: int, actions: int) -> None:
        hidden = [
            layer
            for size in (inputs, 128, 128)
            for layer in (torch.nn.Linear(size, 128), torch.nn.ReLU())
        ]
        super().__init__(*hidden, torch.nn.Linear(128, actions + 1))

    def forward(self, observation: torch.Tensor, mask: torch.Tensor) -> Any:
        out = super().forward(observation)
        return out[:, 1:], out[:, 0]


def trial(change: dict[str, Any], seed: int, seconds: float) -> tuple[int, float]:
    with tempfile.TemporaryDirectory() as out:
        quiet = {"threads": 1, "eval_deals": 0, "snapshots": 0, "progress": False}
        run = durak_agents.train(
            RECIPE, out=out, seed=seed, minutes=seconds / 60, **quiet, **change
        )
    return run.steps, durak_agents.match(
        run.agent, "lowest", deals=5000, seed=2027, workers=1
    ).durak_rate


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=40)
    seconds = parser.parse_args().seconds
    jobs = (joblib.delayed(trial)(change, seed, seconds) for change in CHANGES for seed in range(3))
    results = joblib.Parallel(-1, return_as="generator")(jobs)
    print("| change | steps | against `lowest`: median | the three seeds |\n|---|---|---|---|")
    for change in CHANGES:
        steps, rates = zip(*(next(results) for _ in range(3)), strict=True)
        name = ", ".join(f"`{key} = {value}`" for key, value in change.items()) or "none"
        seeds = ", ".join(f"{rate:.1%}" for rate in rates)
        medians = f"{statistics.median(steps) / 1e6:.1f}M | {statistics.median(rates):.1%}"
        print(f"| {name} | {medians} | {seeds} |", flush=True)
