import numpy as np
import pettingzoo
import pytest
from pettingzoo.test import api_test, seed_test

from durak_env import IllegalMove, Rules, env, raw_env


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("players", range(2, 7))
def test_pettingzoo_conformance(players):
    api_test(env(players=players), num_cycles=300)
    seed_test(lambda: env(players=players))


def test_it_is_registered():
    assert pettingzoo.make("aec", "durak-v0", players=3).unwrapped.rules == Rules(players=3)


def test_only_the_mover_has_a_mask():
    aec = env(players=3)
    aec.reset(seed=0, options={"anything": 1})
    for agent in aec.agents:
        assert aec.observe(agent)["action_mask"].any() == (agent == aec.agent_selection)
    aec.step(np.array(aec.last()[0]["action_mask"].argmax()))
    assert len(aec.game.history) == 1


def test_an_illegal_move_forfeits_or_raises():
    aec, raw = env(players=3), raw_env(players=3)
    aec.reset(seed=0)
    raw.reset(seed=0)
    with pytest.raises(IllegalMove):
        raw.step(110)
    offender = aec.agent_selection
    with pytest.warns(UserWarning, match="forfeits"):
        aec.step(110)
    rewards = {}
    for agent in aec.agent_iter():
        seen, rewards[agent], terminated, _, _ = aec.last()
        assert terminated
        assert not seen["action_mask"].any()
        aec.step(None)
    assert rewards == {agent: -1 if agent == offender else 0.5 for agent in aec.possible_agents}


def test_text_rendering():
    aec = env(render_mode="ansi")
    aec.reset(seed=0)
    assert aec.render() == str(aec.game)
