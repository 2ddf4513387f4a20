"""The durak rate of an agent, measured on duplicate deals."""

import contextlib
import dataclasses
import functools
from typing import Any, NamedTuple, Self

import numpy as np

from durak_agents.arena.lineup import Chunk, Lineup
from durak_agents.arena.referee import Conduct, Terms
from durak_agents.arena.sequential import SequentialTest
from durak_agents.arena.stats import interval
from durak_agents.util.progress import Bar
from durak_agents.util.version import __version__
from durak_env.core.jit import Array
from durak_env.core.payoff import durak_shares
from durak_env.game.states import side_count
from durak_env.notation.rules import Rules
from durak_env.util.files import AnyPath, writing

DEALS = 1000
SEQUENTIAL_DEALS = 100_000  # at most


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
    conduct: tuple[Conduct, ...] = ()  # with forfeits on: of each agent, in the order given
    sprt: SequentialTest | None = None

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
            "forfeits": self.forfeits,
            "conduct": [each.to_dict() for each in self.conduct],
            "sprt": self.sprt.to_dict() if self.sprt else None,
            "deals": len(self.outcomes),
            "rules": dataclasses.asdict(self.rules),
            "version": __version__,
        }

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Self:
        """From `to_dict` with the outcomes added. A sequential test is not read."""
        return cls(
            **{name: data[name] for name in ("agent", "seed", "draws", "truncated")},
            opponents=tuple(data["opponents"]),
            partners=tuple(data["partners"]),
            rules=Rules(**data["rules"]),
            outcomes=np.array(data["outcomes"], np.float64).reshape(data["deals"], -1),
            conduct=tuple(map(Conduct.from_dict, data["conduct"])),
        )

    def __repr__(self) -> str:
        more = [*self.conduct, self.sprt] if self.sprt else self.conduct
        return (
            f"{joined(self.agent, *self.partners)} against {joined(*self.opponents)} "
            f"({self.rules}; seed {self.seed})\n"
            f"durak rate {percent(self.durak_rate, self.ci95)}; "
            f"an even match gives {1 / side_count(self.rules):.1%}\n"
            f"{self.games:,} games on {len(self.outcomes):,} deals: "
            f"{self.draws:,} drawn, {self.truncated:,} truncated"
        ) + "".join(f"\n{each}" for each in more)


def joined(*names: str) -> str:
    """The agents of one side, or the one that has all its seats."""
    return " + ".join(names if len(set(names)) > 1 else names[:1])


def percent(rate: float, ci95: tuple[float, float]) -> str:
    return f"{rate:.1%} (95% interval {ci95[0]:.1%} to {ci95[1]:.1%})"


def match(
    agent: Any,
    *opponents: Any,
    rules: Rules | None = None,
    deals: int | None = None,
    seed: int = 0,
    records: AnyPath | None = None,
    workers: int | None = None,
    progress: bool | Bar = False,
    on_error: str | None = None,
    move_seconds: float | None = None,
    sprt: float | None = None,
    sprt_error: float | None = None,
) -> MatchResult:
    """Play each deal with `agent` in every seat, and count how often it ends as durak.

    Agents are objects or specs. Give one opponent for all other seats, or one for each, clockwise.
    With teams, a lone opponent has one team and `agent` the other.
    `records` names a JSON Lines file for the games. The result does not depend on `workers`.

    With `on_error="forfeit"`, which `move_seconds` implies, an agent that fails loses that game;
    with "stop" it raises an AgentError. With `sprt`, a gap such as 0.02, play stops once it is
    clear whether the agent is that much better than even, with errors of `sprt_error` (0.05).
    `deals` is 1,000 by default, and with `sprt` a limit of 100,000.
    """
    lineup = Lineup(agent, opponents, rules, terms=Terms.read(on_error, move_seconds))
    test, size = None, None
    if sprt is not None:
        error = SequentialTest.error if sprt_error is None else sprt_error
        test = SequentialTest(1 / side_count(lineup.rules), sprt, error)
        size = 32 if lineup.quick else 8  # deals between looks
    elif sprt_error is not None:
        raise ValueError("sprt_error belongs to a sequential test; give sprt too, such as 0.02")
    if deals is None:
        deals = SEQUENTIAL_DEALS if test else DEALS

    job = functools.partial(_play, keep_records=records is not None)
    outcomes, draws, truncated = [], 0, 0
    conduct = [Conduct(each.name) for each in lineup.entrants]
    with contextlib.ExitStack() as stack:
        lines = None if records is None else stack.enter_context(writing(records))
        bar = progress if isinstance(progress, Bar) else stack.enter_context(Bar("match", progress))
        parts = lineup.play(job, deals, seed, workers, bar, size=size)
        for part in stack.enter_context(contextlib.closing(parts)):
            outcomes.append(part.outcomes)
            draws, truncated = draws + part.draws, truncated + part.truncated
            for total, later in zip(conduct, part.conduct, strict=True):
                total.add(later)
            if lines:
                lines.write(part.records)
            if test:
                test.add(part.outcomes.mean(1))
                if test.verdict != "undecided":
                    break

    return MatchResult(
        agent=lineup.names[0],
        opponents=lineup.opponents,
        rules=lineup.rules,
        seed=int(seed),
        outcomes=np.concatenate(outcomes),
        draws=draws,
        truncated=truncated,
        partners=lineup.partners,
        conduct=tuple(conduct) if lineup.terms.forfeit else (),
        sprt=test,
    )


class _Part(NamedTuple):
    outcomes: Array
    draws: int
    truncated: int
    records: bytes
    conduct: list[Conduct]


def _play(chunk: Chunk, keep_records: bool) -> _Part:
    for _ in chunk.turns():
        pass
    states = chunk.games.states
    outcomes = durak_shares(states)[chunk.games.all, chunk.agent_seats]
    truncated = int(states["truncated"].sum())
    draws = int((states["durak"] < 0).sum()) - truncated
    lines = (f"{chunk.record(game).to_json()}\n" for game in range(len(states)) if keep_records)
    by_deal, records = outcomes.reshape(len(chunk.deals), -1), "".join(lines).encode()
    return _Part(by_deal, draws, truncated, records, chunk.referee.conduct)
