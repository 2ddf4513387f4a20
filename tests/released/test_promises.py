"""Programs and files from a released version keep working, and seeds keep their meaning."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

import durak_agents
from tests.helpers import DATA
from tests.released import measures

RELEASED = json.loads(Path(__file__).with_name("0.1.0.json").read_text())


def test_every_name_takes_the_arguments_that_it_took(trained):
    now = measures.interface(measures.results(trained))
    for name, before in RELEASED["interface"].items():
        assert name in now
        kept = {argument: (kind, required) for argument, kind, required in now[name]}
        for place, (argument, kind, required) in enumerate(before):
            assert kept[argument][0] == kind, (name, argument)
            assert required or not kept.pop(argument)[1], (name, argument)
            kept.pop(argument, None)
            if "POSITIONAL" in kind:
                assert now[name][place][0] == argument, name
        assert not any(required for _, required in kept.values()), name


def test_every_command_takes_the_flags_that_it_took():
    now = measures.flags()
    for command, before in RELEASED["flags"].items():
        assert set(before) <= set(now[command]), command


def test_a_seed_keeps_its_deal():
    assert measures.deals() == RELEASED["deals"]


def test_a_seeded_match_keeps_its_outcomes():
    assert measures.outcomes() == RELEASED["outcomes"]


def test_a_view_keeps_its_observation():
    for now, before in zip(measures.observations(), RELEASED["observations"], strict=True):
        assert now == pytest.approx(before, abs=2e-5)


@pytest.mark.filterwarnings("ignore:.*not trained on this table")
def test_ppo_v1_keeps_its_probabilities():
    for now, before in zip(measures.probabilities("ppo-v1"), RELEASED["ppo-v1"], strict=True):
        assert now == pytest.approx(before, abs=1e-3)


@pytest.mark.filterwarnings("ignore:.*not trained on this table")
def test_search_v1_keeps_its_moves():
    pairs = zip(measures.moves("search-v1"), RELEASED["search"], strict=True)
    assert sum(now != before for now, before in pairs) <= 1  # another CPU may round a near tie


def flat_weights(network):
    return torch.nn.utils.parameters_to_vector(network.parameters()).detach().numpy()


def test_a_stored_run_goes_on_as_it_would_have(here):
    """The new seed deals new games, so the outcome rests on the method and the optimiser."""
    shutil.copytree(DATA / "run-v1", "run")
    start = flat_weights(durak_agents.load("run").network)
    run = durak_agents.train(out="run", resume=True, steps=6144, seed=1, progress=False)
    expected = np.load(DATA / "run-v1-resumed.npy")
    error = np.linalg.norm(flat_weights(run.agent.network) - expected)
    assert error < 0.1 * np.linalg.norm(expected - start)
    assert run.metrics["losses/entropy"][0].tolist() == list(range(1024, 6145, 1024))
