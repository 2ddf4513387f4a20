"""Seeds keep their deals, tables their observations, and shipped networks their play."""

import json
from pathlib import Path

import pytest

import durak_env
from durak_env.game.observation import observation_version
from durak_env.notation import rules
from tests.released import measures

RELEASES = {
    path.stem: json.loads(path.read_text()) for path in Path(__file__).parent.glob("*.json")
}
FIRST, SECOND, THIRD = RELEASES["4c68aa5"], RELEASES["f41fffc"], RELEASES["ab7c395"]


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
