import pytest

from durak_env import Game, Move, View, load_position
from durak_env.game.rulings import rule_on
from tests.helpers import DATA

VIEW = (DATA / "view-v1.toml").read_text()


def test_version_1_opens():
    game, view = load_position(DATA / "position-v1.toml"), load_position(DATA / "view-v1.toml")
    assert (type(game), game.hand(0), game.attacks) == (Game, ("9C", "QH"), ("7D",))
    assert (type(view), view.seat, view.hand_sizes, view.stock_size) == (View, 0, (6, 5), 10)
    assert (view.known(1), view.known(0), view.face_up, len(view.unseen)) == (("JD",), (), "TS", 13)
    assert view.legal_moves() == ["beat 9D", "beat 6S", "transfer 7C", "take"]


def test_a_shown_trump_becomes_known(tmp_path):
    text = VIEW.replace("leader = 1", "rules = { show_trump = true }")
    (tmp_path / "p.toml").write_text(text.replace('"attack 7D"', '"attack 7C", "show"'))
    assert load_position(tmp_path / "p.toml").known(1) == ("JD", "7S")


def test_a_position_reads_the_same_as_people_type_it(tmp_path):
    text = VIEW.replace("7C 9D 6S QH KH AC", "7♣️, 9d,6 of spades Дh Кh Т♣").replace('"', "“")
    (tmp_path / "p.toml").write_bytes(
        f"trump = ‘Spades’\n{text}".replace("\n", "\r\n").encode("utf-16")
    )
    assert str(load_position(tmp_path / "p.toml")) == str(load_position(DATA / "view-v1.toml"))


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("JD", "AC", "hand 1: AC occurs twice; it is already in hand 0"),
        ("JD", "2D", "hand 1: 2D is not in the 36-card deck"),
        ("JD", "JX", "hand 1: 'JX' is not a card"),
        ("leader", "leeder", "unknown key 'leeder'; did you mean 'leader'"),
        ("discards", "#", "list the discards"),
        ("? TS", "TS", "13 of \\?, but 14 cards"),
        ("? TS", "TS ?", "face-up trump"),
        ('"attack 7D"', '"attack 7C"', "move 1: cannot attack 7C: seat 1 does not hold 7C"),
        ('"attack 7D"', '"attack 7D", "take", "pass"', "move 3 ends the bout"),
        ('"attack 7D"', "", "seat 1 is to move"),
        ("leader = 1", 'leader = 1\nknown = "7H"', "write 7H in its holder's hand"),
        ("leader = 1", "show_trump = true", "show_trump belongs in the rules"),
        ('"? ? ? ? ? ? ? ? ? TS"', "10", "stock: write cards, not their number"),
        ("leader = 1", "version = 2", "newer durak-rl"),
    ],
)
def test_a_bad_position_is_refused_with_file_place_and_cause(tmp_path, old, new, cause):
    (tmp_path / "p.toml").write_text(VIEW.replace(old, new))
    with pytest.raises(ValueError, match=f"p.toml: .*{cause}"):
        load_position(tmp_path / "p.toml")


def test_a_shown_card_may_be_named_and_be_one_of_the_unseen(tmp_path):
    text = VIEW.replace("leader = 1", "rules = { show_trump = true }")
    (tmp_path / "p.toml").write_text(text.replace('"attack 7D"', '"attack 7C", "show 7S"'))
    assert load_position(tmp_path / "p.toml").known(1) == ("JD", "7S")


@pytest.mark.parametrize(("seat", "card", "legal"), [(2, "7C", True), (3, "7H", False)])
def test_only_the_defenders_opponents_may_throw_in(tmp_path, seat, card, legal):
    (tmp_path / "p.toml").write_text(
        'rules = { teams = true }\ntrump = "S"\nmoves = ["attack 7D", "beat 7D with 9D"]\n'
        'hands = ["7D KC", "9D 6H QH", "7C QC", "7H 9H"]'
    )
    ruling = rule_on(tmp_path / "p.toml", Move("attack", card), seat)
    assert (ruling.legal, "the defender's team-mate" in ruling.sentence) == (legal, not legal)


def test_full_hands_beside_a_whole_stock_are_the_first_bout(tmp_path):
    (tmp_path / "p.toml").write_text(
        'rules = { deck_size = 8, hand_size = 2 }\nhands = ["KC AC", "? ?"]\n'
        'stock = "? ? ? KS"\ndiscards = ""'
    )
    view = load_position(tmp_path / "p.toml")
    assert (view.bouts_played, len(view.unseen)) == (0, 5)


def test_a_huge_file_is_refused(tmp_path):
    (tmp_path / "p.toml").write_text("#" * (17 << 20))
    with pytest.raises(ValueError, match="limit of 16 MiB"):
        load_position(tmp_path / "p.toml")
