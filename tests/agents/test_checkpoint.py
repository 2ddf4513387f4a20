import shutil

import numpy as np
import pytest
import torch

import durak_agents
from durak_agents.model.checkpoint import Checkpoint, network_from
from durak_agents.model.policy import in_torch
from durak_env import Game, Record, Rules, Views
from tests.helpers import DATA

STORED = DATA / "checkpoint-v1.pt"
FEATURES_1 = DATA / "features-v1"  # trained and exported by ab7c395, with features = 1
OWN = f"{FEATURES_1 / 'own.py'}:Own"


def test_version_1_opens_and_plays_as_it_did():
    expected = np.load(DATA / "checkpoint-v1-policy.npy")
    views = [view for view, _ in Record.load(DATA / "record-v1.json").decisions()]
    probabilities, values = durak_agents.load(STORED).evaluate(views)
    assert np.c_[probabilities.max(1), values] == pytest.approx(expected, abs=1e-4)


def test_version_1_resumes(here):
    shutil.copy(STORED, here / "checkpoint.pt")
    before = torch.load(STORED)["steps"]
    assert durak_agents.train(out=here, resume=True, steps=before + 1).steps > before


def test_version_1_keeps_the_opponents_that_its_aliases_stood_for(here):
    saved = torch.load(STORED)
    saved["config"]["opponents"] = ["ppo", "search,rollouts=8", "search,policy=a", "ppo-v1", "ppos"]
    torch.save(saved, "old.pt")
    pinned = "ppo-v1", "search-v1,rollouts=8", "search-v2,policy=a", "ppo-v1", "ppos"
    assert durak_agents.load("old.pt").config.opponents == pinned


def flipped(data):
    middle = data.index(b"data/0") + 200
    return data[:middle] + bytes([data[middle] ^ 1]) + data[middle + 1 :]


@pytest.mark.parametrize("damage", [lambda data: data[:-100], lambda _: b"", flipped])
def test_a_damaged_checkpoint_is_refused(tmp_path, damage):
    (tmp_path / "bot.pt").write_bytes(damage(STORED.read_bytes()))
    with pytest.raises(ValueError, match=r"bot\.pt: this is damaged"):
        durak_agents.load(tmp_path / "bot.pt")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda _: torch.nn.Linear(2, 2), "not a durak-rl checkpoint"),
        (lambda saved: saved["weights"], "not a durak-rl checkpoint"),
        (lambda saved: saved | {"version": 99}, "newer durak-rl"),
        (lambda saved: saved | {"observation_version": 99}, "newer durak-rl"),
        (lambda saved: saved | {"features_version": 99}, "newer durak-rl"),
        (lambda saved: saved | {"weights": {}}, "do not fit"),
        (
            lambda saved: saved | {"config": saved["config"] | {"network": "a:B"}},
            "never causes an import",
        ),
    ],
)
def test_a_foreign_checkpoint_is_refused(tmp_path, change, cause):
    torch.save(change(torch.load(STORED)), tmp_path / "bot.pt")
    with pytest.raises(ValueError, match=cause):
        durak_agents.load(tmp_path / "bot.pt")


def test_a_policy_warns_at_a_new_table_and_refuses_another_deck(trained):
    agent, game = durak_agents.load(trained.folder), Game(Rules(players=3), 0)
    with pytest.warns(UserWarning, match="not trained on this table"):
        assert game.is_legal(agent.act(game.view(game.to_move)))
    with pytest.raises(ValueError, match="durak train --deck-size 52"):
        durak_agents.match(agent, "random", rules=Rules(deck_size=52))


def test_a_policy_is_greedy_unless_given_a_temperature(trained):
    game = Game(seed=0)
    view = game.view(game.to_move)
    greedy, warm = (durak_agents.load(f"{trained.folder}{more}") for more in ("", ",temperature=1"))
    assert set(greedy.act_batch([view] * 50)) == {greedy.policy(view).argmax()}
    counts = np.bincount(warm.act_batch([view] * 4000), minlength=111)
    assert counts / 4000 == pytest.approx(warm.policy(view), abs=0.03)
    assert not counts[view.action_mask() == 0].any()


def test_a_network_whose_logits_are_nan_neither_plays_nor_hints(durak, here):
    saved = torch.load(STORED)
    saved["weights"]["score.weight"].fill_(torch.nan)
    torch.save(saved, "bot.pt")
    for words in (
        ["match", "bot.pt", "random"],
        ["hint", DATA / "view-v1.toml", "--agent", "bot.pt"],
    ):
        status, out, err = durak(*words)
        assert (status, out, "are NaN or infinite" in err) == (2, "", True)


def test_version_2_plays_as_it_did_and_resumes(here):
    """With features of version 2, which read the history."""
    views = [view for view, _ in Record.load(DATA / "record-v1.json").decisions()]
    probabilities, values = durak_agents.load(DATA / "checkpoint-v2.pt").evaluate(views)
    expected = np.load(DATA / "checkpoint-v2-policy.npy")
    assert np.c_[probabilities.max(1), values] == pytest.approx(expected, abs=1e-4)
    shutil.copy(DATA / "checkpoint-v2.pt", here / "checkpoint.pt")
    run = durak_agents.train(out=here, resume=True, steps=4097, progress=False)
    assert (run.steps, run.agent.config.algorithm) == (4096 + 128, "mmd")


@pytest.mark.parametrize(
    ("settings", "trusted"),
    [
        ({}, True),
        ({"algorithm": "MMD, kl=0.2"}, True),
        ({"algorithm": "durak_agents.algorithms.ppo:PPO"}, True),
        ({"reward": "mine:shed"}, False),
        ({"value_weight": 0.0}, False),
        ({"algorithm": "imitation"}, False),
        ({"algorithm": "ppo:Mine"}, False),
    ],
)
def test_values_are_trusted_only_if_they_were_fitted_to_the_payoff(here, settings, trusted):
    saved = torch.load(DATA / "checkpoint-v2.pt")
    torch.save(saved | {"config": saved["config"] | settings}, "old.pt")
    old = durak_agents.load("old.pt")
    Checkpoint.of(old.network, old.settings).save(here / "new.pt")
    assert old.has_values == durak_agents.load("new.pt").has_values == trusted


@pytest.mark.parametrize("vouched", [False, True])
def test_the_values_of_a_users_own_loop_are_trusted_only_on_the_users_word(here, vouched):
    policy = durak_agents.Policy.of(durak_agents.load(STORED).network)
    policy.has_values |= vouched
    policy.save("bot.pt")
    assert durak_agents.load("bot.pt").has_values == vouched


@pytest.mark.parametrize("samples_after", [0, 200])
def test_a_sampled_move_depends_on_its_turns_number_and_not_on_its_row(samples_after):
    agent = durak_agents.load(f"{STORED},temperature={1 if samples_after else 0}")
    agent.samples_after, views = samples_after, Views.of([Game(seed=0, leader=0).view(0)] * 60)
    views.turns = np.arange(60) * 7
    moves = agent.act_batch(views)
    assert len(set(moves)) > 1
    assert (agent.act_batch(views[::-3]) == moves[::-3]).all()


def outputs_of(agent):
    views = [view for view, _ in Record.load(DATA / "record-v1.json").decisions()]
    probabilities, values = agent.evaluate(views)
    return np.c_[probabilities.max(1), values]


@pytest.mark.parametrize("spec", ["cards.pt", "cards.onnx", f"own.pt,network={OWN}"])
def test_what_read_version_1_of_the_features_plays_as_it_did(spec):
    expected = np.load(FEATURES_1 / "outputs.npz")[spec.partition(".")[0]]
    agent = durak_agents.load(f"{FEATURES_1}/{spec}")
    assert outputs_of(agent) == pytest.approx(expected, abs=1e-3)
    assert not agent.reads_history
    assert not agent.has_values  # these files do not say what their values were fitted to


@pytest.mark.parametrize(
    ("spec", "features"),
    [(STORED, 2), (FEATURES_1 / "cards.pt", 2), (FEATURES_1 / f"own.pt,network={OWN}", 1)],
)
def test_a_run_from_older_features_starts_by_playing_the_same(here, spec, features):
    before = durak_agents.load(spec)
    network = network_from(before.network, before.settings)
    Checkpoint.of(network, before.settings).save(here / "new.pt")
    after = durak_agents.load("new.pt" if features == 2 else f"new.pt,network={OWN}")
    assert after.network.shape.features == features
    assert outputs_of(in_torch(after)) == pytest.approx(outputs_of(in_torch(before)), abs=1e-5)
