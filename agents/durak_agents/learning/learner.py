"""One PPO iteration: play, then improve. This is Algorithm 1 of Schulman et al., 2017."""

import copy
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from durak_agents.algorithms.ppo import MEASURES, Minibatch, ppo_loss
from durak_agents.learning.cluster import Cluster
from durak_agents.learning.config import TrainConfig
from durak_agents.learning.hardware import Hardware
from durak_agents.learning.optimizer import Optimizer
from durak_agents.learning.rollout import SELF_PLAY, Actor, Rollout
from durak_agents.learning.tally import Tally
from durak_agents.model.network import Network
from durak_agents.model.policy import Policy
from durak_agents.model.tables import share_out
from durak_agents.util.version import __version__
from durak_env.batch.agent import Player
from durak_env.batch.games import Games
from durak_env.core.state import STATE
from durak_env.util.seeds import stream

Opponent = Callable[[int], Player]  # from a seed; each actor gets its own


class Learner:
    """The network, its optimiser, and this process's share of the games, an Actor to a block."""

    def __init__(
        self,
        config: TrainConfig,
        network: Network,
        opponents: Sequence[Opponent],
        hardware: Hardware,
        cluster: Cluster,
        steps: int = 0,
    ) -> None:
        self.config, self.hardware, self.cluster, self.steps = config, hardware, cluster, steps
        # Always in eval mode: dropout or batch statistics would falsify the probability ratio.
        self.network = network.to(hardware.device).eval()
        self._blocks = cluster.gather(hardware.blocks)  # of each rank
        self.parameters: list[Tensor] = [p for p in network.parameters() if p.requires_grad]
        self.optimizer = Optimizer(self.parameters, config.optimizer == "muon", hardware)
        self.past: list[dict[str, Tensor]] = []  # weights of the snapshots to play against
        self._rival = Policy(copy.deepcopy(network), config, "snapshot", temperature=1.0)
        self._actors = self._new_actors(opponents)
        self.remember()

    def iterate(self, progress: float) -> Tally:
        """Collect a rollout and learn from it. `progress`, from 0 to 1, sets the schedules."""
        rollouts = self.collect()
        tally = self.update(rollouts, progress)
        self.cluster.copy_from_leader(self.parameters)  # unlike machines round differently
        for rollout in rollouts:
            tally.add(rollout.tally)
        self.steps += self.config.games * self.config.rollout_steps
        return tally

    def collect(self) -> list[Rollout]:
        if self.past:
            drawn = stream(self.config.seed, "snapshot", self.steps) % len(self.past)
            self._rival.network.load_state_dict(self.past[drawn])

        def play(block: int) -> Rollout:
            with self.hardware.autocast():
                return self._actors[block].collect(self.network, self.config, self._seed(block))

        return self.hardware.map(play, range(len(self._actors)))

    def update(self, rollouts: list[Rollout], progress: float) -> Tally:
        config = self.config
        learning_rate, entropy_weight = config.schedule(progress)
        streams = [each.minibatches(config, self._seed(n)) for n, each in enumerate(rollouts)]

        def gradient(minibatches: Iterator[Minibatch | None]) -> tuple[Tensor, Tally]:
            """Of the loss on one actor's part of the next minibatch, as a flat vector."""
            batch = next(minibatches)
            if batch is None:
                return torch.cat([torch.zeros_like(p).flatten() for p in self.parameters]), Tally()
            with self.hardware.autocast():
                loss, measures = ppo_loss(self.network, batch, config, entropy_weight)
            parts = torch.autograd.grad(loss, self.parameters, materialize_grads=True)
            counted = Tally(zip(MEASURES, measures.tolist(), strict=True), minibatches=1)
            return torch.cat([part.flatten() for part in parts]), counted

        tally = Tally()
        for _ in range(config.epochs * config.minibatches):
            gradients, tallies = zip(*self.hardware.map(gradient, streams), strict=True)
            total = functools.reduce(Tensor.add_, gradients)
            self.cluster.add_up(total)
            self._descend(total.div_(sum(self._blocks)), learning_rate)
            for counted in tallies:
                tally.add(counted)
        return tally

    def _descend(self, gradient: Tensor, learning_rate: float) -> None:
        norm = gradient.norm().item()
        if not np.isfinite(norm):
            raise FloatingPointError(f"the loss became NaN or infinite after {self.steps:,} steps")
        gradient *= min(self.config.max_grad_norm / (norm + 1e-6), 1)
        parts = gradient.split([parameter.numel() for parameter in self.parameters])
        for parameter, part in zip(self.parameters, parts, strict=True):
            parameter.grad = part.view_as(parameter)
        self.optimizer.step(learning_rate)

    def warm_up(self) -> None:
        """Compile every kernel by playing a step, and then take it back."""
        actor = self._actors[0]
        before = actor.state_dict()
        with self.hardware.autocast():
            actor.collect(self.network, self.config.replace(rollout_steps=1), 0)
        actor.load_state_dict(before)

    def weights(self) -> dict[str, Tensor]:
        return {name: each.to("cpu", copy=True) for name, each in self.network.state_dict().items()}

    def remember(self) -> None:
        """Add the present weights to the past opponents."""
        if self.config.snapshot_share:
            self.past = [*self.past, self.weights()][-self.config.snapshots :]

    def state_dict(self) -> dict[str, Any]:
        """All but the weights. Every rank must call this."""
        actors = self.cluster.gather([actor.state_dict() for actor in self._actors])
        return {
            "optimizer": self.optimizer.state_dict(),
            "past": self.past,
            "conditions": self._conditions(),
            "actors": actors,
        }

    def load_state_dict(self, saved: dict[str, Any]) -> None:
        """Go on with the saved games if they fit, and otherwise with the fresh ones."""
        self.optimizer.load_state_dict(saved["optimizer"])
        if self.config.snapshot_share:
            self.past = saved["past"] or self.past
        if saved["conditions"] == self._conditions():
            for actor, state in zip(self._actors, saved["actors"][self.cluster.rank], strict=True):
                actor.load_state_dict(state)

    def _conditions(self) -> str:
        config, blocks = self.config, self._blocks
        shares = config.opponents, config.opponent_share, config.snapshot_share
        return repr((__version__, STATE, blocks, config.games, config.seed, config.rules, shares))

    def _seed(self, block: int) -> int:
        return stream(self.config.seed, "training", self.steps, self.cluster.rank, block)

    def _new_actors(self, opponents: Sequence[Opponent]) -> list[Actor]:
        config, ranks, blocks = self.config, self.cluster.ranks, self.hardware.blocks
        if config.games < ranks:
            raise ValueError(f"{config.games} games cannot be shared among {ranks} ranks")
        shares = [config.opponent_share / len(opponents) for _ in opponents]
        if config.snapshot_share:
            opponents = [*opponents, lambda seed: Player(self._rival.twin(), seed)]
            shares.append(config.snapshot_share)
        places = (np.arange(config.games) + 0.5) / config.games
        against = np.cumsum(shares).searchsorted(places)
        against[against == len(shares)] = SELF_PLAY
        tables = share_out(config.tables, config.games, stream(config.seed, "tables"))

        actors = []
        for block in range(blocks):
            mine = slice(self.cluster.rank + ranks * block, None, ranks * blocks)
            games = Games(tables[mine], len(tables[mine]), self._seed(block), skip_forced=True)
            players = [opponent(self._seed(block)) for opponent in opponents]
            actors.append(Actor(games, players, against[mine], self.hardware.device))
        return actors
