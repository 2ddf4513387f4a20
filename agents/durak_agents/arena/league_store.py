"""A league's folder: its tables, and under `matches` a match's folder for each pair."""

import contextlib
import hashlib
import itertools
import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from durak_agents.arena.entrants import Entrant
from durak_agents.arena.match_store import DAMAGE, JOURNAL, Part, conditions_of
from durak_agents.arena.matches import Match
from durak_agents.arena.referee import Conduct
from durak_agents.util.fingerprints import combined

TABLES = (
    *("league.json", "standings.csv", "cross-table.csv", "forfeits.jsonl"),
    *(f"{name}.{kind}" for name in ("ratings", "cross-table") for kind in ("png", "pdf")),
)
_LENIENT_CHAT = "prompt-v1"  # the checksum of a model whose answers were read leniently


def folder_of(match: Match, league: Path) -> Path:
    """Named for all that must be the same, but for the agents' files and the number of deals."""
    names = [each.name for each in match.lineup.entrants]
    conditions = conditions_of(match.lineup, match.seed)
    copies = [re.findall(r" \(\d+\)$", name) for name in names]  # of one agent, entered twice
    label = re.sub(r"[^A-Za-z0-9]+", "-", "-vs-".join(each[-40:] for each in conditions["agents"]))
    return league / "matches" / f"{label[:120].strip('-')}-{_digest((conditions, copies))[:12]}"


def set_aside(league: Path, paths: Iterable[Path]) -> Path | None:
    """Move those that exist to a new earlier-N, which is returned."""
    if not (present := [path for path in paths if path.exists()]):
        return None
    numbered = (league / f"earlier-{number}" for number in itertools.count(1))
    aside = next(path for path in numbered if not path.exists())
    for path in present:
        (target := aside / path.relative_to(league)).parent.mkdir(parents=True, exist_ok=True)
        path.rename(target)
    return aside


def single_files(league: Path) -> dict[str, tuple[str, int]]:
    """The matches that releases before 0.4.0 kept as one file each: their release and deals."""
    found = {}
    for path in league.glob("matches/*.json"):
        with contextlib.suppress(*DAMAGE):  # it is then played again
            data = json.loads(path.read_bytes())
            found[path.stem] = data["version"], data["deals"]
    return found


def migrate(match: Match, folder: Path, files: dict[str, tuple[str, int]]) -> None:
    """If one of these files is of this match, with today's checksums, make its folder from it."""
    for release, deals in sorted(set(files.values()), key=lambda each: -each[1]):
        for stem in files.keys() & set(_stems(match, release, deals)):
            if not (folder / JOURNAL).exists():
                path = folder.parent / f"{stem}.json"
                data = {"counts": [{}, {}], "trace": []} | json.loads(path.read_bytes())
                data["conduct"] = data["conduct"] or [Conduct("").to_dict()] * 2
                ours = [each.quick for each in match.lineup.entrants if not each.foreign]
                chunk = max(-(-deals // 32), 512 if ours and all(ours) else 4)  # as it was then
                traced = min(chunk, 8192 // match.lineup.rules.players, deals)
                data |= {"records": "", "traced": traced, "release": release, "version": 1}
                store = match.open(folder)
                store.fingerprints = [
                    dict.fromkeys(each.files, _LENIENT_CHAT) if each.at_once else each.files
                    for each in match.lineup.entrants
                ]
                store.begin(deals)
                store.add(range(deals), (Part.from_dict(data), None))
                path.rename(folder / path.name)


def _stems(match: Match, release: str, deals: int) -> Iterator[str]:
    """The names that such a file could have: a hash of the conditions, agents and checksums."""
    lineup = match.lineup
    conditions = vars(lineup.rules), deals, match.seed, lineup.terms, release
    for agents in itertools.product(*map(_keys, lineup.entrants)):
        yield f"{_digest(conditions)[:16]}-{_digest(agents)[:16]}"
        yield _digest(["durak-match-1", conditions, agents])[:20]


def _keys(entrant: Entrant) -> list[tuple[Any, ...]]:
    """Those releases summed up all of an agent's files, or only those that its spec names."""
    if not (spec := entrant.spec):
        return []
    files = list(entrant.fingerprint.values())
    sums = {combined(files), combined(files[:2]), combined(files[:1])}
    sums |= {_LENIENT_CHAT} if entrant.at_once else set()
    names, specs = {entrant.name, spec.text}, {spec.pinned, *sums, ""}
    if spec.policy:  # only search-v3 may still play as it did, which the replay shows
        over = spec.pinned.replace("search", "search-v3", 1)
        specs = {over, over.replace(",policy=ppo-v3", "")}
    keys = itertools.product(names, specs, {*sums, ""})
    return [key for key in keys if not sums.isdisjoint(key[1:])]


def _digest(data: object) -> str:
    return hashlib.sha256(json.dumps(data).encode()).hexdigest()
