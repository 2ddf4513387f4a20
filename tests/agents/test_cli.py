import json
import subprocess
import sys

import pytest

import durak_agents


def test_help_loads_neither_torch_nor_the_compiler():
    code = "import sys; from durak_agents.cli import main; main([]); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert {"torch", "numba"}.isdisjoint(loaded.split())


def test_match_prints_json(durak):
    status, out, _ = durak(
        "match", "Lowest", "random", "--deals", 20, "--players", 3, "--show-trump", "--json"
    )
    result = json.loads(out)
    assert (status, result["games"], result["rules"]["show_trump"]) == (0, 60, True)
    assert result["ci95"][0] <= result["durak_rate"] <= result["ci95"][1]
    assert {"draws", "truncated"} <= result.keys()


def test_a_switch_can_be_turned_off(durak):
    out = durak("match", "--no-transfers", "--show-trump", "lowest", "random", "--deals", 1)[1]
    assert "transfers=false, show_trump=true" in out


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("match lowset random", "did you mean 'lowest'"),
        ("match missing.pt random", "no such checkpoint"),
        ("match . random", "not a run's folder"),
        ("match nowhere:Bot random", "cannot import nowhere"),
        ("match pimc,world=3 random", "did you mean 'worlds'"),
        ("match pimc,worlds=0 random", "worlds must be"),
        ("match lowest random --deals 0", "deals must be"),
        ("match lowest random --seed -1", "seed must be"),
        ("match lowest random random --players 4", "do not fit"),
        ("match lowest random --preset clasic", "did you mean 'classic'"),
        ("match lowest random --records no/games.jsonl", "cannot write no/games.jsonl"),
        ("match lowest random --transfers=false", "--no-transfers"),
        ("match lowest", "OPPONENT"),
        ("train --minuts 3", "did you mean '--minutes'"),
        ("train --minutes soon", "minutes should be a valid number"),
        ("train missing.toml", "missing.toml: No such file"),
        ("train --opponents nobody --opponent-share 0.5", "unknown agent"),
    ],
)
def test_a_mistake_gets_one_line(durak, words, cause):
    status, out, err = durak(*words.split())
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert cause in err


@pytest.mark.parametrize("slip", ["{}['key']", "first, second = [1]", "np.ones(2) + np.ones(3)"])
def test_a_slip_in_our_own_code_shows_its_traceback(durak, monkeypatch, slip):
    code = compile(
        f"import numpy as np\ndef style(*_, **__): {slip}", durak_agents.__file__, "exec"
    )
    exec(code, names := {})
    monkeypatch.setattr(durak_agents, "style", names["style"])
    status, _, err = durak("style", "lowest")
    assert (status, err.startswith("Traceback"), "in style" in err) == (2, True, True)
