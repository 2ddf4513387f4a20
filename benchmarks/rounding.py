"""How far the kernels' probabilities are from torch's, in played games and with huge hands."""

import numpy as np

import durak_agents
from durak_agents.model.exports import self_play
from durak_agents.model.policy import in_torch
from durak_env import Game, Rules, Views

FRESH_SEED = 2037


def report(what, batches):
    pairs = [[each.evaluate(views)[0] for each in (policy, in_torch(policy))] for views in batches]
    gaps = np.concatenate([abs(one - other).max(1) for one, other in pairs])
    same = np.concatenate([one.argmax(1) == other.argmax(1) for one, other in pairs]).mean()
    print(
        f"{what}: {len(gaps):,} decisions, the same move in {same:.2%}; "
        f"99% differ by under {np.quantile(gaps, 0.99):.3f}, and the worst by {gaps.max():.2f}"
    )


def huge_hand(random):
    rules = Rules(deck_size=52)
    cards = random.permutation(rules.cards).tolist()
    return Game.from_position(rules, [cards[:49], cards[49:]], trump="S").view(0)


if __name__ == "__main__":
    policy, random = durak_agents.load("ppo"), np.random.default_rng(FRESH_SEED)
    report("its own games", self_play(policy, 500, 100, FRESH_SEED))
    report("hands of 49 cards", [Views.of([huge_hand(random) for _ in range(1000)])])
