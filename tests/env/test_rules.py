import random
import tomllib

import pytest
from hypothesis import given, settings

from durak_env import Game, IllegalMove, Rules
from tests.helpers import DATA, any_rules, position, random_play, seeds
from tests.reference import ReferenceGame

pytestmark = pytest.mark.kernels
CASES = tomllib.loads((DATA / "cases.toml").read_text())["case"]


def reason(game, move):
    if game.is_legal(move):
        return None
    with pytest.raises(IllegalMove) as refusal:
        game.play(move)
    return refusal.value.reason


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_worked_example(case):
    setup = {key: case[key] for key in ("moves", "stock", "leader", "bouts_played") if key in case}
    game = position(*case["hands"], **setup, **case.get("rules", {}))
    expect = dict(case["expect"])
    seen = {
        "to_move": game.to_move,
        "defender": game.defender,
        "legal": sorted(game.legal_moves()),
        "hands": [set(game.hand(seat)) for seat in range(game.rules.players)],
        "durak": "none" if game.over and game.durak is None else game.durak,
        "truncated": game.truncated,
        "refused": {move: reason(game, move) for move in expect.get("refused", {})},
    }
    if "legal" in expect:
        expect["legal"] = sorted(expect["legal"])
    if "hands" in expect:
        expect["hands"] = [set(hand.split()) for hand in expect["hands"]]
    assert {key: seen[key] for key in expect} == expect


@settings(max_examples=250)
@given(any_rules(), seeds)
def test_agrees_with_the_plain_rules_move_by_move(rules, seed):
    chance = random.Random(seed)
    deck = chance.sample([str(card) for card in rules.cards], rules.deck_size)
    leader = chance.choice([None, None, chance.randrange(rules.players)])
    game, plain = Game(rules, deck=deck, leader=leader), ReferenceGame(rules, deck, leader)
    while True:
        for name in (
            "to_move",
            "opener",
            "attacker",
            "defender",
            "taking",
            "over",
            "truncated",
            "durak",
            "losers",
            "places",
        ):
            assert getattr(game, name) == getattr(plain, name), name
        for name in ("stock", "attacks", "beats"):
            assert list(getattr(game, name)) == getattr(plain, name), name
        assert (set(game.discards), set(game.passed)) == (set(plain.discards), plain.passed)
        for seat, hand in enumerate(plain.hands):
            assert set(game.hand(seat)) == set(hand)
            assert set(game.known(seat)) == plain.known & set(hand)

        legal = [move for move in rules.moves if not plain.refusal(move)]
        assert game.legal_moves() == legal
        held = plain.hands[plain.to_move or 0]
        tries = [f"{kind} {card}" for kind in ("attack", "beat", "transfer") for card in held]
        for move in [
            "show",
            "beat 2C",
            chance.choice(rules.moves),
            *chance.sample(tries, min(len(tries), 4)),
        ]:
            assert reason(game, move) == plain.refusal(move), move
        if plain.over:
            return
        # Favour the rare moves, and beat more than random play does.
        weights = [{"show": 9, "transfer": 6, "beat": 3}.get(move.kind, 1) for move in legal]
        (move,) = chance.choices(legal, weights)
        game.play(move)
        plain.play(move)


@given(any_rules(), seeds)
def test_cards_are_conserved(rules, seed):
    for game in random_play(Game(rules, seed), seed):
        held = [card for seat in range(rules.players) for card in game.hand(seat)]
        cards = [*held, *game.stock, *game.attacks, *game.beats, *game.discards]
        assert sorted(cards) == sorted(rules.cards)
        assert sum(game.hand_sizes) == len(held)
    assert sum(game.payoffs) == pytest.approx(0)
    assert game.losers == tuple(seat for seat, payoff in enumerate(game.payoffs) if payoff == -1)
    assert (game.durak is None) == (not any(game.payoffs))


@settings(max_examples=15)
@given(any_rules(), seeds)
def test_mask_legal_moves_and_play_agree(rules, seed):
    for game in random_play(Game(rules, seed), seed):
        if len(game.history) % 7 or game.over:
            continue
        view = game.view(game.to_move)
        assert view.legal_moves() == game.legal_moves()
        for action, allowed in enumerate(view.action_mask()):
            assert allowed == (rules.moves[action] in game.legal_moves()) == game.is_legal(action)
            trial = game.copy()
            if allowed:
                trial.play(action)
            else:
                assert reason(trial, action)
                assert str(trial) == str(game)


def test_without_a_trump_in_any_hand_the_lowest_card_leads():
    rules = Rules()
    dealt = ["7C", "6D", "8C", "9C", "TC", "JC", "QC", "KC", "AC", "6H", "7H", "8H"]
    game = Game(rules, deck=dealt + [card for card in rules.cards if card not in dealt])
    assert (game.trump, game.to_move) == ("S", 1)


def test_a_refusal_is_a_sentence():
    game = position("7D KC QC", "7C 6H", "AH", moves=["attack 7D"])
    with pytest.raises(IllegalMove, match="seat 2 holds 1 card and would face 2"):
        game.play("transfer 7C")


@pytest.mark.parametrize(
    "move", ["", "fold", "attack", "take 7D", "beat 1X", -1, 111, 1.0, None, True]
)
def test_what_is_no_move_is_a_plain_value_error(move):
    with pytest.raises(ValueError, match=r"not") as error:
        Game(seed=0).play(move)
    assert not isinstance(error.value, IllegalMove)


def test_action_ids_run_by_kind_then_suit_then_rank():
    rules = Rules(deck_size=24)
    assert rules.moves[:2] == ("attack 9C", "attack TC")
    assert (rules.moves[24 + 6], rules.moves[71:]) == (
        "beat 9D",
        ("transfer AS", "show", "take", "pass"),
    )
    assert [rules.action_id(move) for move in rules.moves] == list(range(75))


def test_presets():
    assert Rules.preset("online") == Rules()
    assert Rules.preset("Classic", players=3) == Rules(
        3, first_bout_transfer=False, first_bout_limit=5
    )
    assert Rules.preset("podkidnoy") == Rules(transfers=False, first_bout_limit=5)


@pytest.mark.parametrize(
    "options",
    [
        {"players": 1},
        {"players": 7},
        {"players": 2.0},
        {"players": 5, "deck_size": 24},
        {"deck_size": 30},
        {"deck_size": 4, "hand_size": 1},
        {"deck_size": 56},
        {"deck_size": 8},
        {"hand_size": 0},
        {"hand_size": 13},
        {"hand_size": 10, "players": 4},
        {"teams": True},
        {"teams": True, "players": 5},
        {"attack_limit": 53},
        {"first_bout_limit": 7},
        {"transfers": "no"},
        {"throw_in": "nobody"},
        {"max_bouts": 0},
    ],
)
def test_impossible_rules_name_the_option(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        Rules(**options)
