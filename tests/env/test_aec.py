import numpy as np
import pettingzoo
import pytest
from pettingzoo.test import api_test, seed_test

from durak_env import IllegalMove, Rules, env, raw_env
from tests.helpers import midgame

TEAMS = Rules(players=4, teams=True)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    "rules",
    [*(Rules(players=n) for n in range(2, 7)), TEAMS, Rules(deck_size=8, hand_size=1)],
    ids=str,
)
def test_pettingzoo_conformance(rules):
    api_test(env(rules), num_cycles=300)
    seed_test(lambda: env(rules))


def test_it_goes_on_from_a_copy_of_a_game():
    game, aec = midgame(TEAMS, 1), env(TEAMS)
    aec.reset(options={"game": game})
    assert aec.agent_selection == f"player_{game.to_move}"
    assert np.array_equal(aec.last()[0]["observation"], game.view(game.to_move).observation())
    aec.step(game.legal_moves()[0])
    assert aec.game.history[:-1] == game.history
    with pytest.raises(ValueError, match=r"rules=game\.rules"):
        env().reset(options={"game": game})


def test_a_forfeit_costs_a_team_the_game():
    aec = env(TEAMS)
    aec.reset(seed=0)
    team = aec.game.to_move % 2
    with pytest.warns(UserWarning, match="forfeits"):
        aec.step(110)
    assert list(aec.rewards.values()) == [-1 if seat % 2 == team else 1 for seat in range(4)]


def test_it_is_registered():
    assert pettingzoo.make("aec", "durak-v0", players=3).unwrapped.rules == Rules(players=3)


def test_only_the_mover_has_a_mask():
    aec = env(players=3)
    with pytest.warns(UserWarning, match="unknown option 'anything'"):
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
