"""The durak rate of an agent, measured on duplicate deals."""

import contextlib
import dataclasses
import functools
from typing import Any, NamedTuple

import numpy as np

from durak_agents.arena.lineup import Chunk, Lineup
from durak_agents.arena.stats import interval
from durak_agents.util.progress import Bar
from durak_agents.util.version import __version__
from durak_env.core.jit import Array
from durak_env.core.payoff import durak_shares
from durak_env.game.states import side_count
from durak_env.notation.rules import Rules
from durak_env.util.files import AnyPath, writing


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class MatchResult:
    """What `match` returns."""

    agent: str
    opponents: tuple[str, ...]  # clockwise from the agent
    rules: Rules
    seed: int
    outcomes: Array  # (deals, agent's seat): 1 as durak, 1/sides if nobody lost, otherwise 0
    draws: int
    truncated: int
    partners: tuple[str, ...] = ()  # the agent's team-mates, clockwise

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
        """This durak rate less another on the same deals, with its paired 95% interval."""
        if (self.rules, self.seed, self.games) != (other.rules, other.seed, other.games):
            raise ValueError("matches are paired only if their rules, seed and deals are the same")
        differences = (self.outcomes - other.outcomes).mean(1)
        return float(differences.mean()), interval(differences, -1, 1)

    def to_dict(self) -> dict[str, Any]:
        """Everything but the outcomes, as plain data."""
        names = "agent", "opponents", "seed", "games", "durak_rate", "ci95", "draws", "truncated"
        return {name: getattr(self, name) for name in names} | {
            "partners": self.partners,
            "deals": len(self.outcomes),
            "rules": dataclasses.asdict(self.rules),
            "version": __version__,
        }

    def __repr__(self) -> str:
        return (
            f"{joined(self.agent, *self.partners)} against {joined(*self.opponents)} "
            f"({self.rules}; seed {self.seed})\n"
            f"durak rate {percent(self.durak_rate, self.ci95)}; "
            f"an even match gives {1 / side_count(self.rules):.1%}\n"
            f"{self.games:,} games on {len(self.outcomes):,} deals: "
            f"{self.draws:,} drawn, {self.truncated:,} truncated"
        )


def joined(*names: str) -> str:
    """The agents of one side, or the one that has all its seats."""
    return " + ".join(names if len(set(names)) > 1 else names[:1])


def percent(rate: float, ci95: tuple[float, float]) -> str:
    return f"{rate:.1%} (95% interval {ci95[0]:.1%} to {ci95[1]:.1%})"


def match(
    agent: Any,
    *opponents: Any,
    rules: Rules | None = None,
    deals: int = 1000,
    seed: int = 0,
    records: AnyPath | None = None,
    workers: int | None = None,
    progress: bool | Bar = False,
) -> MatchResult:
    """Play each deal with `agent` in every seat, and count how often it ends as durak.

    Agents are objects or specs. Give one opponent for all other seats, or one for each, clockwise.
    With teams, a lone opponent has one team and `agent` the other.
    `records` names a JSON Lines file for the games. The result does not depend on `workers`.
    """
    lineup = Lineup(agent, opponents, rules)
    job = functools.partial(_play, keep_records=records is not None)
    parts, draws, truncated = [], 0, 0
    file = contextlib.nullcontext() if records is None else writing(records)
    shown = (
        contextlib.nullcontext(progress) if isinstance(progress, Bar) else Bar("match", progress)
    )
    with file as lines, shown as bar:
        for part in lineup.play(job, deals, seed, workers, bar):
            parts.append(part.outcomes)
            draws, truncated = draws + part.draws, truncated + part.truncated
            if lines:
                lines.write(part.records)

    return MatchResult(
        agent=lineup.names[0],
        opponents=lineup.opponents,
        rules=lineup.rules,
        seed=int(seed),
        outcomes=np.concatenate(parts),
        draws=draws,
        truncated=truncated,
        partners=lineup.partners,
    )


class _Part(NamedTuple):
    outcomes: Array
    draws: int
    truncated: int
    records: bytes


def _play(chunk: Chunk, keep_records: bool) -> _Part:
    for _ in chunk.turns():
        pass
    states = chunk.games.states
    outcomes = durak_shares(states)[chunk.games.all, chunk.agent_seats]
    truncated = int(states["truncated"].sum())
    draws = int((states["durak"] < 0).sum()) - truncated
    lines = (f"{chunk.record(game).to_json()}\n" for game in range(len(states)) if keep_records)
    return _Part(outcomes.reshape(len(chunk.deals), -1), draws, truncated, "".join(lines).encode())
