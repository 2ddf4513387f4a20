"""Training beside partners, and leagues of teams."""

import csv

import numpy as np
import pytest

import durak_agents
from durak_agents import Mixture, league, match, train
from durak_env import Rules
from tests.agents.test_own_networks import SMALL

TEAMS = {"players": 4, "teams": True}


class Watching(durak_agents.PPO):
    defaults = {"keep": 1}  # noqa: RUF012

    def prepare(self, rollouts, random):
        places.update(
            *(((t.seats - t.games) % self.config.rules[0]["players"]).tolist() for t in rollouts)
        )
        return super().prepare(rollouts, random)


class Counting:
    def __init__(self):
        self.moves = 0

    def act(self, view):
        self.moves += 1
        return view.legal_moves()[0]


places = set()


@pytest.mark.parametrize(
    ("settings", "own"),
    [
        ({"players": 4}, {0, 1}),
        ({"players": 6}, {0, 1}),
        ({"players": 4, "opponents": ["random"], "opponent_share": 1}, {0}),
    ],
)
def test_the_learner_has_one_seat_of_a_team_and_the_partners_the_others(here, settings, own):
    places.clear()
    partners = [Counting(), Mixture({Counting(): 1, "lowest": 1})]
    train(algorithm=Watching, teams=True, partners=partners, **SMALL | settings | {"steps": 2048})
    assert places == own
    assert partners[0].moves > 100
    assert partners[1].agents[0].agent.moves > 20


def test_the_curves_are_measured_beside_the_partners_who_stay_on_resuming(here):
    settings = SMALL | TEAMS | {"eval_deals": 30, "out": "run"}
    run = train(partners=["tactician", "random"], **settings)
    seed = durak_agents.runs.strength.stream(0, "evaluation")
    rates = [
        match(run.agent, "lowest", each, "lowest", teams=True, deals=30, seed=seed).durak_rate
        for each in ("tactician", "random")
    ]
    assert run.metrics["durak_rate/lowest"][1][-1] == pytest.approx(np.mean(rates))
    assert train(resume=True, out="run", steps=512).agent.config.partners == ("tactician", "random")
    with pytest.raises(ValueError, match="partners cannot change in a resumed run"):
        train(resume=True, out="run", steps=768, partners="random")


def test_a_users_partner_is_named_again_and_an_edit_to_it_is_noticed(here, restart):
    (here / "mate.py").write_text("class Mate:\n  def act(self, v): return v.legal_moves()[0]\n")
    train(partners="mate:Mate", out="run", **SMALL | TEAMS)
    with pytest.raises(ValueError, match="name it again with --partners mate:Mate"):
        train(resume=True, out="run", steps=512)
    (here / "mate.py").write_text("class Mate:\n  def act(self, v): return v.legal_moves()[-1]\n")
    restart()
    with pytest.raises(ValueError, match=r"mate\.py"):
        train(resume=True, out="run", steps=512, partners="mate:Mate")


def test_partners_need_teams_and_a_run_that_can_use_them(here):
    with pytest.raises(ValueError, match="partners need teams"):
        train(partners=["lowest"], players=4)
    with pytest.raises(ValueError, match="no partners"):
        durak_agents.exploit("lowest", partners=["lowest"], **TEAMS)


@pytest.mark.usefixtures("no_plots")
def test_a_league_of_teams_is_their_matches(here):
    entrants = ("tactician", "random"), ["lowest", "tactician"], "lowest"
    table = league(*entrants, deals=40, out="lg", on_error="forfeit", **TEAMS)
    row, column = map(table.agents.index, ("lowest + tactician", "tactician + random"))
    terms = {"teams": True, "deals": 40, "on_error": "forfeit"}
    seatings = ("tactician", "tactician", "random"), ("random", "tactician", "tactician")
    rate = np.mean([match("lowest", *others, **terms).durak_rate for others in seatings])
    assert (table.cross_table[row, column], table.cross_table[column, row]) == (rate, 1 - rate)
    assert table.agents[-1] == "tactician + random"
    assert [each.name for each in table.conduct] == list(table.agents)
    with (here / "lg/standings.csv").open() as file:
        assert [row["place"] for row in csv.DictReader(file)] == ["1", "2", "3"]
    again = league(*entrants[::-1], out="lg", resume=True, on_error="forfeit", **TEAMS)
    assert (again.cross_table == table.cross_table).all()
    assert not (here / "lg/earlier-1").exists()


@pytest.mark.usefixtures("no_plots")
def test_the_command_enters_teams(durak):
    words = "league", "random", "--teams", "--team", "lowest", "tactician", "--deals", 4
    assert "lowest + tactician" in durak(*words)[1]


@pytest.mark.parametrize(
    ("rules", "team", "message"),
    [
        (Rules(4), ("lowest", "random"), "needs rules with teams"),
        (Rules(6, teams=True), ("lowest", "random"), "has 3 agents at 6 seats, not 2"),
        (Rules(4, teams=True), ("lowest", "random"), "entered twice"),
    ],
)
def test_a_team_that_does_not_fit_is_refused(rules, team, message):
    with pytest.raises(ValueError, match=message):
        league(team, team[::-1], rules=rules)


def test_the_tools_take_options_of_the_rules():
    classic = Rules.preset("classic", players=4, teams=True)
    assert match("random", "lowest", deals=1, preset="classic", teams=True).rules == classic
    assert match("random", "lowest", "lowest", deals=1, deck_size=24).rules == Rules(3, 24)
    assert match("random", "lowest", rules=Rules(3), deals=1, deck_size=24).rules == Rules(3, 24)
    assert durak_agents.style("random", deals=1, nodes=1, players=3).rules == Rules(3)
    assert durak_agents.dataset("random", games=1, deck_size=24)["mask"].shape[1] == 75
    with pytest.raises(ValueError, match="did you mean 'players'"):
        match("random", "lowest", player=3)
