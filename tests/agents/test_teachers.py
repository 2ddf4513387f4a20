"""Data sets with a teacher's probabilities and the history, and learning from them."""

from pathlib import Path

import numpy as np
import pytest

import durak_agents
from durak_agents.learner.demonstrations import Recorded
from durak_env import Record, Rules, Views
from examples import expert_iteration
from tests.helpers import DATA, SMALL

pytestmark = pytest.mark.usefixtures("here")


class Torn:
    """Always plays its first legal move, though it gives the last three times the weight."""

    def act(self, view):
        return view.legal_moves()[0]

    def policy(self, view):
        weights = np.zeros(len(view.rules.moves))
        weights[np.flatnonzero(view.action_mask())[[0, -1]]] = 0.25, 0.75
        return weights


def decision_of(data, row):
    record = Record.from_json(data["record"][data["game"][row]].decode())
    return record, *list(record.decisions())[data["move_number"][row]]


def test_a_data_set_says_who_played_under_which_rules_and_how_each_move_was_weighed():
    rules, agent = Rules(players=3), durak_agents.load("ppo-v2")
    data = durak_agents.dataset("ppo-v2", "tactician", rules=rules, games=3, policy=True)
    for row in range(0, len(data["action"]), 5):
        record, view, move = decision_of(data, row)
        is_agent = record.players[view.seat] == "ppo-v2"
        assert (record.rules, is_agent) == (rules, data["is_agent"][row])
        assert np.array_equal(view.observation(), data["observation"][row])
        played = np.arange(len(rules.moves)) == rules.action_id(move)
        expected = agent.policy(view) if is_agent else played.astype(float)
        assert data["policy"][row] == pytest.approx(expected, abs=1e-5)


def test_imitation_reads_the_history_of_any_rows_that_are_kept():
    data = durak_agents.dataset("lowest", "random", games=4, history=True)
    rows = np.flatnonzero(~data["is_agent"])[::-7]
    np.savez("some.npz", **{k: v if k == "record" else v[rows] for k, v in data.items()})
    recorded = Recorded.load(Path("some.npz"), "random")
    assert [view.history for view in recorded.views] == [
        decision_of(data, row)[1].history for row in rows
    ]


def test_imitation_learns_the_probabilities_and_not_the_moves():
    data = durak_agents.dataset(Torn(), games=10, policy=True, out="torn.npz")
    student = durak_agents.train(
        imitate="torn.npz", steps=16_000, learning_rate=0.02, **SMALL
    ).agent
    rows = np.flatnonzero(data["is_agent"] & (data["game"] == 0))
    learnt = student.evaluate([decision_of(data, row)[1] for row in rows])[0]
    assert learnt[data["policy"][rows] == 0.75].mean() > 0.5
    assert 0.15 < learnt[data["policy"][rows] == 0.25].mean() < 0.35


class OwnNetwork(durak_agents.MoveScorer):
    """Stands for any network of a user's that reads the built-in features."""


@pytest.mark.parametrize("settings", [{}, {"network": OwnNetwork}], ids=["built-in", "own"])
def test_a_student_that_was_taught_without_history_plays_without_it(settings):
    first_release = Path(__file__).parents[1] / "released" / "4c68aa5" / "games.npz"
    student = durak_agents.train(imitate=first_release, steps=2048, **SMALL | settings).agent
    durak_agents.dataset("random", games=2, history=True, out="new.npz")
    views = Recorded.load(Path("new.npz")).views
    taught = student.evaluate(Views.without_history(views.states))[0]
    assert student.evaluate(views)[0].tolist() == taught.tolist()
    assert len(np.unique(taught)) > len(views)  # it has left uniform play


def test_records_give_the_choices_of_the_named_player_with_their_payoffs():
    durak_agents.match("lowest", "random", rules=Rules(3), deals=2, records="games.jsonl")
    expected = [
        (view.history, record.rules.action_id(move), record.replay().payoffs[view.seat])
        for record in Record.load_all("games.jsonl")
        for view, move in record.decisions()
        if record.players[view.seat] == "lowest" and len(view.legal_moves()) > 1
    ]
    recorded = Recorded.load(Path("games.jsonl"), "lowest")
    histories = [view.history for view in recorded.views]
    assert list(zip(histories, recorded.actions, recorded.payoffs, strict=True)) == expected
    assert recorded.targets.sum() == len(expected)


def test_several_files_are_all_imitated(durak, here):
    durak_agents.dataset("lowest", rules=Rules(3), games=3, history=True, out="three.npz")
    (here / "recipe.toml").write_text("steps = 1\ngames = 8\nwidth = 8\neval_deals = 0")
    status = durak("train", "--imitate", "three.npz", DATA / "record-v1.json", "recipe.toml")[0]
    tables = durak_agents.load("runs/run-1").config.tables
    assert (status, set(tables)) == (0, {Rules(3), Record.load(DATA / "record-v1.json").rules})


@pytest.mark.parametrize(
    ("name", "harm", "cause"),
    [
        ("policy", lambda policy: policy / 2, "row 0 must share out 1 among legal moves"),
        ("policy", lambda policy: policy[:, ::-1], "must share out 1 among legal moves"),
        ("policy", lambda policy: policy[1:], "must have the shape"),
        ("record", lambda records: records[1:], "keep that array whole"),
    ],
)
def test_arrays_that_do_not_fit_are_refused(name, harm, cause):
    data = durak_agents.dataset(Torn(), games=2, policy=True)
    np.savez("bad.npz", **data | {name: harm(data[name])})
    with pytest.raises(ValueError, match=rf"bad\.npz: .*{cause}"):
        durak_agents.train(imitate="bad.npz")


def test_probabilities_that_nobody_has_are_refused():
    with pytest.raises(ValueError, match="tactician has no method policy"):
        durak_agents.dataset("tactician", games=2, policy=True)
    with pytest.raises(ValueError, match="records hold no probabilities"):
        durak_agents.dataset(records=DATA / "record-v1.json", policy=True)


def test_a_round_of_expert_iteration_runs(trained, capsys):
    expert_iteration.main(str(trained.folder), games=2, passes=1, deals=3)
    assert "6 games on 3 deals" in capsys.readouterr().out
