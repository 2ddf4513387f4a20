"""Is it better? Wald's sequential probability ratio test on deals, in its normal approximation."""

import dataclasses
import math
from typing import Any

from durak_env.core.jit import Array


@dataclasses.dataclass
class SequentialTest:
    """Weighs "the durak rate is `even` less `gap`" against "it is `even`", as deals come in.

    If either is true, the other is chosen with a chance of about `error` at most.
    """

    even: float
    gap: float
    error: float = 0.05
    deals: int = 0
    total: float = 0.0  # of the deals' durak rates
    squares: float = 0.0

    def __post_init__(self) -> None:
        for name, value, top in ("sprt", self.gap, self.even), ("sprt_error", self.error, 0.5):
            if not isinstance(value, int | float) or not 0 < value < top:
                raise ValueError(
                    f"{name} must lie between 0 and {top:.3g}, such as 0.02 for 2%, not {value!r}"
                )

    def add(self, rates: Array) -> None:
        """Take in the durak rates of more deals."""
        self.deals += len(rates)
        self.total += float(rates.sum())
        self.squares += float(rates @ rates)

    @property
    def llr(self) -> float:
        """The log likelihood ratio; above 0 speaks for the better rate."""
        # One lost and one won deal join the variance, lest a few equal deals look like certainty.
        count = self.deals + 2
        variance = (self.squares + 1) / count - ((self.total + 1) / count) ** 2
        return self.gap * (self.deals * (self.even - self.gap / 2) - self.total) / variance

    @property
    def bound(self) -> float:
        return math.log((1 - self.error) / self.error)

    @property
    def verdict(self) -> str:
        """One of "better", "not better" and "undecided"."""
        if abs(self.llr) < self.bound:
            return "undecided"
        return "better" if self.llr > 0 else "not better"

    def to_dict(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("verdict", "gap", "error", "llr", "bound")}

    def __str__(self) -> str:
        meaning = {
            "better": "better than even",
            "not better": f"not better by {self.gap:.1%}",
            "undecided": "undecided; it needs more deals",
        }[self.verdict]
        return (
            f"sequential test: {meaning} (gap {self.gap:.1%}, errors {self.error:.1%}; "
            f"log likelihood ratio {self.llr:.2f}, bounds ±{self.bound:.2f})"
        )
