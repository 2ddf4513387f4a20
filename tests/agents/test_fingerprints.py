"""A result belongs to the code that made it."""

import importlib
import json
import shlex
import sys
import time
from pathlib import Path

import pytest

from durak_agents import Mixture, league, load, match, puzzles
from durak_agents.arena.entrants import Entrant
from durak_agents.registry import fingerprint
from durak_agents.util.fingerprints import edited
from durak_env import Game

pytestmark = pytest.mark.usefixtures("here", "no_plots")
QUICK = {"deals": 4, "workers": 1}
BOT = """
class Bot:
    def act(self, view):
        {}
        return view.legal_moves()[CHOICE]
"""


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


def choice_of(agent):
    view = Game(seed=0, leader=0).view(0)
    return view.legal_moves().index(agent.act(view))


@pytest.mark.parametrize(
    ("line", "helper"),
    [
        ("from helper import CHOICE", "helper.py"),
        ("from . import helper; CHOICE = helper.CHOICE", "helper.py"),
        ("import lib.deep.helper; CHOICE = lib.deep.helper.CHOICE", "lib/deep/helper.py"),
        ("from between import CHOICE", "helper.py"),
        ("import sys; sys.path.append('ann/lib'); from inner import CHOICE", "lib/inner.py"),
        ("import importlib; CHOICE = importlib.import_module('far').CHOICE", "far.py"),
        ("import runpy; CHOICE = runpy.run_path('ann/run.py')['CHOICE']", "run.py"),
    ],
)
def test_a_match_names_the_helper_that_was_edited(line, helper):
    files = {"ann/bot.py": BOT.format(line), "ann/between.py": "from helper import *"}
    write(files | {f"ann/{helper}": "CHOICE = 0", "ann/unused.py": ""})
    before = fingerprint("ann/bot.py:Bot")
    match("ann/bot.py:Bot", "lowest", out="m", **QUICK)
    write({"ann/unused.py": "# no part of it"})
    assert fingerprint("ann/bot.py:Bot") == before
    write({f"ann/{helper}": "CHOICE = 0  # the same moves"})
    with pytest.raises(ValueError, match=f"{Path(helper).name} changed"):
        match("ann/bot.py:Bot", "lowest", out="m", resume=True, **QUICK)


@pytest.mark.parametrize("suit", "CDHS")
def test_an_edit_that_shows_under_one_trump_is_noticed(suit):
    line = "CHOICE = -(view.trump in {!r})"
    write({"bot.py": BOT.format(line.format(""))})
    match("bot.py:Bot", "lowest", out="m", **QUICK)
    write({"bot.py": BOT.format(line.format(suit))})
    with pytest.raises(ValueError, match=r"bot\.py changed.*--trust-edits"):
        match("bot.py:Bot", "lowest", out="m", resume=True, **QUICK)


def test_a_trusted_edit_stays_on_record_and_must_still_play_the_same(durak):
    words = "match", "bot:Bot", "lowest", "--out", "m", "--workers", 1
    write({"bot.py": BOT.format("CHOICE = 0")})
    durak(*words, "--deals", 4)
    write({"bot.py": BOT.format("CHOICE = 0  # a comment")})
    assert "after edits to bot.py" in durak(*words, "--resume", "--trust-edits")[1]
    assert "after edits to bot.py" in durak(*words, "--resume", "--deals", 6)[1]
    assert json.loads(Path("m/match.json").read_text())["trusted_edits"] == ["bot.py"]
    write({"bot.py": BOT.format("CHOICE = -1")})
    assert "no longer plays" in durak(*words, "--resume", "--trust-edits")[2]


def test_an_unseeded_bot_is_kept_until_it_is_rewritten():
    line = "import secrets; CHOICE = secrets.randbelow(2)"
    write({"bot.py": BOT.format(line)})
    first = match("bot:Bot", "lowest", out="m", **QUICK)
    with pytest.warns(UserWarning, match="never repeats"):
        assert match("bot:Bot", "lowest", out="m", resume=True, **QUICK).ci95 == first.ci95
    write({"bot.py": BOT.format(f"{line} - 1")})
    with pytest.raises(ValueError, match=r"bot\.py changed"):
        match("bot:Bot", "lowest", out="m", resume=True, **QUICK)


def test_a_league_plays_again_after_an_edit_to_a_helper_unless_it_is_trusted(capsys):
    def resumed(helper, **options):
        write({"ann/bot.py": BOT.format("from helper import CHOICE"), "ann/helper.py": helper})
        agents = "lowest", "random", "ann/bot.py:Bot"
        result = league(*agents, out="lg", resume=True, progress=True, **QUICK, **options)
        return capsys.readouterr().err[:6], result.trusted_edits

    assert resumed("CHOICE = 0") == ("0 of 3", ())
    assert resumed("CHOICE = 0 # one", trust_edits=True) == ("3 of 3", ("ann/helper.py",))
    assert resumed("CHOICE = 0 # two") == ("1 of 3", ())
    assert len(list(Path("lg/earlier-1").glob("matches/*/deals.jsonl"))) == 2


def test_the_files_that_a_spec_names_count():
    write({"bot.py": "import helper", "helper.py": "", "w.bin": "", "run/checkpoint.pt": ""})
    python = shlex.quote(sys.executable)
    for spec, files in [
        ("bot:Bot,weights=w.bin,run=run", ["bot.py", "helper.py", "run/checkpoint.pt", "w.bin"]),
        (f"exec:{python} bot.py --weights=w.bin", ["bot.py", "helper.py", "w.bin"]),
        (f"exec:{python} -m bot", ["bot.py", "helper.py"]),
        ("search,policy=run,network=bot:Net", ["bot.py", "helper.py", "run/checkpoint.pt"]),
        ("chat:model,transcripts=w.bin", ["the prompt"]),
    ]:
        assert sorted(fingerprint(spec).keys() - {Path(sys.executable).name}) == files


@pytest.mark.parametrize(("spec", "file"), [("bot:Bot", "bot.py"), ("a/bot.py:Bot", "a/helper.py")])
def test_after_an_edit_a_match_plays_the_new_code_and_load_refuses_the_old(spec, file):
    write({"a/bot.py": BOT.format("from helper import CHOICE")})
    rates = []
    for choice in "-1", "+0":
        write({file: f"CHOICE = {choice}\n{BOT.format('')}"})
        rates.append(match("lowest", spec, deals=16, workers=1).durak_rate)
    assert rates[0] == 0 < rates[1]
    with pytest.raises(ValueError, match=f"{file} has changed since it or a helper"):
        load(spec)


def test_an_edit_during_a_match_does_not_reach_it():
    write({"bot.py": BOT.format("CHOICE = 0")})
    entrant = Entrant.of("bot:Bot")
    write({"bot.py": BOT.format("CHOICE = 1")})
    assert choice_of(entrant.player(0)) == 0
    with pytest.raises(ValueError, match=r"bot\.py changed while bot:Bot was in play"):
        match(entrant, "lowest", deals=1, workers=2)


def test_a_named_file_that_changes_stops_the_match_unless_that_is_trusted():
    line = "CHOICE = 0; __import__('pathlib').Path('w').write_text(str(view))"
    write({"bot.py": f"{BOT.format(line)}    def __init__(self, weights): pass", "w": ""})
    with pytest.raises(ValueError, match="w changed during the match"):
        match("bot:Bot,weights=w", "lowest", out="m", **QUICK)
    write({"w": ""})
    for options in {}, {"out": "m"}:
        result = match("bot:Bot,weights=w", "lowest", trust_edits=True, **options, **QUICK)
        assert result.trusted_edits == ("w",)
        write({"w": ""})


def test_an_object_from_before_an_edit_does_not_pass_for_the_new_code(monkeypatch, here):
    monkeypatch.syspath_prepend(here)
    write({"mine.py": BOT.format("CHOICE = 0")})
    module = importlib.import_module("mine")
    time.sleep(0.02)  # a file's date is that coarse
    write({"mine.py": BOT.format("CHOICE = 1")})
    assert edited(fingerprint(module.Bot()), fingerprint("mine:Bot")) == ["mine.py"]


def test_puzzles_cannot_vouch_for_an_object():
    puzzles(Mixture({"lowest": 1}, name="pool"), count=2, out="p")
    with pytest.raises(ValueError, match="the object pool changed"):
        puzzles(Mixture({"random": 1}, name="pool"), out="p", resume=True)


def test_an_object_is_judged_by_the_file_as_it_was_imported(monkeypatch, here):
    monkeypatch.syspath_prepend(here)
    write({"mine.py": BOT.format("CHOICE = 0")})
    module = importlib.import_module("mine")
    match(Mixture({module.Bot(): 1}), "lowest", out="m", **QUICK)
    write({"mine.py": BOT.format("CHOICE = 0  # edited")})
    match(Mixture({module.Bot(): 1}), "lowest", out="m", resume=True, **QUICK)
    with pytest.raises(ValueError, match=r"mine\.py changed"):
        match(Mixture({importlib.reload(module).Bot(): 1}), "lowest", out="m", resume=True, **QUICK)


@pytest.mark.parametrize(
    "cell",
    [
        "def pick(): return {}",
        "def pick(*, k={}): return k",
        "def pick(k=lambda: {}): return k()",
        "CONFIG = dict(k=({},))\ndef pick(): return CONFIG['k'][0]",
        "import functools\npick = functools.partial(max, [{}])",
        "class Choice:\n    table = dict(k={})\ndef pick(): return Choice.table['k']",
        "import numpy\nW = numpy.array([{}])\ndef pick(): return W[0]",
    ],
)
def test_a_notebooks_code_is_judged_by_its_definitions(cell):
    def of(value, **others):
        exec(cell.format(value) + BOT.format("CHOICE = pick()"), names := {"__name__": "a cell"})
        names |= others
        return fingerprint(names["Bot"]())

    assert of(0) == of(0, legal_moves=3) != of(1)


def test_an_edit_to_any_of_a_notebooks_many_helpers_shows():
    def of(changed):
        each = "def inner{0}(): return {1}\ndef outer{0}(): return inner{0}()\n"
        cell = "".join(each.format(number, int(number == changed)) for number in range(8))
        choice = " + ".join(f"outer{number}()" for number in range(8))
        exec(cell + BOT.format(f"CHOICE = {choice}"), names := {"__name__": "a cell"})
        return fingerprint(names["Bot"]())

    for number in range(8):
        assert edited(of(None), of(number)) == [f"the code of inner{number}"]


def test_a_notebooks_code_brings_the_modules_that_it_uses(monkeypatch, here):
    monkeypatch.syspath_prepend(here)
    write({"helper.py": "CHOICE = 0"})
    exec("import helper" + BOT.format("CHOICE = helper.CHOICE"), names := {"__name__": "a cell"})
    assert "helper.py" in fingerprint(names["Bot"]())


def test_a_reloaded_helper_counts_only_once_its_importer_is_reloaded_too():
    write({"bot.py": f"from helper import CHOICE{BOT.format('')}", "helper.py": "CHOICE = 0"})
    load("bot:Bot")
    write({"helper.py": "CHOICE = +1"})
    importlib.reload(sys.modules["helper"])
    with pytest.raises(ValueError, match=r"bot\.py has changed"):
        load("bot:Bot")
    importlib.reload(sys.modules["bot"])
    assert choice_of(load("bot:Bot")) == 1


def test_a_networks_weights_count():
    policy = load("ppo")
    match(policy, "lowest", out="m", **QUICK)
    policy.network.value.weight.data[0, 1] += 1
    with pytest.raises(ValueError, match="the weights of CardNet changed"):
        match(policy, "lowest", out="m", resume=True, **QUICK)


def test_a_checkpoint_that_plays_otherwise_cannot_be_trusted():
    load("ppo-v3").save("bot.pt")
    match("bot.pt", "lowest", out="m", **QUICK)
    load("ppo-v1").save("bot.pt")
    with pytest.raises(ValueError, match="no longer plays"):
        match("bot.pt", "lowest", out="m", resume=True, trust_edits=True, **QUICK)


@pytest.mark.parametrize(
    ("top", "inside", "helper"),
    [
        ("from helper import CHOICE", "", "helper.py"),
        ("", "from helper import CHOICE", "helper.py"),
        ("import pickle; CHOICE = pickle.loads(b'chelper\\nCHOICE\\n.')", "", "helper.py"),
        (
            "import sys; sys.path[:0] = [__file__[:-6] + 'lib']; from h import CHOICE",
            "",
            "lib/h.py",
        ),
    ],
)
def test_helpers_of_one_name_stay_apart_in_a_match_and_are_refused_together(top, inside, helper):
    for choice, name in enumerate(("ann", "bob")):
        write(
            {f"{name}/bot.py": top + BOT.format(inside), f"{name}/{helper}": f"CHOICE = {-choice}"}
        )
    specs = "ann/bot.py:Bot", "bob/bot.py:Bot"
    with pytest.raises(ValueError, match="rename one of the two"):
        Mixture(dict.fromkeys(specs, 1))
    assert choice_of(load(specs[0])) == 0
    assert match(*specs, **QUICK).durak_rate == 0


def test_a_bots_pickles_hold_its_own_classes():
    line = "CHOICE = int(pickle.loads(b'ctables\\nTable\\n.') is tables.Table)"
    write(
        {
            "ann/bot.py": f"import pickle, tables{BOT.format(line)}",
            "ann/tables.py": "class Table: 0",
        }
    )
    assert choice_of(load("ann/bot.py:Bot")) == 1


@pytest.mark.parametrize("code", ["1 / 0", "class Bot:\n    def __init__(self): 1 / 0"])
def test_an_error_in_a_users_file_keeps_its_type(code):
    write({"bot.py": code})
    with pytest.raises(ZeroDivisionError, match="this arose in"):
        load("bot:Bot")
