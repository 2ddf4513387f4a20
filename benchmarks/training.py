"""The trainer's pace: on more cores and with more games, and where its time goes."""

import collections
import contextlib
import multiprocessing
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from durak_agents import PPO, TrainConfig
from durak_agents.learner import compiled_rollout
from durak_agents.learner.cluster import Cluster
from durak_agents.learner.hardware import Hardware
from durak_agents.learner.learner import Learner
from durak_agents.learner.selfplay import GameSetup
from durak_agents.model.checkpoint import new_network
from durak_agents.model.compiled import network

RECIPE = Path(__file__).parent.parent / "configs" / "quick-start.toml"
clock = time.perf_counter


@contextlib.contextmanager
def warm_learner(iterations: int = 6, **settings: Any) -> Iterator[Learner]:
    config = TrainConfig.load(RECIPE).replace(**settings)
    with Hardware(config) as hardware:
        algorithm = PPO(new_network(config.to_dict()), config)
        learner = Learner(algorithm, GameSetup(), hardware, Cluster())
        for _ in range(iterations):
            learner.iterate(0.5)
        yield learner


def pace(learner: Learner, iterations: int = 1) -> float:
    """Steps a second."""
    start, steps = clock(), learner.steps
    for _ in range(iterations):
        learner.iterate(0.5)
    return (learner.steps - steps) / (clock() - start)


def core_scaling(rounds: int = 30) -> tuple[float, float, float]:
    """Steps a second on 1 core, on 2, and of two unconnected 1-core learners at once."""
    with (
        warm_learner(threads=1) as one,
        warm_learner(threads=1) as other,
        warm_learner(threads=2) as two,
    ):
        rates = [
            (pace(one), pace(two), sum(two.hardware.map(pace, [one, other]))) for _ in range(rounds)
        ]
    return tuple(np.median(rates, axis=0))


def game_scaling(few: int, many: int, rounds: int = 7) -> tuple[float, float]:
    """Steps a second with each number of games."""
    with warm_learner(1, games=few) as small, warm_learner(1, games=many) as large:
        return tuple(np.median([(pace(small), pace(large)) for _ in range(rounds)], axis=0))


def peak_memory(games: int) -> float:
    """In MB, of a process that does nothing else."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(_peak_memory, games).result()


def _peak_memory(games: int) -> float:
    with warm_learner(3, games=games):  # ru_maxrss would start from the parent's peak
        status = Path("/proc/self/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 1024


def time_shares() -> dict[str, float]:
    """Where one core's time goes."""
    seconds: dict[str, float] = collections.defaultdict(float)

    def timed(owner: Any, method: str, name: str) -> None:
        inner = getattr(owner, method)

        def outer(*args: Any) -> Any:
            start, result = clock(), inner(*args)
            seconds[name] += clock() - start
            return result

        setattr(owner, method, outer)

    with warm_learner(threads=1) as learner:
        timed(learner.source, "collect", "choosing and copying turns")
        timed(compiled_rollout, "_play", "the rollout's kernel")
        timed(network, "forward", "the gradient's kernels")
        timed(network, "backward", "the gradient's kernels")
        timed(learner, "update", "the losses, the critic and minibatches")
        timed(learner.optimizer, "step", "the optimiser")
        start = clock()
        pace(learner, 10)
        total = clock() - start
    inner = seconds["the optimiser"] + seconds["the gradient's kernels"]
    seconds["the losses, the critic and minibatches"] -= inner
    seconds["choosing and copying turns"] -= seconds["the rollout's kernel"]
    return {name: each / total for name, each in seconds.items()}
