import contextlib
import json
import mimetypes
import random
import re
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from fastapi import WebSocketDisconnect
from fastapi.testclient import TestClient

from durak_agents.table import limits, wording
from durak_agents.table.bots import Bots
from durak_agents.table.server import make_app
from durak_env import Record, Rules
from durak_env.art.replay import moments
from tests.helpers import DATA, position

HOME = "127.0.0.1:8000"


@pytest.fixture
def client(monkeypatch):
    monkeypatch.setattr(limits, "MESSAGE_RATE", (10**6, 10**6))
    with TestClient(make_app(Bots(), pace=0), base_url=f"http://{HOME}") as client:
        yield client


def create(client, *seats, **rules):
    made = client.post("/api/rooms", json={"rules": rules, "seats": seats, "name": "Host"}).json()
    guests = seats.count("person") - 1
    joined = [client.post(f"/api/rooms/{made['code']}/join", json={}).json() for _ in range(guests)]
    return made["code"], [each["token"] for each in (made, *joined)]


class Page:
    def __init__(self, socket):
        self.socket, self.messages = socket, []

    def until(self, wanted):
        while True:
            self.messages.append(self.socket.receive_json())
            if wanted(self.messages[-1]):
                return self.messages[-1]

    def refusal(self, **message):
        self.socket.send_json(message)
        return self.until(lambda each: each["type"] == "refused")["text"]


@contextlib.contextmanager
def sitting(client, code, token, **headers):
    with client.websocket_connect(f"ws://{HOME}/api/rooms/{code}", headers=headers) as socket:
        socket.send_json(token)
        yield Page(socket)


def play_out(pages, people):
    """Play random moves for the people, who hold the seats `people`."""
    chance, turn = random.Random(0), 0
    while True:
        states = [page.until(lambda s, turn=turn: s.get("turn", 0) > turn) for page in pages]
        turn = max(state["turn"] for state in states)
        states = [  # a page that connected first has seen earlier turns
            state if state["turn"] == turn else page.until(lambda s, turn=turn: s["turn"] == turn)
            for page, state in zip(pages, states, strict=True)
        ]
        if states[0]["ending"]:
            return
        for page, state in zip(pages, states, strict=True):
            if "legal" in state:
                page.socket.send_json(
                    {"type": "move", "move": chance.choice(state["legal"]), "turn": turn}
                )
            elif len(people) > 1:
                assert state["to_move"] != state["you"]  # even a forced pass waits for a click


@pytest.mark.parametrize("seats", [("person", "ppo"), ("tactician", "person", "ppo", "person")])
def test_no_message_holds_a_hidden_card(client, seats):
    code, tokens = create(client, *seats, show_trump=True, max_bouts=60)
    people = [seat for seat, who in enumerate(seats) if who == "person"]
    assert (
        "game is over" in client.post(f"/api/rooms/{code}/record", json={"token": tokens[0]}).text
    )
    with contextlib.ExitStack() as stack:
        pages = [stack.enter_context(sitting(client, code, token)) for token in tokens]
        pages[0].socket.send_json({"type": "hints", "on": True})
        play_out(pages, people)
    text = client.post(f"/api/rooms/{code}/record", json={"token": tokens[0]}).json()["record"]
    for seat, page in zip(people, pages, strict=True):
        views = list(moments(Record.from_json(text), seat))
        assert {message["turn"] for message in page.messages} >= set(range(8, len(views) + 1))
        for message in page.messages:
            named = set(re.findall(r"\b[2-9TJQKA][CDHS]\b", json.dumps(message)))
            assert named.isdisjoint(views[message["turn"] - 1].unseen)
            assert not any(token in json.dumps(message) for token in tokens)
        assert page.messages[-1]["hints"]
        assert any(message.get("advice") for message in page.messages)


def test_nobody_moves_for_another_seat_or_twice(client):
    code, tokens = create(client, "person", "person")
    game = client.app.state.rooms[code].game
    mover = game.to_move
    move = {"type": "move", "move": game.legal_moves()[0], "turn": 1}
    with sitting(client, code, "guess") as stranger:
        assert "no seat" in stranger.until(bool)["text"]
    with sitting(client, code, tokens[1 - mover]) as other:
        assert "not your turn" in other.refusal(**move, seat=mover)
    with sitting(client, code, tokens[mover]) as page:
        assert "must lead" in page.refusal(**move | {"move": "take"})
        assert "no message" in page.refusal(**move | {"move": 3})
        page.socket.send_json(move)
        assert "moved on" in page.refusal(**move)
    assert len(game.history) == 1
    assert "no open seat" in client.post(f"/api/rooms/{code}/join", json={}).text


def test_a_bot_takes_an_abandoned_seat_until_its_owner_returns(client, monkeypatch):
    code, (host, guest) = create(client, "person", "person")
    with sitting(client, code, host) as page:
        assert "not been abandoned" in page.refusal(type="replace", seat=1)
        monkeypatch.setattr(limits, "ABANDONED_SECONDS", 0)
        page.socket.send_json({"type": "replace", "seat": 1})
        page.until(lambda state: state["seats"][1]["bot"] == "ppo" and "legal" in state)
        with sitting(client, code, guest) as back:
            state = back.until(bool)
            assert (state["you"], state["seats"][1]["bot"]) == (1, None)
            assert "not been abandoned" in page.refusal(type="replace", seat=1)


def test_a_page_that_answers_no_heartbeat_is_away(client, monkeypatch):
    monkeypatch.setattr(limits, "CUT_SECONDS", 0.01)
    code, tokens = create(client, "person", "person")
    with sitting(client, code, tokens[0]) as page:
        page.until(bool)
        with sitting(client, f"{code}?heartbeat=1", tokens[1]):
            assert [page.until(bool)["seats"][1]["away"] for _ in range(2)] == [False, True]


def test_a_table_of_bots_can_be_watched(client):
    code, (token,) = create(client, "lowest", "tactician", deck_size=24)
    with sitting(client, code, token) as page:
        assert all(all(hand) for hand in page.until(bool)["hands"])
        assert page.until(lambda state: state["ending"])["you"] is None


def test_a_thinking_bot_does_not_block_other_rooms(client, monkeypatch):
    started, released = threading.Event(), threading.Event()

    def think(_, view):
        started.set()
        released.wait(60)
        return view.legal_moves()[0]

    monkeypatch.setattr("durak_agents.search.pimc.Pimc.act", think)
    slow, quick = create(client, "pimc", "pimc"), create(client, "lowest", "random")
    with sitting(client, slow[0], *slow[1]), sitting(client, quick[0], *quick[1]) as page:
        assert started.wait(60)
        page.until(lambda state: state["ending"])
        assert not client.app.state.rooms[slow[0]].game.history
        released.set()


def test_a_slow_hint_stops_neither_the_server_nor_the_player(client, monkeypatch):
    released = threading.Event()
    monkeypatch.setattr(Bots, "advice", lambda *_: [{"take": float(released.wait(60))}])
    monkeypatch.setattr(limits, "HINT_SECONDS", 0)
    code, tokens = create(client, "person", "person")
    with sitting(client, code, tokens[client.app.state.rooms[code].game.to_move]) as page:
        page.socket.send_json({"type": "hints", "on": True})
        state = page.until(lambda state: state["hints"])
        assert (bool(state["legal"]), state["advice"]) == (True, {})
        released.set()
        assert page.until(bool)["advice"] == {"take": 1}


@pytest.mark.parametrize("spec", ["os:getcwd", str(DATA / "checkpoint-v1.pt"), "pimc,worlds=9"])
def test_the_page_cannot_name_a_file_a_module_or_options(client, spec):
    answer = client.post("/api/rooms", json={"rules": {}, "seats": ["person", spec], "name": ""})
    assert (answer.status_code, "unknown bot" in answer.text) == (400, True)


def test_other_origins_and_host_names_are_refused(client):
    code, (token,) = create(client, "person", "ppo")
    assert client.get("/", headers={"origin": f"http://{HOME}"}).status_code == 200
    for headers in (
        {"origin": "http://other.example"},
        {"origin": "null"},
        {"host": "other.example"},
    ):
        assert client.post("/api/rooms", headers=headers).status_code == 403
    with (
        pytest.raises(WebSocketDisconnect),
        sitting(client, code, token, origin="http://other.example"),
    ):
        pass


def test_the_limits_hold(client, monkeypatch):
    monkeypatch.setattr(limits, "ROOMS", 1)
    monkeypatch.setattr(limits, "MESSAGE_RATE", (0, 2))
    code, (token, _) = create(client, "person", "person")
    room = {"rules": {}, "seats": ["person", "ppo"], "name": ""}
    assert "server is full" in client.post("/api/rooms", json=room).text
    assert "256 KiB" in client.post("/api/records", content=b" " * 300_000).text
    with sitting(client, code, token) as page:
        assert "4,096 bytes" in page.refusal(type="x" * 5000)
        assert "no message" in page.refusal(type="dance")
        assert "slow down" in page.refusal(type="dance")
        monkeypatch.setattr(limits, "IDLE_SECONDS", 0)
        assert client.post("/api/rooms", json=room).status_code == 200
        assert "idle" in page.until(lambda each: each["type"] == "closed")["text"]
    assert any(client.get("/api/setup").status_code == 429 for _ in range(1000))
    assert all(client.get("/main.js").status_code == 200 for _ in range(20))


def test_a_review_finds_the_endgame_mistake():
    game = position("7D 9C QH", "7C 9D", moves=["attack 7D", "take", "pass"])
    with TestClient(make_app(Bots(["ppo-v2"]), pace=0), base_url=f"http://{HOME}") as client:
        kept = client.post("/api/records", content=game.record().to_json().encode("utf-16"))
        answer = client.get(f"/api/reviews/{kept.json()['key']}")
    frames = answer.json()["frames"]
    assert frames[1]["mistake"] == {"better": "transfer 7C", "cost": 1, "margin": None}
    assert frames[1]["values"]["transfer 7C"] == "win"
    assert frames[1]["advice"].keys() == {"beat 9D", "transfer 7C", "take"}
    assert all(0 < sum(frame["chances"]) <= 1.001 for frame in frames)  # the rest are draws


def test_a_review_names_the_error_in_a_users_policy():
    class Faulty:
        act = policy = lambda *_: 1 / 0

    with TestClient(make_app(Bots([Faulty()]), pace=0), base_url=f"http://{HOME}") as client:
        kept = client.post("/api/records", content=position("7D", "9D 7C").record().to_json())
        answer = client.get(f"/api/reviews/{kept.json()['key']}")
    assert answer.json()["error"].startswith("ZeroDivisionError: division by zero; this arose in")


def test_a_bad_or_endless_record_is_refused(client, monkeypatch):
    assert "not a game record" in client.post("/api/records", content="hello").text
    monkeypatch.setattr(limits, "REVIEW_MOVES", 10)
    assert (
        "limited to 10"
        in client.post("/api/records", content=(DATA / "record-v1.json").read_text()).text
    )


def test_another_game_begins_when_everyone_present_wants_it(client):
    code, tokens = create(client, "person", "person", max_bouts=1)
    with sitting(client, code, tokens[0]) as host, sitting(client, code, tokens[1]) as guest:
        play_out([host, guest], [0, 1])
        host.socket.send_json({"type": "again"})
        assert guest.until(lambda state: state["seats"][0]["again"])["ending"]
        guest.socket.send_json({"type": "again"})
        assert host.until(lambda state: not state["ending"])["stock_size"] == 24


def test_a_silent_player_can_be_replaced_and_a_peek_at_hints_stays_marked(client, monkeypatch):
    code, tokens = create(client, "person", "person")
    mover = client.app.state.rooms[code].game.to_move
    with (
        sitting(client, code, tokens[mover]) as silent,
        sitting(client, code, tokens[1 - mover]) as page,
    ):
        for on in (True, False):
            silent.socket.send_json({"type": "hints", "on": on})
            assert page.until(lambda state, on=on: state["hints"] == on)["hinted"]
        monkeypatch.setattr(limits, "SILENT_SECONDS", 0)
        page.socket.send_json({"type": "replace", "seat": mover})
        assert page.until(lambda state: state["attacks"])["seats"][mover]["bot"] == "ppo"


def test_a_failing_policy_costs_the_hint_and_not_the_game():
    class Faulty:
        def act(self, view):
            return view.legal_moves()[0]

        def policy(self, view):
            return [1.0]

    with TestClient(make_app(Bots([Faulty()]), pace=0), base_url=f"http://{HOME}") as client:
        code, (token,) = create(client, "person", "lowest")
        with sitting(client, code, token) as page:
            page.until(lambda each: each.get("legal"))
            assert "Faulty.policy(view) must return 111" in page.refusal(type="hints", on=True)
            state = page.until(lambda each: each.get("hints"))
            assert state["legal"]
            assert state["advice"] == {}


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("{", "Invalid JSON"),
        ("[]", "object"),
        ('{"rules": {}, "seats": [1], "name": ""}', "seats: "),
    ],
)
def test_a_malformed_request_gets_its_cause(client, body, cause):
    answer = client.post("/api/rooms", content=body)
    assert answer.status_code == 400
    assert cause in answer.json()["error"]


def test_a_request_may_be_typed_in_any_editor(client):
    body = "{“rules”: {}, “seats”: [“person”, “lowest”], “name”: “Иван”}".encode("utf-16")
    assert client.post("/api/rooms", content=body).json().keys() == {"code", "token"}


def test_only_its_holder_can_give_away_a_seat_that_is_being_played(client):
    code, tokens = create(client, "person", "person")
    with (
        sitting(client, code, tokens[0]) as other,
        sitting(client, code, tokens[1]) as holder,
        ThreadPoolExecutor() as pool,
    ):
        asking = pool.submit(client.post, f"/api/rooms/{code}/claim", json={"seat": 1})
        holder.until(lambda state: state["claims"] == [{"seat": 1, "newcomer": None}])
        assert "not yours to give" in other.refusal(type="grant", seat=1, on=True)
        holder.socket.send_json({"type": "grant", "seat": 1, "on": True})
        assert holder.until(lambda each: each["type"] == "closed")["no_seat"]
    with sitting(client, code, tokens[1]) as old:
        assert "no seat" in old.until(bool)["text"]
    with sitting(client, code, asking.result().json()["token"]) as new:
        assert new.until(bool)["you"] == 1


def test_a_browser_that_asks_for_two_seats_at_once_gets_one(client, monkeypatch):
    monkeypatch.setattr(limits, "WINDOWS", 1)
    made = client.post("/api/rooms", json={"rules": {}, "seats": ["person"] * 3, "name": ""}).json()
    room, me = f"/api/rooms/{made['code']}", {"seat": 0, "browser": "secret"}
    with sitting(client, made["code"], made["token"]) as host, ThreadPoolExecutor() as pool:
        asking = pool.submit(client.post, f"{room}/claim", json=me)
        host.until(lambda state: state["claims"])
        joined = client.post(f"{room}/join", json=me | {"seat": 1}).json()
        host.socket.send_json({"type": "grant", "seat": 0, "on": True})
        assert asking.result().json() == joined == client.post(f"{room}/claim", json=me).json()
        with sitting(client, made["code"], made["token"]):
            assert "too many windows" in host.until(lambda each: each["type"] == "closed")["text"]


def test_an_unanswered_request_for_a_seat_lapses(client, monkeypatch):
    monkeypatch.setattr(limits, "CLAIM_SECONDS", 0)
    code, _ = create(client, "person", "lowest")
    for seat, cause in [
        (0, "nobody at the table"),
        (0, "nobody"),
        (1, "no person"),
        (2, "no such"),
    ]:
        assert cause in client.post(f"/api/rooms/{code}/claim", json={"seat": seat}).text


@pytest.mark.filterwarnings("ignore:.*not trained on this table")
@pytest.mark.parametrize(
    "rules",
    [
        {"deck_size": 24},
        {"deck_size": 52},
        {"deck_size": 8, "hand_size": 1},
        {"players": 4, "teams": True},
    ],
)
def test_the_default_bot_plays_at_any_table(client, caplog, rules):
    code, (token,) = create(client, *[None] * rules.get("players", 2), max_bouts=3, **rules)
    with sitting(client, code, token) as page:
        assert page.until(lambda state: state["ending"])["games_played"] == 1
    assert "failed" not in caplog.text


def test_scripts_have_their_type_whatever_the_system_says():
    mimetypes.add_type("text/plain", ".js")
    with TestClient(make_app(Bots(), pace=0), base_url=f"http://{HOME}") as client:
        assert client.get("/main.js").headers["content-type"].startswith("text/javascript")


def test_a_site_that_is_allowed_may_be_the_origin_of_a_proxys_requests():
    app = make_app(Bots(), pace=0, host_names=["127.0.0.1"], sites=["Durak.example.org"])
    origins = {"https://durak.example.org:8443": 200, "http://127.0.0.1:9000": 403, "": 403}
    with TestClient(app, base_url=f"http://{HOME}") as client:
        for origin, status in origins.items():
            assert client.get("/", headers={"origin": origin}).status_code == status


def test_every_option_has_a_players_words():
    assert {"players", "teams", *wording.LABELS} == set(vars(Rules()))
    switched = {name: not on for name, on in vars(Rules()).items() if isinstance(on, bool)}
    limited = {"attack_limit": 4, "first_bout_limit": 3, "max_bouts": 9, "throw_in": "neighbours"}
    words = wording.describe(Rules(4, 24, hand_size=5, **switched, **limited))
    assert not set(words) & set("_=")


def test_a_proxy_is_named_by_its_address(durak):
    assert "such as 127.0.0.1, not 'nginx'" in durak("serve", "--proxy", "nginx")[2]
