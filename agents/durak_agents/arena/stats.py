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
