"""The result of a match."""

import dataclasses
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from durak_agents.arena.referee import Conduct
from durak_agents.arena.stats import SequentialTest, interval
from durak_agents.util.version import __version__
from durak_env.core.jit import Array
from durak_env.game.states import side_count
from durak_env.notation.rules import Rules
from durak_env.util.text import printable


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class MatchResult:
    """What `match` returns."""

    agent: str
    opponents: tuple[str, ...]  #: clockwise from the agent
    rules: Rules
    seed: int
    outcomes: Array  #: (deals, agent's seat): 1 as durak, 1/sides if nobody lost, otherwise 0
    draws: int
    truncated: int
    partners: tuple[str, ...] = ()  #: the agent's team-mates, clockwise
    conduct: tuple[Conduct, ...] = ()  #: with forfeits on: of each agent, in the order given
    sprt: SequentialTest | None = None
    names: tuple[str, ...] = ()  #: of the agents, in the order given
    counts: tuple[dict[str, int], ...] = ()  #: what each has counted, such as a model's tokens
    stopped: bool = False  #: by an error or Ctrl-C, so that these are only the finished deals
    trusted_edits: tuple[str, ...] = ()  #: files that changed between its deals, by `trust_edits`
    version: str = __version__  #: the release of durak-rl that played it

    @property
    def forfeits(self) -> int:
        """How many games the agent has lost by a failure."""
        return self.conduct[0].forfeits.total() if self.conduct else 0

    @property
    def games(self) -> int:
        return self.outcomes.size

    @property
    def durak_rate(self) -> float:
        """The mean of `outcomes`; lower is better."""
        return float(self.outcomes.mean())

    @property
    def ci95(self) -> tuple[float, float]:
        """The durak rate's 95% interval, with each deal as one sample."""
        return interval(self.outcomes.mean(1))

    def difference(self, other: "MatchResult") -> tuple[float, tuple[float, float]]:
        """This durak rate less another on the same deals, with its paired 95% interval.

        Args:
            other: a match with the same rules, seed and number of deals.
        """
        if (self.rules, self.seed, self.games) != (other.rules, other.seed, other.games):
            raise ValueError("matches are paired only if their rules, seed and deals are the same")
        differences = (self.outcomes - other.outcomes).mean(1)
        return float(differences.mean()), interval(differences, -1, 1)

    def to_dict(self) -> dict[str, Any]:
        """Everything but the outcomes, as plain data."""
        names = "agent opponents seed games durak_rate ci95 draws truncated partners names counts"
        more = "stopped", "forfeits", "trusted_edits", "version"
        return {name: getattr(self, name) for name in (*names.split(), *more)} | {
            "conduct": [each.to_dict() for each in self.conduct],
            "sprt": self.sprt.to_dict() if self.sprt else None,
            "deals": len(self.outcomes),
            "rules": dataclasses.asdict(self.rules),
        }

    def __repr__(self) -> str:
        more: list[object] = [
            *self.conduct,
            *remarks(zip(self.names, self.counts, strict=True), self.trusted_edits),
        ]
        more += [self.sprt] if self.sprt else []
        more += ["the match was stopped: these are the deals that it had finished"] * self.stopped
        summary = (
            f"{joined(self.agent, *self.partners)} against {joined(*self.opponents)} "
            f"({self.rules}; seed {self.seed})\n"
            f"durak rate {percent(self.durak_rate, self.ci95)}; "
            f"an even match gives {1 / side_count(self.rules):.1%}\n"
            f"{self.games:,} games on {len(self.outcomes):,} deals: "
            f"{self.draws:,} drawn, {self.truncated:,} truncated"
        )
        return printable("\n".join(map(str, [summary, *more])))


def remarks(counts: Iterable[tuple[str, dict[str, int]]], edits: Sequence[str]) -> Iterator[str]:
    """A line for each agent that has counted something, and one for edits that were trusted."""
    for name, counted in counts:
        words = [f"{count:,} {what.replace('_', ' ')}" for what, count in counted.items()]
        yield from [f"{name}: {', '.join(words)}"] if words else []
    yield from [f"played on after edits to {', '.join(edits)}"] if edits else []


def joined(*names: str) -> str:
    """The agents of one side, or the one that has all its seats."""
    return " + ".join(names if len(set(names)) > 1 else names[:1])


def percent(rate: float, ci95: tuple[float, float]) -> str:
    return f"{rate:.1%} (95% interval {ci95[0]:.1%} to {ci95[1]:.1%})"
