"""Confidence intervals that are valid for any number of samples, and a sequential test."""

import dataclasses
import math
from typing import Any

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
    lower, upper = _bound(scaled, 0, 0.025), _bound(scaled, 1, 0.975)
    return low + (high - low) * lower, low + (high - low) * upper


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


@dataclasses.dataclass
class SequentialTest:
    """Weighs "the durak rate is `even` less `gap`" against "it is `even`", as deals come in.

    It is Wald's sequential probability ratio test, in its normal approximation.
    With a negative `gap` the former is a worse rate, and the question is "is it no worse?".
    If either is true, the other is chosen with a chance of about `error` at most.
    """

    even: float
    gap: float
    error: float = 0.05
    deals: int = 0
    total: float = 0.0  # of the deals' durak rates
    squares: float = 0.0

    def __post_init__(self) -> None:
        room = self.even if not isinstance(self.gap, int | float) or self.gap > 0 else 1 - self.even
        if not isinstance(self.gap, int | float) or not 0 < abs(self.gap) < room:
            raise ValueError(
                f"sprt must lie between 0 and {self.even:.3g}, such as 0.02 for 2%, or be negative "
                f"to ask whether the agent is no worse; not {self.gap!r}"
            )
        if not isinstance(self.error, int | float) or not 0 < self.error < 0.5:
            raise ValueError(
                f"sprt_error must lie between 0 and 0.5, such as 0.02 for 2%, not {self.error!r}"
            )

    def add(self, rates: Array) -> str:
        """Take in the durak rates of more deals, and return the verdict."""
        self.deals += len(rates)
        self.total += float(rates.sum())
        self.squares += float(rates @ rates)
        return self.verdict

    @property
    def llr(self) -> float:
        """The log likelihood ratio; above 0 speaks for the better rate."""
        # One lost and one won deal join the variance, lest a few equal deals look like certainty.
        count = self.deals + 2
        variance = (self.squares + 1) / count - ((self.total + 1) / count) ** 2
        return abs(self.gap) * (self.deals * (self.even - self.gap / 2) - self.total) / variance

    @property
    def bound(self) -> float:
        return math.log((1 - self.error) / self.error)

    @property
    def verdict(self) -> str:
        """One of "better", "not better" and "undecided"; or of "no worse", "worse" and that."""
        if abs(self.llr) < self.bound:
            return "undecided"
        if self.gap < 0:
            return "no worse" if self.llr > 0 else "worse"
        return "better" if self.llr > 0 else "not better"

    def to_dict(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("verdict", "gap", "error", "llr", "bound")}

    def __str__(self) -> str:
        meaning = {
            "better": "better than even",
            "not better": f"not better by {self.gap:.1%}",
            "no worse": f"not worse by {-self.gap:.1%}",
            "worse": "worse than even",
            "undecided": "undecided; it needs more deals",
        }[self.verdict]
        return (
            f"sequential test: {meaning} (gap {self.gap:.1%}, errors {self.error:.1%}; "
            f"log likelihood ratio {self.llr:.2f}, bounds ±{self.bound:.2f})"
        )
