"""A round robin: every agent against every other, on the same deals."""

import contextlib
import dataclasses
import itertools
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from durak_agents.arena.entrants import Entrant
from durak_agents.arena.lineup import MAX_DEALS, Lineup
from durak_agents.arena.match_store import LeagueStore, SavedMatch
from durak_agents.arena.matches import Match, first_to_differ
from durak_agents.arena.ratings import nash, rate
from durak_agents.arena.referee import Conduct, Terms, save_examples
from durak_agents.arena.results import MatchResult
from durak_agents.registry import AgentLike, code_in, command_of, pinned, spec_of, split_spec
from durak_agents.util.folders import locked, snapshots_in
from durak_agents.util.imports import forget
from durak_agents.util.progress import Bar
from durak_agents.util.reports import write_csv, write_json
from durak_agents.util.version import __version__, versions
from durak_env.core.jit import Array
from durak_env.game.states import side_count
from durak_env.notation.rules import Rules, checked_rules
from durak_env.util.checks import whole_number
from durak_env.util.files import AnyPath, user_path, writing
from durak_env.util.seeds import stream

if TYPE_CHECKING:
    from matplotlib.figure import Figure

ANCHOR = "lowest"
_TABLES = "league.json", "standings.csv", "cross-table.*", "ratings.*", "forfeits.jsonl"
Pair = tuple[int, int]  # two entrants


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class League:
    """What `league` returns. Agents are listed from the strongest to the weakest."""

    agents: tuple[str, ...]
    ratings: Array  #: Elo; `lowest`, or without it the mean, is 0
    ci95: Array  #: (agents, 2)
    cross_table: Array  #: [i, j]: the durak rate of i against j in every other seat or team
    matches: tuple[MatchResult, ...]
    checksums: dict[str, str]  #: SHA-256 of a trained agent's file, or of a user's code
    specs: dict[str, str]  #: of those that came as specs, with the versions that aliases meant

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

    def nash(self) -> dict[str, float]:
        """The weight of each agent in a mixture that none of them beats in the cross table."""
        if side_count(self.matches[0].rules) != 2:
            raise ValueError("a Nash mixture needs a league of two players or two teams")
        return dict(zip(self.agents, nash(self.cross_table).tolist(), strict=True))

    def plot_ratings(self) -> "Figure":
        from durak_agents.analysis.plots import plot_ratings

        return plot_ratings(self)

    def plot_cross_table(self) -> "Figure":
        from durak_agents.analysis.plots import plot_cross_table

        return plot_cross_table(self)

    def save(self, folder: AnyPath) -> None:
        """Write league.json, both tables as CSV, both plots, and some forfeited games if any.

        Args:
            folder: where to. It is made if need be, and files of these names are replaced.
        """
        folder = user_path(folder)
        folder.mkdir(parents=True, exist_ok=True)
        write_json(folder / "league.json", self.to_dict())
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
        first = self.matches[0].to_dict()
        return {
            "agents": self.agents,
            "ratings": self.ratings.tolist(),
            "ci95": self.ci95.tolist(),
            "scale": self.scale,
            "cross_table": self.cross_table.tolist(),
            **{key: first[key] for key in ("rules", "deals", "seed")},
            "matches": [each.to_dict() for each in self.matches],
            "checksums": self.checksums,
            "specs": self.specs,
            "forfeits": {each.name: each.forfeits.total() for each in self.conduct},
            "versions": versions(),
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
    *agents: AgentLike,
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

    Args:
        agents: objects or specs.
        rules: the table; the usual one for two by default.
        deals: for each match.
        seed: fixes the deals and the agents' chance.
        snapshots: whether a run's folder stands for its snapshots, as it does when given alone.
        workers: the cores to use; all by default.
        progress: whether to show a bar on standard error.
        on_error: as in `match`.
        move_seconds: as in `match`.
        out: a folder that gets each match as it ends, and then the tables and the plots.
        resume: whether to play only the matches that `out` lacks, or whose agents have changed.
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
    specs = [spec and pinned(spec) for spec in map(spec_of, given)]
    if resume:  # a module that is already imported may hold weights that have since changed
        for path in [path for spec in specs if spec for path in code_in(spec)]:
            forget(path)
    entrants = _named_apart([terms.entrant(each, rules) for each in given])
    names = [each.name for each in entrants]

    # With two sides, a match also gives the opponent's rate. Pairs go by name, so that the
    # order of the arguments does not matter.
    pairing = itertools.combinations if side_count(rules) == 2 else itertools.permutations
    pairs = list(pairing(sorted(range(len(names)), key=names.__getitem__), 2))
    matches: dict[Pair, Match] = {
        (a, b): Match(Lineup(entrants[a], [entrants[b]], rules, terms=terms), deals, seed, workers)
        for a, b in pairs
    }

    def key(pair: Pair) -> list[tuple[str | None, ...]]:
        return [(names[each], specs[each], entrants[each].checksum) for each in pair]

    with contextlib.ExitStack() as stack:
        folder = None if out is None else stack.enter_context(locked(out))
        store = folder and LeagueStore(folder, (vars(rules), deals, seed, terms, __version__))
        bar, played = stack.enter_context(Bar("league", progress)), {}
        if store and resume:
            saved = {pair: store.find(key(pair)) for pair in pairs}
            played = _still_standing(saved, matches)
            bar.say(f"{len(played)} of {len(pairs)} matches are kept from {out}")
        goes_on = store and resume and not store.is_empty
        if folder and (folder / _TABLES[0]).exists() and not goes_on:
            _set_tables_aside(folder)
        missing = [pair for pair in pairs if pair not in played]
        for number, pair in enumerate(missing):
            with _telling_what_is_kept([names[each] for each in pair], out):
                played[pair] = result = matches[pair].play(bar.part(number, len(missing)))
            if store and all(specs[each] for each in pair):  # an object has no lasting name
                store.save(key(pair), result, matches[pair].trace)

        rated = _rated(entrants, specs, {pair: played[pair] for pair in pairs})
        if folder:
            rated.save(folder)
    return rated


def _still_standing(
    saved: dict[Pair, SavedMatch | None], matches: dict[Pair, Match]
) -> dict[Pair, MatchResult]:
    """The saved matches of those entrants that repeat their moves in the first deals of each."""
    changed: set[int] = set()
    for pair, kept in saved.items():
        lineup = matches[pair].lineup
        # What decides a built-in agent's play is in the file's name, and a server costs money.
        if not kept or not lineup.has_users_code or lineup.at_once or changed & set(pair):
            continue
        if (entrant := first_to_differ(kept.trace, matches[pair].replay())) is not None:
            changed.add(pair[entrant])
    return {pair: kept.result for pair, kept in saved.items() if kept and changed.isdisjoint(pair)}


def _set_tables_aside(folder: Path) -> None:
    numbered = (folder / f"earlier-{number}" for number in itertools.count(1))
    aside = next(path for path in numbered if not path.exists())
    aside.mkdir()
    for path in [path for pattern in _TABLES for path in folder.glob(pattern)]:
        path.rename(aside / path.name)
    warnings.warn(
        f"{folder} already held a league, whose tables are now in {aside}; "
        "--resume keeps matches of the same rules, deals, seed, terms and version",
        stacklevel=3,
    )


def _rated(
    entrants: Sequence[Entrant], specs: Sequence[str | None], played: dict[Pair, MatchResult]
) -> League:
    pairs, matches = list(played), list(played.values())
    names, sides = [each.name for each in entrants], side_count(matches[0].rules)
    table = np.full((len(names),) * 2, 1 / sides)
    for (one, other), result in played.items():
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
        specs={name: spec for name, spec in zip(names, specs, strict=True) if spec},
    )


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


def _snapshots_of(agent: AgentLike) -> list[AgentLike]:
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
