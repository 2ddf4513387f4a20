import shutil
import types

import numpy as np
import pytest

import durak_agents
from durak_agents.arena.lineup import Lineup
from durak_agents.learner import datasets
from durak_agents.util.progress import Bar
from durak_env import Record, Rules
from durak_env.util import memory
from tests.helpers import midgame


def records_of(chunk):
    list(chunk.turns())
    return [chunk.record(game).to_json() for game in chunk.games.all]


def test_a_data_set_holds_the_decisions_of_its_games(here):
    rules = Rules(players=3)
    played = durak_agents.dataset(
        "tactician", "random", out="data.npz", rules=rules, games=12, seed=0
    )
    lineup = Lineup("tactician", ["random"], rules, duplicate=False)
    (lines,) = lineup.play(records_of, 4, 0, 1, Bar("", shown=False))
    (here / "games.jsonl").write_text("\n".join(lines))
    assert len({record.start for record in Record.load_all("games.jsonl")}) == 12
    rows = [
        (
            view.observation(),
            view.action_mask(),
            record.rules.action_id(move),
            view.seat,
            game,
            record.replay().payoffs[view.seat],
        )
        for game, record in enumerate(Record.load_all("games.jsonl"))
        for view, move in record.decisions()
        if len(view.legal_moves()) > 1
    ]
    names = "observation", "mask", "action", "seat", "game", "return"
    for arrays in (played, np.load("data.npz"), durak_agents.dataset(records=["games.jsonl"])):
        for name, column in zip(names, zip(*rows, strict=True), strict=True):
            assert np.array_equal(arrays[name], column), name
    assert np.array_equal(played["is_agent"], played["seat"] == played["game"] % 3)


def test_without_a_seed_its_deals_are_not_those_of_a_match():
    def first_hands(**seed):
        data = durak_agents.dataset("lowest", games=40, **seed)
        firsts = np.unique(data["game"], return_index=True)[1]
        return {row.tobytes() for row in data["observation"][firsts]}

    assert first_hands() == first_hands()
    assert not first_hands() & first_hands(seed=0)  # the default of match


def test_a_file_written_in_pieces_holds_the_same_arrays(here, monkeypatch):
    whole = durak_agents.dataset("ppo-v1", games=30, policy=True)
    monkeypatch.setattr(datasets, "_LARGE", 10_000)
    monkeypatch.setattr(datasets, "_PIECE", 100)
    mapped = durak_agents.dataset("ppo-v1", games=30, policy=True, out="data.npz")
    assert isinstance(mapped["observation"], np.memmap)
    assert all(array.flags.aligned for array in mapped.values())
    assert [path.name for path in here.iterdir()] == ["data.npz"]
    for arrays in (mapped, np.load("data.npz")):
        assert list(arrays) == list(whole)
        for name, array in whole.items():
            assert arrays[name].dtype == array.dtype
            assert np.array_equal(arrays[name], array)


@pytest.mark.parametrize(("out", "advice"), [(None, "give out=FILE"), ("data.npz", "GB free")])
def test_what_cannot_fit_is_refused_after_the_first_games(here, monkeypatch, out, advice):
    chunks, played = [], datasets._played
    monkeypatch.setattr(datasets, "_played", lambda *a, **k: chunks.append(1) or played(*a, **k))
    monkeypatch.setattr(memory, "memory_left", lambda: 10**9)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: types.SimpleNamespace(free=10**9))
    with pytest.raises(ValueError, match=advice):
        durak_agents.dataset("lowest", games=40_000, out=out, workers=1)
    assert (len(chunks), list(here.iterdir())) == (1, [])


def test_with_teams_the_agent_holds_a_team_and_each_row_is_a_choice():
    rules = Rules(players=4, teams=True, deck_size=12, hand_size=1)
    data = durak_agents.dataset("lowest", "random", rules=rules, games=40)
    assert np.array_equal(data["is_agent"], data["seat"] % 2 == data["game"] % 2)
    assert (data["mask"].sum(1) > 1).all()
    assert (data["observation"][:, -1] == 1).all()


def test_records_of_both_versions_give_version_2():
    records = [midgame(rules, 1).record() for rules in (Rules(), Rules(hand_size=3))]
    data = durak_agents.dataset(records=records)
    assert data["observation"][[0, -1], 563].tolist() == [0.5, 0.25]


def test_arguments_that_records_cannot_use_are_not_ignored_in_silence():
    record = midgame(Rules(), 0).record()
    with pytest.warns(UserWarning, match="ignores rules, games, seed with records"):
        durak_agents.dataset(records=record, rules=Rules(3), games=5, seed=0)


def test_a_name_that_promises_another_format_is_warned_of(here):
    with pytest.warns(UserWarning, match=r"x\.parquet will be a NumPy \.npz file"):
        durak_agents.dataset("lowest", games=2, out="x.parquet")
