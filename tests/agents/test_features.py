import numpy as np
import pytest
from hypothesis import given

from durak_agents.model.network import MoveScorer
from durak_env import Game, Views
from tests.helpers import any_rules, midgame, seeds

pytestmark = pytest.mark.kernels


def encode(game):
    network = MoveScorer(game.rules.deck_size, 4, 0, 4)
    return network.encode(Views.of([game.view(game.to_move)]))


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
