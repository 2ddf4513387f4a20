import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import durak_agents
from durak_env import IllegalMove, Rules
from durak_env.envs.gym import DurakVectorEnv

ID = "durak_env:Durak-v0"


@pytest.mark.filterwarnings("ignore:seat . forfeits")
@pytest.mark.parametrize("players", [2, 6])
def test_gymnasium_conformance(players):
    env = gymnasium.make(ID, players=players).unwrapped
    check_env(env)
    assert env.rules.players == players


@pytest.mark.parametrize("seat", [None, 2])
def test_an_episode_is_the_learners_side_of_one_game(seat):
    lineup = [durak_agents.load(name) for name in ("lowest", "tactician")]
    env, seats = gymnasium.make(ID, rules=Rules(players=3), opponent=lineup, seat=seat), set()
    for seed in range(12):
        (observation, info), terminated = env.reset(seed=seed), False
        while not terminated:
            view = env.unwrapped.game.view(info["seat"])
            assert np.array_equal(observation, view.observation())
            assert np.array_equal(env.unwrapped.action_masks(), view.action_mask())
            observation, reward, terminated, _, info = env.step(info["action_mask"].argmax())
        game = env.unwrapped.game
        assert (game.over, reward) == (True, game.payoffs[view.seat])
        for other, move in game.record().decisions():
            if place := (other.seat - view.seat) % 3:
                assert lineup[place - 1].act(other) == move
        seats.add(view.seat)
    assert seats == ({0, 1, 2} if seat is None else {2})


def test_an_illegal_move_forfeits_or_raises():
    env = gymnasium.make(ID)
    illegal = env.reset(seed=0)[1]["action_mask"].argmin()
    with pytest.warns(UserWarning, match="forfeits"):
        assert env.step(illegal)[1:4] == (-1, True, False)
    env = gymnasium.make(ID, on_illegal="raise")
    env.reset(seed=0)
    with pytest.raises(IllegalMove):
        env.step(illegal)


def test_a_name_as_opponent_points_to_load():
    with pytest.raises(ValueError, match=r"durak_agents.load\('lowest'\)"):
        gymnasium.make(ID, opponent="lowest")


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_the_vector_environment_plays_as_the_single_one(mode):
    options = {"opponent": durak_agents.load("lowest"), "players": 3, "max_bouts": 12}
    native = gymnasium.make_vec(ID, 1, autoreset_mode=mode, **options)
    plain = gymnasium.make_vec(ID, 1, "sync", {"autoreset_mode": mode}, **options)
    assert isinstance(native.unwrapped, DurakVectorEnv)
    ours, theirs, endings = native.reset(seed=3), plain.reset(seed=3), np.zeros(2)
    for _ in range(300):
        for one, other in zip(ours[:-1], theirs[:-1], strict=True):
            assert np.array_equal(one, other)
        assert np.array_equal(ours[-1]["action_mask"], theirs[-1]["action_mask"])
        assert np.array_equal(
            ours[-1].get("final_obs", [0])[0], theirs[-1].get("final_obs", [0])[0]
        )
        actions = ours[-1]["action_mask"].argmax(1)
        ours, theirs = native.step(actions), plain.step(actions)
        endings += ours[2][0], ours[3][0]
    assert endings.all()


def test_in_a_vector_only_the_offender_forfeits():
    envs = gymnasium.make_vec(ID, 4)
    masks = envs.reset(seed=0)[1]["action_mask"]
    with pytest.warns(UserWarning, match="forfeits"):
        _, rewards, terminated, *_ = envs.step(
            np.where([0, 1, 0, 1], masks.argmin(1), masks.argmax(1))
        )
    assert (rewards.tolist(), terminated.tolist()) == ([0, -1, 0, -1], [False, True, False, True])
