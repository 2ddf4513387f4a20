"""A match on duplicate deals, which keeps what it has finished."""

import collections
import contextlib
import dataclasses
import functools
import itertools
import warnings
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from durak_agents.arena.chunks import Chunk
from durak_agents.arena.entrants import Entrant
from durak_agents.arena.lineup import MAX_DEALS, Finished, Lineup
from durak_agents.arena.match_store import JOURNAL, RECORDS, RESULT, MatchStore, Part, Trace
from durak_agents.arena.referee import Conduct, Terms
from durak_agents.arena.results import MatchResult, percent
from durak_agents.arena.stats import SequentialTest
from durak_agents.registry import AgentLike
from durak_agents.util.fingerprints import check_unedited
from durak_agents.util.folders import locked
from durak_agents.util.progress import Bar
from durak_agents.util.reports import write_json
from durak_env.core.payoff import durak_shares
from durak_env.game.states import side_count
from durak_env.notation.rules import Rules
from durak_env.util.checks import whole_number
from durak_env.util.files import AnyPath, check_writable, naming, user_path

DEALS = 1000
SEQUENTIAL_DEALS = 100_000  # at most
_REPLAYED = 8, 32  # deals at least and at most; in between, a 32nd of the match


def match(
    agent: AgentLike | Entrant,
    *opponents: AgentLike | Entrant,
    rules: Rules | None = None,
    deals: int | None = None,
    seed: int = 0,
    records: AnyPath | None = None,
    workers: int | None = None,
    progress: bool = False,
    on_error: str | None = None,
    move_seconds: float | None = None,
    sprt: float | None = None,
    sprt_error: float | None = None,
    out: AnyPath | None = None,
    resume: bool = False,
    trust_edits: bool = False,
    **options: Any,
) -> MatchResult:
    """Play each deal with `agent` in every seat, and count how often it ends as durak.

    If an error or Ctrl-C stops it, the exception's `result` has the deals that were finished.

    Args:
        agent: an object or a spec.
        opponents: one for all other seats, or one for each, clockwise. With teams, a lone
            opponent has one team and `agent` the other.
        rules: the table. By default it seats the agents that are named.
        deals: how many; 1,000 by default, or as before with `resume`. With `sprt` it is a limit,
            by default 100,000.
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
        trust_edits: whether to go on although an agent's files have changed. The result says so.
        options: options of the rules, such as `players=4` or `preset="classic"`.
    """
    check_resuming(out, resume)
    lineup = Lineup(
        agent, opponents, rules, terms=Terms.read(on_error, move_seconds), options=options
    )
    test = None
    if sprt is not None:
        error = SequentialTest.error if sprt_error is None else sprt_error
        test = SequentialTest(1 / side_count(lineup.rules), sprt, error)
    elif sprt_error is not None:
        raise ValueError("sprt_error belongs to a sequential test; give sprt too, such as 0.02")
    lineup.resumed = resume
    played = Match(lineup, seed, workers, trust_edits, test)
    deals = None if deals is None else whole_number("deals", deals, 1, MAX_DEALS)
    usual, paths = SEQUENTIAL_DEALS if test else DEALS, []
    with contextlib.ExitStack() as stack:
        folder = None if out is None else stack.enter_context(locked(out))
        if records is not None:
            check_writable(records)
            paths.append(path := user_path(records))
            if folder and path.resolve() in [(folder / n).resolve() for n in (JOURNAL, RESULT)]:
                raise ValueError(f"{path} is one of the match's own files; name another")
        bar = stack.enter_context(Bar("match", progress))
        if folder:
            store = played.open(folder)
            if store.parts:
                _check_goes_on(played, store, deals, resume, trust_edits)
            if resume:
                bar.say(f"{store.finished:,} deals are kept from {folder}")
            usual = (resume and store.deals) or max(usual, store.reached)
            paths = [*{each.resolve(): each for each in (*paths, folder / RECORDS)}.values()]
        with telling_how_to_go_on(out):
            return played.play(deals or usual, bar, paths)


def check_resuming(out: AnyPath | None, resume: bool) -> None:
    if resume and out is None:
        raise ValueError("resume needs the folder to go on in: add --out DIR")


def _check_goes_on(
    played: "Match", store: MatchStore, deals: int | None, resume: bool, trust_edits: bool
) -> None:
    folder = store.folder
    if not resume:
        raise ValueError(
            f"{folder} already holds a match; go on with --resume, or choose another --out"
        )
    store.check_conditions()
    if deals and deals < store.reached:
        raise ValueError(f"{folder} has reached {store.reached:,} deals, and a match can only grow")
    check_unedited([name for each in store.edits for name in each], folder, trust_edits)
    if (changed := played.first_to_play_otherwise()) is not None:
        name = played.lineup.entrants[changed].name
        raise ValueError(f"{name} no longer plays as it did in {folder}; choose another --out")


@contextlib.contextmanager
def telling_how_to_go_on(out: AnyPath | None) -> Iterator[None]:
    try:
        yield
    except (Exception, KeyboardInterrupt) as error:
        notes = vars(error).pop("__notes__", [])
        if out is not None:
            notes.append(f"what is finished is kept: add --out {out} --resume to go on")
        if isinstance(error, KeyboardInterrupt):
            error.args, notes = ("; ".join([*map(str, error.args), *notes]),), []
        for note in notes:
            error.add_note(note)
        raise


class Match:
    """A line-up with its seed, and perhaps a folder. It can be played once."""

    def __init__(
        self,
        lineup: Lineup,
        seed: int,
        workers: int | None,
        trust_edits: bool,
        test: SequentialTest | None = None,
    ) -> None:
        self.lineup, self.seed, self._test = lineup, whole_number("seed", seed, 0), test
        self._workers, self._trust_edits, self._edits = workers, trust_edits, set[str]()
        self.store: MatchStore | None = None
        self._parts: list[Part] = []

    def open(self, folder: Path) -> MatchStore:
        """Keep its deals in this folder, and go on from those that are there."""
        test = self._test and [self._test.gap, self._test.error]
        self.store = MatchStore(folder, self.lineup, self.seed, test)
        return self.store

    def first_to_play_otherwise(self) -> int | None:
        """Play the first stored deals again, and return the entrant that makes another move.

        That shows what no fingerprint does, such as weights that a bot reads by itself.
        """
        if not self.store or self.lineup.at_once:  # a server's answers cost money, and vary
            return None
        fixed = [  # a built-in agent is what its spec and files say, but a search may improve
            each.built_in and each.spec and not each.spec.policy and not edits
            for each, edits in zip(self.lineup.entrants, self.store.edits, strict=True)
        ]
        for old in () if all(fixed) else (True, False):
            stored = self.store.traces(max(self.store.finished // 32, _REPLAYED[0]), old)
            again = self._traces(list(stored), old) if stored else {}
            for deals, trace in stored.items():
                changed = _first_to_differ(trace, again[deals])
                if changed is None or fixed[changed]:
                    continue
                if again[deals] == self._traces([deals], old)[deals]:
                    return changed
                name = self.lineup.entrants[changed].name
                advice = "so only an edit to its files would be noticed"
                warnings.warn(f"{name} never repeats a game, {advice}", stacklevel=1)
                break
        return None

    def _traces(self, chunks: list[range], old: bool) -> dict[range, Trace]:
        job = functools.partial(_play, keep_records=False, traced=MAX_DEALS)
        with self.lineup.in_parallel(job, chunks, self.seed, self._workers, old) as ends:
            return {deals: part.trace for deals, (part, _) in ends}

    def play(self, deals: int, bar: Bar, records: list[Path]) -> MatchResult:
        """Play the deals that are missing, and write all games to the files `records`."""
        lineup, store, test = self.lineup, self.store, self._test
        size = (32 if lineup.quick else 8) if test else lineup.chunk_size(deals)
        waiting = store.fitting(deals) if store else {}
        is_whole = store and store.reached <= deals
        if store:
            store.begin(deals)
            store.parts.clear()  # so that each chunk's records are freed once they are written
        traced = _REPLAYED[1] if store else 0
        job = functools.partial(_play, keep_records=bool(records), traced=traced)
        parts = lineup.go_on(job, deals, size, self.seed, self._workers, bar, waiting, self._keep)
        with contextlib.ExitStack() as stack:

            def take(part: Part) -> None:
                self._parts.append(part._replace(records="", trace=[]))
                for path in records:
                    if len(self._parts) == 1:  # only now is it emptied; a pipe is held open
                        stack.enter_context(path.open("wb"))
                    with naming(path), path.open("ab") as file:
                        file.write(part.records.encode())

            try:
                with contextlib.closing(parts):
                    for part in parts:
                        take(part)
                        if test and test.add(part.outcomes.mean(1)) != "undecided":
                            break
            except (Exception, KeyboardInterrupt) as error:
                for chunk in sorted(waiting, key=lambda each: each.start):
                    with contextlib.suppress(OSError):
                        take(waiting[chunk][0])
                self._tell(error)
                raise
        result = self._result()
        if store and is_whole:
            write_json(store.folder / RESULT, result.to_dict())
        return result

    def _keep(self, deals: range, finished: Finished[Part]) -> None:
        edits = {name for each in self.lineup.entrants for name in each.edits_in_play()}
        if edits and not self._trust_edits:
            advice = "if that is harmless, add --trust-edits"
            raise ValueError(f"{' and '.join(sorted(edits))} changed during the match; {advice}")
        self._edits |= edits
        if self.store:
            self.store.add(deals, finished, edits)

    def _tell(self, error: BaseException) -> None:
        """Let the error carry the result so far."""
        if self._parts:
            vars(error)["result"] = result = dataclasses.replace(self._result(), stopped=True)
            rate = percent(result.durak_rate, result.ci95)
            error.add_note(
                f"stopped after {len(result.outcomes):,} deals, with a durak rate of {rate}"
            )

    def _result(self) -> MatchResult:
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
            seed=self.seed,
            outcomes=np.concatenate([part.outcomes for part in parts]),
            draws=sum(part.draws for part in parts),
            truncated=sum(part.truncated for part in parts),
            partners=lineup.partners,
            conduct=tuple(conduct) if lineup.terms.forfeit else (),
            sprt=self._test,
            counts=tuple(map(dict, counts)),
            names=tuple(each.name for each in lineup.entrants),
            trusted_edits=self.store.trusted_edits if self.store else tuple(sorted(self._edits)),
            version=" and ".join(dict.fromkeys(part.release for part in parts)),
        )


def _first_to_differ(one: Trace, other: Trace) -> int | None:
    """The entrant that first makes another move, if any does."""
    for turn, again in itertools.zip_longest(one, other):
        if turn != again:
            return (turn or again)[0]
    return None


def _play(chunk: Chunk, keep_records: bool, traced: int) -> Part:
    """A chunk has a trace if it begins before the deal `traced`."""
    trace = [
        [entrant, zlib.crc32(which.tobytes() + actions.tobytes())]
        for entrant, which, actions in chunk.turns()
        if chunk.deals.start < traced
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
