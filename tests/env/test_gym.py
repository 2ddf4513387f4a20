import copy
import sys
import types

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence

import durak_agents
from durak_env import AgentError, Game, IllegalMove, Rules
from durak_env.envs.gym import DurakVectorEnv
from tests.helpers import midgame, position

ID = "durak_env:Durak-v0"
TEAMS = Rules(players=4, teams=True, deck_size=16, hand_size=3)
TINY = Rules(deck_size=8, hand_size=2, max_bouts=6)


class Diarist:
    """Plays by its own chance, and fails if one copy of it meets two seats."""

    def reset(self, seed):
        self.random, self.seats = np.random.default_rng(seed), set()

    def act(self, view):
        self.seats.add(view.seat)
        assert len(self.seats) == 1
        return self.random.choice(np.flatnonzero(view.action_mask()))


class Counter:
    calls = 0

    def act(self, view):
        self.calls += 1
        return view.legal_moves()[0]


def play_out(env, info):
    while True:
        _, reward, terminated, truncated, info = env.step(info["action_mask"].argmax())
        if terminated or truncated:
            return reward


@pytest.mark.filterwarnings("ignore:seat . forfeits")
@pytest.mark.parametrize("rules", [Rules(), Rules(players=6), TEAMS, TINY], ids=str)
def test_gymnasium_conformance(rules):
    env = gymnasium.make(ID, **vars(rules)).unwrapped
    check_env(env)
    assert env.rules == rules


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


@pytest.mark.parametrize("move", ["beat 7C with 9D", "beat 7C with 8C"])
def test_a_text_that_names_the_wrong_attack_card_is_illegal_like_any_other(move):
    start = {"game": position("7D 9D 8C KH", "7C JH QH", moves=["attack 7D", "transfer 7C"])}
    env, strict = gymnasium.make(ID), gymnasium.make(ID, on_illegal="raise")
    env.reset(options=start)
    with pytest.warns(UserWarning, match=f"forfeits.*{move}: cards are covered oldest first"):
        assert env.step(move)[1:3] == (-1, True)
    strict.reset(options=start)
    with pytest.raises(IllegalMove, match="oldest first"):
        strict.step(move)
    strict.step("beat 7D with 9D")
    assert strict.unwrapped.game.beats == ("9D",)


def test_the_seat_in_the_info_stacks_as_numbers():
    seats = gymnasium.make_vec(ID, 2, "sync", seat=1).reset(seed=0)[1]["seat"]
    assert (seats.dtype, seats.tolist()) == (np.int64, [1, 1])


def test_a_leader_as_a_keyword_points_to_reset():
    with pytest.raises(TypeError, match=r"Game\(rules, leader=1\)"):
        gymnasium.make(ID, leader=1)


def test_a_name_as_opponent_points_to_load():
    with pytest.raises(ValueError, match=r"durak_agents.load\('lowest'\)"):
        gymnasium.make(ID, opponent="lowest")


@pytest.mark.parametrize("mode", ["NextStep", "SameStep", "Disabled"])
@pytest.mark.parametrize("kind", ["line-up", "random", "pool"])
def test_with_a_list_of_seeds_a_vector_goes_as_single_environments_do(mode, kind):
    lowest, random = durak_agents.load("lowest"), durak_agents.load("random")
    rules, opponent = {
        "line-up": (Rules(players=3, max_bouts=5, deck_size=20), [lowest, random]),
        "random": (TINY, None),
        "pool": (TEAMS, {lowest: 1, Diarist(): 2, (random, lowest, random): 1}),
    }[kind]
    native = gymnasium.make_vec(ID, 3, autoreset_mode=mode, rules=rules, opponent=opponent)
    plain = gymnasium.make_vec(
        ID, 3, "sync", {"autoreset_mode": mode}, rules=rules, opponent=opponent
    )
    assert isinstance(native.unwrapped, DurakVectorEnv)

    def reset(seed=None, **options):
        ours, theirs = (envs.reset(seed=seed, options=dict(options)) for envs in (native, plain))
        assert data_equivalence(ours, theirs, exact=True)

    reset([3, 9, 4])
    endings = 0
    for turn in range(90):
        actions = native.action_masks().argmax(1)
        ours, theirs = native.step(actions), plain.step(actions)
        assert data_equivalence(ours, theirs, exact=True)
        ended = ours[2] | ours[3]
        endings += ended.sum()
        if mode == "Disabled" and ended.any():
            reset(reset_mask=ended)
        if turn == 20:
            reset([None, 5, None], reset_mask=np.array([True, True, False]))
        if turn == 40:
            reset(7, reset_mask=np.array([False, True, True]), game=Game(rules, seed=1))
        if turn == 60:
            reset(opponent=random)
    assert endings > 6


def test_one_seed_deals_its_games_round_a_vector():
    one, three = gymnasium.make(ID, seat=0).unwrapped, gymnasium.make_vec(ID, 3, seat=0)
    three.reset(seed=5)
    for seed, view in zip((5, None, None), three.views(), strict=True):
        one.reset(seed=seed)
        assert (view.face_up, view.stock_size) == (one.game.face_up, 24)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"seed": [1]}, "a list of 2"),
        ({"seed": [1, -1]}, "seed must be"),
        ({"options": {"reset_mask": [1, 0]}}, "2 booleans"),
        ({"options": {"game": [Game()]}}, "a list of 2"),
        ({"options": {"game": Game().view(0)}}, "sample_world"),
        ({"options": {"game": Game(TINY)}}, "rules=game.rules"),
        ({"options": {"opponent": {Counter(): -1}}}, "a number of 0 or more"),
        ({"options": {"opponent": {}}}, "weight above 0"),
        ({"options": Game()}, "must be a dict"),
    ],
)
def test_a_refused_reset_leaves_the_games_as_they_were(arguments, cause):
    envs = gymnasium.make_vec(ID, 2)
    before = envs.reset(seed=0)[0]
    with pytest.raises(ValueError, match=cause):
        envs.reset(**arguments)
    assert np.array_equal(envs.views().observation(), before)


def test_a_misspelt_option_of_reset_warns():
    with pytest.warns(UserWarning, match="did you mean 'opponent'"):
        gymnasium.make(ID).reset(options={"oponent": Counter()})


def test_an_unknown_keyword_is_pythons_usual_error():
    with pytest.raises(TypeError, match="unexpected keyword argument 'frameskip'"):
        gymnasium.make(ID, frameskip=1)


def test_the_learner_goes_on_from_a_position_in_the_seat_to_move():
    game = midgame(TEAMS, 3)
    env, history = gymnasium.make(ID, rules=TEAMS), game.history
    observation, info = env.reset(options={"game": game})
    assert np.array_equal(observation, game.view(game.to_move).observation())
    assert play_out(env, info) == env.unwrapped.game.payoffs[game.to_move]
    assert env.unwrapped.game.history[: len(history)] == history == game.history


def test_a_position_that_leaves_the_learner_no_choice_or_no_turn():
    env = gymnasium.make(ID, seat=1)
    info = env.reset(options={"game": position("AS", "7D 8D")})[1]
    assert env.unwrapped.view().legal_moves() == ["take"]
    assert play_out(env, info) == -1
    env = gymnasium.make(ID, seat=2, players=3)
    with pytest.raises(ValueError, match="without a turn for the learner"):
        env.reset(options={"game": position("AS", "7D 8D", "")})


def test_games_without_a_choice_count_too():
    """Both seats play at random, so the rewards are even only if no deal is left out."""
    envs, random = gymnasium.make_vec(ID, 600, deck_size=8, hand_size=1), np.random.default_rng(0)
    envs.reset(seed=0)
    assert envs.unwrapped._solo.games.deals.tolist() == list(range(600))
    rewards, running = np.zeros(600), np.ones(600, np.bool_)
    while running.any():
        masks = envs.action_masks()
        _, reward, terminated, truncated, _ = envs.step(
            (random.random(masks.shape) * masks).argmax(1)
        )
        rewards, running = rewards + reward * running, running & ~terminated & ~truncated
    assert abs(rewards.mean()) < 0.12 < rewards.std()


def test_a_new_opponent_waits_for_the_next_game_and_then_stays():
    old, new = Counter(), Counter()
    env = gymnasium.make(ID, opponent=old)
    info = env.reset(seed=0)[1]
    env.unwrapped.set_opponent(new)
    play_out(env, info)
    calls = old.calls
    assert calls > 0 == new.calls
    for _ in range(2):
        play_out(env, env.reset()[1])
    assert old.calls == calls
    assert new.calls > 0


def test_a_pool_is_drawn_from_by_weight():
    pool = [(Counter(), 3), (Counter(), 0), (Counter(), 1)]
    drawn = gymnasium.make_vec(ID, 400, opponent=pool).reset(seed=0)[1]["opponent"]
    assert np.bincount(drawn) / 400 == pytest.approx([0.75, 0, 0.25], abs=0.06)
    assert [agent.calls > 0 for agent, _ in pool] == [True, False, True]


def test_a_copy_of_an_environment_goes_on_alike():
    env = gymnasium.make(ID).unwrapped
    info = env.reset(seed=0)[1]
    twin = copy.deepcopy(env)
    assert play_out(env, info) == play_out(twin, info)
    assert env.game.history == twin.game.history


def test_team_mates_are_never_one_object():
    class Spy:
        def __init__(self):
            self.seats = set()

        def act(self, view):
            self.seats.add(view.seat)
            return view.legal_moves()[0]

    spy = Spy()
    env = gymnasium.make(ID, players=6, teams=True, opponent=spy, seat=0)
    play_out(env, env.reset(seed=0)[1])
    assert spy.seats == {1, 2}


def test_an_opponent_that_exits_has_failed():
    quitter = types.SimpleNamespace(act=lambda view: sys.exit(0))
    env = gymnasium.make(ID, opponent=quitter)
    with pytest.raises(AgentError, match="SystemExit"):
        play_out(env, env.reset(seed=0)[1])


def test_a_forfeit_costs_the_offenders_team_the_game():
    env = gymnasium.make(ID, rules=TEAMS)
    illegal = env.reset(seed=0)[1]["action_mask"].argmin()
    with pytest.warns(UserWarning, match="forfeits"):
        assert env.step(illegal)[1:3] == (-1, True)


def test_in_a_vector_only_the_offender_forfeits():
    envs = gymnasium.make_vec(ID, 4)
    masks = envs.reset(seed=0)[1]["action_mask"]
    with pytest.warns(UserWarning, match="forfeits"):
        _, rewards, terminated, *_ = envs.step(
            np.where([0, 1, 0, 1], masks.argmin(1), masks.argmax(1))
        )
    assert (rewards.tolist(), terminated.tolist()) == ([0, -1, 0, -1], [False, True, False, True])
