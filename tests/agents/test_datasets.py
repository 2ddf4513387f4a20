import numpy as np

import durak_agents
from durak_agents.arena.lineup import Lineup
from durak_agents.util.progress import Bar
from durak_env import Record, Rules


def records_of(chunk):
    list(chunk.turns())
    return [chunk.record(game).to_json() for game in chunk.games.all]


def test_a_data_set_holds_the_decisions_of_its_games(here):
    rules = Rules(players=3)
    played = durak_agents.dataset("tactician", "random", out="data.npz", rules=rules, games=12)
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
