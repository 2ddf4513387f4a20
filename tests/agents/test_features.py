from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given

from durak_agents import Shape
from durak_agents.model.arrays import hidden_arrays, seen_arrays
from durak_agents.model.features import evidence, hidden
from durak_agents.model.features.situation import RANK
from durak_env import Game, Views
from durak_env.batch.stored import views_of_observations
from durak_env.core.devices import CPU
from tests.helpers import any_rules, midgame, position, seeds

pytestmark = pytest.mark.kernels


def seen_in(views, shape, reads):
    return SimpleNamespace(**seen_arrays(views, shape, reads, 0))


def encode(game, version=1):
    shape = Shape(game.rules.deck_size, 4, 0, 4, features=version)
    return seen_in(Views.of([game.view(game.to_move)]), shape, ["features", "cards"])


@pytest.mark.parametrize("version", [1, 2])
@given(any_rules(), seeds)
def test_features_list_the_legal_moves_and_ignore_hidden_cards(version, rules, seed):
    game = midgame(rules, seed)
    real, other = encode(game, version), encode(game.view(game.to_move).sample_world(seed), version)
    assert [rules.moves[action] for action in real.actions] == game.legal_moves()
    for name in ("situations", "moves", "card_counts", "cards", "card_places", "move_cards"):
        assert np.array_equal(getattr(real, name), getattr(other, name))


@given(any_rules(), seeds)
def test_features_do_not_depend_on_the_names_of_the_suits(rules, seed):
    game, renamed = midgame(rules, seed), str.maketrans("CDHS", "HSDC")
    twin = Game(rules, deck=[card.translate(renamed) for card in game.record().start])
    if twin.to_move == Game(rules, seed).to_move:  # without trumps, suits break the first tie
        for move in game.record().moves:
            twin.play(move.translate(renamed))
        assert np.array_equal(encode(game).situations, encode(twin).situations)
        assert sorted(encode(game).moves.tolist()) == sorted(encode(twin).moves.tolist())
        assert sorted(encode(game).cards.tolist()) == sorted(encode(twin).cards.tolist())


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
    real, other = encode(game), seen_in(rebuilt, shape, ["features"])
    for name in ("actions", "situations", "moves"):
        assert np.array_equal(getattr(real, name), getattr(other, name))


def test_the_hidden_cards_are_clockwise_from_the_mover():
    game = position("7D", "9D 6H", "AC", stock="KC TS", leader=1)
    states = np.array([game.kernel_state])
    cards_of = hidden_arrays(
        CPU, (states, np.array([0]), states), Shape(36, 4, 0, 4, features=1), ["hidden"]
    )
    cards = np.array(game.rules.cards)
    assert [list(cards[hand]) for hand in cards_of["hands"][0]] == [
        ["9D", "6H"],
        ["AC"],
        ["7D"],
        [],
        [],
        [],
    ]
    assert {card: n for card, n in zip(cards, cards_of["stock"][0].tolist(), strict=True) if n} == {
        "KC": 2,
        "TS": 1,
    }


def clues(game, kind):
    """{rank: weight} of one kind of evidence."""
    ranks = encode(game, 2).situations[0, -9 * RANK.itemsize :].view(RANK)
    weights = np.c_[ranks["declined"], ranks["not_covered_with"].max(1)][:, kind].tolist()
    return {rank: weight for rank, weight in zip("AKQJT9876", weights, strict=True) if weight}


def test_declined_cards_are_evidence_that_fades_as_their_seat_draws():
    hands, stock = ("9D TC 6H 7H AH KD", "QD 8C JH JC AC KH"), "6C 6D 7C 7D 8D 9C QH QC 9H JD TD TS"
    game = position(*hands, stock=stock, moves=["attack 9D", "beat QD", "pass"])
    assert clues(game, evidence.THROW_IN) == {"Q": 12, "9": 12}  # seat 0 has drawn one card since
    assert clues(game, evidence.CHEAPER_LEAD) == {"8": 12, "7": 12, "6": 12}
    for move in ("attack JC", "take"):
        game.play(move)
    assert clues(game, evidence.TRANSFER) == {"J": 16}
    assert clues(game, evidence.COVER)["Q"] == 16
    assert clues(game, evidence.THROW_IN) == {"Q": 12, "9": 12}


@pytest.mark.parametrize(("bouts", "stalled"), [(20, 0), (33, 2), (400, 254)])
def test_the_network_sees_by_how_much_bouts_outnumber_discards(bouts, stalled):
    seen = encode(position("7D 7C", "9D 6H", bouts_played=bouts), 2)
    assert seen.situations[0, Shape(36, 4, 0, 4, 2).situation_layout["stalled"]] == stalled


def hidden_features(game, deck_size):
    states, shape = np.array([game.kernel_state]), Shape(deck_size, 4, 0, 4)
    games = states, np.array([0]), Views.of([game.view(game.to_move)]).states
    return hidden_arrays(CPU, games, shape, ["hidden_features"])["features"]


def test_the_critic_reads_the_rivals_hand_and_the_next_cards():
    game = position("7D", "9D AS", stock="KC QS 6H TS")
    rows = hidden_features(game, 36)
    ranks = dict(zip("AKQJT9876", rows[0, hidden.HANDS.itemsize :].view(hidden.RANK), strict=True))
    assert ranks["A"]["rival"].tolist() == [16, 0, 0, 0]  # the trump, and three discards
    assert (ranks["K"]["rival"].max(), ranks["9"]["threats"]) == (1, 16)
    assert (ranks["K"]["plain_soon"], ranks["Q"]["trump_soon"], ranks["6"]["plain_later"]) == (
        16,
    ) * 3


@given(any_rules(), seeds)
def test_a_smaller_decks_inputs_begin_a_larger_ones(rules, seed):
    game = midgame(rules, seed)
    views = Views.of([game.view(game.to_move)])
    widest = seen_in(views, Shape(52, 4, 0, 4, features=2), ["features"]).situations
    hidden_rows = [hidden_features(game, size) for size in (rules.deck_size, 52)]
    for own, wide in ((encode(game, 2).situations, widest), hidden_rows):
        assert np.array_equal(np.pad(own, ((0, 0), (0, wide.size - own.size))), wide)
