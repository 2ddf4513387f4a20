"""The durak rate of an agent, measured on duplicate deals."""

import contextlib
import dataclasses
import functools
from typing import Any

import numpy as np

from durak_agents.arena.lineup import Chunk, Lineup
from durak_agents.arena.stats import interval
from durak_agents.util.progress import Bar
from durak_agents.util.version import __version__
from durak_env.core.jit import Array
from durak_env.notation.rules import Rules
from durak_env.util.files import AnyPath, writing

_ESCAPED, _LOST, _DRAWN, _TRUNCATED = range(4)


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class MatchResult:
    agent: str
    opponents: tuple[str, ...]  # clockwise from the agent
    rules: Rules
    seed: int
    outcomes: Array  # (deals, agent's seat): 1 as durak, 1/players if nobody lost, otherwise 0
    draws: int
    truncated: int

    @property
    def games(self) -> int:
        return self.outcomes.size

    @property
    def durak_rate(self) -> float:
        return float(self.outcomes.mean())

    @property
    def ci95(self) -> tuple[float, float]:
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
            "deals": len(self.outcomes),
            "rules": dataclasses.asdict(self.rules),
            "version": __version__,
        }

    def __repr__(self) -> str:
        opponents = self.opponents[:1] if len(set(self.opponents)) == 1 else self.opponents
        return (
            f"{self.agent} against {' + '.join(opponents)} ({self.rules}; seed {self.seed})\n"
            f"durak rate {percent(self.durak_rate, self.ci95)}; "
            f"an even match gives {1 / self.rules.players:.1%}\n"
            f"{self.games:,} games on {len(self.outcomes):,} deals: "
            f"{self.draws:,} drawn, {self.truncated:,} truncated"
        )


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
    `records` names a JSON Lines file for the games. The result does not depend on `workers`.
    """
    lineup = Lineup(agent, opponents, rules)
    job = functools.partial(_play, keep_records=records is not None)
    parts = []
    file = contextlib.nullcontext() if records is None else writing(records)
    shown = (
        contextlib.nullcontext(progress) if isinstance(progress, Bar) else Bar("match", progress)
    )
    with file as lines, shown as bar:
        for endings, text in lineup.play(job, deals, seed, workers, bar):
            parts.append(endings)
            if lines:
                lines.write(text)

    endings, even = np.concatenate(parts), 1 / lineup.rules.players
    return MatchResult(
        agent=lineup.names[0],
        opponents=tuple(lineup.names[1:]),
        rules=lineup.rules,
        seed=int(seed),
        outcomes=np.array([0, 1, even, even])[endings],
        draws=int((endings == _DRAWN).sum()),
        truncated=int((endings == _TRUNCATED).sum()),
    )


def _play(chunk: Chunk, keep_records: bool) -> tuple[Array, bytes]:
    for _ in chunk.turns():
        pass
    states = chunk.games.states
    cases = [states["truncated"], states["durak"] < 0, states["durak"] == chunk.agent_seats]
    endings = np.select(cases, [_TRUNCATED, _DRAWN, _LOST], _ESCAPED).astype(np.int8)
    lines = (f"{chunk.record(game).to_json()}\n" for game in range(len(states)) if keep_records)
    return endings.reshape(len(chunk.deals), -1), "".join(lines).encode()
