"""Another algorithm in one file: deep Monte Carlo, after Zha et al., 2021 (arXiv 2106.06135).

The network's logits are read as action values, and are fitted to the payoffs of whole games.

    durak train --algorithm examples.deep_monte_carlo:DeepMonteCarlo,epsilon=0.1
"""

import torch

from durak_agents import Algorithm, Turns


class DeepMonteCarlo(Algorithm):
    whole_games = True  # with λ = 1, a return is then the game's payoff
    defaults = {"gae_lambda": 1, "keep": 1, "minibatches": 16, "learning_rate": 2e-3}
    ignores = ("clip", "entropy", "final_entropy")

    def __init__(self, network, config, epsilon=0.1, replay=3):
        super().__init__(network, config)
        self.epsilon, self.replay = epsilon, replay
        self.memory["rollouts"] = []  # the replay buffer, which each checkpoint keeps

    def explore(self, seen, output):
        """ε-greedy."""
        best = output.logits == seen.by_decision(output.logits).amax(0)[seen.owners]
        return torch.log((1 - self.epsilon) * best + self.epsilon / seen.counts[seen.owners])

    def prepare(self, rollouts, random):
        """As many turns as have just come in, drawn from the last few rollouts."""
        kept = self.memory["rollouts"] = [*self.memory["rollouts"], Turns.join(rollouts)][
            -self.replay :
        ]
        buffer = Turns.join(kept)
        return [buffer[random.choice(len(buffer), len(new), replace=False)] for new in rollouts]

    def loss(self, batch, output):
        action_loss = batch.mean((batch.played(output.logits) - batch.returns).square())
        value_loss = batch.mean((output.values - batch.returns).square())
        loss = action_loss + self.config.value_weight * value_loss
        return loss, {"action_loss": action_loss, "value_loss": value_loss}
