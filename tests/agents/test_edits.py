"""A run or a study does not go on after an edit to what made it, unless the edit is trusted."""

import functools
import json
import shutil
import sys
from pathlib import Path

import pytest

from durak_agents import PPO, Mixture, compare, dataset, train, train_seeds

pytestmark = pytest.mark.usefixtures("here")
TINY = {"games": 4, "width": 4, "card_width": 0, "snapshots": 0, "eval_deals": 0, "threads": 1}
TINY |= {"out": "out", "progress": False}
MINE = """import durak_agents, helper
class Method(durak_agents.PPO): pass
class Net(durak_agents.MoveScorer): pass
class Bot:
    def act(self, view): return view.legal_moves()[0]
def reward(moves): return helper.SCALE * moves.payoffs
"""
AGAINST = {"opponent_share": 0.5}


@pytest.fixture(autouse=True)
def files(here, trained):
    Path("mine.py").write_text(MINE)
    Path("helper.py").write_text("SCALE = 1\n")
    Path("start.toml").write_text('hands = ["7D 9H QS KC", "9D 7C AH 6S"]\ntrump = "S"\n')
    shutil.copy(trained.folder / "checkpoint.pt", "bot.pt")
    dataset("lowest", games=1, history=True, out="games.npz")


@pytest.fixture
def edit(trained, restart):
    def change(file):
        if file == "bot.pt":
            shutil.copy(min(trained.folder.glob("snapshots/*.pt")), file)
        elif file == "games.npz":
            dataset("random", games=1, history=True, out=file)
        else:
            Path(file).write_text(Path(file).read_text() + "# edited\n")
            restart()

    return change


each_kind = pytest.mark.parametrize(
    ("own", "file"),
    [
        ({"algorithm": "mine:Method"}, "mine.py"),
        ({"network": "mine:Net"}, "mine.py"),
        ({"reward": "mine:reward"}, "helper.py"),
        ({"opponents": ["lowest", "mine:Bot"]} | AGAINST, "helper.py"),
        ({"opponents": "bot.pt"} | AGAINST, "bot.pt"),
        ({"init": "bot.pt", "width": 16, "card_width": 32}, "bot.pt"),
        ({"imitate": "games.npz"}, "games.npz"),
        ({"starts": "start.toml"}, "start.toml"),
    ],
    ids=lambda each: each if isinstance(each, str) else next(iter(each)),
)


@each_kind
def test_a_run_resumes_after_an_edit_only_if_that_is_trusted(edit, own, file):
    settings = TINY | own
    train(steps=64, **settings)
    assert train(resume=True, steps=128, **settings).trusted_edits == ()
    edit(file)
    with pytest.raises(ValueError, match=f"^{file} changed .* --trust-edits"):
        train(resume=True, steps=192, **settings)
    assert train(resume=True, steps=192, trust_edits=True, **settings).trusted_edits == (file,)
    assert train(resume=True, steps=256, **settings).trusted_edits == (file,)
    assert json.loads(Path("out/run.json").read_text())["trusted_edits"] == [file]


@each_kind
def test_a_study_takes_no_new_seed_after_an_edit(edit, own, file):
    train_seeds(seeds=2, steps=64, **TINY | own)
    edit(file)
    with pytest.raises(ValueError, match=f"^{file} changed"):
        train_seeds(seeds=[2, 3], steps=64, **TINY | own)
    assert not Path("out/seed-2").exists()


def test_a_comparison_records_an_edit_that_it_was_told_once_to_trust(edit):
    variants = {"usual": {}, "mine": {"reward": "mine:reward"}}
    compare(variants, seeds=2, steps=64, **TINY)
    edit("helper.py")
    compare(variants, seeds=2, steps=64, trust_edits=True, **TINY)
    comparison = compare(variants, seeds=3, steps=64, **TINY)
    assert comparison.trusted_edits == comparison.studies["mine"].trusted_edits == ("helper.py",)
    assert "trusted edits: helper.py" in str(comparison)


def test_a_run_outlasts_an_edit_and_a_class_trains_as_it_was_imported():
    def edit(_):
        Path("mine.py").write_text(f"{MINE}# edited\n")

    train(steps=128, algorithm="mine:Method", network="mine:Net", callback=edit, **TINY)
    with pytest.raises(ValueError, match=r"mine\.py has changed since it or a helper"):
        train(steps=64, algorithm="mine:Method", **TINY | {"out": "by name"})
    train(steps=64, algorithm=sys.modules["mine"].Method, **TINY | {"out": "by class"})
    first, second = (json.loads(Path(out, "run.json").read_text()) for out in ("out", "by class"))
    assert first["sha256"]["algorithm"] == second["sha256"]["algorithm"]


def test_a_study_notices_an_edit_between_two_of_its_seeds(edit):
    with pytest.raises(ValueError, match=r"start\.toml changed"):
        train_seeds(steps=64, starts="start.toml", callback=lambda _: edit("start.toml"), **TINY)
    assert [path.name for path in Path("out").glob("seed-*")] == ["seed-0"]


def test_a_study_that_failed_before_its_first_step_starts_afresh(restart):
    Path("helper.py").write_text("SCALE = None\n")
    with pytest.raises(TypeError):
        train_seeds(seeds=2, steps=64, reward="mine:reward", **TINY)
    Path("helper.py").write_text("SCALE = 2\n")
    restart()
    assert train_seeds(seeds=2, steps=64, reward="mine:reward", **TINY).trusted_edits == ()


@pytest.mark.parametrize("change", [("SCALE = 1.0", "SCALE = -1.0"), ("return x", "return x / 2")])
def test_a_change_in_a_notebook_is_noticed(change):
    def study(source, seeds):
        exec(source, names := {"__name__": "notebook"})
        return train_seeds(seeds=seeds, steps=64, reward=names["reward"], **TINY)

    source = "SCALE = 1.0\ndef helper(x): return x\ndef reward(m): return SCALE * helper(m.payoffs)"
    study(source, 2)
    with pytest.raises(ValueError, match="changed since"):
        study(source.replace(*change), 3)
    assert len(study(source, 3).runs) == 3


def test_a_reward_that_is_made_with_another_number_is_noticed():
    def bonus(size):
        return lambda moves: moves.payoffs + size

    for size in 1, 1:
        train_seeds(seeds=2, steps=64, reward=bonus(size), **TINY)
    with pytest.raises(ValueError, match="changed since"):
        train_seeds(seeds=3, steps=64, reward=bonus(2), **TINY)


def test_a_resumed_run_may_get_another_opponent_but_not_an_edited_one(durak, edit):
    train(steps=64, opponents="bot.pt", **TINY | AGAINST)
    words = "train", "--resume", "--out", "out", "--opponents", "bot.pt"
    assert durak(*words, "mine:Bot", "--steps", 128)[0] == 0
    edit("bot.pt")
    assert "bot.pt changed" in durak(*words, "--steps", 192)[2]
    assert "trusted edits: bot.pt" in durak(*words, "--steps", 192, "--trust-edits")[1]


def test_a_resumed_run_needs_no_init():
    train(steps=64, init="bot.pt", **TINY | {"width": 16, "card_width": 32})
    Path("bot.pt").unlink()
    assert train(out="out", resume=True, steps=128).steps == 128


@pytest.mark.parametrize("name", ["reward", "init"])
def test_a_stored_study_never_causes_an_import(name):
    train(steps=64, network="mine:Net", **TINY | {"out": "first"})
    spec = {"reward": "mine:reward", "init": "first,network=mine:Net"}[name]
    train_seeds(seeds=2, steps=64, **TINY | {name: spec})
    with pytest.raises(ValueError, match=f"name it again with --{name} {spec}"):
        train_seeds(seeds=3, out="out")
    assert len(train_seeds(seeds=3, steps=64, **TINY | {name: spec}).runs) == 3


def test_a_study_cannot_vouch_for_an_object():
    settings = TINY | AGAINST | {"steps": 64}
    train_seeds(seeds=2, opponents=[Mixture({"lowest": 1}, "pool")], **settings)
    with pytest.raises(ValueError, match="the object pool changed"):
        train_seeds(seeds=2, opponents=[Mixture({"random": 1}, "pool")], **settings)
    again = train_seeds(opponents=[Mixture({"lowest": 1}, "pool")], trust_edits=True, **settings)
    assert again.trusted_edits == ("<pool>",)


def test_a_new_variant_must_share_what_the_stored_ones_began_with():
    compare({"a": {}}, seeds=2, steps=64, clip=0.1, **TINY)
    with pytest.warns(UserWarning, match="keeps"), pytest.raises(ValueError, match=r"clip = 0\.1"):
        compare({"a": {}, "b": {"keep": 1}}, seeds=2, steps=64, **TINY)
    assert (
        len(compare({"a": {}, "b": {"keep": 1}}, seeds=2, steps=64, clip=0.1, **TINY).studies) == 2
    )


@pytest.mark.parametrize("value", [None, (0.9, 0.99), "007", "true", "a,b=1"])
def test_an_option_that_would_arrive_as_something_else_is_refused(value):
    with pytest.raises(ValueError, match="options must be numbers or plain words"):
        train(algorithm=functools.partial(PPO, x=value), **TINY)
