"""Copies of an environment go on with its games. Then they deal alike only if it has a seed."""

import copy
import os
import pickle

import gymnasium
import numpy as np
import pytest

import durak_env


def forked(env, look):
    reader, writer = os.pipe()
    if not (child := os.fork()):
        try:
            os.write(writer, look(env))
        finally:
            os._exit(0)
    os.close(writer)
    os.waitpid(child, 0)
    with os.fdopen(reader, "rb") as pipe:
        return pipe.read()


COPIES = [
    pytest.param(lambda env, look: look(copy.deepcopy(env)), id="deepcopy"),
    pytest.param(lambda env, look: look(pickle.loads(pickle.dumps(env))), id="pickle"),
    pytest.param(forked, marks=pytest.mark.skipif(not hasattr(os, "fork"), reason="no fork")),
]
KINDS = {  # how to make one, and its cards
    "batch": (lambda: durak_env.BatchEnv(num_games=2), lambda env: env.state()),
    "aec": (durak_env.env, lambda env: env.state()),
    "gym": (
        lambda: gymnasium.make("Durak-v0").unwrapped,
        lambda env: np.array(env.game.record().start),
    ),
    "vector": (lambda: gymnasium.make_vec("Durak-v0", 2), lambda env: env.views().observation()),
}


@pytest.mark.parametrize("in_copy", COPIES)
@pytest.mark.parametrize("kind", KINDS)
def test_copies_deal_alike_only_with_a_seed(kind, in_copy):
    make, cards = KINDS[kind]

    def now(env):
        return cards(env).tobytes()

    def next_deal(env):
        env.reset()
        return now(env)

    env = make()
    assert len({in_copy(env, next_deal) for _ in range(3)}) == 3
    for seed, different in [(None, 4), (5, 1)]:
        env.reset(seed=seed)
        assert now(env) == in_copy(env, now)
        assert len({*(in_copy(env, next_deal) for _ in range(3)), next_deal(env)}) == different


def test_unseeded_copies_of_a_batch_part_where_a_game_ends():
    batch = durak_env.BatchEnv(num_games=1)
    step, other = batch.reset(), copy.deepcopy(batch)
    while not (step.terminated | step.truncated).any():
        assert np.array_equal(batch.state(), other.state())
        actions = step.action_mask.argmax(1)
        step, _ = batch.step(actions), other.step(actions)
    assert not np.array_equal(batch.state(), other.state())


def test_unseeded_copies_draw_their_own_seats():
    envs = gymnasium.make_vec("Durak-v0", 64)
    envs.reset()
    assert copy.deepcopy(envs).reset()[1]["seat"].tolist() != envs.reset()[1]["seat"].tolist()


def test_a_generator_that_is_set_decides_the_deals():
    envs = [gymnasium.make("Durak-v0").unwrapped for _ in range(2)]
    for env in envs:
        env.np_random = np.random.default_rng(1)
        env.reset()
    assert envs[0].game.record() == envs[1].game.record()
