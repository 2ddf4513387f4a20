import numpy as np
import pytest
from hypothesis import given

from durak_agents import Shape
from durak_agents.model.inputs import hidden_in, seen_in
from durak_env import Game, Views
from durak_env.batch.unobserve import views_of_observations
from tests.helpers import any_rules, midgame, position, seeds

pytestmark = pytest.mark.kernels


def encode(game):
    shape = Shape(game.rules.deck_size, 4, 0, 4, features=1)
    return seen_in(Views.of([game.view(game.to_move)]), shape, ["features"], 0)


@given(any_rules(), seeds)
def test_features_list_the_legal_moves_and_ignore_hidden_cards(rules, seed):
    game = midgame(rules, seed)
    real, other = encode(game), encode(game.view(game.to_move).sample_world(seed))
    assert [rules.moves[action] for action in real.actions] == game.legal_moves()
    assert np.array_equal(real.situations, other.situations)
    assert np.array_equal(real.moves, other.moves)


@given(any_rules(), seeds)
def test_features_do_not_depend_on_the_names_of_the_suits(rules, seed):
    game, renamed = midgame(rules, seed), str.maketrans("CDHS", "HSDC")
    twin = Game(rules, deck=[card.translate(renamed) for card in game.record().start])
    if twin.to_move == Game(rules, seed).to_move:  # without trumps, suits break the first tie
        for move in game.record().moves:
            twin.play(move.translate(renamed))
        assert np.array_equal(encode(game).situations, encode(twin).situations)
        assert sorted(encode(game).moves.tolist()) == sorted(encode(twin).moves.tolist())


def test_the_parts_of_the_features_have_names():
    game = position("7D 7C AS", "9D 6H")
    seen, shape = encode(game), Shape(36, 4, 0, 4, features=1)
    situation = {
        name: seen.situations[0, at].tolist() for name, at in shape.situation_layout.items()
    }
    assert situation["plain_hand"] == [0, 32, 0, 0, 0, 0, 0, 0, 0]  # two sevens, in sixteenths
    assert (situation["hand_size"], situation["hand_trumps"]) == ([12], [8])
    assert seen.moves[:, shape.move_layout["plain_twins"]].tolist() == [[16], [16], [0]]


@given(any_rules(), seeds)
def test_an_observation_gives_the_features_of_its_view(rules, seed):
    game, shape = midgame(rules, seed), Shape(rules.deck_size, 4, 0, 4, features=1)
    rebuilt = views_of_observations(game.view(game.to_move).observation()[None])
    real, other = encode(game), seen_in(rebuilt, shape, ["features"], 0)
    for name in ("actions", "situations", "moves"):
        assert np.array_equal(getattr(real, name), getattr(other, name))


def test_the_hidden_cards_are_clockwise_from_the_mover():
    game = position("7D", "9D 6H", "AC", stock="KC TS", leader=1)
    states = np.array([game.kernel_state])
    hidden = hidden_in(states, np.array([0]), Shape(36, 4, 0, 4, features=1), ["hidden"])
    cards = np.array(game.rules.cards)
    assert [list(cards[hand]) for hand in hidden.hands[0].numpy()] == [
        ["9D", "6H"],
        ["AC"],
        ["7D"],
        [],
        [],
        [],
    ]
    assert {card: n for card, n in zip(cards, hidden.stock[0].tolist(), strict=True) if n} == {
        "KC": 2,
        "TS": 1,
    }
