import io

from durak_env import Game, Record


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
