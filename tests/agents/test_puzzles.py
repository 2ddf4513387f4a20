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
    assert result["solved"] == pytest.approx(result["guessing"], abs=0.045)  # 3 standard errors
    assert result["ci95"][0] < result["solved"] < result["ci95"][1] < 0.5


def test_an_illegal_answer_is_an_error():
    with pytest.raises(ValueError, match="illegal"):
        durak_agents.puzzles(types.SimpleNamespace(act=lambda view: "show"), count=1)


BOT = """import pathlib
class Bot:
    def act(self, view):
        with pathlib.Path("asked").open("a") as file:
            file.write("?")
            if file.tell() == 4:
                raise KeyboardInterrupt
        return view.legal_moves()[0]
"""


def test_puzzles_go_on_after_ctrl_c_but_only_with_the_same_agent_and_set(restart, durak, here):
    def resumed(*words):
        return durak("puzzles", *words, "--out", "kept", "--resume", "--json")

    (here / "asker.py").write_text(BOT)
    status, _, error = durak("puzzles", "asker:Bot", "--count", 6, "--out", "kept")
    assert (status, "of 3;" in error, "--out kept --resume" in error) == (130, True, True)
    kept = (here / "kept/answers.jsonl").read_bytes()
    assert "already holds" in durak("puzzles", "asker:Bot", "--out", "kept")[2]
    assert "other agent" in resumed("lowest")[2]
    assert "other seed" in resumed("asker:Bot", "--seed", 1)[2]
    (here / "asker.py").write_text(f"{BOT}# edited")
    restart()
    assert "asker.py changed" in resumed("asker:Bot")[2]
    assert (here / "kept/answers.jsonl").read_bytes() == kept

    result = json.loads(resumed("asker:Bot", "--trust-edits")[1])
    assert result["moves"] == [each.view.legal_moves()[0] for each in durak_agents.puzzle_set(6)]
    assert (here / "asked").read_text() == "?" * 7
    assert json.loads(resumed("asker:Bot", "--count", 8)[1])["trusted_edits"] == ["asker.py"]


def test_a_resumed_score_is_that_of_one_run_even_after_a_cut_line(here):
    durak_agents.puzzles("random", count=7, out="kept")
    (here / "kept/answers.jsonl").write_bytes((here / "kept/answers.jsonl").read_bytes()[:-9])
    resumed = durak_agents.puzzles("random", count=30, out="kept", resume=True)
    assert resumed.to_dict() == durak_agents.puzzles("random", count=30).to_dict()


def test_a_file_of_another_kind_is_left_alone(here):
    (here / "answers.jsonl").write_text('{"version": 1, "notes": "a week of work"}')
    with pytest.raises(ValueError, match="choose another --out"):
        durak_agents.puzzles("lowest", count=1, out=".")
    assert "a week" in (here / "answers.jsonl").read_text()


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
    [
        ([], "either"),
        (["--out", "x", "--resume"], "either"),
        (["lowest", "--resume"], "--out"),
        (["lowest", "--count", 1001], "1,000"),
    ],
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
