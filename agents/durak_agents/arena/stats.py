"""Confidence intervals for the mean of a bounded quantity, valid for any number of samples."""

import numpy as np
from scipy.special import betaincinv

from durak_env.core.jit import Array


def interval(samples: Array, low: float = 0.0, high: float = 1.0) -> tuple[float, float]:
    """A 95% interval for the mean of independent samples that lie between `low` and `high`.

    This is Gaffke's bound: a Bayesian bootstrap in which one extra sample takes the worst possible
    value, here with a Beta distribution of equal mean and variance in place of resampling. For
    samples of 0 and 1 it is the Clopper-Pearson interval; for many samples, the normal one.
    """
    scaled = (np.asarray(samples, np.float64) - low) / (high - low)
    return low + (high - low) * _bound(scaled, 0, 0.025), low + (high - low) * _bound(
        scaled, 1, 0.975
    )


def _bound(samples: Array, worst: float, quantile: float) -> float:
    padded = np.append(samples, worst)
    mean, variance = padded.mean(), padded.var() / (len(padded) + 1)
    if variance == 0:
        return float(worst)
    size = mean * (1 - mean) / variance - 1
    return float(betaincinv(mean * size, (1 - mean) * size, quantile))


def ratio_interval(times: Array, chances: Array) -> tuple[float, float]:
    """A 95% interval for sum(times) / sum(chances), where each index is an independent deal.

    Clopper-Pearson at the effective number of chances (Korn and Graubard, 1998).
    """
    total = float(chances.sum())
    if not total:
        return 0.0, 1.0
    rate = times.sum() / total
    variance = np.square(times - rate * chances).sum() / total**2
    size = min(rate * (1 - rate) / variance, total) if variance else np.count_nonzero(chances)
    low = betaincinv(rate * size, (1 - rate) * size + 1, 0.025) if rate > 0 else 0
    high = betaincinv(rate * size + 1, (1 - rate) * size, 0.975) if rate < 1 else 1
    return float(low), float(high)
