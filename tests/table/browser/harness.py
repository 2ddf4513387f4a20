import contextlib
import os
import shutil
import socket
import threading
import time

import httpx
import pytest
from playwright.sync_api import expect

from durak_agents.table import limits
from durak_agents.table.serve import web_server
from durak_env import Game

SITE = "durak.example.org"  # the browser finds it on loopback
PATIENCE = 120  # seconds until a test gives up; a first move may wait for the compiler
NEVER = 3600  # seconds that no test takes
FIREFOX = os.environ.get("TEST_BROWSER") == "firefox"
PHONE = {"viewport": {"width": 375, "height": 667}, "has_touch": True}
CORNER = {"position": {"x": 10, "y": 10}}  # of a card, which the next does not cover


def program(*names):
    path = next(filter(None, map(shutil.which, names)), None)
    if not path:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"no {names[0]} on the PATH")
    return path


@contextlib.contextmanager
def serving(app, proxies):
    server = web_server(app, proxies)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        yield listener.getsockname()[1]
        server.should_exit = True
        thread.join()


class Site:
    """The server, and the pages that one test opens on it. Each page is a browser of its own."""

    def __init__(self, browser, app, port, monkeypatch):
        self.browser, self.rooms, self.port = browser, app.state.rooms, port
        self.address, self.faults, self._stacked = f"http://127.0.0.1:{port}/", [], []
        monkeypatch.setattr("durak_agents.table.room.Game", self._deal)
        self._client = httpx.Client(
            base_url=f"{self.address}api", trust_env=False, verify=False, timeout=PATIENCE
        )

    def blank(self, **options):
        motion = {} if FIREFOX else {"reduced_motion": "reduce"}  # which has it as a preference
        return self._page_in(self.browser.new_context(**motion, **options))

    def tab(self, beside, place):
        """Another page in the browser of the page `beside`."""
        page = self._page_in(beside.context)
        page.goto(f"{self.address}#{place}")
        return page

    def _page_in(self, context):
        page = context.new_page()
        page.set_default_timeout(1000 * PATIENCE)
        ours = (self.address, f"https://{SITE}:", "blob:")
        page.on("pageerror", lambda error: self.faults.append(error))
        page.on("request", lambda sent: sent.url.startswith(ours) or self.faults.append(sent.url))
        return page

    def open(self, place="", **options):
        page = self.blank(**options)
        page.goto(f"{self.address}#{place}")
        return page

    def stack(self, game):
        """Make this the next game to be dealt."""
        self._stacked.append(game)

    def _deal(self, rules, leader):
        return self._stacked.pop() if self._stacked else Game(rules, seed=0, leader=leader)

    def room(self, *seats, game=None, **rules):
        """A room's code and its people's tokens. A capital is a person's name, and "" is open."""
        if game:
            self.stack(game)
        first, *guests = [name for name in seats if name[:1].isupper()]
        players = [name if name[:1].islower() else "person" for name in seats]
        asked = {"rules": vars(game.rules) if game else rules, "seats": players, "name": first}
        made = self._client.post("rooms", json=asked).json()
        joins = [self._client.post(f"rooms/{made['code']}/join", json={"name": n}) for n in guests]
        return made["code"], [made["token"], *(each.json()["token"] for each in joins)]

    def keep(self, game):
        """The key in the address of the game's review."""
        return self._client.post("records", content=game.record().to_json()).json()["key"]

    def sit(self, code, token, before=None, **options):
        kept = [{"name": f"durak-{code}", "value": token}]
        storage = {"origins": [{"origin": self.address[:-1], "localStorage": kept}]}
        page = self.blank(storage_state=storage, **options)
        if before:
            before(page)
        page.goto(f"{self.address}#{code}")
        expect(page.locator("#menu")).to_be_visible()
        return page

    def table(self, *seats, game=None, **options):
        """A page for each person."""
        code, tokens = self.room(*seats, game=game)
        return [self.sit(code, token, **options) for token in tokens]

    def close(self):
        self._client.close()
        for context in self.browser.contexts:
            context.close()


class Line:
    """The network between the server and a page. Laying it stops the page's clock."""

    down = False

    def lay(self, page):
        def relay(near):
            near.connect_to_server().on_message(lambda message: self.down or near.send(message))

        stop_clock(page)
        page.route_web_socket("**/api/**", relay)

    def cut(self, page):
        """Silently, so that the page has to notice."""
        self.down = True
        page.clock.fast_forward(1000 * limits.CUT_SECONDS)
        expect(page.get_by_text("Reconnecting…")).to_be_visible()

    def mend(self, page):
        self.down = False
        page.clock.fast_forward(1000)
        expect(page.get_by_text("Reconnecting…")).to_be_hidden()


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def card(page, name):
    return page.locator(f'#hand [data-card="{name}"]')


def stop_clock(page):
    """Before the page is opened. Its timers then run only when `page.clock` is moved on."""
    page.clock.install(time=0)
    page.clock.pause_at(NEVER)


def play_out(*pages):
    """Play the first card or button on offer until the game ends."""
    deadline = time.monotonic() + 5 * PATIENCE
    while time.monotonic() < deadline:
        if all(page.locator(".ending").count() for page in pages):
            return
        for page in pages:
            choices = page.locator("#hand .playable, #actions [data-move]")
            if choices.count():
                turn = page.locator("#felt").get_attribute("data-turn")
                page.locator("#felt").focus()  # or this could count as a double press
                choices.first.press("Enter")
                if page.locator("#hand .chosen").count():
                    page.keyboard.press("Enter")
                expect(page.locator("#felt")).not_to_have_attribute("data-turn", turn)
    pytest.fail("the game did not end")
