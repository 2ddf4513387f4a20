"""Programs from a released version keep working, and seeds keep their meaning."""

import json
from pathlib import Path

import gymnasium
import pytest

import durak_env
from durak_env.game.observation import observation_version
from durak_env.notation import rules
from tests.helpers import DATA
from tests.released import measures

RELEASES = {
    path.stem: json.loads(path.read_text()) for path in Path(__file__).parent.glob("*.json")
}
FIRST, SECOND = RELEASES["4c68aa5"], RELEASES["f41fffc"]
THIRD = json.loads((DATA / "players-v3.json").read_text())
TEAMS_AND_A_SMALL_DECK = [durak_env.Rules(4, teams=True), durak_env.Rules(deck_size=24)]
each_release = pytest.mark.parametrize("released", [FIRST, SECOND], ids=["4c68aa5", "f41fffc"])


@pytest.fixture(scope="module")
def now(trained, tmp_path_factory):
    return measures.interface(measures.results(trained, tmp_path_factory.mktemp("results")))


@each_release
def test_every_name_takes_the_arguments_that_it_took(now, released):
    for name, before in released["interface"].items():
        assert name in now
        kept = {argument: (kind, required) for argument, kind, required in now[name]}
        for place, (argument, kind, required) in enumerate(before):
            assert kept[argument][0] == kind, (name, argument)
            assert required or not kept.pop(argument)[1], (name, argument)
            kept.pop(argument, None)
            if "POSITIONAL" in kind:
                assert now[name][place][0] == argument, name
        assert not any(required for _, required in kept.values()), name


@each_release
def test_every_command_takes_the_flags_that_it_took(released):
    now = measures.flags()
    for command, before in released["flags"].items():
        assert set(before) <= set(now[command]), command


def test_a_seed_keeps_its_deal():
    assert measures.deals() == FIRST["deals"]
    assert measures.deals(measures.later_tables()) == SECOND["deals"]


def test_a_seeded_match_keeps_its_outcomes():
    assert measures.outcomes() == FIRST["outcomes"]
    assert measures.outcomes(measures.later_tables()) == SECOND["outcomes"]


def test_a_view_keeps_its_observation():
    seen = measures.observations() + measures.observations(measures.later_tables())
    for now, before in zip(seen, FIRST["observations"] + SECOND["observations"], strict=True):
        assert now == pytest.approx(before, abs=2e-5)


@pytest.mark.filterwarnings("ignore:.*not trained on this table")
@pytest.mark.parametrize("name", ["ppo-v1", "ppo-v2", "ppo-v3"])
def test_a_versioned_policy_keeps_its_probabilities(name):
    released = (FIRST | SECOND | THIRD)[name]
    for now, before in zip(measures.probabilities(name), released, strict=True):
        assert now == pytest.approx(before, abs=1e-3)


@pytest.mark.filterwarnings("ignore:.*not trained on this table")
@pytest.mark.parametrize(
    ("spec", "tables", "released"),
    [
        ("search-v1", measures.TABLES[:3], FIRST["search"]),
        ("search-v2", measures.TABLES[:3], SECOND["search"]),
        ("search-v3", measures.TABLES[:3], THIRD["search"]),
        ("search-v3,budget=1600", TEAMS_AND_A_SMALL_DECK, THIRD["elsewhere"]),
    ],
)
def test_a_versioned_search_keeps_its_moves(spec, tables, released):
    pairs = zip(measures.moves(spec, tables), released, strict=True)
    assert sum(now != before for now, before in pairs) <= 1  # another CPU may round a near tie


@pytest.mark.parametrize("make", [durak_env.env, lambda: gymnasium.make("durak_env:Durak-v0")])
def test_reset_takes_an_empty_list_of_options(make):
    one, other = make(), make()
    one.reset(seed=3, options=[])
    other.reset(seed=3)
    assert one.unwrapped.game.record() == other.unwrapped.game.record()


def test_an_option_that_is_newer_than_a_format_cannot_be_written_in_it(monkeypatch):
    monkeypatch.setitem(rules.SINCE, "show_trump", 3)
    monkeypatch.setitem(rules.LATER_OPTIONS, "show_trump", False)
    without, having = (
        json.loads(durak_env.Game(rules.Rules(show_trump=shown)).record().to_json())
        for shown in (False, True)
    )
    assert (without["version"], "show_trump" in without["rules"]) == (1, False)
    assert (having["version"], having["rules"]["show_trump"]) == (3, True)
    assert observation_version(rules.Rules(show_trump=True)) == 3
