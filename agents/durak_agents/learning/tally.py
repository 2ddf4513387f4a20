"""Counts and sums for the log, added up over workers, ranks and iterations."""

from collections.abc import Mapping


class Tally(dict[str, float]):
    def __missing__(self, name: str) -> float:
        return 0.0

    def add(self, amounts: Mapping[str, float]) -> None:
        for name, amount in amounts.items():
            self[name] += float(amount)
