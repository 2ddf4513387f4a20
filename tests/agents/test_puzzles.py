import asyncio
import hashlib
import json
import types

import pytest

import durak_agents
from durak_env import Record
from tests.helpers import ROOT


def test_the_fixed_set_never_changes():
    puzzles = durak_agents.puzzle_set()
    assert [puzzle.grade for puzzle in puzzles] == [1, 2, 3, 4] * 250
    assert len({each.view.prompt() for each in puzzles}) == 1000
    rows = [(vars(each.record.start), each.winning, each.proof) for each in puzzles]
    assert hashlib.sha256(json.dumps(rows).encode()).hexdigest()[:16] == "b699815182a85378"


@pytest.mark.parametrize(("count", "seed"), [(40, None), (4, 1)])
def test_the_right_answers_are_the_winning_moves_and_a_minority(count, seed):
    for puzzle in durak_agents.puzzle_set(count, seed):
        values = durak_agents.solve(puzzle.view).moves
        assert "unknown" not in values.values()
        assert puzzle.winning == tuple(move for move in values if values[move] == "win")
        assert 0 < len(puzzle.winning) < len(values) / 2


def test_the_solver_scores_all_and_random_play_what_guessing_gets(durak):
    def act(view):
        return durak_agents.solve(view).line[0]

    assert durak_agents.puzzles(types.SimpleNamespace(act=act), count=8).solved == 1
    result = json.loads(durak("puzzles", "random", "--json")[1])
    assert (result["set"], result["count"], len(result["grades"])) == ("puzzles-v1", 1000, 4)
    assert result["ci95"][0] < result["guessing"] < result["ci95"][1] < 0.5


def test_an_illegal_answer_is_an_error():
    with pytest.raises(ValueError, match="illegal"):
        durak_agents.puzzles(types.SimpleNamespace(act=lambda view: "show"), count=1)


def test_a_seed_writes_its_own_puzzles(durak, here):
    def written(seed):
        assert durak("puzzles", "--seed", seed, "--count", 3, "--out", "train.jsonl")[0] == 0
        return list(map(json.loads, (here / "train.jsonl").read_text().splitlines()))

    rows = written(5)
    assert rows == written(5) != written(6)
    for row in rows:
        game = Record.from_json(row["record"]).replay()
        assert game.view(game.to_move).prompt() == row["prompt"]
        assert set(row["winning"]) < set(row["legal"]) == set(game.legal_moves())


@pytest.mark.parametrize(
    ("words", "cause"),
    [([], "either"), (["lowest", "--out", "x"], "either"), (["lowest", "--count", 1001], "1,000")],
)
def test_the_command_refuses_what_it_cannot_do(durak, words, cause):
    assert cause in durak("puzzles", *words)[2]


def test_verifiers_gives_no_shell_and_rewards_only_a_finished_winning_move(monkeypatch):
    vf = pytest.importorskip("verifiers.v1", reason="verifiers needs an environment of its own")
    monkeypatch.syspath_prepend(ROOT / "examples")
    tasks = list(
        vf.load_taskset(vf.taskset_config_type("durak-puzzles")(id="durak-puzzles", count=4))
    )

    harness = vf.harness_config_type(name := vf.default_harness_id("durak-puzzles"))(id=name)
    assert not vf.load_harness(harness).EXECUTES_CODE

    def reward(task, answer, ending="stop"):
        trace = vf.Trace(
            task=vf.TraceTask(type="PuzzleTask", data=task.data),
            agent=vf.AgentInfo(config=vf.AgentConfig()),
            root_reply=answer,
            calls=[vf.ModelCall(finish_reason=ending)],
        )
        asyncio.run(task.score(trace))
        return trace.reward

    for task, puzzle in zip(tasks, durak_agents.puzzle_set(4), strict=True):
        assert task.data.prompt == puzzle.view.prompt()
        assert reward(task, " or ".join(puzzle.view.legal_moves())) == 0
        assert [reward(task, puzzle.winning[0], cut) for cut in ("length", None)] == [0, 0]
        for move in puzzle.view.legal_moves():
            assert reward(task, f"Let me see.\n**Move:** {move}") == (move in puzzle.winning)
