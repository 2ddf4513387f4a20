import io

from durak_env import Game, Record
from tests.helpers import position


def test_a_whole_game_with_a_hint_and_refusals(durak, monkeypatch):
    seed = next(seed for seed in range(99) if Game(seed=seed).to_move == 0)
    not_mine = Game(seed=seed).hand(1)[0]
    monkeypatch.setattr("sys.stdin", io.StringIO(f"take\n{not_mine}\n99\nhint\n" + "1\n" * 2000))
    status, out, _ = durak("play", "--seed", seed, "--record", "game.json")
    record = Record.load("game.json")
    assert (status, record.players) == (0, ("you", "ppo"))
    for line in (
        "seat 0 must lead a card",
        f"does not hold {not_mine}",
        "%\n",
        record.replay().ending(),
    ):
        assert line in out


def test_leaving_saves_the_game_so_far(durak, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO(""))
    assert durak("play", "lowest", "random", "--deck-size", 52, "--record", "game.json")[0] == 0
    assert Record.load("game.json").players == ("you", "lowest", "random")


def typed(durak, monkeypatch, game, *lines):
    """What is printed, and the move that seat 0 makes."""
    before = len(game.history)
    monkeypatch.setattr("durak_agents.table.terminal.Game", lambda *_: game)
    monkeypatch.setattr("sys.stdin", io.StringIO("\n".join(lines)))
    return durak("play", "lowest")[1], game.history[before][1]


def test_a_move_may_name_the_card_that_it_beats_or_shows(durak, monkeypatch):
    for wrong, right, move in [
        ("beat 8D with 9D", "beat 7D with 9D", "beat 9D"),
        ("show 6S", "show 7S", "show"),
    ]:
        game = position("9D 7S 6S", "7D 8C 9C", leader=1, moves=["attack 7D"], show_trump=True)
        out, made = typed(durak, monkeypatch, game, "1S", wrong, right)
        assert made == move
        assert "is unclear" in out
        assert "cannot " in out


def test_a_trump_that_may_not_transfer_does_not_beat_without_a_word(durak, monkeypatch):
    game = position("7S 6S", "7D 8C", leader=1, moves=["attack 7D"])
    out, made = typed(durak, monkeypatch, game, "7S", "take")
    assert made == "take"
    assert "would face 2; to beat with it, type beat 7S" in out


def test_teams_and_a_small_deck_need_no_opponent_named(durak, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("1\n" * 200))
    table = ["--teams", "--deck-size", 12, "--hand-size", 2, "--max-bouts", 9]
    status, out, _ = durak("play", *table, "--record", "game.json")
    assert (status, Record.load("game.json").replay().over) == (0, True)
    assert "12 cards, ends after bout 9, hands of 2, two teams. You are seat 0, with seat 2" in out
