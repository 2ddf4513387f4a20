import json
import runpy
import shutil

import nbclient
import nbformat
import pytest

from tests.helpers import ROOT, position


def run_example(name, capsys):
    runpy.run_path(str(ROOT / "examples" / name))["main"](steps=2048, deals=3)
    assert "6 games on 3 deals" in capsys.readouterr().out


@pytest.mark.parametrize("name", ["tianshou_aec.py", "sequence_model.py"])
def test_a_trainer_runs(here, capsys, name):
    run_example(name, capsys)


@pytest.mark.filterwarnings("error:seat . forfeits")
def test_the_maskable_ppo_model_enters_a_match(durak, here, capsys):
    run_example("maskable_ppo.py", capsys)
    shutil.copy(ROOT / "examples/maskable_ppo.py", here)
    assert (
        json.loads(durak("match", "maskable_ppo:Bot", "random", "--deals", 2, "--json")[1])["games"]
        == 4
    )


def test_the_ten_line_agent_beats_random(durak, here):
    shutil.copy(ROOT / "examples/my_agent.py", here)
    words = "match", "my_agent:Miser", "random", "--deals", 50, "--workers", 1, "--json"
    assert json.loads(durak(*words)[1])["ci95"][1] < 0.2


@pytest.mark.parametrize("path", sorted((ROOT / "notebooks").glob("*.ipynb")), ids=lambda p: p.stem)
def test_a_notebook_is_stored_with_its_outputs_and_runs(here, path):
    notebook = nbformat.read(path, 4)
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert all(cell.execution_count for cell in code)
    for cell in code:
        if "parameters" in cell.metadata.get("tags", ()):
            cell.source = "STEPS, DEALS = 4096, 8"
    shutil.copytree(ROOT / "examples", here / "examples")
    (here / "notebooks").mkdir()
    nbclient.execute(notebook, cwd=here / "notebooks", timeout=300)
    assert any("image/png" in output.get("data", {}) for cell in code for output in cell.outputs)


def test_information_set_search_finds_a_win():
    search = runpy.run_path(str(ROOT / "examples/ismcts.py"))["ISMCTS"](simulations=30)
    game = position("7D 7C AS", "9D 6H")
    while not game.over:
        game.play(search.act(game.view(game.to_move)))
    assert game.durak == 1
