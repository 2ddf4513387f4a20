import json

import pytest
from hypothesis import given, settings

import durak_agents
from durak_env import load_position
from durak_env.game.rulings import rule_on
from tests.helpers import DATA, any_rules, midgame, position, seeds

THREE = """hands = ["7C 8D 9S", "9C 9D KD", "? ? ?"]
stock = "?x9 TS"
moves = ["attack 7C", "beat 9C"]
"""


@pytest.fixture
def ruling(durak, here):
    def ask(text, *words):
        (here / "game.toml").write_text(text)
        return "".join(durak("hint", "game.toml", *words)[1:])

    return ask


def test_a_hint_ranks_the_legal_moves(durak):
    status, out, _ = durak("hint", DATA / "view-v1.toml", "--json")
    moves, chances = json.loads(out)["moves"], json.loads(out)["durak_chance"]
    assert (status, moves.keys()) == (0, {"beat 9D", "beat 6S", "transfer 7C", "take"})
    assert list(moves.values()) == sorted(moves.values(), reverse=True)
    assert sum(moves.values()) == pytest.approx(1)
    assert all(0 < chance < 1 for chance in chances.values())


def test_a_hint_says_when_the_rollouts_clearly_disagree_with_the_policy():
    advice = durak_agents.hint(load_position(DATA / "view-v1.toml"), "ppo-v1")
    assert (next(iter(advice.moves)), advice.best) == ("transfer 7C", "beat 9D")
    assert "Play beat 9D" in repr(advice)
    with pytest.raises(ValueError, match="as from load_position"):
        durak_agents.hint("view-v1.toml")


def test_a_hint_knows_a_certain_ending():
    advice = durak_agents.hint(position("7D", "9D", moves=["attack 7D"]))
    assert advice.durak_chance == {"beat 9D": 0.5, "take": 1}
    assert advice.solved == {"beat 9D": "draw", "take": "loss"}


def test_a_proven_win_ranks_first_whatever_the_policy_thinks(trained):
    game = position("6C 6D 9H TH KS 8C", "7C 7D JH QH 8S 9D")
    while not game.over:
        advice = durak_agents.hint(game, trained.agent)
        values = [advice.solved[move] for move in advice.moves]
        assert values == sorted(values, key=["win", "draw", "loss"].index)
        if {"win", "loss"} <= set(values):
            return
        game.play(next(iter(advice.moves)))
    pytest.fail("no choice mattered")


@pytest.mark.parametrize("deck_size", [24, 28])
def test_a_hint_settles_an_endgame_with_any_deck(durak, here, deck_size):
    text = f'rules.deck_size = {deck_size}\ntrump = "S"\nhands = ["9D TH QS", "JD 9C AH"]'
    (here / "game.toml").write_text(text)
    advice, solution = (json.loads(durak(c, "game.toml", "--json")[1]) for c in ("hint", "solve"))
    assert advice["solved"] == solution["moves"]
    assert advice["solved"][advice["best"]] == solution["value"]


def test_without_a_policy_rollouts_rank_the_moves():
    game = position("KD AS", "AD KC", stock="KH AH AC KS", deck_size=8, hand_size=2)
    advice = durak_agents.hint(game)
    assert advice.moves == dict.fromkeys(game.legal_moves())
    assert list(advice.durak_chance.values()) == sorted(advice.durak_chance.values())
    assert "tactician playing all seats" in repr(advice)
    with pytest.raises(ValueError, match="36"):
        durak_agents.hint(game, "ppo-v1")


def test_the_rollouts_of_a_search_are_played_by_its_prior():
    game = position("6C 9H KS", "7C JH 8S", stock="9D QC TS")
    searched, plain = (durak_agents.hint(game, spec) for spec in ("search", "ppo"))
    assert searched.durak_chance == pytest.approx(plain.durak_chance, abs=0.12)


def test_a_hint_on_a_game_uses_only_the_movers_view():
    game = position("6C 9H KS", "7C JH 8S", stock="9D QC TS")
    assert durak_agents.hint(game) == durak_agents.hint(game.view(game.to_move).sample_world(0))


@pytest.mark.parametrize(
    ("move", "words"),
    [("transfer 7♣", "transfer 7C is legal"), ("beat QH", "QH does not beat 7D (too_weak)")],
)
def test_a_ruling_settles_an_argument(durak, move, words):
    status, out, _ = durak("hint", DATA / "view-v1.toml", move)
    assert (status, words in out) == (0, True)


@pytest.mark.parametrize(("mine", "words"), [("7C 9D 6S", "is legal"), ("7C 9D", "would face 2")])
def test_a_ruling_on_another_seats_move_needs_no_discards(ruling, mine, words):
    text = f'hands = ["{mine}", "?????"]\nstock = "?x9 TS"\nmoves = ["attack 7C"]'
    assert words in ruling(text, "transfer", "7D")
    assert "does not hold 7C" in ruling(text, "transfer", "7C")


@pytest.mark.parametrize(
    ("more", "words", "answer"),
    [
        ("", "attack 9H --seat 2", "attack 9H is legal\nSeat 0 is asked first"),
        ("", "attack 8H --seat 2", "no card of rank 8"),
        ("", "attack 9H", "seat 0 does not hold 9H (card_not_held)\nSeat 0 is to move"),
        ("", "attack 9D --seat 1", "seat 1 is defending (wrong_role)"),
        ("", "--seat 2 attack 9H", "read as: seat 0 attack 7C; seat 1 beat 9C."),
        ("", "transfer 7D --seat 1", "(already_beaten)"),
        (', "attack 8C"', "take", "hands are as at the start of the bout"),
        (', "pass", "pass"', "attack 9D --seat 1", "move 4 ends the bout"),
        ("", "take --seat 1", "every card has been beaten (wrong_role)"),
        ("", "take --seat 2", "it is seat 0's turn (wrong_role)"),
        ("", "show --seat 1", "(rule_off)"),
        (', "pass"', "attack 9S --seat 0", "seat 0 has passed"),
        (', "pass", "pass"', "attack 9S", "the bout is over, since nobody is left to throw in"),
        (', "pass", "pass"', "take", "move 4 ends the bout"),
        ("", "attack 9H --seat 3", "seat must be a whole number from 0 to 2"),
        ("", "--seat 2", "--seat goes with a MOVE"),
    ],
)
def test_a_ruling_on_a_throw_in_by_any_seat(ruling, more, words, answer):
    assert answer in ruling(THREE.replace('"beat 9C"', '"beat 9C"' + more), *words.split())


@pytest.mark.parametrize(
    ("more", "rules", "words", "answer"),
    [
        ("", "", "attack 7H --seat 2", "a throw-in waits until every card is beaten"),
        (', "take"', "", "transfer 7D --seat 1", "seat 1 has taken"),
        (', "beat 9C"', "transfers = false", "transfer 7D --seat 1", "(rule_off)"),
        ("", "multi_card_lead = true", "transfer 7D --seat 1", "is legal\nSeat 0 may first lead"),
    ],
)
def test_a_ruling_out_of_turn_names_the_rule(ruling, more, rules, words, answer):
    text = THREE.replace(', "beat 9C"', more).replace("KD", "7D") + f"rules = {{ {rules} }}"
    assert answer in ruling(text, *words.split())


def test_a_ruling_knows_who_is_a_neighbour(ruling):
    text = THREE.replace('"? ? ?"', '"? ? ?", "? ? ?"') + 'rules = { throw_in = "neighbours" }'
    assert "is legal" in ruling(text, "attack 9H", "--seat", 2)
    assert "only the attacker and the seat after" in ruling(text, "attack 9H", "--seat", 3)


@pytest.mark.parametrize(
    ("old", "new", "answer"),
    [
        ("moves", "rules = { attack_limit = 1 }\nmoves", "limited to 1 card in attack (limit_r"),
        ("9C 9D KD", "9C", "seat 1 has too few cards to face another (receiver_short)"),
    ],
)
def test_a_ruling_names_the_limit_that_ended_the_bout(ruling, old, new, answer):
    assert answer in ruling(THREE.replace(old, new), "attack 9S")


@pytest.mark.parametrize("defence", ["take", "beat 9C"])
def test_with_open_cards_one_card_too_many_is_not_taken_for_a_lead(ruling, defence):
    text = f'hands = ["7C 7D", "9C KD"]\ntrump = "S"\nmoves = ["attack 7C", "{defence}"]\n'
    text += "rules = { attack_limit = 1 }"
    assert "(limit_reached)" in ruling(text, "attack 7D")
    assert ruling(text, "attack 7D") == ruling(text, "attack 7D", "--seat", 0)
    answer = json.loads(ruling(text, "attack KD", "--json"))
    assert answer["legal"] == (defence != "take")


def test_a_card_too_many_at_the_end_of_the_game_gets_its_limit(ruling):
    text = 'hands = ["7C 7D", "9C"]\ntrump = "S"\nmoves = ["attack 7C", "beat 9C"]'
    assert "seat 1 has too few cards" in ruling(text, "attack 7D")


def test_a_ruling_that_rests_on_impossibly_short_hands_says_so(ruling):
    text = 'hands = ["7C 8D", "?x6"]\nstock = "?x9 TS"\nmoves = ["attack 7C"]'
    assert "(receiver_short)\nCheck the hands" in ruling(text, "transfer 7D")


def test_a_whole_stock_means_the_first_bout(ruling):
    text = 'hands = ["7C ?x5", "?x6"]\nstock = "?x23 TS"\nmoves = ["attack 7C"]\nrules = "classic"'
    assert ruling(text, "transfer 7D").endswith("(first_bout)\n")
    assert ruling(text.replace("x23", "x21"), "transfer 7D") == "transfer 7D is legal\n"


def test_a_ruling_points_out_what_may_be_the_first_bout(ruling):
    text = f'hands = {["?x6"] * 6}\ntrump = "S"\nmoves = ["attack 7C"]\nrules = "classic"'
    assert "add bouts_played = 0" in ruling(text, "transfer 7D")
    assert "(first_bout)" in ruling(f"{text}\nbouts_played = 0", "transfer 7D")


def test_a_ruling_does_not_guess_at_two_question_marks(ruling):
    assert "hand 2: ?? could be one card or two" in ruling(THREE.replace("? ? ?", "??"), "pass")


@settings(max_examples=10)
@given(rules=any_rules(deck_size=24), seed=seeds)
def test_rulings_agree_with_the_game_and_no_seat_breaks_them(tmp_path_factory, rules, seed):
    game = midgame(rules, seed)
    world = game.view(game.to_move).sample_world(0)
    typed = vars(world.record().start) | {"rules": vars(rules)}
    options = ", ".join(f"{key} = {json.dumps(value)}" for key, value in typed.pop("rules").items())
    lines = [f"{key} = {json.dumps(value)}" for key, value in typed.items()]
    path = tmp_path_factory.mktemp("rulings") / "game.toml"
    path.write_text("\n".join([*lines, f"rules = {{ {options} }}"]))
    for number, move in enumerate(rules.moves):
        assert rule_on(path, move).reason == getattr(world.refusal(move), "reason", None)
        seat = number % rules.players
        if rule_on(path, move, seat).legal:
            assert move.card is None or move.card in world.hand(seat)
            assert seat in (world.to_move, world.defender) or move.kind == "attack"


def test_a_ruling_keeps_the_named_card_and_says_what_it_ignores(ruling):
    text = 'trump = "S"\nhands = ["7D KC", "9D 6S"]\nmoves = ["attack 7D"]'
    assert json.loads(ruling(text, "beat 8D with 9D", "--json"))["move"] == "beat 8D with 9D"
    assert "--agent is ignored" in ruling(text, "take", "--agent", "ppo")
    assert "as in beat 9D, or beat 7D with 9D" in ruling(text, "beat 7D 9D")
    assert "one move for each" in ruling(text, "attack 6S, 9D")
