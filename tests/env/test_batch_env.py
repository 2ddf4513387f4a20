import contextlib
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from durak_env import BatchEnv, Game, IllegalMove, Rules, Views, raw_env
from durak_env.game.game import numbered_deck
from durak_env.util.seeds import stream
from tests.helpers import any_rules, midgame, seeds

pytestmark = pytest.mark.kernels


def random_actions(step, random):
    return (random.random(step.action_mask.shape) * step.action_mask).argmax(1)


@settings(max_examples=25)
@given(any_rules(), seeds, st.booleans())
def test_batch_env_agrees_with_game_across_deals(rules, seed, skip_forced):
    batch, random = BatchEnv(rules, 3, seed, skip_forced, history=4), np.random.default_rng(seed)
    deals = (Game(rules, deck=numbered_deck(rules, stream(seed, "deals"), n)) for n in range(999))
    games, step = [next(deals) for _ in range(3)], batch.reset()
    for _ in range(120):
        for row, game in enumerate(games):
            view = game.view(game.to_move)
            assert step.seat[row] == game.to_move
            assert np.array_equal(step.observation[row], view.observation())
            assert np.array_equal(step.action_mask[row], view.action_mask())
            pairs = [
                [(s - view.seat) % rules.players, rules.action_id(m)] for s, m in view.history[-4:]
            ]
            assert step.history[row].tolist() == [[-1, -1]] * (4 - len(pairs)) + pairs
        actions = random_actions(step, random)
        step = batch.step(actions)
        for row, game in enumerate(games):
            game.play(actions[row])
            while skip_forced and len(game.legal_moves()) == 1:
                game.play(game.legal_moves()[0])
            assert step.rewards[row].tolist() == pytest.approx(game.payoffs)
            assert step.truncated[row] == game.truncated
            assert step.terminated[row] == (game.over and not game.truncated)
            games[row] = next(deals) if game.over else game
    assert [view.history for view in batch.views()] == [game.history for game in games]


@given(any_rules(), seeds)
def test_the_aec_environment_agrees_with_batch_env_and_game(rules, seed):
    batch, aec, game = BatchEnv(rules, 1, seed), raw_env(rules), Game(rules, seed)
    step, random = batch.reset(), np.random.default_rng(seed)
    aec.reset(seed)
    while not game.over:
        seen, reward, *_ = aec.last()
        assert (aec.agent_selection, reward) == (f"player_{game.to_move}", 0)
        assert np.array_equal(seen["observation"], step.observation[0])
        assert np.array_equal(seen["action_mask"], step.action_mask[0])
        assert np.array_equal(aec.state(), batch.state()[0])
        actions = random_actions(step, random)
        step = batch.step(actions)
        aec.step(actions[0])
        game.play(actions[0])
    assert tuple(aec.rewards.values()) == game.payoffs
    assert set(aec.truncations.values()) == {game.truncated}


def test_an_illegal_action_changes_no_game():
    batch = BatchEnv(num_games=4, seed=0)
    actions, before = batch.reset().action_mask.argmax(1), batch.state()
    with pytest.raises(IllegalMove, match="game 3: cannot take"):
        batch.step([*actions[:3], 109])
    for bad in ([*actions[:3], 111], [*actions[:3], -1], actions[:3], actions / 1, None):
        with pytest.raises(ValueError, match="action ids"):
            batch.step(bad)
    assert np.array_equal(batch.state(), before)


def test_arrays_are_fresh_unless_out_is_given():
    batch = BatchEnv(num_games=2, seed=0)
    first = batch.reset()
    second = batch.step(first.action_mask.argmax(1))
    assert not np.shares_memory(first.observation, second.observation)
    assert batch.step(second.action_mask.argmax(1), out=first) is first
    with pytest.raises(ValueError, match="earlier step"):
        batch.step(first.action_mask.argmax(1), out=BatchEnv(num_games=3).reset())


def test_views_keep_their_history_while_the_games_go_on():
    batch, random = BatchEnv([Rules(), Rules(players=5)], 16, 0), np.random.default_rng(0)
    step = batch.reset()
    for _ in range(20):
        step = batch.step(random_actions(step, random))
    views, histories = batch.views(), [view.history for view in batch.views()]
    for _ in range(2000):
        step = batch.step(random_actions(step, random))
    assert [view.history for view in views] == histories
    assert np.array_equal(Views.of(list(views)).history(5), views.history(5))
    assert [view.rules.players for view in views[:2]] == [2, 5]
    assert len(batch._games._log) < 50_000


def test_the_full_state_adds_every_hand_and_the_stock():
    batch, game = BatchEnv(num_games=1, seed=3), Game(seed=3)
    observation = batch.reset().observation[0]
    hidden = batch.state()[0, len(observation) :].reshape(7, 36)
    assert np.array_equal(batch.state()[0, : len(observation)], observation)
    assert tuple(game.rules.cards[i] for i in hidden[1].nonzero()[0]) == game.hand(1 - game.to_move)
    assert tuple(game.rules.cards[i] for i in (-hidden[6]).argsort()[:24]) == game.stock


def test_two_threads_take_turns_at_one_batch():
    batch = BatchEnv(num_games=2048, seed=0)
    batch.reset()

    def step_on(_):
        for _ in range(60):
            with contextlib.suppress(IllegalMove):  # the other thread moved first
                batch.step(batch.views().action_mask().argmax(1))

    with ThreadPoolExecutor(2) as threads:
        list(threads.map(step_on, range(2)))
    for game in range(0, 2048, 64):
        replayed = batch._games.record(game).replay()
        assert str(replayed.view(replayed.to_move)) == str(batch.views()[game])


def test_a_pickled_batch_goes_on_alike():
    batch = BatchEnv(num_games=2, seed=0)
    actions, twin = batch.reset().action_mask.argmax(1), pickle.loads(pickle.dumps(batch))
    assert np.array_equal(batch.step(actions).observation, twin.step(actions).observation)


@given(any_rules(), seeds)
def test_a_batch_goes_on_from_positions(rules, seed):
    game, batch = midgame(rules, seed), BatchEnv(rules, 2, seed)
    step = batch.reset(options={"game": [None, game]})
    assert np.array_equal(step.observation[1], game.view(game.to_move).observation())
    assert [view.history for view in batch.views()] == [(), game.history]


def test_every_game_begins_from_one_of_the_starts():
    games, random = [midgame(Rules(), seed) for seed in (1, 2)], np.random.default_rng(0)
    batch, begun = BatchEnv(num_games=8, starts=games, seed=0), set()
    step = batch.reset(seed=1)
    for _ in range(200):
        step = batch.step(random_actions(step, random))
        begun |= {view.history for view in batch.views()[step.terminated]}
    assert begun == {game.history for game in games}
    with pytest.raises(ValueError, match="no game with 3 players"):
        BatchEnv([Rules(), Rules(players=3)], starts=games)


def test_a_batch_with_one_table_of_version_2_gives_that_version_throughout():
    step = BatchEnv([Rules(), Rules(players=4, teams=True)], 2).reset()
    assert step.observation.shape == (2, 565)
    assert step.observation[:, -2:].tolist() == [[0.5, 0], [0.5, 1]]


def test_too_many_games_are_refused_at_once():
    with pytest.raises(ValueError, match="1,048,576"):
        BatchEnv(num_games=10**9)
