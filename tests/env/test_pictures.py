import numpy as np
import pytest
from hypothesis import given, settings
from pettingzoo.test import render_test
from PIL import Image

from durak_env import Game, Record, env
from tests.helpers import DATA, any_rules, midgame, position, seeds


def test_pettingzoos_render_test(capsys):
    render_test(env)
    assert "trump:" in capsys.readouterr().out  # "human" without a display


def test_a_game_is_truncated_for_all_after_max_bouts():
    """PettingZoo's max_cycles test needs a parallel environment; this is its counterpart."""
    aec = env(players=3, max_bouts=2)
    aec.reset(seed=0)
    while not aec.last()[3]:
        aec.step(aec.last()[0]["action_mask"].argmax())
    assert (aec.game.bouts_played, set(aec.truncations.values())) == (2, {True})
    assert not any([*aec.terminations.values(), *aec.rewards.values()])


@settings(max_examples=10)
@given(any_rules(), seeds)
def test_the_picture_of_a_view_shows_no_hidden_card(rules, seed):
    view = midgame(rules, seed).view(1)
    one, other = (view.sample_world(seed + n).view(1)._repr_png_() for n in (0, 1))
    assert one == other
    assert not view.attacks or one == view._repr_png_()  # a world has no last bout to show


def test_the_picture_of_a_game_shows_every_hand():
    one, other = (np.array(position("7D", hand).picture()) for hand in ("9D", "9H"))
    assert one.shape == (600, 960, 3)
    assert not np.array_equal(one, other)


def test_replay_prints_every_move_or_writes_a_gif(durak):
    path, moves = DATA / "record-v1.json", Record.load(DATA / "record-v1.json").moves
    status, out, _ = durak("replay", path, "--seat", 0)
    assert (status, out.count("\nmove "), "??" in out) == (0, len(moves), True)
    assert durak("replay", path, "--gif", "game.gif")[0] == 0
    with Image.open("game.gif") as gif:
        assert gif.n_frames == len(moves) + 1


@pytest.mark.parametrize(
    ("flags", "cause"), [(["--game", 2], "fewer than 2"), (["--seat", 3], "seat must")]
)
def test_replay_refuses_what_is_not_in_the_file(durak, flags, cause):
    assert cause in durak("replay", DATA / "record-v1.json", *flags)[2]


def test_a_pace_without_an_animation_is_not_ignored_in_silence(durak):
    Game(seed=0).record().save("game.json")
    assert "ignored without --gif" in durak("replay", "game.json", "--milliseconds", 50)[2]
