"""The PPO objective: equations 7 and 9 of Schulman et al., 2017 (arXiv 1707.06347)."""

import dataclasses

import torch
from torch import Tensor

from durak_agents.learning.config import TrainConfig
from durak_agents.model.decisions import Decisions
from durak_agents.model.network import Network

MEASURES = ("policy_loss", "value_loss", "entropy", "approx_kl", "clipfrac")


@dataclasses.dataclass
class Minibatch:
    decisions: Decisions
    choices: Tensor  # which of its legal moves was played
    log_probs: Tensor  # of that move, when it was played
    advantages: Tensor  # scaled to a mean square of 1, and not centred
    returns: Tensor


def ppo_loss(
    network: Network, batch: Minibatch, config: TrainConfig, entropy_weight: float
) -> tuple[Tensor, Tensor]:
    """The loss, and its MEASURES for the log."""
    logits, values = network(batch.decisions)
    logits = batch.decisions.by_decision(logits)  # (moves, decisions)
    log_policy = logits.log_softmax(0)
    log_ratio = log_policy.gather(0, batch.choices[None])[0] - batch.log_probs
    ratio = log_ratio.exp()

    clipped = ratio.clamp(1 - config.clip, 1 + config.clip)
    policy_loss = -torch.min(ratio * batch.advantages, clipped * batch.advantages).mean()
    value_loss = 0.5 * (values - batch.returns).square().mean()
    entropy = -(logits.softmax(0) * log_policy).sum(0).mean()
    loss = policy_loss + config.value_weight * value_loss - entropy_weight * entropy

    with torch.no_grad():
        approx_kl = (ratio - 1 - log_ratio).mean()
        clipfrac = (ratio != clipped).float().mean()
        return loss, torch.stack([policy_loss, value_loss, entropy, approx_kl, clipfrac])
