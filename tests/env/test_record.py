import dataclasses
import json
import tracemalloc

import pytest
from hypothesis import given

from durak_env import Game, Record, Rules
from tests.helpers import DATA, any_rules, midgame, position, seeds

STORED = DATA / "record-v1.json"


@given(any_rules(), seeds)
def test_a_record_survives_its_text(rules, seed):
    for game in (midgame(rules, seed), midgame(rules, seed).view(1).sample_world(seed)):
        record = Record.from_json(game.record().to_json())
        assert record == game.record()
        assert str(record.replay()) == str(game)
        assert record.replay().known(0) == game.known(0)


def test_version_1_opens():
    record = Record.load(STORED)
    assert (record.players, record.replay().over) == (("lowest", "random", "random"), True)
    assert [(view.seat, move) for view, move in record.decisions()] == list(record.replay().history)


def test_version_2_opens():
    record = Record.load(DATA / "record-v2.json")
    assert (record.rules, record.leader) == (Rules(4, 16, hand_size=3, teams=True), 2)
    assert (record.replay().history[0][0], record.replay().over) == (2, True)
    assert json.loads(record.to_json()) == json.loads((DATA / "record-v2.json").read_text())


def test_version_2_is_written_only_for_what_version_1_cannot_hold():
    assert json.loads(Record.load(STORED).to_json()) == json.loads(STORED.read_text())
    tables = Rules(deck_size=28), Rules(hand_size=5), Rules(4, teams=True)
    for game in (Game(leader=0), *map(Game, tables)):
        assert json.loads(game.record().to_json())["version"] == 2


@pytest.mark.parametrize("indent", [None, 2])
def test_an_array_of_records_reads_like_json_lines(tmp_path, indent):
    path, good = tmp_path / "games.json", json.loads(STORED.read_text())
    path.write_text(json.dumps([good, good], indent=indent))
    assert list(Record.load_all(path)) == [Record.load(STORED)] * 2
    for entries, cause in ([], "holds no game record"), ([good, 7], "record 2: this is not a game"):
        path.write_text(json.dumps(entries, indent=indent))
        with pytest.raises(ValueError, match=cause):
            list(Record.load_all(path))


@pytest.mark.parametrize("kept", [1, 30, 300, -2])
def test_a_cut_first_line_is_blamed(tmp_path, kept):
    good = STORED.read_text()
    (tmp_path / "games.jsonl").write_text(f"{good[:kept]}\n\n{good}{good}")
    with pytest.raises(ValueError, match=r"games\.jsonl: line 1: cannot be read"):
        list(Record.load_all(tmp_path / "games.jsonl"))


def test_the_card_that_a_beat_names_is_checked_in_a_record():
    start = position("7D KC", "9D 6S", moves=["attack 7D"])
    data = json.loads(start.record().to_json())
    record = Record.from_json(json.dumps(data | {"moves": ["attack 7D", "beat 7D with 9D"]}))
    assert record.moves == ("attack 7D", "beat 9D")
    with pytest.raises(ValueError, match=r"move 2: .*8D is not an unbeaten card"):
        Record.from_json(json.dumps(data | {"moves": ["attack 7D", "beat 8D with 9D"]}))


def test_decisions_take_memory_in_proportion_to_the_moves():
    cycle = "attack 6C,take,pass,attack 6D,transfer 6C,take"
    moves = f"{cycle},{cycle.replace('6', '7')}".split(",")
    start = position("6C 6D 9H TH", "7C 7D JH QH", max_bouts=10**6).record()
    record = dataclasses.replace(start, moves=moves * 250)
    list(dataclasses.replace(start, moves=moves).decisions())  # compiles
    tracemalloc.start()
    decisions = list(record.decisions())
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 3000 * len(record.moves)
    assert len(decisions[-1][0].history) == len(record.moves) - 1


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
def test_a_record_reads_the_same_however_it_was_saved(tmp_path, encoding):
    text = json.dumps(json.loads(STORED.read_text()), indent=2).replace('"', "”")
    (tmp_path / "game.json").write_bytes(text.replace("\n", "\r\n").encode(encoding))
    assert Record.load(tmp_path / "game.json") == Record.load(STORED)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"version": 3}, "newer durak-rl"),
        ({"format": "chess"}, "not a game record"),
        ({"moves": ["take"]}, "move 1: cannot take: seat . must lead"),
        ({"move": []}, "did you mean 'moves'"),
        ({"deck": "7D 7D"}, "deck: 7D occurs twice"),
        ({"rules": {"player": 3}}, "rules: unknown option 'player'"),
    ],
)
def test_a_bad_record_is_refused_with_file_place_and_cause(tmp_path, changes, cause):
    good = STORED.read_text()
    (tmp_path / "games.jsonl").write_text(good + json.dumps(json.loads(good) | changes))
    with pytest.raises(ValueError, match=f"games.jsonl: line 2: .*{cause}"):
        list(Record.load_all(tmp_path / "games.jsonl"))


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    path = tmp_path / "game.json"
    path.write_text("old")
    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(OSError, match=r"No space left.*game\.json"):
        Record.load(STORED).save(path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_a_record_made_by_hand_is_checked_too():
    with pytest.raises(ValueError, match="deck: it lacks 2C"):
        dataclasses.replace(Record.load(STORED), rules=Rules(players=3, deck_size=52))


def test_saving_writes_through_a_link(tmp_path):
    (tmp_path / "link.json").symlink_to(tmp_path / "real.json")
    Record.load(STORED).save(tmp_path / "link.json")
    assert Record.load(tmp_path / "real.json") == Record.load(STORED)
