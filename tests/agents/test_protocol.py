import io
import json
import shlex
import shutil
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from durak_agents import load, match
from durak_agents.arena.engine import Engine
from durak_agents.arena.entrants import Entrant
from durak_agents.bots.protocol import read_view, write_view
from durak_agents.registry import Spec
from durak_env import AgentError, Game, Record, Rules
from examples.my_agent import Miser
from tests.helpers import ROOT, any_rules

PYTHON = shlex.quote(sys.executable)
HELLO = {"type": "hello", "protocol": 1, "rules": {}}


def first_request():
    game = Game(seed=1)
    return {"type": "move", **write_view(game.view(game.to_move))}


def answers(agent, *requests):
    lines = [each if isinstance(each, bytes) else json.dumps(each).encode() for each in requests]
    Engine(lambda: Entrant.of(agent)).serve(lines, written := io.BytesIO())
    return [json.loads(line) for line in written.getvalue().splitlines()]


@given(any_rules(), st.integers(0, 1000))
def test_a_view_comes_back_whole_from_json(rules, seed):
    game, random = Game(rules, seed), np.random.default_rng(seed)
    while not game.over and len(game.history) < 120:
        view = game.view(game.to_move)
        rebuilt = read_view(rules, json.loads(json.dumps(write_view(view))))
        assert (rebuilt.history, rebuilt.last_bout()) == (view.history, view.last_bout())
        assert (rebuilt.attacks, rebuilt.beats) == (view.attacks, view.beats)
        game.play(random.choice(view.legal_moves()))
        for each in view, rebuilt:  # beyond the cards on the table, these hold leftovers
            each.kernel_state["attacks"] = each.kernel_state["beats"] = 0
        assert rebuilt.kernel_state == view.kernel_state


@pytest.mark.parametrize("spec", ["ppo", "search,budget=100"])
def test_the_engine_moves_as_the_agent_does(spec):
    game, agent, requests, moves = Game(seed=2), load(spec, 5), [], []
    while not game.over:
        view = game.view(game.to_move)
        if len(view.legal_moves()) > 1:
            requests.append({"type": "move", **write_view(view)})
            moves.append({"move": agent.act(view)})
        game.play(moves[-1]["move"] if len(view.legal_moves()) > 1 else view.legal_moves()[0])
    assert answers(spec, HELLO | {"random": 5}, *requests) == [{"protocol": 1}, *moves]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"type": "mvoe"}, "did you mean 'move'"),
        ({"seat": 7}, "seat must be"),
        ({"hand": ["2C"]}, "not in the 36-card deck"),
        ({"stock_size": 30}, "do not make up the deck"),
        ({"phase": "defend"}, "do not fit the phase"),
        ({"legal": ["take"]}, "the legal moves in this view are"),
        ({"history": [[0, "dance"]]}, "not a move"),
        ({"passed": 3}, "wrong type"),
    ],
)
def test_the_engine_refuses_a_wrong_request_and_goes_on(change, cause):
    _, refusal, answer = answers("lowest", HELLO, first_request() | change, first_request())
    assert cause in refusal["error"]
    assert answer["move"] in first_request()["legal"]


def test_the_engine_needs_a_greeting_in_its_version():
    refusals = answers("lowest", b"hi", HELLO | {"protocol": 2}, first_request())
    for refusal, cause in zip(refusals, ["JSON", "speaks protocol 1", "hello"], strict=True):
        assert cause in refusal["error"]


def test_an_agent_behind_the_engine_has_its_very_outcomes():
    specs = "lowest", f"exec:{PYTHON} -m durak_agents engine lowest"
    direct, piped = (match(spec, "random", deals=20, seed=4) for spec in specs)
    assert np.array_equal(direct.outcomes, piped.outcomes)


@pytest.mark.parametrize("command", [f"{PYTHON} protocol_bot.py", "node protocol_bot.js"])
def test_the_examples_play_as_the_agent_that_they_copy(here, command):
    if not shutil.which(shlex.split(command)[0]):
        pytest.skip("node is not installed")
    example = ROOT / "examples" / command.split()[-1]
    shutil.copy(example, here)
    for name, agent in ("piped", f"exec:{command}"), ("direct", Miser()):
        match(agent, "lowest", rules=Rules(4, teams=True), deals=3, records=name)
    piped, direct = ([r.moves for r in Record.load_all(name)] for name in ("piped", "direct"))
    assert piped == direct


def test_a_process_hears_of_one_seat_and_of_no_hidden_card(here):
    (here / "spy.py").write_text(
        "import json, os, sys\n"
        "for line in sys.stdin:\n"
        "    with open(f'{os.getpid()}.log', 'a') as log: log.write(line)\n"
        "    moves = json.loads(line).get('legal', [None])\n"
        "    print(json.dumps({'protocol': 1, 'move': moves[0]}), flush=True)\n"
    )
    match(f"exec:{PYTHON} spy.py", "lowest", deals=1, seed=987654321, records="games.jsonl")
    records, logs = list(Record.load_all("games.jsonl")), list(here.glob("*.log"))
    assert len(logs) == 2
    for log in logs:
        assert "987654321" not in log.read_text()
        _, *lines = log.read_text().splitlines()
        assert len({json.loads(line)["seat"] for line in lines}) == 1
        for line in lines:
            request = json.loads(line)
            view, _ = list(records[request["game"]].decisions())[len(request["history"])]
            assert not any(card in line for card in view.unseen)


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("pass", r"exited \(status 0\) when asked for the greeting"),
        ("print('ready')", "answered 'ready'.*standard error"),
        ("print('{\"protocol\": 2}')", "speaks protocol 2"),
        ('while input(): print(\'{"protocol": 1, "move": "take"}\', flush=True)', "illegal"),
    ],
)
def test_without_forfeits_a_failing_program_is_an_error(here, code, cause):
    with pytest.raises(AgentError, match=f"agent exec:.*{cause}"):
        match(f"exec:{PYTHON} -c {shlex.quote(code)}", "lowest", deals=2)


def test_a_command_must_exist_and_counts_as_code():
    with pytest.raises(ValueError, match="'nowhere' is not a program"):
        load("exec:nowhere --fast")
    assert Spec("exec:bot --depth=1,width=2").needs_import
    assert Spec("search,policy=exec:bot --fast").needs_import
