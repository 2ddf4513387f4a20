import json

import pytest

from durak_agents import league, match, style
from durak_env import Record, Rules

TEAMS = Rules(players=4, teams=True)


@pytest.mark.parametrize("players", [4, 6])
def test_equal_teams_are_even_on_every_deal(players):
    result = match("lowest", "lowest", rules=Rules(players, teams=True), deals=30)
    assert result.outcomes.shape == (30, 2)
    assert result.outcomes.mean(1).tolist() == [0.5] * 30
    assert "an even match gives 50.0%" in str(result)


@pytest.mark.parametrize(
    ("others", "second_game"),
    [
        (["random"], ("random", "lowest", "random", "lowest")),
        (["random", "tactician", "random"], ("random", "lowest", "random", "tactician")),
    ],
)
def test_the_agent_loses_with_its_team(here, others, second_game):
    result = match("lowest", *others, rules=TEAMS, deals=10, records="games.jsonl")
    records = list(Record.load_all("games.jsonl"))
    assert records[1].players == second_game
    assert (result.opponents, result.partners) == (("random", "random"), second_game[3:])
    for record, outcome in zip(records, result.outcomes.flat, strict=True):
        losers = [record.players[seat] for seat in record.replay().losers]
        assert outcome == ("lowest" in losers if losers else 0.5)


@pytest.mark.parametrize("named", [2, 4])
def test_team_mates_share_no_memory(named):
    class Gossip:
        def __init__(self):
            self.seats = set()

        def act(self, view):
            self.seats.add(view.seat)
            assert self.seats & set(view.side(view.seat)) == {view.seat}
            return view.legal_moves()[0]

    assert match(*[Gossip()] * named, rules=TEAMS, deals=2).durak_rate == 0.5


def test_a_league_of_teams_plays_each_pair_once():
    result = league("random", "lowest", "tactician", rules=TEAMS, deals=100)
    assert (len(result.matches), result.agents[-1]) == (3, "random")
    assert (result.cross_table + result.cross_table.T == 1).all()


def test_style_counts_both_seats_of_a_team():
    options = {"rules": TEAMS, "deals": 3, "nodes": 1}
    assert style("lowest", **options).habits == style(*["lowest"] * 4, **options).habits


def test_the_flag_for_teams_seats_four(durak):
    result = json.loads(durak("match", "lowest", "random", "--teams", "--deals", 3, "--json")[1])
    assert (result["rules"]["players"], result["games"]) == (4, 6)
