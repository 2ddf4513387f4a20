import pickle

import numpy as np
import pytest
from hypothesis import given

from durak_env import BatchEnv, Game, Rules, Views
from durak_env.batch.batched import RandomAgent
from durak_env.batch.stored import replayed
from tests.helpers import any_rules, midgame, position, seeds

pytestmark = pytest.mark.kernels


def seen(views):
    return [(view.history, view.observation().tolist()) for view in views]


@given(any_rules(), seeds)
def test_a_replayed_record_gives_each_decision_with_its_history(rules, seed):
    record = midgame(rules, seed).record()
    views, actions, _ = replayed(record)
    assert seen(views) == seen(view for view, _ in record.decisions())
    assert tuple(rules.moves[action] for action in actions) == record.moves
    assert len(views.log()[0]) == len(record.moves) + 1


def test_a_replayed_history_starts_with_the_moves_of_its_position():
    world = position("7C", "6D 9D", moves=["attack 7C"]).view(1).sample_world(0)
    world.play("take")
    while not world.over:
        world.play("pass")
    views, _, payoffs = replayed(world.record())
    assert views[0].history == ((0, "attack 7C"),)
    assert payoffs.tolist() == [1, -1]


def test_joined_views_keep_their_histories():
    env = BatchEnv(num_games=3, seed=0)
    step, parts = env.reset(), [replayed(midgame(Rules(), 5).record())[0]]
    for _ in range(4):
        parts.append(env.views())
        step = env.step(step.action_mask.argmax(1))
    assert seen(Views.join(parts)) == [each for part in parts for each in seen(part)]
    assert len(Views.join([])) == 0
    with pytest.raises(ValueError, match="one deck size"):
        Views.join([parts[0], Views.of([Game(Rules(deck_size=24)).view(0)])])


def test_views_can_come_from_a_generator():
    games = [midgame(Rules(), seed) for seed in range(3)]
    views = Views.of(game.view(game.to_move) for game in games)
    assert seen(views) == seen(game.view(game.to_move) for game in games)
    assert len(RandomAgent().act_batch(iter(views))) == 3


@pytest.mark.parametrize("rules", [Rules(), Rules(deck_size=8, hand_size=2)], ids=str)
def test_no_views_have_the_widths_of_their_table(rules):
    views = BatchEnv(rules, 2).views()
    usual = [Views.of([])] if rules == Rules() else []
    for none in (views[:0], Views.join([views[:0]]), pickle.loads(pickle.dumps(views[:0])), *usual):
        assert none.observation().shape == views.observation()[:0].shape
        assert none.action_mask().shape == (0, len(rules.moves))


def test_pickled_views_keep_their_own_histories_and_no_others():
    env = BatchEnv(num_games=256, seed=0)
    step = env.reset()
    for _ in range(30):
        step = env.step(step.action_mask.argmax(1))
    for views in (env.views()[:2], replayed(midgame(Rules(), 5).record())[0]):
        restored = pickle.loads(pickle.dumps(views))
        assert seen(restored) == seen(views)
        assert len(restored.log()[0]) <= 1 + max(60, len(views))


def test_views_go_on_from_earlier_histories():
    views = replayed(midgame(Rules(), 5).record())[0]
    earlier, later = views[np.array([0, 2, 3, 0])], views[np.array([2, 0, 3, 0])]
    expected = [one.history + other.history for one, other in zip(earlier, later, strict=True)]
    assert [view.history for view in later.after(earlier)] == expected
