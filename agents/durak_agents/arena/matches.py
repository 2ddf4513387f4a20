"""A match on duplicate deals, which keeps what it has finished."""

import collections
import contextlib
import functools
import itertools
import warnings
import zlib
from pathlib import Path
from typing import IO, Any

import numpy as np

from durak_agents.arena.entrants import Entrant
from durak_agents.arena.lineup import MAX_DEALS, Chunk, Finished, Lineup
from durak_agents.arena.match_store import Journal, Part, Trace
from durak_agents.arena.referee import Conduct, Terms
from durak_agents.arena.results import MatchResult, percent
from durak_agents.arena.stats import SequentialTest
from durak_agents.registry import AgentLike, identity
from durak_agents.util.folders import locked
from durak_agents.util.progress import Bar
from durak_agents.util.reports import write_json
from durak_env.core.payoff import durak_shares
from durak_env.game.states import side_count
from durak_env.notation.rules import Rules
from durak_env.util.checks import whole_number
from durak_env.util.files import AnyPath, check_writable, user_path

DEALS = 1000
SEQUENTIAL_DEALS = 100_000  # at most


def match(
    agent: AgentLike | Entrant,
    *opponents: AgentLike | Entrant,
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
    out: AnyPath | None = None,
    resume: bool = False,
) -> MatchResult:
    """Play each deal with `agent` in every seat, and count how often it ends as durak.

    If an error or Ctrl-C stops it, the exception's `result` has the deals that were finished.

    Args:
        agent: an object or a spec.
        opponents: one for all other seats, or one for each, clockwise. With teams, a lone
            opponent has one team and `agent` the other.
        rules: the table. By default it seats the agents that are named.
        deals: how many; 1,000 by default. With `sprt` it is a limit, by default 100,000.
        seed: fixes the deals and the agents' chance.
        records: a JSON Lines file for the games.
        workers: the cores to use; all by default. The result does not depend on it.
        progress: whether to show a bar on standard error.
        on_error: with "stop", an agent that fails raises an AgentError. With "forfeit" it loses
            that game.
        move_seconds: the time for each move. It implies "forfeit".
        sprt: stop once it is clear whether the agent is better than even by this gap, such as
            0.02. A negative gap asks whether it is no worse, or else worse by that much.
        sprt_error: the chance of each wrong answer to that; 0.05 by default.
        out: a folder that gets each finished deal, the records and the result.
        resume: whether to play only the deals that `out` lacks.
    """
    if resume and out is None:
        raise ValueError("resume needs the match's folder: give out")
    lineup = Lineup(agent, opponents, rules, terms=Terms.read(on_error, move_seconds))
    test = None
    if sprt is not None:
        error = SequentialTest.error if sprt_error is None else sprt_error
        test = SequentialTest(1 / side_count(lineup.rules), sprt, error)
    elif sprt_error is not None:
        raise ValueError("sprt_error belongs to a sequential test; give sprt too, such as 0.02")
    if deals is None:
        deals = SEQUENTIAL_DEALS if test else DEALS
    played = Match(lineup, deals, seed, workers, test)
    with contextlib.ExitStack() as stack:
        folder = None if out is None else stack.enter_context(locked(out))
        if records is not None:
            check_writable(records)
        bar = progress if isinstance(progress, Bar) else stack.enter_context(Bar("match", progress))
        return played.play(bar, records, folder, resume)


class Match:
    """A line-up on some deals. It can be played once."""

    def __init__(
        self,
        lineup: Lineup,
        deals: int,
        seed: int,
        workers: int | None,
        test: SequentialTest | None = None,
    ) -> None:
        size = lineup.chunk_size(deals := whole_number("deals", deals, 1, MAX_DEALS))
        if test and not lineup.at_once:
            size = 32 if lineup.quick else 8  # deals between looks
        self.lineup, self._starts, self._test = lineup, range(0, deals, size), test
        self._seed, self._workers = whole_number("seed", seed, 0), workers
        self._parts: list[Part] = []

    @property
    def trace(self) -> Trace:
        """Of its first chunk, once it has been played."""
        return self._parts[0].trace

    def replay(self, start: int = 0) -> Trace:
        """Play the chunk that begins with this deal again."""
        first = range(start, min(start + self._starts.step, self._starts.stop), self._starts.step)
        job = functools.partial(_play, keep_records=False)
        (part,) = self.lineup.go_on(job, first, self._seed, self._workers, Bar("", False), {})
        return part.trace

    def play(
        self,
        bar: Bar,
        records: AnyPath | None = None,
        folder: Path | None = None,
        resume: bool = False,
    ) -> MatchResult:
        waiting: dict[int, Finished[Part]] = {}
        keep = None
        if folder:
            journal = Journal(folder, self._conditions(), resume)
            waiting, keep = self._still_standing(journal, folder), journal.add
        if resume:
            kept = sum(len(part.outcomes) for part, _ in waiting.values())
            bar.say(f"{kept:,} deals are kept from {folder}")
        paths = [user_path(records)] if records is not None else []
        paths += [folder / "games.jsonl"] if folder else []
        job = functools.partial(_play, keep_records=bool(paths))
        parts = self.lineup.go_on(job, self._starts, self._seed, self._workers, bar, waiting, keep)

        with contextlib.ExitStack() as stack:
            files: list[IO[bytes]] = []  # opened only once there is a game to put in them

            def take(part: Part) -> None:
                self._parts.append(
                    part._replace(records="", trace=[] if self._parts else part.trace)
                )
                files.extend(stack.enter_context(path.open("wb")) for path in paths[len(files) :])
                for file in files:
                    file.write(part.records.encode())
                    file.flush()

            try:
                with contextlib.closing(parts):
                    for part in parts:
                        take(part)
                        if self._test and self._test.add(part.outcomes.mean(1)) != "undecided":
                            break
            except (Exception, KeyboardInterrupt) as error:
                for start in sorted(waiting):
                    take(waiting[start][0])
                self._tell(error, folder)
                raise
        result = self._result()
        if folder:
            write_json(folder / "match.json", result.to_dict())
        return result

    def _conditions(self) -> dict[str, Any]:
        """What must be the same for the match to go on."""
        lineup = self.lineup
        return {
            "agents": [
                identity(each.name) if each.built_in else each.name for each in lineup.entrants
            ],
            "weights": [each.checksum if each.built_in else "" for each in lineup.entrants],
            "rules": vars(lineup.rules),
            "seed": self._seed,
            "terms": lineup.terms._asdict(),
            "chunks of deals (which --deals and --sprt decide)": self._starts.step,
        }

    def _still_standing(self, journal: Journal, folder: Path) -> dict[int, Finished[Part]]:
        """The saved chunks that fit this number of deals, if the agents still play as they did."""
        starts = self._starts
        fitting = {
            start: (part, withdrawn)
            for start, (part, withdrawn) in journal.saved.items()
            if len(part.outcomes) == min(starts.step, starts.stop - start)
        }
        journal.saved.clear()  # so that each chunk's records are freed once they are written
        if fitting and not self.lineup.at_once:  # a server's answers cost money, and vary
            first = min(fitting)
            self._check_unchanged(first, fitting[first][0].trace, folder)
        return fitting

    def _check_unchanged(self, start: int, saved: Trace, folder: Path) -> None:
        if (changed := first_to_differ(saved, again := self.replay(start))) is None:
            return
        name = self.lineup.entrants[changed].name
        if first_to_differ(again, self.replay(start)) is None:
            raise ValueError(
                f"{name} no longer plays as it did in {folder}; choose another --out for it"
            )
        warnings.warn(f"{name} never repeats a game, so a change in it goes unseen", stacklevel=1)

    def _tell(self, error: BaseException, folder: Path | None) -> None:
        """Let the error carry the result so far."""
        if not self._parts:
            return
        vars(error)["result"] = result = self._result(stopped=True)
        note = f"stopped after {len(result.outcomes):,} deals, with a durak rate of "
        note += percent(result.durak_rate, result.ci95)
        note += f"; they are kept: add --out {folder} --resume to go on" if folder else ""
        if isinstance(error, KeyboardInterrupt) and not error.args:
            error.args = (note,)
        else:
            error.add_note(note)

    def _result(self, stopped: bool = False) -> MatchResult:
        lineup, parts = self.lineup, self._parts
        conduct = [Conduct(each.name) for each in lineup.entrants]
        counts = [collections.Counter[str]() for _ in lineup.entrants]
        for part, entrant in itertools.product(parts, range(len(conduct))):
            conduct[entrant].add(part.conduct[entrant])
            counts[entrant].update(part.counts[entrant])
        return MatchResult(
            agent=lineup.names[0],
            opponents=lineup.opponents,
            rules=lineup.rules,
            seed=self._seed,
            outcomes=np.concatenate([part.outcomes for part in parts]),
            draws=sum(part.draws for part in parts),
            truncated=sum(part.truncated for part in parts),
            partners=lineup.partners,
            conduct=tuple(conduct) if lineup.terms.forfeit else (),
            sprt=self._test,
            counts=tuple(map(dict, counts)),
            names=tuple(each.name for each in lineup.entrants),
            stopped=stopped,
        )


def first_to_differ(one: Trace, other: Trace) -> int | None:
    """The entrant that first makes another move, if any does."""
    for turn, again in itertools.zip_longest(one, other):
        if turn != again:
            return (turn or again)[0]
    return None


def _play(chunk: Chunk, keep_records: bool) -> Part:
    trace = [
        [entrant, zlib.crc32(which.tobytes() + actions.tobytes())]
        for entrant, which, actions in chunk.turns()
    ]
    states = chunk.games.states
    outcomes = durak_shares(states)[chunk.games.all, chunk.agent_seats]
    truncated = int(states["truncated"].sum())
    draws = int((states["durak"] < 0).sum()) - truncated
    lines = (f"{chunk.record(game).to_json()}\n" for game in range(len(states)) if keep_records)
    counts = [collections.Counter[str]() for _ in chunk.lineup.entrants]
    for (entrant, _), player in chunk.players.items():
        counts[entrant].update(player.counts)
    by_deal, conduct = outcomes.reshape(len(chunk.deals), -1), chunk.referee.conduct
    return Part(by_deal, draws, truncated, "".join(lines), conduct, [*map(dict, counts)], trace)
