"""A round robin: every agent against every other, on the same deals."""

import collections
import contextlib
import dataclasses
import itertools
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from durak_agents.arena import league_store
from durak_agents.arena.lineup import MAX_DEALS, table_for
from durak_agents.arena.matches import DEALS, Match, check_resuming, telling_how_to_go_on
from durak_agents.arena.ratings import nash, rate
from durak_agents.arena.referee import Conduct, Terms, save_examples
from durak_agents.arena.results import MatchResult, remarks
from durak_agents.arena.teams import Team, lineups_of, teams_of
from durak_agents.registry import AgentLike, spec_of
from durak_agents.util.fingerprints import Fingerprint, combined, merged
from durak_agents.util.folders import locked, snapshots_in
from durak_agents.util.progress import Bar
from durak_agents.util.reports import write_csv, write_json
from durak_agents.util.version import versions
from durak_env.core.jit import Array
from durak_env.game.states import side_count
from durak_env.notation.rules import Rules
from durak_env.util.checks import whole_number
from durak_env.util.files import AnyPath, user_path
from durak_env.util.seeds import stream
from durak_env.util.text import printable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

ANCHOR = "lowest"
Pair = tuple[int, int, int]  # two agents or teams, and which of their seatings


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class League:
    """What `league` returns. Agents are listed from the strongest to the weakest."""

    agents: tuple[str, ...]
    ratings: Array  #: Elo; `lowest`, or without it the mean, is 0
    ci95: Array  #: (agents, 2)
    cross_table: Array  #: [i, j]: the durak rate of i against j in every other seat or team
    matches: tuple[MatchResult, ...]
    fingerprints: dict[str, Fingerprint]  #: for each agent, the SHA-256 of each of its files
    specs: dict[str, str]  #: of those that came as specs, with the versions that aliases meant
    pairs: tuple[tuple[str, str], ...]  #: for each match, its two agents or teams

    @property
    def checksums(self) -> dict[str, str]:
        """For each agent that has files, one SHA-256 of them all."""
        return {name: combined(each.values()) for name, each in self.fingerprints.items() if each}

    @property
    def trusted_edits(self) -> tuple[str, ...]:
        """The files that changed after some of the matches were played, by `trust_edits`."""
        return tuple(sorted({name for each in self.matches for name in each.trusted_edits}))

    @property
    def random_moves(self) -> dict[str, int]:
        """How often a random move stood in for a language model that gave no usable answer."""
        totals = collections.Counter[str]()
        for result, pair in zip(self.matches, self.pairs, strict=True):
            for name, counts in zip(itertools.cycle(pair), result.counts):
                totals[name] += counts.get("unanswered_turns", 0)
        return dict(+totals)

    @property
    def labels(self) -> list[str]:
        """The agents as tables and plots name them, so that no random move passes as a model's."""
        stood_in = {name: f" + {count:,} random moves" for name, count in self.random_moves.items()}
        return [name + stood_in.get(name, "") for name in self.agents]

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
        for result, pair in zip(self.matches, self.pairs, strict=True):
            for name, each in zip(itertools.cycle(pair), result.conduct):
                totals[name].add(each)
        return tuple(totals.values()) if self.matches[0].conduct else ()

    def nash(self) -> dict[str, float]:
        """The weight of each agent in a mixture that none of them beats in the cross table."""
        if side_count(self.matches[0].rules) != 2:
            raise ValueError("a Nash mixture needs a league of two players or two teams")
        return dict(zip(self.agents, nash(self.cross_table).tolist(), strict=True))

    def plot_ratings(self) -> "Figure":
        from durak_agents.arena.plots import plot_ratings

        return plot_ratings(self)

    def plot_cross_table(self) -> "Figure":
        from durak_agents.arena.plots import plot_cross_table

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
        from durak_agents.arena.plots import save_figure

        save_figure(self.plot_ratings(), folder, "ratings")
        save_figure(self.plot_cross_table(), folder, "cross-table")

    def _standings(self) -> Iterator[Sequence[object]]:
        yield "place", "agent", "rating", "low", "high", "forfeits", "seconds_per_move"
        labels = self.labels
        for row, each in enumerate(self.conduct or map(Conduct, self.agents)):
            ratings = (round(float(value), 1) for value in (self.ratings[row], *self.ci95[row]))
            pace = each.seconds_per_move
            yield row + 1, labels[row], *ratings, each.forfeits.total(), pace and round(pace, 6)

    def _cross_rows(self) -> Iterator[Sequence[object]]:
        yield "agent", *(labels := self.labels)
        for row, rates in enumerate(self.cross_table.round(6).tolist()):
            yield labels[row], *rates[:row], None, *rates[row + 1 :]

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
            **{key: getattr(self, key) for key in ("fingerprints", "specs", "random_moves")},
            "trusted_edits": self.trusted_edits,
            "forfeits": {each.name: each.forfeits.total() for each in self.conduct},
            "versions": versions(),
        }

    def __repr__(self) -> str:
        labels = list(map(printable, self.labels))
        width = max(map(len, (*labels, "agent")))
        numbers = "".join(f"{number + 1:7}" for number in range(len(self.agents)))
        lines = [self.conditions, f"    {'agent':{width}}  rating   95% interval {numbers}"]
        for row, name in enumerate(labels):
            span = "{:.0f} to {:.0f}".format(*self.ci95[row])
            cells = (
                f"{each:7.1%}" if column != row else f"{'-':>7}"
                for column, each in enumerate(self.cross_table[row])
            )
            lines.append(
                f"{row + 1:2}  {name:{width}} {self.ratings[row]:7.0f} {span:>14} {''.join(cells)}"
            )
        lines.append(f"{self.scale}. A cell is the row's durak rate against the column.")
        return printable(
            "\n".join([*lines, *map(str, self.conduct), *remarks((), self.trusted_edits)])
        )


def league(
    *agents: AgentLike | Sequence[AgentLike],
    rules: Rules | None = None,
    deals: int | None = None,
    seed: int = 0,
    snapshots: bool = False,
    workers: int | None = None,
    progress: bool = False,
    on_error: str | None = None,
    move_seconds: float | None = None,
    out: AnyPath | None = None,
    resume: bool = False,
    trust_edits: bool = False,
    **options: Any,
) -> League:
    """Match every pair of agents, and rate them.

    Args:
        agents: objects or specs. With teams, a tuple of them is a team: one for each of its seats.
        rules: the table; the usual one for two by default.
        deals: for each match; 1,000 by default, or as before with `resume`.
        seed: fixes the deals and the agents' chance.
        snapshots: whether a run's folder stands for its snapshots, as it does when given alone.
        workers: the cores to use; all by default.
        progress: whether to show a bar on standard error.
        on_error: as in `match`.
        move_seconds: as in `match`.
        out: a folder that gets each match as it ends, and then the tables and the plots.
        resume: whether to play only the matches that `out` lacks, or whose agents have changed.
        trust_edits: whether to keep an agent's matches although its files have changed.
        options: options of the rules, such as `players=4` or `preset="classic"`.
    """
    given = list(agents[0] if len(agents) == 1 and isinstance(agents[0], list | tuple) else agents)
    if snapshots or len(given) == 1:
        given = [each for agent in given for each in _snapshots_of(agent)]
    if len(given) < 2:
        raise ValueError("a league needs two agents or more, or a run's folder with snapshots")
    check_resuming(out, resume)
    rules, terms = table_for(rules, options), Terms.read(on_error, move_seconds)
    deals = None if deals is None else whole_number("deals", deals, 1, MAX_DEALS)
    teams = teams_of(given, rules, terms)
    names, members = list(teams), list(teams.values())
    fingerprints = {name: merged(each.fingerprint for each in teams[name]) for name in names}

    # With two sides, a match also gives the opponent's rate. Pairs go by name, so that the
    # order of the arguments does not matter.
    pairing = itertools.combinations if side_count(rules) == 2 else itertools.permutations
    matches: dict[Pair, Match] = {
        (a, b, seating): Match(lineup, seed, workers, trust_edits)
        for a, b in pairing(sorted(range(len(names)), key=names.__getitem__), 2)
        for seating, lineup in enumerate(lineups_of(members[a], members[b], rules, terms))
    }
    with contextlib.ExitStack() as stack:
        bar, played = stack.enter_context(Bar("league", progress)), {}
        if folder := None if out is None else stack.enter_context(locked(out)):
            deals = _open(matches, folder, deals, resume, trust_edits, bar)
        stack.enter_context(telling_how_to_go_on(out))
        for number, (pair, each) in enumerate(matches.items()):
            try:
                played[pair] = each.play(deals or DEALS, bar.part(number, len(matches)), [])
            except (Exception, KeyboardInterrupt) as error:
                error.add_note(f"that was the match of {names[pair[0]]} against {names[pair[1]]}")
                raise
        rated = _rated(teams, fingerprints, played)
        if folder:
            rated.save(folder)
    return rated


def _open(
    matches: dict[Pair, Match],
    folder: Path,
    deals: int | None,
    resume: bool,
    trust_edits: bool,
    bar: Bar,
) -> int:
    """Give each match its folder, and set aside what cannot stand. Returns the number of deals."""
    places = {pair: league_store.folder_of(each, folder) for pair, each in matches.items()}
    outdated, changed, stored = set(matches), set[int](), []
    stores = {}
    single_files = league_store.single_files(folder) if resume else {}
    for pair, each in matches.items() if resume else ():
        each.lineup.resumed = True
        league_store.migrate(each, places[pair], single_files)
        store = stores[pair] = each.open(places[pair])
        stored += [max(store.deals, store.reached)] if store.deals else []
        # An object's own settings are in no file, so its matches are never taken to stand.
        if all(e.spec for e in each.lineup.entrants) and (trust_edits or not any(store.edits)):
            outdated.remove(pair)
            entrant = each.first_to_play_otherwise() if changed.isdisjoint(pair[:2]) else None
            if entrant is not None:
                changed.add(pair[entrant % 2])
    outdated |= {pair for pair in matches if changed.intersection(pair[:2])}

    deals = deals or max(stored or [each for _, each in single_files.values()], default=DEALS)
    tables = [] if deals in stored or 0 < max(stored, default=0) < deals else league_store.TABLES
    paths = [*(folder / name for name in tables), *(places[pair] for pair in outdated)]
    if (aside := league_store.set_aside(folder, paths)) and tables:
        warnings.warn(f"{folder} already held a league, which is now in {aside}", stacklevel=3)
    stores |= {pair: matches[pair].open(places[pair]) for pair in outdated}
    if resume:
        kept = sum(sum(map(len, store.fitting(deals))) == deals for store in stores.values())
        moved = f"; those of changed agents are in {aside}" if aside and not tables else ""
        bar.say(f"{kept} of {len(matches)} matches are kept from {folder}{moved}")
    return deals


def _rated(
    teams: dict[str, Team],
    fingerprints: dict[str, Fingerprint],
    played: dict[Pair, MatchResult],
) -> League:
    matches, pairs = list(played.values()), list(dict.fromkeys(each[:2] for each in played))
    seatings = [[played[each] for each in played if each[:2] == pair] for pair in pairs]
    names, sides = list(teams), side_count(matches[0].rules)
    table = np.full((len(names),) * 2, 1 / sides)
    for (one, other), results in zip(pairs, seatings, strict=True):
        table[one, other] = np.mean([each.durak_rate for each in results])
        if sides == 2:
            table[other, one] = 1 - table[one, other]

    anchor = names.index(ANCHOR) if ANCHOR in names else None
    by_deal = np.stack([np.hstack([each.outcomes for each in some]).mean(1) for some in seatings])
    seed = stream(matches[0].seed, "bootstrap")
    ratings, ci95 = rate(np.array(pairs), by_deal, sides, anchor, seed)
    specs = {name: [each.spec.pinned for each in teams[name] if each.spec] for name in names}
    order = np.argsort(-ratings, kind="stable")
    return League(
        agents=tuple(names[index] for index in order),
        ratings=ratings[order],
        ci95=ci95[order],
        cross_table=table[np.ix_(order, order)],
        matches=tuple(matches),
        fingerprints=fingerprints,
        specs={
            name: " + ".join(each) for name, each in specs.items() if len(each) == len(teams[name])
        },
        pairs=tuple((names[one], names[other]) for one, other, _ in played),
    )


def _snapshots_of(agent: Any) -> list[Any]:
    if isinstance(agent, list | tuple):
        raise ValueError("a team has no snapshots; name each in a team of its own")
    if not (spec := spec_of(agent)) or spec.kind != "file":
        return [agent]
    options = spec.text.removeprefix(spec.name)
    return [f"{path}{options}" for path in snapshots_in(user_path(spec.name)).values()] or [agent]
