"""A recipe's pace on a GPU beside the same machine's CPU, and where the GPU run's time goes."""

import argparse
import time
from pathlib import Path

import torch
from training import warm_learner

from durak_agents import TrainConfig

RECIPE = Path(__file__).parent.parent / "configs" / "ppo-v3.toml"
LARGE: dict[str, object] = {"width": 512, "depth": 4, "move_width": 128, "critic_width": 512}
LARGE |= {"device": "cuda", "games": 196_608, "rollout_steps": 12, "minibatches": 24}
LARGE |= {"optimizer": "muon", "keep_by": "size", "stall_cost": 0, "card_width": 0}
LARGE |= {"algorithm": "ppo", "late_share": 0}


def report(iterations: int, **changes: object) -> float:
    settings = TrainConfig.load(RECIPE).to_dict() | LARGE | changes
    del settings["steps"]
    with warm_learner(1, **settings) as learner:
        playing = learning = 0.0
        for _ in range(iterations):
            start = time.perf_counter()
            rollouts = [turns for turns, _ in learner.source.collect(int, 0)]
            middle = time.perf_counter()
            learner.update(rollouts)
            torch.cuda.synchronize()
            playing, learning = playing + middle - start, learning + time.perf_counter() - middle
        pace = iterations * settings["games"] * settings["rollout_steps"] / (playing + learning)
        share = playing / (playing + learning)
        print(f"{learner.hardware}, {changes}: {pace:,.0f} steps/s, {share:.0%} of it in rollouts")
    return pace


if __name__ == "__main__":
    argparse.ArgumentParser(description=__doc__).parse_args()
    print(torch.cuda.get_device_name())
    gpu, fed_by_one = report(5), report(2, threads=1)
    cpu = report(2, device="cpu", games=32_768, minibatches=4)
    print(f"{gpu / cpu:.1f}× the CPU, and {gpu / fed_by_one:.1f}× a GPU that one thread feeds")
