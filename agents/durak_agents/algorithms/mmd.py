"""Magnetic mirror descent (Sokota et al., 2023, arXiv 2206.05825), with a uniform magnet.

Each update maximises  E[advantage] - α KL(π ‖ magnet) - KL(π ‖ old π) / η.  The pull of a uniform
magnet is an entropy bonus, so α is the setting `entropy`, and PPO's loss gives the first two terms.
"""

import math

from torch import Tensor

from durak_agents.algorithms.ppo import PPO
from durak_agents.config import TrainConfig
from durak_agents.learner.turns import Turns
from durak_agents.model.network import Network, Output


class MMD(PPO):
    """`kl` is 1/η: the weight of the divergence from the whole old policy."""

    def __init__(self, network: Network, config: TrainConfig, kl: float = 0.1) -> None:
        super().__init__(network, config)
        if type(kl) not in (int, float) or not 0 <= kl < math.inf:
            raise ValueError(f"kl must be a number of 0 or more, not {kl!r}")
        self.kl = kl

    def loss(self, batch: Turns, output: Output) -> tuple[Tensor, dict[str, Tensor]]:
        loss, metrics = super().loss(batch, output)
        log_policy = batch.seen.by_decision(output.logits).log_softmax(0)
        log_old = batch.seen.by_decision(batch.policy.clamp_min(1e-30).log())
        divergence = batch.mean((log_policy.exp() * (log_policy - log_old)).sum(0))
        return loss + self.kl * divergence, metrics | {"kl": divergence}
