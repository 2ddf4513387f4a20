"""A match or a league opens with its results. store_arena.py made them, with each release."""

import json
import shutil
from pathlib import Path

import pytest

from durak_agents import league, match
from durak_env import Record
from tests.released.store_arena import AGENTS, BOT, write_bot

pytestmark = pytest.mark.usefixtures("no_plots")
QUICK = "lowest", "random", BOT  # beside `ppo`, each of the bot's workers imports torch


def unpack(release):
    shutil.copytree(Path(__file__).with_name(release) / "arena", ".", dirs_exist_ok=True)
    write_bot()


def resumed(capsys, *agents, out="league", **options):
    result = league(*agents, out=out, resume=True, progress=True, workers=1, **options)
    return result, capsys.readouterr().err.partition(" matches are kept")[0]


def rates(matches):
    return {(each["agent"], each["opponents"][0]): each["durak_rate"] for each in matches}


@pytest.mark.parametrize(("release", "kept"), [("f41fffc", 3), ("ab7c395", 6)])
def test_a_league_keeps_the_matches_of_all_but_an_alias_that_has_moved_on(
    here, capsys, release, kept
):
    unpack(release)
    then = rates(json.loads(Path("league/league.json").read_text())["matches"])
    result, said = resumed(capsys, *AGENTS)
    old = rates(each.to_dict() for each in result.matches if each.version != "0.4.0")
    assert (said, len(old)) == (f"{kept} of 6", kept)
    assert old.items() <= then.items()


@pytest.mark.parametrize("release", ["f41fffc", "ab7c395"])
def test_a_league_takes_a_new_agent_and_more_deals(here, capsys, release):
    unpack(release)
    result, said = resumed(capsys, *QUICK)
    assert (said, resumed(capsys, *QUICK, "tactician")[1]) == ("3 of 3", "3 of 6")
    grown = resumed(capsys, *QUICK, deals=9)[0]
    for short, long in zip(result.matches, grown.matches, strict=True):
        assert (long.outcomes[:6] == short.outcomes).all()


@pytest.mark.parametrize("edit", [{"choice": -1}, {"comment": "  # an edit"}])
@pytest.mark.parametrize("release", ["f41fffc", "ab7c395"])
def test_an_entrant_that_was_edited_since_plays_again(here, capsys, release, edit):
    unpack(release)
    write_bot(**edit)
    assert resumed(capsys, *QUICK)[1] == "1 of 3"


def test_the_first_league_of_all_takes_a_new_agent(here, capsys):
    shutil.copytree(Path(__file__).with_name("f41fffc") / "league", "league")
    assert resumed(capsys, "lowest", "random", "tactician")[1] == "1 of 3"


def test_a_match_opens_and_grows(here):
    unpack("ab7c395")
    then, games = json.loads(Path("match/match.json").read_text()), Path("match/games.jsonl")
    records = games.read_text()
    opened = match(BOT, "random", out="match", resume=True, workers=1)
    assert json.loads(json.dumps(opened.to_dict())) == then | {"trusted_edits": []}
    grown = match(BOT, "random", deals=12, out="match", resume=True, workers=1)
    assert (grown.outcomes[:6] == opened.outcomes).all()
    assert (grown.version, games.read_text().startswith(records)) == ("0.3.0 and 0.4.0", True)
    assert len({each.start for each in Record.load_all(games)}) == 12
    write_bot(comment="  # from now on an edit is noticed")
    with pytest.raises(ValueError, match=r"ann/bot\.py changed"):
        match(BOT, "random", out="match", resume=True, workers=1)


def test_a_match_without_a_fingerprint_is_checked_by_its_moves(here):
    unpack("ab7c395")
    write_bot(choice=-1)
    with pytest.raises(ValueError, match="no longer plays as it did"):
        match(BOT, "random", out="match", resume=True, workers=1)


def test_the_results_of_a_search_stand_while_it_plays_as_it_did(here, capsys):
    unpack("ab7c395")
    agents = "search,budget=100", "lowest"
    assert match(*agents, out="search", resume=True).version == "0.3.0"
    assert resumed(capsys, *agents, out="searches")[1] == "1 of 1"
