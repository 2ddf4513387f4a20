"""A round robin: every agent against every other, on the same deals."""

import contextlib
import dataclasses
import importlib.metadata
import itertools
import json
import platform
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from durak_agents.arena.entrants import Entrant, files_of, spec_of
from durak_agents.arena.ledger import Ledger
from durak_agents.arena.lineup import MAX_DEALS
from durak_agents.arena.matches import MatchResult, match
from durak_agents.arena.ratings import rate
from durak_agents.arena.referee import Conduct, Terms, save_examples
from durak_agents.registry import command_of, split_spec
from durak_agents.util.folders import snapshots_in
from durak_agents.util.progress import Bar
from durak_agents.util.sheets import write_csv
from durak_agents.util.sources import checksum
from durak_agents.util.version import __version__
from durak_env.core.jit import Array
from durak_env.game.states import side_count
from durak_env.notation.rules import Rules, checked_rules
from durak_env.util.checks import whole_number
from durak_env.util.files import AnyPath, user_path, writing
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
    checksums: dict[str, str]  # SHA-256 of a trained agent's file, or of a user's code

    @property
    def conditions(self) -> str:
        """The rules, deals and seed, in words."""
        first = self.matches[0]
        return f"{first.rules}; {len(first.outcomes):,} deals a match; seed {first.seed}"

    @property
    def scale(self) -> str:
        """What the ratings are relative to, in words."""
        return f"Elo, {ANCHOR if ANCHOR in self.agents else 'mean'} = 0"

    @property
    def conduct(self) -> tuple[Conduct, ...]:
        """With forfeits on: each agent's forfeits and time, over all its matches."""
        totals = {name: Conduct(name) for name in self.agents}
        for each in itertools.chain.from_iterable(result.conduct for result in self.matches):
            totals[each.name].add(each)
        return tuple(totals.values()) if self.matches[0].conduct else ()

    def plot_ratings(self) -> "Figure":
        from durak_agents.analysis.plots import plot_ratings

        return plot_ratings(self)

    def plot_cross_table(self) -> "Figure":
        from durak_agents.analysis.plots import plot_cross_table

        return plot_cross_table(self)

    def save(self, folder: AnyPath) -> None:
        """Write league.json, both tables as CSV, both plots, and some forfeited games if any."""
        folder = user_path(folder)
        folder.mkdir(parents=True, exist_ok=True)
        with writing(folder / "league.json") as file:
            file.write(json.dumps(self.to_dict(), indent=1).encode())
        write_csv(folder / "standings.csv", self._standings())
        write_csv(folder / "cross-table.csv", self._cross_rows())
        (folder / "forfeits.jsonl").unlink(missing_ok=True)
        if any(each.examples for each in self.conduct):
            save_examples(self.conduct, folder / "forfeits.jsonl")
        plots = {"ratings": self.plot_ratings(), "cross-table": self.plot_cross_table()}
        for (name, figure), kind in itertools.product(plots.items(), ("png", "pdf")):
            with writing(folder / f"{name}.{kind}") as file:
                figure.savefig(file, format=kind, dpi=150)

    def _standings(self) -> Iterator[Sequence[object]]:
        yield "place", "agent", "rating", "low", "high", "forfeits", "seconds_per_move"
        for row, each in enumerate(self.conduct or map(Conduct, self.agents)):
            ratings = (round(float(value), 1) for value in (self.ratings[row], *self.ci95[row]))
            pace = each.seconds_per_move
            yield row + 1, each.name, *ratings, each.forfeits.total(), pace and round(pace, 6)

    def _cross_rows(self) -> Iterator[Sequence[object]]:
        yield "agent", *self.agents
        for row, rates in enumerate(self.cross_table.round(6).tolist()):
            yield self.agents[row], *rates[:row], None, *rates[row + 1 :]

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
            "forfeits": {each.name: each.forfeits.total() for each in self.conduct},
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
        return "\n".join([*lines, *map(str, self.conduct)])


def league(
    *agents: Any,
    rules: Rules | None = None,
    deals: int = 1000,
    seed: int = 0,
    snapshots: bool = False,
    workers: int | None = None,
    progress: bool = False,
    on_error: str | None = None,
    move_seconds: float | None = None,
    out: AnyPath | None = None,
    resume: bool = False,
) -> League:
    """Match every pair of agents, and rate them.

    A run's folder stands for its snapshots if it is given alone or with `snapshots`.
    `on_error` and `move_seconds` are as in `match`. The folder `out` gets each match as it ends,
    and then the league. With `resume`, only the matches that it lacks are played.
    """
    given = list(agents[0] if len(agents) == 1 and isinstance(agents[0], list | tuple) else agents)
    if snapshots or len(given) == 1:
        given = [each for agent in given for each in _snapshots_of(agent)]
    if len(given) < 2:
        raise ValueError("a league needs two agents or more, or a run's folder with snapshots")
    if resume and out is None:
        raise ValueError("resume needs the league's folder: give out")
    rules, terms = checked_rules(rules), Terms.read(on_error, move_seconds)
    deals, seed = whole_number("deals", deals, 1, MAX_DEALS), whole_number("seed", seed, 0)
    entrants = _named_apart([terms.entrant(each, rules) for each in given])
    names = [each.name for each in entrants]

    # With two sides, a match also gives the opponent's rate. Pairs go by name, so that the
    # order of the arguments does not matter.
    pairing = itertools.combinations if side_count(rules) == 2 else itertools.permutations
    pairs = list(pairing(sorted(range(len(names)), key=names.__getitem__), 2))
    conditions = vars(rules), deals, seed, terms, __version__
    ledger = None if out is None else Ledger(user_path(out), conditions)
    identities = [_identity(*each) for each in zip(given, entrants, strict=True)]
    keys = {pair: [identities[each] for each in pair] for pair in pairs}
    played = {pair: ledger.find(keys[pair]) if ledger and resume else None for pair in pairs}
    missing = [pair for pair in pairs if not played[pair]]
    with Bar("league", progress) as bar:
        if resume:
            bar.say(f"{len(pairs) - len(missing)} of {len(pairs)} matches are kept from {out}")
        for number, pair in enumerate(missing):
            with _telling_what_is_kept([names[each] for each in pair], out):
                played[pair] = result = match(
                    *(entrants[each] for each in pair),
                    rules=rules,
                    deals=deals,
                    seed=seed,
                    workers=workers,
                    progress=bar.part(number, len(missing)),
                    on_error=on_error,
                    move_seconds=move_seconds,
                )
            if ledger and all(keys[pair]):
                ledger.save(keys[pair], result)

    rated = _rated(entrants, pairs, list(filter(None, played.values())))
    if out is not None:
        rated.save(out)
    return rated


def _rated(
    entrants: Sequence[Entrant], pairs: Sequence[tuple[int, ...]], matches: Sequence[MatchResult]
) -> League:
    names, sides = [each.name for each in entrants], side_count(matches[0].rules)
    table = np.full((len(names),) * 2, 1 / sides)
    for (one, other), result in zip(pairs, matches, strict=True):
        table[one, other] = result.durak_rate
        if sides == 2:
            table[other, one] = 1 - result.durak_rate

    anchor = names.index(ANCHOR) if ANCHOR in names else None
    outcomes = np.stack([each.outcomes for each in matches])
    ratings, ci95 = rate(np.array(pairs), outcomes, anchor, stream(matches[0].seed, "bootstrap"))
    order = np.argsort(-ratings, kind="stable")
    return League(
        agents=tuple(names[index] for index in order),
        ratings=ratings[order],
        ci95=ci95[order],
        cross_table=table[np.ix_(order, order)],
        matches=tuple(matches),
        checksums={each.name: each.checksum for each in entrants if each.checksum},
    )


def _identity(given: Any, entrant: Entrant) -> tuple[str, ...] | None:
    """What must be the same for a saved match to stand. Of an object, that cannot be known."""
    spec = spec_of(given)
    return (entrant.name, entrant.checksum, checksum(files_of(spec))) if spec else None


@contextlib.contextmanager
def _telling_what_is_kept(names: Sequence[str], out: AnyPath | None) -> Iterator[None]:
    note = f"stopped in the match of {' against '.join(names)}"
    if out is not None:
        note += f"; the finished matches are kept: add --out {out} --resume to go on"
    try:
        yield
    except KeyboardInterrupt:
        raise KeyboardInterrupt(note) from None
    except (ValueError, OSError) as error:
        error.add_note(note)
        raise


def _snapshots_of(agent: Any) -> list[Any]:
    spec = spec_of(agent)
    if not spec or command_of(spec) is not None:
        return [agent]
    name, _ = split_spec(spec)
    options = spec.removeprefix(name)
    return [f"{path}{options}" for path in snapshots_in(user_path(name)).values()] or [agent]


def _named_apart(entrants: Sequence[Entrant]) -> list[Entrant]:
    named = []
    for index, entrant in enumerate(entrants):
        earlier = sum(each.name == entrant.name for each in entrants[:index])
        suffix = f" ({earlier + 1})" if earlier else ""
        named.append(dataclasses.replace(entrant, name=entrant.name + suffix))
    return named
