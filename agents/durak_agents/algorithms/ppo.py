"""Proximal policy optimisation: equations 7 and 9 of Schulman et al., 2017 (arXiv 1707.06347)."""

import dataclasses
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor

from durak_agents.learner.algorithm import Algorithm
from durak_agents.learner.turns import Turns
from durak_agents.model.network import Output


class PPO(Algorithm):
    """The clipped objective, with a value loss and an entropy bonus.

    Args:
        network: the network to train
        config: the run's settings
    """

    learns_from: ClassVar[tuple[str, ...]] = ("play",)

    def prepare(self, rollouts: list[Turns], random: np.random.Generator) -> list[Turns]:
        """Scale the advantages to a mean square of 1. They are not centred.

        Args:
            rollouts: the turns that were just played, in one part for each block of games
            random: a generator whose seed follows from the run's
        """
        scales = [turns.mean(turns.advantages.square()).sqrt() + 1e-8 for turns in rollouts]
        return [
            dataclasses.replace(turns, advantages=turns.advantages / scale)
            for turns, scale in zip(rollouts, scales, strict=True)
        ]

    def loss(self, batch: Turns, output: Output) -> tuple[Tensor, dict[str, Tensor]]:
        config, (_, entropy_weight) = self.config, self.config.schedule(self.progress)
        logits = batch.seen.by_decision(output.logits)  # (moves, decisions)
        log_policy = logits.log_softmax(0)
        log_ratio = log_policy.gather(0, batch.choices[None])[0] - batch.played(batch.policy).log()
        ratio = log_ratio.exp()

        clipped = ratio.clamp(1 - config.clip, 1 + config.clip)
        policy_loss = -batch.mean(torch.min(ratio * batch.advantages, clipped * batch.advantages))
        value_loss = 0.5 * batch.mean((output.values - batch.returns).square())
        entropy = -batch.mean((logits.softmax(0) * log_policy).sum(0))
        loss = policy_loss + config.value_weight * value_loss - entropy_weight * entropy

        with torch.no_grad():
            return loss, {
                "policy_loss": policy_loss,
                "value_loss": value_loss,
                "entropy": entropy,
                "approx_kl": batch.mean(ratio - 1 - log_ratio),
                "clipfrac": batch.mean((ratio != clipped).float()),
            }
