import dataclasses
import json

import pytest
from hypothesis import given

from durak_env import Record, Rules
from tests.helpers import DATA, any_rules, midgame, seeds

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
