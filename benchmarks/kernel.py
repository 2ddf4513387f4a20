"""The kernels beside torch on one core, for the same network and the same decisions.

python benchmarks/kernel.py runs/run-1
"""

import argparse
import statistics
import time
from collections.abc import Callable

import torch

import durak_agents
from durak_agents.learner.hardware import Hardware, has_bf16
from durak_agents.model.compiled.network import Compiled
from durak_agents.model.policy import Policy
from durak_env import BatchEnv, Rules, Views


def mid_game(policy: Policy, count: int) -> Views:
    env = BatchEnv(Rules(), count, seed=0, skip_forced=True)
    env.reset()
    for _ in range(150):  # until the games are at all stages
        env.step(policy.act_batch(env.views()))
    return env.views()


def race(rivals: dict[str, Callable[[], object]], rounds: int) -> dict[str, float]:
    """The median seconds of each. They take turns."""
    seconds: dict[str, list[float]] = {name: [] for name in rivals}
    for _ in range(rounds):
        for name, run in rivals.items():
            run()  # so that its own weights are in the cache
            start = time.perf_counter()
            run()
            seconds[name].append(time.perf_counter() - start)
    return {name: statistics.median(each) for name, each in seconds.items()}


def report(policy: Policy, views: Views, learning: bool) -> None:
    network = policy.network
    seen, compiled = network.inputs(views), Compiled(network)

    def run(forward: Callable, bf16: bool = False) -> None:
        with torch.set_grad_enabled(learning), torch.autocast("cpu", torch.bfloat16, bf16):
            output = forward(seen)
        if learning:
            (output.logits.square().sum() + output.values.sum()).backward()

    rivals = {"kernel": lambda: run(compiled), "torch in fp32": lambda: run(network)}
    rivals |= {"torch in bf16": lambda: run(network, True)} if has_bf16(torch.device("cpu")) else {}
    seconds = race(rivals, rounds=11)
    kernel = seconds.pop("kernel")
    others = ", ".join(f"{each / kernel:.1f}× {name}" for name, each in seconds.items())
    what = "with the gradient" if learning else "playing"
    print(f"{len(views):,} decisions, {what}: {kernel / len(views) * 1e6:.1f} µs each; {others}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("agent", help="a run of the built-in network")
    trained = durak_agents.load(parser.parse_args().agent)
    with Hardware(durak_agents.TrainConfig(threads=1)):
        batch = mid_game(trained, 1024)
        for size, with_gradient in (1024, False), (32, False), (1024, True):
            report(trained, batch[:size], with_gradient)
        with torch.no_grad():
            inputs = trained.network.inputs(batch)
            exact, quick = (
                inputs.by_decision(forward(inputs).logits).softmax(0)
                for forward in (trained.network, Compiled(trained.network))
            )
    same = (exact.argmax(0) == quick.argmax(0)).float().mean()
    print(
        f"the same move in {same:.1%}; chances differ by {(exact - quick).abs().max():.4f} at most"
    )
