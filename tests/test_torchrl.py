import runpy

import gymnasium
import pytest

from tests.helpers import ROOT


@pytest.mark.filterwarnings("error:seat . forfeits")
def test_the_example_trains_on_legal_moves(here, capsys):
    runpy.run_path(str(ROOT / "examples/torchrl_ppo.py"))["main"](steps=1024, deals=3)
    assert "6 games on 3 deals" in capsys.readouterr().out


@pytest.mark.filterwarnings("ignore:seat . forfeits")
def test_torchrl_reads_the_infos_of_a_single_and_a_vector_environment():
    from torchrl.envs import GymEnv, GymWrapper  # here, since it takes seconds

    single = GymEnv("durak_env:Durak-v0", seat=1).auto_register_info_dict()
    assert single.reset()["seat"] == 1
    vector = gymnasium.make_vec("durak_env:Durak-v0", 2, autoreset_mode="SameStep", seat=1)
    turns = GymWrapper(vector, categorical_action_encoding=True).rollout(
        4, break_when_any_done=False
    )
    assert turns["seat"].tolist() == [[1] * 4] * 2
