import json
import re
import threading
import traceback
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

import durak_agents
from durak_env import Rules
from tests.helpers import position

KEY = "sk-only-for-this-test"
SMALL = Rules(deck_size=12, hand_size=3)


def first_legal_move(messages):
    return re.search(r"Your legal moves: ([^,.]+)", messages[-1]["content"])[1]


class StandIn(BaseHTTPRequestHandler):
    """Answers with `server.model(messages)`: a text, or a status and a body."""

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request | {"key": self.headers["Authorization"]})
        answer = self.server.model(request["messages"])
        status, body = (200, completion(answer)) if isinstance(answer, str) else answer
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Retry-After-Ms", "1")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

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
    assert turn["messages"][:-1] == request["messages"]
    assert all(message["content"] for message in request["messages"])
    assert (turn["messages"][-1]["content"], turn["move"]) == ("[key]?\nMove: take", "take")
    assert (agent.counts["unusable_answers"], agent.counts["completion_tokens"]) == (3, 28)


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
        ((200, completion("I think", "error")), "broke off"),
    ],
)
def test_an_outage_stops_a_match_and_gives_no_key_away(server, here, answer, cause):
    server.model = lambda messages: answer
    with pytest.raises(ConnectionError, match=cause) as caught:
        durak_agents.match("chat:m,retries=1", "lowest", deals=1, on_error="forfeit")
    assert KEY[:12] not in "".join(traceback.format_exception(caught.value))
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


def test_an_outage_leaves_the_score_of_the_puzzles_so_far(server, durak):
    server.model = lambda messages: (
        first_legal_move(messages) if len(server.requests) <= 25 else (500, {})
    )
    status, _, error = durak("puzzles", "chat:m,retries=0,parallel=2")
    assert status == 1
    assert re.search(r"so far, .* of 20;", error)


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
