"""Worlds with chosen hidden cards, and views as keys."""

import collections
import pickle

import pytest

from durak_env import BatchEnv, Game, Record, Rules
from tests.helpers import position

pytestmark = pytest.mark.kernels


def played(rules, seed, moves):
    game = Game(rules, seed=seed)
    for turn in range(moves):
        legal = game.legal_moves()
        game.play(legal[turn * 7 % len(legal)])
    return game


@pytest.mark.parametrize("moves", [0, 7, 30, 61])
@pytest.mark.parametrize("rules", [Rules(), Rules(4, 52, teams=True, show_trump=True)])
def test_naming_the_true_cards_gives_the_true_game_with_its_history(rules, moves):
    game = played(rules, 1, moves)
    hands = {seat: game.hand(seat) for seat in range(rules.players)}
    world = game.view(1).sample_world(hands=hands, stock=game.stock)
    assert (world.history, world.stock) == (game.history, game.stock)
    assert all(world.view(seat) == game.view(seat) for seat in hands)
    for each in game, world:
        each.play(each.legal_moves()[0])
    assert str(Record.from_json(world.record().to_json()).replay()) == str(game)


@pytest.fixture
def view():
    """Seat 1 is taking 7D, and holds two cards that seat 0 has not seen."""
    game = position("7D 8C 9C TC JC QC KC", "9D 6H", stock="AC AD AH KH TS", moves=["attack 7D"])
    game.play("take")
    return game.view(0)


def test_what_is_not_named_is_dealt(view):
    worlds = [view.sample_world(n, hands={1: "ace of clubs"}, stock="9D") for n in range(40)]
    assert all(each.view(0) == view and each.stock[0] == "9D" for each in worlds)
    assert all("AC" in each.hand(1) for each in worlds)
    assert len({each.hand(1) for each in worlds}) == len(view.unseen) - 2


@pytest.mark.parametrize(
    ("named", "message"),
    [
        ({"hands": {1: "8C"}}, "hand 1: this seat knows that 8C is not there"),
        ({"hands": {0: "AC"}}, "hand 0: this seat knows that AC is not there"),
        ({"hands": {1: "6S"}}, "knows that 6S is not there"),
        ({"hands": {1: "TS"}}, "knows that TS is not there"),
        ({"hands": {1: "AC AD AH"}}, "it has 2 cards, so it cannot hold"),
        ({"hands": {2: "AC"}}, "a seat in hands must be a whole number from 0 to 1"),
        ({"hands": ["AC"]}, "must map seats to cards"),
        ({"hands": {1: "AC"}, "stock": "AC"}, "occurs twice"),
        ({"stock": "7D"}, "stock: this seat knows that 7D is not there"),
        ({"stock": "TS"}, "stock: this seat knows that TS is not there"),
        ({"stock": "AC AD AH KH 9D"}, "its last card is TS, not 9D"),
        ({"stock": "AC AD AH KH 9D TS"}, "it has 5 cards, not 6"),
        ({"weights": {"8C": 0.5}}, "knows that 8C is not there"),
        ({"weights": {"AC": 2}}, "from 0 to 1"),
        ({"weights": {"AC": float("nan")}}, "from 0 to 1"),
        ({"weights": dict.fromkeys(["AC", "AD", "AH", "KH", "9D"], 0)}, "fewer cards have"),
        ({"weights": [0.5]}, "must map cards to chances"),
    ],
)
def test_cards_that_contradict_the_view_are_refused(view, named, message):
    with pytest.raises(ValueError, match=message):
        view.sample_world(0, **named)


CARDS = "AC", "AD", "AH", "KH", "9D", "6H"


@pytest.mark.parametrize(
    ("weights", "hands", "expected"),
    [
        ((0.9, 0.5, 0.3, 0.2, 0.1, 0), None, (0.9, 0.5, 0.3, 0.2, 0.1, 0)),
        ((1, 0), None, (1, 0, 0.25, 0.25, 0.25, 0.25)),
        ((0.8, 0.05, 0.05, 0.05, 0.05, 0), None, (1, 0.25, 0.25, 0.25, 0.25, 0)),
        ((1, 0.5, 0.5, 0.5, 0.5, 0), None, (1, 0.25, 0.25, 0.25, 0.25, 0)),
        ((1, 1, 1, 1), None, (0.5, 0.5, 0.5, 0.5, 0, 0)),
        ((0.9, 0.6, 0.2, 0.2, 0, 0), {1: "AC"}, (1, 0.6, 0.2, 0.2, 0, 0)),
    ],
)
def test_the_rival_holds_each_card_as_often_as_its_weight(view, weights, hands, expected):
    weights, held = dict(zip(CARDS, weights, strict=False)), collections.Counter()
    for seed in range(3000):
        world = view.sample_world(seed, weights=weights, hands=hands)
        held.update(world.hand(1))
    assert world.view(0) == view
    assert [held[card] / 3000 for card in CARDS] == pytest.approx(expected, abs=0.03)


def test_only_the_seat_to_move_has_a_rival(view):
    with pytest.raises(ValueError, match="only the seat to move"):
        view.sample_world(0).view(1).sample_world(weights={})


def test_views_are_equal_if_the_same_seat_knows_the_same(view):
    one, other = (view.sample_world(0, hands={1: cards}) for cards in ("AC AD", "AH KH"))
    assert len({view, one.view(0), other.view(0), pickle.loads(pickle.dumps(view))}) == 1
    assert len({view, one.view(1), other.view(1), None}) == 4


def test_the_same_cards_after_another_history_are_another_view():
    game = position("7C 8C 9C", "7D 8D 9D", moves=["attack 7C", "take"])
    while game.attacks:
        game.play("pass")
    view = game.view(0)
    assert str(view.sample_world(0).record().replay().view(0)) == str(view)
    assert view.sample_world(0).record().replay().view(0) != view


def test_a_batchs_view_equals_the_games_whatever_was_played_in_its_place_before():
    game, env = played(Rules(), 2, 9), BatchEnv(num_games=1, seed=0)
    step = env.reset()
    while not step.terminated[0]:
        step = env.step(step.action_mask.argmax(1))
    view = env.views()[0]
    deal = Game(Rules(), deck=env._games.record(0).start)
    assert {view: 1}[deal.view(view.seat)] == 1
    assert view != game.view(view.seat)
