"""Before a run trusts a GPU, it holds a few steps there to the same steps on the CPU."""

import dataclasses
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor

from durak_agents.config import TrainConfig
from durak_agents.learner.algorithm import Algorithm
from durak_agents.learner.late_starts import TrainingGames
from durak_agents.learner.rollout import Actor
from durak_agents.model.cardnet import IN_TORCH, relations_of
from durak_agents.model.decisions import Columns, Decisions
from durak_agents.model.gpu_kernels import GpuKernels
from durak_agents.model.network import Network, Output
from durak_env.core.devices import CPU, Device
from durak_env.gpu.device import Gpu
from durak_env.notation.mixes import share_out

_GAMES, _STEPS = 100, 40  # two such rollouts take most games to their end


class _Uniform(Network):
    """It plays at random, and its values are exact on any device."""

    def __init__(self, like: Network) -> None:
        super().__init__(like.shape)
        self.reads, self.history_length = (*like.reads, "cards"), like.history_length
        self.scale = torch.nn.Parameter(torch.tensor(1 / 16))

    def forward(self, seen: Decisions) -> Output:
        return Output(self.scale * 0 * seen.actions, self.scale * seen.counts)


class _Playing(Algorithm):
    def loss(self, batch: Any, output: Output) -> Any:
        raise TypeError("it only plays")


@torch.no_grad()
def check_gpu(gpu: Gpu, games: Device, network: Network, config: TrainConfig) -> None:
    """The `games`, the inputs that `network` reads, the advantages, and the sums over cards."""
    on_cpu, on_gpu = _results(CPU, CPU, network, config), _results(gpu, games, network, config)
    for (name, ours), (_, theirs) in zip(on_cpu, on_gpu, strict=True):
        ours, theirs = ours.double(), theirs.cpu().double()
        allowed = 0.02 * ours.abs().max() if name.startswith("the sum") else 1e-5
        if ours.shape != theirs.shape or not ((ours - theirs).abs() <= allowed).all():
            raise RuntimeError(
                f"the GPU and the CPU disagree on {name}, so this GPU cannot be trusted to train. "
                "To keep the games on the CPU: pip uninstall numba-cuda"
            )


def _results(
    device: Device, games: Device, network: Network, config: TrainConfig
) -> Iterator[tuple[str, Tensor]]:
    place = device.place if isinstance(device, Gpu) else torch.device("cpu")
    algorithm = _Playing(_Uniform(network), config.replace(keep=1)).to(place)
    rules = share_out(config.tables, _GAMES, 0)
    actor = Actor(algorithm, TrainingGames(rules, 0, np.full(_GAMES, 0.5), device=games))
    for seed in range(2):
        turns = actor.collect(None, _STEPS, seed)[0]
        yield from _columns(turns)

    kernels = GpuKernels(device) if isinstance(device, Gpu) else IN_TORCH
    seen = turns[np.arange(0, len(turns), 50)].seen
    relations, cards = relations_of(network.deck_size).to(place), len(seen.card_owners)
    sums: Any = (
        ("of relatives", cards, lambda x: kernels.hear(x, seen, relations)),
        ("by group", cards, lambda x: kernels.sum_by_group(x, seen)),
        ("by decision", len(seen), lambda x: kernels.spread(x, seen)),
    )
    for name, rows, function in sums:
        with torch.enable_grad():
            inputs = torch.arange(rows * 32.0).sin().view(rows, 32).to(place)
            inputs = (inputs.bfloat16() if device.is_gpu else inputs).requires_grad_()
            outputs = function(inputs)
            (gradient,) = torch.autograd.grad(outputs, inputs, outputs.detach())
        yield f"the sums {name}", outputs.detach()
        yield f"the sums {name}, in their gradient", gradient


def _columns(columns: Columns) -> Iterator[tuple[str, Tensor]]:
    for field in dataclasses.fields(columns):
        if isinstance(column := getattr(columns, field.name), Columns):
            yield from _columns(column)
        elif column is not None:
            yield f"a rollout's {field.name}", column
