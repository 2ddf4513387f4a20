import csv
import json
import math
import shlex
import signal
import subprocess
import sys
import time
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
from scipy.stats import norm

from durak_agents import league, match
from durak_agents.arena.stats import SequentialTest
from durak_agents.registry import ALIASES, fingerprint
from durak_agents.util.folders import locked
from durak_env import AgentError, Record, Rules
from durak_env.core import cache

PYTHON = shlex.quote(sys.executable)
# It misbehaves in the games that are listed, or else in all.
PROGRAM = """
import json, os, subprocess, sys, time
fault, *games = sys.argv[1:]
for line in sys.stdin:
    request = json.loads(line)
    answer = {"protocol": 1, "move": request.get("legal", [0])[0]}
    if "game" in request and (not games or str(request["game"]) in games):
        if fault == "timeout":
            helper = subprocess.Popen([sys.executable, "-S", "-c", "import time; time.sleep(99)"])
            with open("pids", "a") as file: print(os.getpid(), helper.pid, file=file)
            time.sleep(99)
        if fault == "crash": os.kill(os.getpid(), 9)
        if fault == "exit": sys.exit(0)
        answer = {"move": "transfer 2C"} if fault == "illegal" else {"error": "no idea"}
    print(json.dumps(answer), flush=True)
"""
STUDENTS = """
import os, sys
print("importing")



class First:
    def act(self, view):
        print("thinking"), os.write(1, b"aloud")
        return view.legal_moves()[0]

class Quitter:
    def act(self, view):
        sys.exit(0)

class Brittle(First):
    def act(self, view):
        if hasattr(self, "worn") or not os.path.exists("failed"):
            self.worn = open("failed", "w").close()
            raise RuntimeError("worn out")
        return super().act(view)

class Vanisher:
    def act(self, view):
        os._exit(0)

class Picky(First):
    def check_rules(self, rules):
        sys.exit()

class Wordy:
    def __init__(self, wrong=False):
        self.wrong = wrong

    def act(self, view):
        move = view.legal_moves()[0]
        if not move.startswith("beat"):
            return move
        return f"beat {move.card if self.wrong else view.attacks[len(view.beats)]} with {move.card}"
"""


@pytest.fixture
def program(here):
    (here / "program.py").write_text(PROGRAM)
    return f"exec:{PYTHON} -S program.py"


@pytest.fixture
def students(here):
    (here / "students.py").write_text(STUDENTS)


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.05)
    return condition()


def all_have_ended(pids):
    states = {each.pid: each.info["status"] for each in psutil.process_iter(["status"])}
    return all(states.get(int(pid), "zombie") == "zombie" for pid in pids)


@pytest.mark.parametrize("cause", ["error", "illegal", "exit", "crash", "timeout"])
def test_a_failure_costs_that_game_and_no_other(program, cause):
    seconds = 1 if cause == "timeout" else 60
    clean = match(f"{program} {cause} none", "lowest", deals=4)
    result = match(f"{program} {cause} 3", "lowest", deals=4, move_seconds=seconds)
    expected = clean.outcomes.copy()
    expected.flat[3] = 1
    assert np.array_equal(result.outcomes, expected)
    mine, theirs = result.conduct
    assert (result.forfeits, mine.forfeits, theirs.forfeits) == (1, {cause: 1}, {})
    assert mine.examples[0].record.replay().to_move == 1
    assert 0 < mine.seconds_per_move < 1


@pytest.mark.parametrize("workers", [1, 2])
def test_an_agent_that_keeps_failing_is_withdrawn(program, workers):
    result = match("lowest", f"{program} exit", deals=1100, on_error="forfeit", workers=workers)
    assert (result.durak_rate, result.forfeits) == (0, 0)
    assert result.conduct[1].forfeits == {"exit": 5, "withdrawn": 2195}


def test_a_burst_of_failures_does_not_withdraw_an_agent(program):
    games = " ".join(map(str, range(0, 24, 3)))
    result = match(f"{program} exit {games}", "lowest", deals=12, on_error="forfeit")
    assert result.conduct[0].forfeits == {"exit": 8}


def test_a_batch_that_fails_costs_only_the_games_at_fault(monkeypatch):
    def choose(self, views):  # as a network might, it fails where hearts are trumps
        return np.where(views.states["trump"] == 2, -1, views.action_mask().argmax(1))

    monkeypatch.setattr("durak_agents.bots.tactician.Tactician._choose", choose)
    hearts = match("tactician", "lowest", deals=12, on_error="forfeit").conduct[0]
    assert 0 < hearts.forfeits["illegal"] == hearts.forfeits.total() < 24
    assert {each.record.replay().trump for each in hearts.examples} == {"H"}


def test_a_built_in_agent_has_compiled_before_its_clock_runs(monkeypatch):
    clock = [0]

    def choose(self, views):
        clock[0] = 1000  # only the first call takes time
        return views.action_mask().argmax(1)

    monkeypatch.setattr("durak_agents.bots.tactician.Tactician._choose", choose)
    monkeypatch.setattr(
        "durak_agents.arena.referee.time", SimpleNamespace(perf_counter=lambda: clock[0])
    )
    assert match("tactician", "lowest", deals=1, on_error="forfeit").conduct[0].seconds == 0


def test_a_team_loses_the_game_that_a_partner_forfeits(program):
    seats = "lowest", "random", f"{program} error", "random"
    result = match(*seats, rules=Rules(4, teams=True), deals=8, on_error="forfeit")
    assert (result.durak_rate, result.conduct[2].forfeits.total()) == (1, 32)


def test_a_python_agent_is_made_anew_after_an_error_and_kept_off_the_output(students, capfd):
    result = match("students:Brittle", "lowest", deals=3, on_error="forfeit")
    assert result.conduct[0].forfeits == {"error": 1}
    assert "students.py:20 with RuntimeError: worn out" in str(result)
    match("students:First", "lowest", deals=1)
    out, err = capfd.readouterr()
    assert (out, "aloud" in err) == ("", True)


def test_an_object_with_memory_plays_the_same_in_a_process_of_its_own():
    class Dice:
        def reset(self, seed):
            self.random = np.random.default_rng(seed)

        def act(self, view):
            return view.legal_moves()[self.random.integers(2)]

    plain, timed = (
        match(Dice(), "random", deals=10, workers=1, move_seconds=seconds) for seconds in (None, 60)
    )
    assert np.array_equal(plain.outcomes, timed.outcomes)


def test_an_exit_is_an_error_and_the_finished_matches_are_kept(students, durak, no_plots):
    agents = "lowest", "random", "students:Quitter"
    status, out, err = durak("league", *agents, "--deals", 2)
    assert (status, out) == (2, "")
    assert "--out runs/league-1 --resume" in err
    err = durak("league", *agents[:2], "--deals", 2, "--out", "runs/league-1", "--resume")[2]
    assert "1 of 1 matches are kept" in err


@pytest.mark.parametrize(
    ("name", "culprit", "workers"),
    [("Vanisher", "Vanisher", 2), ("Vanisher", "Vanisher", 1), ("Picky", "SystemExit", 2)],
)
def test_no_exit_passes_for_a_success(students, durak, monkeypatch, name, culprit, workers):
    monkeypatch.setattr("os._exit", pytest.fail)
    words = f"students:{name}", "lowest", "--deals", 1, "--workers", workers
    status, out, err = durak("match", *words)
    assert (status, out, culprit in err) == (2, "", True)


def test_a_beat_must_name_the_card_that_it_covers(students, here):
    wordy, plain = (match(f"students:{name}", "lowest", deals=2) for name in ("Wordy", "First"))
    assert np.array_equal(wordy.outcomes, plain.outcomes)
    (here / "wrong.py").write_text(
        "import json, sys\n"
        "for line in sys.stdin:\n"
        "    move = json.loads(line).get('legal', [''])[0]\n"
        "    move += f' with {move[-2:]}' if move.startswith('beat') else ''\n"
        "    print(json.dumps({'protocol': 1, 'move': move}), flush=True)\n"
    )
    for spec in "students:Wordy,wrong=true", f"exec:{PYTHON} -S wrong.py":
        with pytest.raises(AgentError, match="illegal move"):
            match(spec, "lowest", deals=2)


def test_a_tilde_is_the_home_folder_in_any_spec(program, here, monkeypatch):
    monkeypatch.setenv("HOME", str(here))
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(cache.FOLDER.parent))  # or the workers would compile
    write_student(here / "v1", 0)
    for spec, file in ("~/v1/bot.py:Bot", "bot.py"), (f"{program} none -", "program.py"):
        spec = spec.replace("program.py", "~/program.py")
        assert any(name.endswith(file) for name in fingerprint(spec))
        assert match(spec, "lowest", deals=1).games == 2
    assert fingerprint("pimc,\tworlds=4") == {}


def test_a_mistyped_module_is_no_forfeit(here):
    with pytest.raises(ValueError, match="cannot import nobody"):
        match("nobody:Bot", "lowest", on_error="forfeit")


def test_a_time_limit_can_stop_the_match(program, here):
    with pytest.raises(AgentError, match=r"took over 0\.5 s"):
        match(f"{program} timeout", "lowest", deals=1, move_seconds=0.5, on_error="stop")
    assert eventually(lambda: all_have_ended((here / "pids").read_text().split()))


@pytest.mark.parametrize("wrapper", ["timeout 600", "setsid"])
def test_a_time_limit_ends_a_bot_that_has_left_its_process_group(program, here, wrapper):
    spec = f"{program} timeout 0".replace("exec:", f"exec:{wrapper} ")
    assert match(spec, "lowest", deals=1, move_seconds=0.5).conduct[0].forfeits == {"timeout": 1}
    assert eventually(lambda: all_have_ended((here / "pids").read_text().split()))


def test_suspending_the_command_forfeits_nothing(here):
    (here / "pause.py").write_text(
        "import json, os, signal, sys, time\n"
        "for line in sys.stdin:\n"
        "    request = json.loads(line)\n"
        "    if request.get('game') == 0 and not os.path.exists('paused'):\n"
        "        open('paused', 'w').close()\n"
        "        os.kill(os.getppid(), signal.SIGSTOP)\n"
        "        time.sleep(1.5)\n"
        "        os.kill(os.getppid(), signal.SIGCONT)\n"
        "    move = request.get('legal', [0])[0]\n"
        "    print(json.dumps({'protocol': 1, 'move': move}), flush=True)\n"
    )
    words = f"exec:{PYTHON} -S pause.py", "lowest", "--deals", "1", "--move-seconds", "1", "--json"
    out = subprocess.check_output([sys.executable, "-m", "durak_agents", "match", *words])
    assert (json.loads(out)["forfeits"], (here / "paused").exists()) == (0, True)


@pytest.mark.parametrize(
    ("ending", "wrapper"), [(signal.SIGINT, ""), (signal.SIGKILL, "timeout 99")]
)
def test_no_process_outlives_the_command(program, here, ending, wrapper):
    program = program.replace("exec:", f"exec:{wrapper} ")
    words = sys.executable, "-m", "durak_agents", "match", f"{program} timeout", "lowest"
    with subprocess.Popen(words, preexec_fn=lambda: signal.signal(2, signal.SIG_DFL)) as command:
        assert eventually((here / "pids").exists)
        family = [each.pid for each in psutil.Process(command.pid).children(recursive=True)]
        time.sleep(0.2)  # a new process group is noticed within about the age of the program
        command.send_signal(ending)
    assert command.returncode in (130, -9)
    assert len(family) >= 3
    assert eventually(lambda: all_have_ended(family))


def write_student(folder, choice):
    folder.mkdir(exist_ok=True)
    (folder / "helper.py").write_text(f"CHOICE = {choice}\n")
    (folder / "bot.py").write_text(
        "class Bot:\n"
        "    def act(self, view):\n"
        "        import helper\n"
        "        return view.legal_moves()[helper.CHOICE]\n"
        "    def policy(self, view):\n"
        "        best = self.act(view)\n"
        "        return [float(move == best) for move in view.rules.moves]\n"
    )
    return f"{folder.name}/bot.py:Bot"


def test_files_of_one_name_stay_apart_in_workers_and_follow_their_edits(here):
    eager, meek = write_student(here / "v1", 0), write_student(here / "v2", -1)
    assert match(eager, meek, deals=8, workers=2).durak_rate == 0
    write_student(here / "v2", 0)
    assert match(eager, meek, deals=8, workers=2).durak_rate == 0.5


def test_a_search_takes_its_students_policy_into_workers(here):
    guide, opponent = write_student(here / "v1", 0), write_student(here / "v2", -1)
    search, rules = f"search,policy={guide},budget=100", Rules(deck_size=8, hand_size=2)
    one, two = (match(search, opponent, rules=rules, deals=5, workers=n) for n in (1, 2))
    assert np.array_equal(one.outcomes, two.outcomes)


@pytest.mark.parametrize("spec", [f"exec:{PYTHON} -S -m ann.bot", "exec:ann/run.sh"])
def test_a_league_notices_a_change_in_any_file_by_the_moves(here, capsys, no_plots, spec):
    (here / "ann").mkdir()
    (here / "ann/run.sh").write_text(f"#!/bin/sh\nexec {PYTHON} -S -m ann.bot\n")
    (here / "ann/run.sh").chmod(0o755)
    (here / "ann/bot.py").write_text(
        "import json, sys\n"
        "choice = int(open('ann/w.dat').read())\n"
        "for line in sys.stdin:\n"
        "    move = json.loads(line).get('legal', [0])[choice]\n"
        "    print(json.dumps({'protocol': 1, 'move': move}), flush=True)\n"
    )
    for choice, kept in (0, 0), (0, 3), (-1, 1):
        (here / "ann/w.dat").write_text(str(choice))
        result = league("lowest", "random", spec, deals=8, out="lg", resume=True, progress=True)
        assert capsys.readouterr().err.startswith(f"{kept} of 3")
    assert result.to_dict() == league("lowest", "random", spec, deals=8).to_dict()


@pytest.mark.parametrize("workers", [1, 2])
def test_a_league_notices_new_weights_in_a_module_that_it_has_imported(here, no_plots, workers):
    (here / "weighty.py").write_text(
        "CHOICE = int(open('w.dat').read())\n"
        "class Bot:\n"
        "    def act(self, view):\n"
        "        return view.legal_moves()[CHOICE]\n"
    )
    rates = []
    for choice in "-1", "0":
        (here / "w.dat").write_text(choice)
        result = league("lowest", "weighty:Bot", deals=16, out="lg", resume=True, workers=workers)
        rates.append(result.matches[0].durak_rate)
    assert rates[0] == 0 < rates[1]
    (here / "w.dat").write_text("-1")
    assert match("lowest", "weighty:Bot", deals=16, workers=2).durak_rate == 0


def test_a_league_has_its_folder_to_itself_and_overwrites_no_tables(here, no_plots):
    first = league("lowest", "ppo,temperature=1", deals=2, out="lg")
    assert first.specs["ppo,temperature=1"] == f"{ALIASES['ppo']},temperature=1"
    with locked("lg"), pytest.raises(ValueError, match="another process is writing to lg"):
        league("lowest", "random", deals=2, out="lg", resume=True)
    with pytest.warns(UserWarning, match="already held a league"):
        league("lowest", "random", deals=2, out="lg")
    assert json.loads((here / "lg/earlier-1/league.json").read_text())["specs"] == first.specs
    with pytest.warns(UserWarning, match="earlier-2"):
        league("lowest", "random", deals=2, seed=1, out="lg", resume=True)


def test_a_league_grows_into_the_one_that_was_never_broken(here, capsys, no_plots):
    student = write_student(here / "v1", 0)
    agents = "lowest", "random", student

    def resumed(*agents, deals=4):
        result = league(*agents, deals=deals, out="lg", resume=True, progress=True, workers=1)
        assert result.to_dict() == league(*agents, deals=deals or 9, workers=1).to_dict()
        return capsys.readouterr().err.partition(" matches")[0]

    assert resumed(*agents[:2]) == "0 of 1"
    assert resumed(*agents) == "1 of 3"
    assert resumed(*agents[::-1]) == "3 of 3"
    write_student(here / "v1", -1)
    assert resumed(*agents) == "1 of 3"
    with pytest.warns(UserWarning, match="already held a league"):
        assert resumed(*agents[:2], deals=3) == "0 of 1"
    assert resumed(*agents, deals=9) == "0 of 3"
    assert resumed(*agents, deals=None) == "3 of 3"


def test_a_league_with_forfeits_writes_its_tables_and_reads_its_matches(here, durak, no_plots):
    (here / "=1+1").mkdir()
    (here / "=1+1/bot.py").write_text("this is no Python")
    words = "league", "lowest", "=1+1/bot.py:Bot", "--deals", 2, "--on-error", "forfeit", "--json"
    first = json.loads(durak(*words, "--out", "lg")[1])
    assert first["forfeits"] == {"lowest": 0, "=1+1/bot.py:Bot": 4}
    assert json.loads(durak(*words, "--out", "lg", "--resume")[1]) == first
    standings, cross = (
        list(csv.reader((here / "lg" / name).read_text("utf-8-sig").splitlines()))
        for name in ("standings.csv", "cross-table.csv")
    )
    assert [row[1] for row in standings] == cross[0] == ["agent", "lowest", "'=1+1/bot.py:Bot"]
    assert (standings[2][5], cross[1]) == ("4", ["lowest", "", "0.0"])
    assert len(list(Record.load_all("lg/forfeits.jsonl"))) == 3


def simulate(rate, split, gap, runs):
    """The share of "better", and the mean deals over those of a fixed count with equal errors."""
    values = np.array([0, 0.5, 1])
    shares = [1 - split / 2 - rate, split, rate - split / 2]
    random, tests = np.random.default_rng(0), [SequentialTest(0.5, gap) for _ in range(runs)]
    for test in tests:
        while test.verdict == "undecided":
            test.add(np.repeat(values, random.multinomial(32, shares)))
    fixed = (2 * norm.ppf(0.95) / gap) ** 2 * (np.square(values - rate) @ shares)
    better = np.mean([test.verdict == "better" for test in tests])
    return better, np.mean([test.deals for test in tests]) / fixed


@pytest.mark.parametrize("split", [0.5, 0.85])  # the share of deals that end one game each
def test_the_sequential_test_keeps_its_error_rates_and_halves_the_games(split):
    allowed = 0.05 + 2 * math.sqrt(0.05 * 0.95 / 1000)  # two standard errors of this simulation
    assert simulate(0.5, split, 0.03, 1000)[0] < allowed
    assert simulate(0.47, split, 0.03, 1000)[0] > 1 - allowed
    better, games = simulate(0.44, split, 0.03, 300)
    assert (better, games < 0.5) == (1, True)


def test_a_match_stops_once_the_answer_is_clear(durak):
    one, two = (match("tactician", "lowest", sprt=0.03, workers=workers) for workers in (1, 2))
    assert (one.sprt.verdict, one.games < 2000) == ("better", True)
    assert np.array_equal(one.outcomes, two.outcomes)
    assert match("lowest", "lowest", sprt=0.03).sprt.verdict == "not better"
    assert match("lowest", "lowest", sprt=-0.03).sprt.verdict == "no worse"
    assert "test: worse than even" in durak("match", "lowest", "tactician", "--sprt", -0.03)[1]
    out = durak("match", "tactician", "lowest", "--sprt", 0.01, "--deals", 10, "--json")[1]
    assert json.loads(out)["sprt"]["verdict"] == "undecided"


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--sprt 2", "such as 0.02"),
        ("--sprt-error 0.01", "give sprt too"),
        ("--move-seconds 0", "above 0"),
        ("--move-seconds nan", "above 0"),
        ("--on-error forfiet", "did you mean 'forfeit'"),
    ],
)
def test_a_wrong_flag_is_refused(durak, flags, cause):
    status, _, err = durak("match", "lowest", "random", *flags.split())
    assert (status, cause in err) == (2, True)


@pytest.mark.parametrize("workers", [1, 2])
def test_a_bug_in_a_worker_shows_its_line_and_an_illegal_move_does_not(students, durak, workers):
    words = "lowest", "--deals", 2, "--workers", workers
    status, _, err = durak("match", "students:Brittle", *words)
    assert (status, 'students.py", line 20, in act' in err) == (2, True)
    status, _, err = durak("match", "students:Wordy,wrong=true", *words)
    assert (status, "illegal move" in err, "Traceback" in err) == (2, True, False)
