"""What a release stored opens, and goes on. store.py made the files, with that release."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import durak_agents
from durak_env import Rules
from tests.helpers import DATA, SMALL
from tests.released import measures
from tests.released.store import OWN, TINY, flat_weights, go_on, write_own_files

PPO_THEN = {"4c68aa5": "ppo-v1", "f41fffc": "ppo-v2", "ab7c395": "ppo-v3"}
pytestmark = pytest.mark.filterwarnings("ignore:.*not trained on this table")


@pytest.fixture(params=PPO_THEN)
def release(request, here):
    """Copies its files to the working folder."""
    shutil.copytree(Path(__file__).with_name(request.param), here, dirs_exist_ok=True)
    if request.param == "4c68aa5":
        shutil.copytree(DATA / "run-v1", "run")
    return request.param


def stored_by(*releases):
    return pytest.mark.parametrize("release", releases, indirect=True)


def test_a_stored_run_goes_on_as_it_would_have(release):
    start, expected = flat_weights(durak_agents.load("run")), np.load("run-resumed.npy")
    run = go_on("run")
    error = np.linalg.norm(flat_weights(run.agent) - expected)
    assert error < 0.1 * np.linalg.norm(expected - start)
    steps = run.metrics["losses/entropy"][0]
    assert steps.tolist() == list(range(steps[0], run.steps + 1, steps[0]))


def test_a_stored_study_takes_a_new_seed_with_the_settings_of_its_fellows(release):
    before = Path("study/seed-0/checkpoint.pt").read_bytes()
    study = durak_agents.train_seeds(seeds=3, out="study", steps=256, **TINY)
    first, _, new = (run.agent for run in study.runs)
    assert new.config.replace(seed=0, out=first.config.out) == first.config
    assert (new.config.seed, new.config.opponents) == (2, (PPO_THEN[release],))
    assert new.network.shape == first.network.shape
    assert Path("study/seed-0/checkpoint.pt").read_bytes() == before
    with pytest.raises(ValueError, match=r"already holds a run with clip = 0\.2"):
        durak_agents.train_seeds(out="study", steps=256, clip=0.1, **TINY)


def test_a_stored_response_goes_on_against_its_agent(release):
    found = durak_agents.exploit(PPO_THEN[release], out="exploit", resume=True, steps=512, deals=1)
    assert (found.run.steps, found.run.agent.config.opponents) == (512, (PPO_THEN[release],))


@stored_by("4c68aa5", "f41fffc")
def test_what_was_stored_against_an_older_ppo_does_not_go_on_against_todays(release):
    with pytest.raises(ValueError, match=f"trained against {PPO_THEN[release]}"):
        durak_agents.exploit("ppo", out="exploit", resume=True, steps=512, deals=1)
    with pytest.raises(ValueError, match=f"ppo was {PPO_THEN[release]}"):
        durak_agents.train(out="study/seed-0", resume=True, opponents="ppo")
    with pytest.raises(ValueError, match=f"holds a run with opponents = .*{PPO_THEN[release]}"):
        durak_agents.train_seeds(out="study", opponents="ppo")


@stored_by("ab7c395")
@pytest.mark.parametrize("file", [None, "bonus.py", "start.toml", "exploit/checkpoint.pt"])
def test_a_stored_run_is_held_to_the_checksums_that_it_has(release, file):
    write_own_files()
    if file == "exploit/checkpoint.pt":
        shutil.copy("study/seed-0/checkpoint.pt", file)
    elif file:
        Path(file).write_text(Path(file).read_text().replace("+ 1", "+ 2").replace("7D", "8D"))
    if file:
        with pytest.raises(ValueError, match=f"{file} changed"):
            durak_agents.train(out="own", resume=True, steps=512, **OWN)
    run = durak_agents.train(out="own", resume=True, steps=512, trust_edits=bool(file), **OWN)
    assert (run.steps, run.trusted_edits) == (512, (file,) if file else ())


@stored_by("ab7c395")
def test_a_stored_recipe_that_names_features_trains(release):
    with pytest.warns(UserWarning, match="features is not a setting"):
        config = durak_agents.train("recipe.toml", steps=1, **SMALL).agent.config
    assert (config.card_width, config.optimizer) == (0, "muon")


def test_a_stored_data_set_is_what_its_seed_gives_and_can_be_imitated(release):
    stored, now = np.load("games.npz"), durak_agents.dataset("lowest", games=2, seed=0)
    assert all(np.array_equal(stored[name], now[name]) for name in stored)
    assert durak_agents.train(imitate="games.npz", steps=1, **SMALL).steps == 1024


@stored_by("f41fffc", "ab7c395")
def test_a_stored_export_plays_as_its_run(release):
    views = measures.views(Rules(deck_size=8, hand_size=3, max_bouts=30), every=1)
    exported, trained = (durak_agents.load(spec).evaluate(views) for spec in ("run.onnx", "run"))
    assert np.column_stack(exported) == pytest.approx(np.column_stack(trained), abs=1e-4)
