import io
import shutil
import sys

import pytest

from durak_agents import cli, league, load
from durak_agents.registry import ALIASES, Spec, built_in
from tests.helpers import DATA


@pytest.mark.parametrize("spec", ["ppo", "ppo,temperature=1", "search,policy=ppo"])
def test_a_name_of_both_a_run_and_a_built_in_agent_is_refused(here, spec):
    shutil.copytree(DATA / "run-v1", "ppo")
    with pytest.raises(ValueError, match=r"write \./ppo for your run.*write ppo-v3"):
        load(spec)
    with pytest.raises(ValueError, match="both a built-in agent and a run"):
        league(spec, "lowest", snapshots=True)
    assert load("./ppo").checksum != load("ppo-v3").checksum == built_in("ppo").checksum
    assert load("search").checksum == load("ppo-v3").checksum


@pytest.mark.parametrize("option", ["rollouts=192", "depth=3", "nodes=9"])
def test_no_option_makes_a_search_another_agent(option):
    with pytest.raises(ValueError, match="unknown option"):
        load(f"search,{option}")


@pytest.mark.parametrize(
    ("stored", "now"),
    [
        ("search-v1", "search,policy=ppo-v1"),
        ("search-v2,rollouts=8,policy=ppo-v1", "search,policy=ppo-v1"),
        ("search-v3,budget=100", "search,policy=ppo-v3,budget=100"),
    ],
)
def test_a_stored_search_loads_as_the_search_over_its_policy_and_says_so(stored, now):
    with pytest.warns(UserWarning, match=f"{now} plays for it"):
        agent = load(stored)
    assert (agent.name, agent.checksum) == (now, load(now).checksum)


@pytest.mark.parametrize("folder", ["lr=1,seed=2", "ppo,old", "a, b=1/run"])
def test_a_folder_with_a_comma_takes_options(here, folder):
    (here / folder).mkdir(parents=True)
    (here / folder / "bot.py").touch()
    for name, text, options in [
        (folder, "", {}),
        (folder, ",temperature=1", {"temperature": 1}),
        (f"{folder}/bot.py:Bot", ", depth=2", {"depth": 2}),
    ]:
        assert (Spec(name + text).name, Spec(name + text).options) == (name, options)


@pytest.mark.parametrize(
    ("spec", "pinned"),
    [
        ("PPO, temperature=1", f"{ALIASES['ppo']},temperature=1"),
        ("search,policy=ppo", f"search,policy={ALIASES['ppo']}"),
        ("search,budget=100", f"search,budget=100,policy={ALIASES['ppo']}"),
        *((each, each) for each in ("ppo-v1", "./ppo", "exec:ppo")),
    ],
)
def test_an_alias_is_pinned_to_its_version(spec, pinned):
    assert Spec(spec).pinned == pinned


def test_a_model_is_the_same_agent_however_its_requests_are_sent():
    assert Spec("chat:org/qwen3:8b,parallel=2,tries=1").identity == "chat:org/qwen3:8b,tries=1"


def test_output_to_a_pipe_with_a_windows_code_page_loses_nothing(monkeypatch):
    monkeypatch.setattr(sys, "stdout", pipe := io.TextIOWrapper(io.BytesIO(), "cp1252"))
    with pytest.raises(SystemExit, match="0"):
        cli.main(["train", "--help"])
    pipe.flush()
    assert "λ" in pipe.buffer.getvalue().decode()
