"""Bradley-Terry ratings on the Elo scale, for any size of table.

Each agent has a weakness exp(-strength), and a seat's chance of ending as durak is its share of
the weakness at the table. With two players this is the model of Bradley and Terry (1952).
"""

import numpy as np
from scipy.special import expit

from durak_env.core.jit import Array

ELO = 400 / np.log(10)
_RESAMPLES = 1000


def fit(pairs: Array, rates: Array, games: int, players: int) -> Array:
    """Ratings with mean 0, given the durak rate of each (agent, opponent) pair.

    One even game is added to each match, so that a clean sweep has a finite rating.
    """
    rates = (rates * games + 1 / players) / (games + 1)
    agents = np.eye(pairs.max() + 1)
    design = agents[pairs[:, 1]] - agents[pairs[:, 0]]
    strengths = np.zeros(len(agents))
    for _ in range(200):  # Newton's method, with short steps
        expected = expit(design @ strengths - np.log(players - 1))
        curvature = design.T * (expected * (1 - expected)) @ design + 1 / len(agents)
        step = np.linalg.solve(curvature, design.T @ (rates - expected))
        strengths += step / max(np.abs(step).max(), 1)
        if np.abs(step).max() < 1e-9:
            break
    return ELO * strengths


def rate(pairs: Array, outcomes: Array, anchor: int | None, seed: int) -> tuple[Array, Array]:
    """Ratings, and their 95% intervals (agents, 2) from resampling deals.

    `outcomes` is (pairs, deals, players). The `anchor` agent, or else the mean, is rated 0.
    """
    _, deals, players = outcomes.shape
    by_deal, random = outcomes.mean(2), np.random.default_rng(seed)

    def ratings(rates: Array) -> Array:
        fitted = fit(pairs, rates, deals * players, players)
        return fitted if anchor is None else fitted - fitted[anchor]

    draws = (
        np.bincount(random.integers(deals, size=deals), minlength=deals) for _ in range(_RESAMPLES)
    )
    resampled = [ratings(by_deal @ counts / deals) for counts in draws]
    return ratings(by_deal.mean(1)), np.quantile(resampled, [0.025, 0.975], axis=0).T
