"""Behavioural cloning: make the recorded moves likely, and predict the recorded payoffs."""

from typing import Any, ClassVar

from torch import Tensor

from durak_agents.learning.algorithm import Algorithm
from durak_agents.learning.turns import Turns
from durak_agents.model.network import Output


class Imitation(Algorithm):
    # All decisions of a game share one payoff, which a strong value loss would learn by heart.
    defaults: ClassVar[dict[str, Any]] = {"minibatches": 16, "value_weight": 0.05}
    ignores = ("clip", "entropy", "final_entropy")

    def loss(self, batch: Turns, output: Output) -> tuple[Tensor, dict[str, Tensor]]:
        log_policy = batch.seen.by_decision(output.logits).log_softmax(0)
        played = log_policy.gather(0, batch.choices[None])[0]
        policy_loss = -played.mean()
        value_loss = 0.5 * (output.values - batch.returns).square().mean()
        return policy_loss + self.config.value_weight * value_loss, {
            "policy_loss": policy_loss,
            "value_loss": value_loss,
            "accuracy": (played == log_policy.amax(0)).float().mean(),
        }
