"""One iteration of any algorithm: collect turns, then take gradient steps on all cores."""

import functools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor

from durak_agents.learner.algorithm import Algorithm
from durak_agents.learner.cluster import Cluster
from durak_agents.learner.demonstrations import Demonstrations, Recorded
from durak_agents.learner.gpu_check import check_gpu
from durak_agents.learner.hardware import Hardware
from durak_agents.learner.optimizer import Optimizer
from durak_agents.learner.selfplay import GameSetup, SelfPlay
from durak_agents.learner.storage import restored, stored
from durak_agents.learner.tally import Tally
from durak_agents.learner.turns import Turns
from durak_agents.model.cardnet import Kernels
from durak_agents.model.network import critic_values, name_of, output_of, shaped
from durak_agents.util.blame import NotFinite, blaming
from durak_env.util.seeds import stream


class Learner:
    """An algorithm with its optimiser, and this process's share of the turns."""

    def __init__(
        self,
        algorithm: Algorithm,
        material: GameSetup | Recorded,
        hardware: Hardware,
        cluster: Cluster,
        steps: int = 0,
    ) -> None:
        self.algorithm, self._name = algorithm.to(hardware.device).eval(), type(algorithm).__name__
        self.network, self.config = algorithm.network, algorithm.config
        self.hardware, self.cluster, self.steps = hardware, cluster, steps
        self.parameters: list[Tensor] = [p for p in algorithm.parameters() if p.requires_grad]
        self._sizes = [parameter.numel() for parameter in self.parameters]
        self.optimizer = Optimizer(self.parameters, self.config.optimizer, hardware)
        self.source = (
            Demonstrations(algorithm, material, hardware, cluster)
            if isinstance(material, Recorded)
            else SelfPlay(algorithm, material, hardware, cluster, self._seed)
        )

    def warm_up(self) -> None:
        """Compile the kernels, so that no iteration has to."""
        if self.hardware.gpu:
            check_gpu(self.hardware.gpu, self.hardware.games, self.network, self.config)
        self.source.warm_up()

    def iterate(self, progress: float) -> Tally:
        """Collect a rollout and learn from it. `progress`, from 0 to 1, sets the schedules."""
        self.algorithm.progress = progress
        rollouts, tallies = zip(*self.source.collect(self._seed, self.steps), strict=True)
        tally = self.update(list(rollouts))
        self.cluster.broadcast(self.parameters)  # unlike machines round differently
        if not self.steps:  # a fault here would otherwise show only at the next checkpoint
            self._own_state()
        for counts in tallies:
            tally.add(counts)
        self.steps += self.config.games * self.config.rollout_steps
        return tally

    def update(self, rollouts: list[Turns]) -> Tally:
        config, algorithm, tally = self.config, self.algorithm, Tally()
        with blaming(f"{self._name}.prepare"):
            parts = algorithm.prepare(rollouts, np.random.default_rng(self._seed("prepare")))
            if not isinstance(parts, list) or not all(isinstance(part, Turns) for part in parts):
                raise ValueError("it must return a list of Turns")
        if self.hardware.device.type != "cpu" and len(parts) > 1:  # a GPU likes work in one piece
            parts = [Turns.join(parts)]
        loaders = [self._minibatches(part, self._seed(n)) for n, part in enumerate(parts)]
        all_parts, logged, norms = sum(self.cluster.gather(len(parts))), [], []

        # Every rank takes the same number of steps, whatever its turns, or the others would hang.
        for _ in range(config.epochs * config.minibatches if all_parts else 0):
            gradient_of = functools.partial(self._gradient, self.hardware.kernels(self.network))
            total = self.parameters[0].new_zeros(sum(self._sizes))
            for gradient, metrics in filter(None, self.hardware.map(gradient_of, loaders)):
                total += gradient
                logged.append(metrics)
            self.cluster.all_reduce(total)
            rate = config.schedule(algorithm.progress)[0]
            norms.append(self._apply_gradient(total.div_(all_parts), rate))

        # Numbers are read only now, since each read holds up a GPU.
        if not math.isfinite(sum(norms)):
            raise NotFinite(
                f"the loss of {self._name} on {name_of(self.network)} became NaN or infinite "
                f"after {self.steps:,} steps"
            )
        for metrics in logged:
            tally.add_means({f"losses/{name}": value.item() for name, value in metrics.items()})
        return tally

    def _minibatches(self, part: Turns, seed: int) -> Iterator[Turns]:
        random = np.random.default_rng(seed)
        for _ in range(self.config.epochs):
            for rows in np.array_split(random.permutation(len(part)), self.config.minibatches):
                yield part[rows]

    def _gradient(
        self, kernels: Kernels | None, minibatches: Iterator[Turns]
    ) -> tuple[Tensor, dict[str, Tensor]] | None:
        """On one part's share of the next minibatch, as a flat vector; None if that is empty."""
        batch = next(minibatches)
        if not len(batch):
            return None
        with self.hardware.autocast():
            loss, metrics = self._loss(batch, kernels)
        with blaming(f"the gradient of {self._name}.loss on {name_of(self.network)}"):
            parts = torch.autograd.grad(loss, self.parameters, materialize_grads=True)
        return torch.cat([part.flatten() for part in parts]), metrics

    def _loss(self, batch: Turns, kernels: Kernels | None) -> tuple[Tensor, dict[str, Tensor]]:
        """The algorithm's, with the network's own terms, and what to log of them."""
        network = self.network
        output = output_of(network, batch.seen, kernels)
        with blaming(f"{name_of(network)}.losses"):
            terms: dict[str, Tensor] = {}
            if batch.hidden is not None or "hidden" not in network.reads:
                terms = network.losses(batch.seen, output, batch.hidden)
            terms = {name: shaped(name, term) for name, term in terms.items()}
        if (critic := critic_values(network, output, batch.hidden)) is not None:
            error = batch.mean((critic - batch.returns).square())
            terms["critic"] = self.config.value_weight / 2 * error
        with blaming(f"{self._name}.loss"):
            match self.algorithm.loss(batch, output):
                case (loss, dict(metrics)):
                    return sum(terms.values(), shaped("the loss", loss)), _logged(metrics, terms)
            raise ValueError("it must return the loss and a dict of scalars to log")

    def _apply_gradient(self, gradient: Tensor, learning_rate: float) -> Tensor:
        """Returns its norm. A gradient that is not finite counts as 0."""
        norm = gradient.norm()
        gradient.mul_((self.config.max_grad_norm / (norm + 1e-6)).clamp_max(1)).nan_to_num_(0, 0, 0)
        for parameter, part in zip(self.parameters, gradient.split(self._sizes), strict=True):
            parameter.grad = part.view_as(parameter)
        self.optimizer.step(learning_rate)
        return norm

    def _own_state(self) -> dict[str, Any]:
        modules = self.algorithm.state_dict()
        own = {name: each for name, each in modules.items() if not name.startswith("network.")}
        with blaming(f"saving {self._name}.memory"):
            return stored({"modules": own, "memory": self.algorithm.memory})

    def state_dict(self) -> dict[str, Any]:
        """All but the network's weights. Every rank must call this."""
        return {
            "optimizer": stored(self.optimizer.state_dict()),
            "algorithm": self.cluster.gather(self._own_state()),
            "source": self.source.state_dict(),
        }

    def load_state_dict(self, saved: dict[str, Any]) -> None:
        self.source.load_state_dict(saved["source"])
        with blaming(f"resuming {self._name}"):
            self.optimizer.load_state_dict(saved["optimizer"])
            ranks = saved["algorithm"]
            state = restored(ranks[self.cluster.rank % len(ranks)], self.hardware.device)
            weights = self.network.state_dict(prefix="network.")
            self.algorithm.load_state_dict(weights | state["modules"])
            self.algorithm.memory = state["memory"]

    def _seed(self, purpose: object) -> int:
        return stream(self.config.seed, "training", self.steps, self.cluster.rank, purpose)


def _logged(metrics: dict[str, Any], terms: dict[str, Tensor]) -> dict[str, Tensor]:
    if twice := metrics.keys() & terms.keys():
        raise ValueError(f"the network's losses also have a term named {twice.pop()!r}")
    both = (metrics | terms).items()
    return {name: shaped(name, torch.as_tensor(value)).detach() for name, value in both}
