"""Bradley-Terry ratings on the Elo scale, for any size of table.

Each agent has a weakness exp(-strength), and a seat's chance of ending as durak is its share of
the weakness at the table. With two players or teams this is the model of Bradley and Terry (1952).
"""

import numpy as np
from scipy.special import expit

from durak_env.core.jit import Array

ELO = 400 / np.log(10)
_RESAMPLES = 1000
_BATCHES = 10  # in which they are fitted, since each needs a few (agents, agents) matrices


def fit(pairs: Array, rates: Array, sides: int) -> Array:
    """Ratings (..., agents) with mean 0, from (..., pairs) durak rates, none of which is 0 or 1.

    `pairs` lists distinct (agent, opponent) pairs.
    """
    agents, (one, other) = np.eye(pairs.max() + 1), pairs.T
    design = agents[other] - agents[one]
    strengths = np.zeros((*rates.shape[:-1], len(agents)))
    for _ in range(200):  # Newton's method, with short steps
        expected = expit(strengths @ design.T - np.log(sides - 1))
        links = np.zeros((*strengths.shape, len(agents)))
        links[..., one, other] = expected * (1 - expected)
        links += links.swapaxes(-1, -2)
        curvature = agents * links.sum(-1, keepdims=True) - links + 1 / len(agents)
        step = np.linalg.solve(curvature, ((rates - expected) @ design)[..., None])[..., 0]
        strengths += step / np.abs(step).max(-1, keepdims=True, initial=1)
        if np.abs(step).max() < 1e-9:
            break
    return ELO * strengths


def rate(
    pairs: Array, by_deal: Array, sides: int, anchor: int | None, seed: int
) -> tuple[Array, Array]:
    """Ratings, and their 95% intervals (agents, 2) from a Bayesian bootstrap over deals.

    `by_deal` is (pairs, deals) durak rates. The `anchor`, or else the mean, is rated 0. Half a
    lost deal and half a won one join each match, so that a clean sweep is finite and uncertain.
    """
    deals, random = by_deal.shape[1], np.random.default_rng(seed)
    samples = [(by_deal.sum(1) + 0.5) / (deals + 1)]  # as played, and then resampled
    for _ in range(_RESAMPLES):
        weights = random.standard_exponential((deals,))
        lost, won = random.gamma(0.5, size=(2, len(pairs))) + 1e-6
        samples.append((by_deal @ weights + lost) / (weights.sum() + lost + won))
    fitted = np.vstack([fit(pairs, some, sides) for some in np.array_split(samples, _BATCHES)])
    ratings = fitted if anchor is None else fitted - fitted[:, [anchor]]
    return ratings[0], np.quantile(ratings[1:], [0.025, 0.975], axis=0).T


def nash(table: Array) -> Array:
    """The weights of the rows whose worst durak rate against any column is least."""
    from scipy.optimize import linprog  # slow to import

    count = len(table)
    solved = linprog(  # for the weights and that worst rate
        np.append(np.zeros(count), 1),
        np.column_stack([table.T, -np.ones(count)]),
        np.zeros(count),
        np.append(np.ones(count), 0)[None],
        [1],
    )
    weights = solved.x[:count].clip(0)
    return weights / weights.sum()
