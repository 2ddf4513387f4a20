"""A round robin: every agent against every other, on the same deals."""

import dataclasses
import importlib.metadata
import itertools
import json
import os
import platform
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from durak_agents.arena.lineup import Entrant
from durak_agents.arena.matches import MatchResult, match
from durak_agents.arena.ratings import rate
from durak_agents.registry import split_spec
from durak_agents.util.folders import snapshots_in
from durak_agents.util.progress import Bar
from durak_agents.util.version import __version__
from durak_env.core.jit import Array
from durak_env.game.states import side_count
from durak_env.notation.rules import Rules, checked_rules
from durak_env.util.files import AnyPath, writing
from durak_env.util.seeds import stream

if TYPE_CHECKING:
    from matplotlib.figure import Figure

ANCHOR = "lowest"


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class League:
    """What `league` returns. Agents are listed from the strongest to the weakest."""

    agents: tuple[str, ...]
    ratings: Array  # Elo; `lowest`, or without it the mean, is 0
    ci95: Array  # (agents, 2)
    cross_table: (
        Array  # [i, j]: the durak rate of i with j in every other seat, or as the other team
    )
    matches: tuple[MatchResult, ...]
    checksums: dict[str, str]  # SHA-256 of a trained agent's file, or of a user's module

    @property
    def conditions(self) -> str:
        """The rules, deals and seed, in words."""
        first = self.matches[0]
        return f"{first.rules}; {len(first.outcomes):,} deals a match; seed {first.seed}"

    @property
    def scale(self) -> str:
        """What the ratings are relative to, in words."""
        return f"Elo, {ANCHOR if ANCHOR in self.agents else 'mean'} = 0"

    def plot_ratings(self) -> "Figure":
        from durak_agents.analysis.plots import plot_ratings

        return plot_ratings(self)

    def plot_cross_table(self) -> "Figure":
        from durak_agents.analysis.plots import plot_cross_table

        return plot_cross_table(self)

    def save(self, folder: AnyPath) -> None:
        """Write league.json, and both plots as PNG and as PDF."""
        Path(folder).mkdir(parents=True, exist_ok=True)
        with writing(Path(folder, "league.json")) as file:
            file.write(json.dumps(self.to_dict(), indent=1).encode())
        plots = {"ratings": self.plot_ratings(), "cross-table": self.plot_cross_table()}
        for (name, figure), kind in itertools.product(plots.items(), ("png", "pdf")):
            with writing(Path(folder, f"{name}.{kind}")) as file:
                figure.savefig(file, format=kind, dpi=150)

    def to_dict(self) -> dict[str, Any]:
        first, libraries = self.matches[0].to_dict(), ("numba", "numpy", "torch")
        return {
            "agents": self.agents,
            "ratings": self.ratings.tolist(),
            "ci95": self.ci95.tolist(),
            "scale": self.scale,
            "cross_table": self.cross_table.tolist(),
            **{key: first[key] for key in ("rules", "deals", "seed")},
            "matches": [each.to_dict() for each in self.matches],
            "checksums": self.checksums,
            "versions": {"durak-rl": __version__, "python": platform.python_version()}
            | {name: importlib.metadata.version(name) for name in libraries},
        }

    def __repr__(self) -> str:
        width = max(map(len, (*self.agents, "agent")))
        numbers = "".join(f"{number + 1:7}" for number in range(len(self.agents)))
        lines = [self.conditions, f"    {'agent':{width}}  rating   95% interval {numbers}"]
        for row, name in enumerate(self.agents):
            span = "{:.0f} to {:.0f}".format(*self.ci95[row])
            cells = (
                f"{each:7.1%}" if column != row else f"{'-':>7}"
                for column, each in enumerate(self.cross_table[row])
            )
            lines.append(
                f"{row + 1:2}  {name:{width}} {self.ratings[row]:7.0f} {span:>14} {''.join(cells)}"
            )
        lines.append(f"{self.scale}. A cell is the row's durak rate against the column.")
        return "\n".join(lines)


def league(
    *agents: Any,
    rules: Rules | None = None,
    deals: int = 1000,
    seed: int = 0,
    snapshots: bool = False,
    workers: int | None = None,
    progress: bool = False,
) -> League:
    """Match every pair of agents, and rate them.

    A run's folder stands for its snapshots if it is given alone or with `snapshots`.
    """
    given = list(agents[0] if len(agents) == 1 and isinstance(agents[0], list | tuple) else agents)
    if snapshots or len(given) == 1:
        given = [each for agent in given for each in _snapshots_of(agent)]
    if len(given) < 2:
        raise ValueError("a league needs two agents or more, or a run's folder with snapshots")
    rules = checked_rules(rules)
    entrants = _named_apart([Entrant.of(each, rules) for each in given])
    names = [each.name for each in entrants]

    # With two sides, a match also gives the opponent's rate. Pairs go by name, so that the
    # order of the arguments does not matter.
    pairing = itertools.combinations if side_count(rules) == 2 else itertools.permutations
    pairs = list(pairing(sorted(range(len(names)), key=names.__getitem__), 2))
    table, matches = np.full((len(names),) * 2, 1 / side_count(rules)), []
    with Bar("league", progress) as bar:
        for number, (one, other) in enumerate(pairs):
            part, pair = bar.part(number, len(pairs)), (entrants[one], entrants[other])
            matches.append(
                match(*pair, rules=rules, deals=deals, seed=seed, workers=workers, progress=part)
            )
            table[one, other] = matches[-1].durak_rate
            if side_count(rules) == 2:
                table[other, one] = 1 - table[one, other]

    anchor = names.index(ANCHOR) if ANCHOR in names else None
    outcomes = np.stack([each.outcomes for each in matches])
    ratings, ci95 = rate(np.array(pairs), outcomes, anchor, stream(seed, "bootstrap"))
    order = np.argsort(-ratings, kind="stable")
    return League(
        agents=tuple(names[index] for index in order),
        ratings=ratings[order],
        ci95=ci95[order],
        cross_table=table[np.ix_(order, order)],
        matches=tuple(matches),
        checksums={each.name: each.checksum for each in entrants if each.checksum},
    )


def _snapshots_of(agent: Any) -> list[Any]:
    if not isinstance(agent, str | os.PathLike):
        return [agent]
    name, _ = split_spec(os.fspath(agent))
    options = os.fspath(agent).removeprefix(name)
    return [f"{path}{options}" for path in snapshots_in(Path(name)).values()] or [agent]


def _named_apart(entrants: Sequence[Entrant]) -> list[Entrant]:
    named = []
    for index, entrant in enumerate(entrants):
        earlier = sum(each.name == entrant.name for each in entrants[:index])
        suffix = f" ({earlier + 1})" if earlier else ""
        named.append(dataclasses.replace(entrant, name=entrant.name + suffix))
    return named
