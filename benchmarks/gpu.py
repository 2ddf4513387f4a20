"""The pace on a GPU at ppo-v3's size, beside the CPU, and the strength of a run from scratch."""

import argparse
import tempfile
from pathlib import Path

import torch
from training import pace, warm_learner

import durak_agents
from durak_agents.arena.results import percent
from durak_agents.config import named_in

RECIPE = durak_agents.TrainConfig.load(Path(__file__).parent.parent / "configs" / "ppo-v3.toml")
ON_CPU = named_in(RECIPE) | {"algorithm": "ppo", "final_entropy": 0.006}
ON_GPU = ON_CPU | {"device": "cuda", "games": 32_768, "optimizer": "muon"}
FRESH_SEED = 2033


def report_pace(profile: bool) -> None:
    with warm_learner(3, **ON_CPU) as learner:
        cpu = pace(learner, 5)
    with warm_learner(3, **ON_GPU) as learner:
        gpu = pace(learner, 10)
        print(f"{gpu:,.0f} steps a second (the target is 5,000,000), {gpu / cpu:.0f}× the CPU")
        if profile:
            with torch.profiler.profile() as profiler:
                pace(learner)
            print(profiler.key_averages().table("self_device_time_total", row_limit=25))


def report_strength(minutes: float) -> None:
    with tempfile.TemporaryDirectory() as folder:
        settings = ON_GPU | {"minutes": minutes, "checkpoint_steps": 10**9, "out": f"{folder}/run"}
        run = durak_agents.train(**settings)
    result = durak_agents.match(run.agent, "ppo-v3", deals=10_000, seed=FRESH_SEED)
    rate = percent(result.durak_rate, result.ci95)
    print(f"after {run.steps:,} steps it loses {rate} against ppo-v3 (the target is 50%)")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=5, help="of the run; 0 for none")
    parser.add_argument(
        "--profile", action="store_true", help="show where an iteration's time goes"
    )
    args = parser.parse_args()
    print(torch.cuda.get_device_name())
    report_pace(args.profile)
    if args.minutes:
        report_strength(args.minutes)
