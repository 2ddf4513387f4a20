import threading
from concurrent.futures import CancelledError

import pytest

from durak_agents.table import limits
from durak_agents.table.bots import Bots
from durak_agents.table.mistakes import solved
from durak_agents.table.review import choices_of, review
from durak_env import Game, Record, Rules
from tests.helpers import DATA, position

pytestmark = pytest.mark.filterwarnings("ignore:.*not trained on this table")


@pytest.fixture(scope="module")
def bots():
    return Bots(["ppo-v2"])


@pytest.fixture(autouse=True)
def few_playouts_and_no_hurry(monkeypatch):
    monkeypatch.setattr(limits, "REVIEW_PLAYOUTS", 16)
    monkeypatch.setattr(limits, "REVIEW_SECONDS", 3600)
    monkeypatch.setattr(limits, "JUDGING_SECONDS", 3600)


def test_the_playouts_from_the_first_move_are_played_to_the_end(bots):
    found = review(Game(Rules(players=6), seed=1).record(), bots)
    losses = [chance * found["tries"] for chance in found["frames"][0]["chances"]]
    assert (found["tries"], found["played_by"]) == (16, "ppo-v2")
    assert losses == pytest.approx([round(each) for each in losses], abs=0.01)
    assert 12 <= round(sum(losses)) <= 16  # draws are rare


def test_an_unwanted_review_stops(bots):
    unwanted = threading.Event()
    unwanted.set()
    with pytest.raises(CancelledError):
        review(Game(seed=1).record(), bots, unwanted)


def test_a_draw_is_nobodys_loss(bots):
    game = position("7D", "8D", moves=["attack 7D", "beat 8D"])
    assert review(game.record(), bots)["frames"][-1]["chances"] == [0, 0]


def test_team_mates_share_their_chance_though_one_is_out(bots):
    moves = ["attack 6D", "beat 7D", "pass"]
    game = position("6D", "7D 8S 9S", "6C 7C 8C", "AS KS", moves=moves, teams=True)
    chances = review(game.record(), bots)["frames"][-1]["chances"]
    assert chances[:2] == chances[2:]
    assert chances[0] > 0.5


def test_a_policy_that_is_too_slow_gives_way_to_a_quick_bot_and_the_review_says_so(
    bots, monkeypatch
):
    monkeypatch.setattr(limits, "REVIEW_SECONDS", 0)
    found = review(Game(seed=1).record(), bots)
    assert found["played_by"].startswith("tactician")
    assert sum(found["frames"][0]["chances"]) > 0.7


def test_a_hard_endgame_leaves_the_solver_time_for_the_easy_moves():
    values = solved(choices_of(Record.load(DATA / "hard-endgame.json")), threading.Event())
    assert "win" in values[100].values()


def test_a_costly_move_is_found_before_the_endgame_from_that_seats_knowledge_alone(bots):
    def reviewed(rival, stock, move):
        game = position("6D 7D", rival, stock=stock, leader=1, moves=["attack 6C", move])
        return review(game.record(), bots)["frames"][1]["mistake"]

    found = reviewed("6C 9H TH", "JC JD 7S", "take")
    assert found["better"] != "take"
    assert found["cost"] > max(0.05, found["margin"])
    assert reviewed("6C JC JD", "9H TH 7S", "take") == found
    assert reviewed("6C 9H TH", "JC JD 7S", found["better"]) is None


def test_a_move_that_only_the_networks_values_dislike_is_no_mistake(bots):
    game = position("9C AS", "6C 9H TH", stock="7C 8C QS", leader=1, moves=["attack 6C", "take"])
    assert review(game.record(), bots)["frames"][1]["mistake"] is None
