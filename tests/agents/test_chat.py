import contextlib
import json
import re
import shutil
import threading
import traceback
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest

import durak_agents
from durak_env import Record, Rules
from tests.helpers import ROOT, position

KEY = "sk-only-for-this-test"
SMALL = Rules(deck_size=12, hand_size=3)


def first_legal_move(messages):
    return re.search(r"Your legal moves: ([^,.]+)", messages[-1]["content"])[1]


class StandIn(BaseHTTPRequestHandler):
    """Answers with `server.model(messages)`: a text, or a status and JSON or pieces of bytes."""

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request | {"key": self.headers["Authorization"]})
        answer = self.server.model(request["messages"])
        status, body = (200, completion(answer)) if isinstance(answer, str) else answer
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Retry-After-Ms", "1")
        self.end_headers()
        with contextlib.suppress(ConnectionError):
            self.wfile.writelines([json.dumps(body).encode()] if isinstance(body, dict) else body)

    def log_message(self, *_):
        pass


def completion(text, ending="stop"):
    choice = {"message": {"role": "assistant", "content": text}, "finish_reason": ending}
    return {"choices": [choice], "usage": {"prompt_tokens": 100, "completion_tokens": 7}}


@pytest.fixture(autouse=True)
def server(here, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), StandIn) as server:
        server.requests, server.model = [], first_legal_move
        monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{server.server_port}/v1")
        monkeypatch.setenv("OPENAI_API_KEY", KEY)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def in_turn(*answers):
    script = iter(answers)
    return lambda messages: next(script)


def defending():
    return position("7D 8C KC", "9D KD 7S", moves=["attack 7D"]).view(1)


def test_an_unusable_answer_is_explained_and_asked_again(server, here):
    cut_off = 200, completion("Perhaps beat KD", "length")
    parts = [{"type": "thinking", "thinking": []}, {"type": "text", "text": f"{KEY}?\nMove: take"}]
    server.model = in_turn("beat AD", cut_off, (200, completion(None)), (200, completion(parts)))
    agent = durak_agents.load("chat:org/model:1b,tries=4,temperature=0.5,transcripts=talk.jsonl")
    assert agent.act(defending()) == "take"

    request, turn = server.requests[-1], json.loads((here / "talk.jsonl").read_text())
    assert (request["model"], request["temperature"]) == ("org/model:1b", 0.5)
    assert (request["key"], "max_tokens" in request) == (f"Bearer {KEY}", False)
    asked = [message["content"] for message in request["messages"][::2]]
    assert asked[0] == defending().prompt()
    for text, reason in zip(asked[1:], ["does not hold AD", "cut off", "must end"], strict=True):
        assert reason in text
    assert turn["messages"][:-1:2] == request["messages"][::2]
    assert "Perhaps" in turn["messages"][3]["content"]
    assert "Perhaps" not in str(request)
    assert all(message["content"] for message in request["messages"])
    assert (turn["messages"][-1]["content"], turn["move"]) == ("[key]?\nMove: take", "take")
    assert (agent.counts["unusable_answers"], agent.counts["completion_tokens"]) == (3, 28)


@pytest.mark.parametrize("ending", ["length", "content_filter", "tool_calls", "new_kind", None])
def test_a_move_in_an_unfinished_answer_is_not_played(server, ending):
    server.model = in_turn((200, completion("Move: take", ending)), "Move: beat 9D")
    assert durak_agents.load("chat:m").act(defending()) == "beat 9D"


def test_a_conversation_that_overflows_the_context_begins_again(server):
    server.model = in_turn("Well, \ud83d", (400, {"error": "too long"}), "take")
    assert durak_agents.load("chat:m").act(defending()) == "take"
    assert [len(request["messages"]) for request in server.requests] == [1, 3, 1]


@pytest.mark.parametrize(
    "refusal", [(400, {"error": "flagged"}), (403, {}), (200, completion("", "content_filter"))]
)
def test_one_refused_prompt_costs_only_its_turn(server, refusal):
    def model(messages):
        refused = messages[0] == server.requests[0]["messages"][0]
        return refusal if refused else first_legal_move(messages)

    server.model = model
    (counts, _) = durak_agents.match("chat:m,parallel=1", "lowest", rules=SMALL, deals=1).counts
    assert (counts["refused_prompts"], counts["unanswered_turns"]) == (3, 1)
    assert counts["answers"] > 0


def test_a_server_that_begins_to_refuse_everything_stops_the_play_at_once(server):
    agent = durak_agents.load("chat:m,parallel=1")
    agent.act(defending())
    server.model = lambda messages: (400, {"error": "no credit"})
    with pytest.raises(ConnectionError, match="no credit"):
        agent.act_batch([defending()] * 9)
    assert len(server.requests) == 1 + 3 + 1  # the tries of one turn, and another prompt


@pytest.mark.parametrize("drip", [b"", b"\n"])
def test_the_timeout_bounds_a_whole_answer_and_is_not_waited_for_again(server, drip):
    over = threading.Event()
    server.model = lambda messages: (200, (drip for _ in iter(lambda: over.wait(0.01), True)))
    with pytest.raises(ConnectionError, match=r"no answer within timeout=0\.3"):
        durak_agents.load("chat:m,timeout=0.3,parallel=1").act_batch([defending()] * 3)
    over.set()
    assert len(server.requests) <= 1


def test_chatter_and_rate_limits_cost_no_game(server):
    def match():
        return durak_agents.match("chat:m,parallel=1", "lowest", rules=SMALL, deals=3)

    def bothersome(messages):
        if len(server.requests) % 5 == 0:
            return 429, {"error": "slow down"}
        return f"Well.\nMove: {first_legal_move(messages)}" if len(messages) > 1 else "Hello!"

    plain, server.model = match(), bothersome
    chatty, turns = match(), plain.counts[0]["answers"]
    assert chatty.outcomes.tolist() == plain.outcomes.tolist()
    assert chatty.counts[0]["unusable_answers"] == turns > 0
    assert chatty.counts[0]["prompt_tokens"] == 200 * turns


def test_a_turn_without_an_answer_is_played_at_random_but_solves_no_puzzle(server):
    server.model = lambda messages: "I would prefer chess."
    result = durak_agents.match("chat:m,tries=1", "lowest", rules=SMALL, deals=1)
    assert result.counts[0]["unanswered_turns"] == len(server.requests) > 0
    score = durak_agents.puzzles("chat:m,tries=1", count=20)
    assert (score.solved, score.counts["unanswered_turns"]) == (0, 20)
    mixed = durak_agents.puzzles(durak_agents.Mixture({"chat:m,tries=1": 1}), count=20)
    assert (mixed.solved, mixed.counts) == (0, score.counts)


def silent_in_defence(messages):
    return "Hmm." if ", take" in messages[-1]["content"] else first_legal_move(messages)


def test_style_leaves_out_the_random_moves(server):
    server.model = silent_in_defence
    style = durak_agents.style("chat:m,tries=1", rules=SMALL, deals=3)
    silent = [each for each in server.requests if silent_in_defence(each["messages"]) == "Hmm."]
    assert style.unanswered_turns == len(silent) > 0
    assert style.habits["take"].chances == style.habits["transfer"].chances == 0
    assert style.habits["solved"].chances > 0


def test_a_data_set_has_no_rows_for_the_random_moves_but_its_games_are_whole(server):
    server.model = silent_in_defence
    with pytest.warns(UserWarning, match="turns were unanswered"):
        data = durak_agents.dataset("chat:m,tries=1", "lowest", rules=SMALL, games=6, history=True)
    answered = [each for each in server.requests if silent_in_defence(each["messages"]) != "Hmm."]
    assert data["is_agent"].sum() == len(answered) < len(server.requests)
    for row in np.flatnonzero(data["is_agent"]):
        record = Record.from_json(data["record"][data["game"][row]].decode())
        view, move = list(record.decisions())[data["move_number"][row]]
        assert move == view.legal_moves()[0] == SMALL.moves[data["action"][row]]
        assert record.replay().over

    server.model = lambda messages: "Hmm."
    with pytest.raises(ValueError, match="the agent chose no move"):
        durak_agents.dataset("chat:m,tries=1", "lowest", rules=SMALL, games=2)


def test_random_moves_do_not_depend_on_the_requests_at_a_time(server, here):
    server.model = lambda messages: "Hmm."
    for parallel in (1, 4):
        spec = f"chat:m,tries=1,parallel={parallel}"
        durak_agents.match(spec, "lowest", rules=SMALL, deals=3, records=f"{parallel}.jsonl")
    one, four = ([game.moves for game in Record.load_all(f"{n}.jsonl")] for n in (1, 4))
    assert one == four


def test_requests_run_together_up_to_the_limit(server):
    together, running, most = threading.Barrier(3), [], []

    def model(messages):
        running.append(None)
        together.wait(30)
        most.append(len(running))
        together.wait(30)
        running.pop()
        return "take"

    server.model = model
    assert len(durak_agents.load("chat:m,parallel=3").act_batch([defending()] * 9)) == 9
    assert max(most) == 3


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ((503, {}), "503"),
        ((400, {"error": f"too long, {KEY}"}), r"400.*too long, \[key\]"),
        ((401, {"error": f"bad key {KEY[:12]}"}), "refused OPENAI_API_KEY"),
        ((200, {"choices": []}), "no chat completion"),
        ((200, {"error": f"over the quota of {KEY}"}), r"over the quota of \[key\]"),
        ((200, completion("Move: take", "error")), "broke off"),
        ((200, completion("Move: take", "insufficient_system_resource")), "broke off"),
        ((200, completion("Move: take", "content_filter")), "content_filter"),
        ((200, completion("Move: take", "\x1b[2J")), "broke off"),
        ((200, {"error": "\x1b[2J\x9b2J"}), "2J"),
        ((404, [b"\x1b[2J no such model"]), "no such model"),
        ((200, [b'{"choices":' * 100_000]), "no chat completion"),
        ((500, [b"[" * 100_000]), "500"),
    ],
)
def test_an_outage_stops_a_match_and_shows_no_key_or_escape_code(server, here, answer, cause):
    server.model = lambda messages: answer
    with pytest.raises(ConnectionError, match=cause) as caught:
        durak_agents.match("chat:m,retries=1", "lowest", deals=1, on_error="forfeit")
    assert KEY[:12] not in "".join(traceback.format_exception(caught.value))
    assert str(caught.value).isprintable()
    assert list(here.iterdir()) == []


def test_a_match_goes_on_after_an_outage_without_paying_twice(server, durak, here):
    words = ["match", "chat:m,retries=0,parallel=1", "lowest", "--deals", 4, "--json"]
    words += ["--deck-size", 12, "--hand-size", 3]
    unbroken, whole = durak(*words)[1], len(server.requests)
    server.model = lambda messages: (
        first_legal_move(messages) if len(server.requests) < 2 * whole else (503, {})
    )
    assert durak(*words, "--out", "kept")[0] == 1
    server.requests, server.model = [], first_legal_move
    assert durak(*words, "--out", "kept", "--resume")[1] == unbroken
    assert 0 < len(server.requests) < whole / 2
    assert not any(KEY in path.read_text() for path in here.glob("kept/*"))


def test_a_match_whose_answers_were_read_leniently_goes_on_only_if_that_is_trusted(server):
    def resumed(**options):
        return durak_agents.match(
            "chat:m", "lowest", rules=SMALL, out="kept", resume=True, **options
        )

    shutil.copytree(ROOT / "tests/released/ab7c395/chat", "kept")  # one deal of this very match
    with pytest.raises(ValueError, match=r"chat:m changed since .* --trust-edits"):
        resumed(deals=2)
    assert not server.requests
    result = resumed(deals=2, trust_edits=True)
    assert (result.trusted_edits, result.version.split()[0]) == (("chat:m",), "0.3.0")


def test_an_outage_in_puzzles_loses_no_paid_answer_even_without_a_folder(server, durak):
    first, failed = durak_agents.puzzle_set(1)[0].view.prompt(), threading.Event()

    def model(messages):
        if messages[0]["content"] == first:  # it is still under way at the outage
            failed.wait(30)
        elif len(server.requests) > 25:
            failed.set()
            return 500, {}
        return first_legal_move(messages)

    server.model = model
    status, _, error = durak("puzzles", "chat:m,retries=0,parallel=2", "--count", 40)
    assert status == 1
    assert re.search(r"(?s)so far, .* of 25;.*--out runs.puzzles-1 --resume", error)
    server.requests, server.model = [], first_legal_move
    resumed = durak("puzzles", "chat:m", "--out", "runs/puzzles-1", "--resume", "--json")[1]
    assert len(server.requests) == 15
    assert resumed == durak("puzzles", "chat:m", "--count", 40, "--json")[1]


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("chat:", "model"),
        ("chat:m,parallel=0", "parallel must"),
        ("chat:m,timeout=soon", "timeout must"),
        ("chat:m,transcripts=no/such.jsonl", "folder is missing"),
    ],
)
def test_a_bad_option_is_refused_before_any_request(spec, cause):
    with pytest.raises(ValueError, match=cause):
        durak_agents.load(spec)
