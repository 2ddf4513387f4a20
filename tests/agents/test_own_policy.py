import io
import json
import shutil

import numpy as np
import pytest

import durak_agents
from durak_agents.search.search import Search
from durak_agents.table.bots import Bots
from durak_agents.table.review import review
from durak_env import Game, Rules
from durak_env.batch.agent import adapt
from examples.my_policy import Thrifty
from tests.helpers import DATA, ROOT, position


class Historian(Thrifty):
    """Insists on a history that accounts for every card that has left the hands."""

    asked = 0

    def policy(self, view):
        self.asked += 1
        played = {move.card for _, move in view.history}
        assert {*view.attacks, *view.beats, *view.discards} <= played
        assert not view.history or view.history[0][1].kind == "attack"
        return super().policy(view)


class Fixed(Thrifty):
    def __init__(self, answer):
        self.answer = answer

    def policy(self, view):
        return self.answer(view.action_mask().astype(float))


def played_until(stop):
    game = Game(Rules(deck_size=24), seed=2)
    while not game.over and not stop(game):
        game.play(Thrifty().act(game.view(game.to_move)))
    return game


def test_the_example_gives_hints(durak, here):
    shutil.copy(ROOT / "examples/my_policy.py", here)
    out = json.loads(
        durak("hint", DATA / "view-v1.toml", "--agent", "my_policy:Thrifty", "--json")[1]
    )
    assert list(out["moves"]) == ["transfer 7C", "beat 9D", "beat 6S", "take"]
    assert all(0 < chance < 1 for chance in out["durak_chance"].values())


def test_rollouts_of_a_users_policy_know_a_certain_ending():
    advice = durak_agents.hint(position("7D", "9D", moves=["attack 7D"]), Thrifty())
    assert advice.durak_chance == {"beat 9D": 0.5, "take": 1}


def test_search_shows_a_users_policy_whole_histories():
    game = played_until(lambda game: game.discards and len(game.legal_moves()) > 3)
    agent = Historian()
    assert game.is_legal(Search(agent, budget=1200).act(game.view(game.to_move)))
    assert agent.asked > 100


@pytest.mark.kernels
def test_a_review_asks_the_users_policy(monkeypatch):
    monkeypatch.setattr("durak_agents.table.limits.REVIEW_SECONDS", 0.2)
    record = played_until(lambda game: False).record()
    found, view = review(record, Bots([Historian()])), next(record.decisions())[0]
    assert found["adviser"] == "Historian"
    assert max(found["frames"][0]["advice"].values()) == pytest.approx(Thrifty().policy(view).max())


def test_a_faulty_policy_does_not_end_a_game_in_the_terminal(durak, here, monkeypatch):
    source = "class Bot:\n act = lambda _, view: view.legal_moves()[0]\n policy = lambda *_: 1 / 0"
    (here / "faulty.py").write_text(source)
    monkeypatch.setattr("sys.stdin", io.StringIO("1\n"))
    status, out, _ = durak("play", "faulty:Bot", "--hints", "--seed", 0)
    assert status == 0
    assert "ZeroDivisionError: division by zero; this arose in " in out
    assert "faulty.Bot.policy(view)" in out


def test_moves_are_drawn_by_their_probabilities():
    game = Game(seed=0)
    view = game.view(game.to_move)
    actions = adapt(Thrifty()).as_policy().act_batch([view] * 2000)
    shares = np.bincount(actions, minlength=len(view.rules.moves)) / len(actions)
    assert shares == pytest.approx(Thrifty().policy(view), abs=0.04)


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (lambda mask: mask[1:], "must return 111 probabilities"),
        (lambda mask: None, "must return 111 probabilities"),
        (lambda mask: mask * np.nan, "not finite"),
        (lambda mask: -mask, "negative"),
        (lambda mask: np.ones(111) / 111, "illegal move"),
        (lambda mask: mask, "do not add up to 1"),
    ],
)
def test_a_bad_answer_names_the_users_class(answer, cause):
    with pytest.raises(ValueError, match=rf"Fixed\.policy\(view\) .*{cause}"):
        durak_agents.hint(Game(seed=0), Fixed(answer))


def test_an_error_in_a_users_policy_keeps_its_type():
    with pytest.raises(AttributeError, match=r"arose in .*Fixed\.policy\(view\)"):
        durak_agents.hint(Game(seed=0), Fixed(lambda mask: mask.nothing))


def test_an_agent_without_a_policy_gives_no_hints():
    with pytest.raises(ValueError, match=r"lowest has no method policy\(view\)"):
        durak_agents.hint(Game(seed=0), "lowest")
