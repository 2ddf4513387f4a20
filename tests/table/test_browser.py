import contextlib
import os
import shutil
import subprocess
import sys

import pytest
from playwright.sync_api import expect, sync_playwright

from durak_env import Record

CHROMIUM = next(
    filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
)
NO_CHROMIUM = "browser tests: no chromium on the PATH"
pytestmark = pytest.mark.skipif(not CHROMIUM and not os.environ.get("CI"), reason=NO_CHROMIUM)
QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
]
SERVER = (  # a script clicks faster than the limit for people allows
    "from durak_agents.cli import main; from durak_agents.table import limits;"
    "limits.MESSAGE_RATE = 1000, 1000; main(['serve', '--port', '0', '--pace', '0'])"
)


@pytest.fixture(scope="module")
def address():
    assert CHROMIUM, NO_CHROMIUM
    with subprocess.Popen(
        [sys.executable, "-c", SERVER], stdout=subprocess.PIPE, text=True
    ) as server:
        yield server.stdout.readline().split()[-1]
        server.terminate()


@pytest.fixture
def new_page(address):
    faults = []
    with (
        sync_playwright() as playwright,
        contextlib.closing(
            playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)
        ) as browser,
    ):

        def open_page(url=address, **options):
            page = browser.new_context(reduced_motion="reduce", **options).new_page()
            page.on("pageerror", faults.append)
            page.on("request", lambda sent: address[:-1] in sent.url or faults.append(sent.url))
            page.goto(url)
            return page

        yield open_page
    assert not faults


def play_out(*pages):
    """Click playable cards, or else the last button, until the game ends."""
    for _ in range(20_000):
        for page in pages:
            if all(each.locator(".ending").count() for each in pages):
                return
            choices = page.locator("#hand .playable, #actions [data-move]")
            if choices.count():
                turn = page.locator("#felt").get_attribute("data-turn")
                choices.first.click(position={"x": 10, "y": 10})
                if page.get_by_text("Which?").count():
                    page.keyboard.press("Enter")
                expect(page.locator("#felt")).not_to_have_attribute("data-turn", turn)
    pytest.fail("the game did not end")


def test_a_whole_game_against_the_bot_and_its_review(new_page, tmp_path):
    page = new_page()
    page.get_by_role("button", name="Play against ppo").click()
    page.get_by_label("Hints").click()
    expect(page.locator(".share").first).to_be_visible()
    play_out(page)

    with page.expect_download() as download:
        page.get_by_role("button", name="Download", exact=True).click()
    download.value.save_as(tmp_path / "game.json")
    record = Record.load(tmp_path / "game.json")
    assert (record.players, record.replay().over) == (("Player 1", "ppo"), True)

    page.get_by_role("link", name="Durak").click()
    page.get_by_label("A saved record").set_input_files(tmp_path / "game.json")
    expect(page.locator("#graph polyline")).to_have_count(2, timeout=60_000)
    expect(page.locator("#others [data-card]")).to_have_count(6)
    page.keyboard.press("ArrowRight")
    expect(page.locator("#prompt")).to_contain_text("Move 2:")


def test_a_game_between_two_pages_with_a_reload(new_page):
    host = new_page()
    host.locator("#name").fill("<b>Host</b>")
    host.locator("#seat-1").select_option("person")
    host.get_by_text("House rules").click()
    host.locator("[name=deck_size]").select_option("24")
    host.get_by_role("button", name="Create the table").click()
    expect(host.locator("#waiting")).to_be_visible()
    guest = new_page(
        host.locator("#link").input_value(), viewport={"width": 375, "height": 667}, has_touch=True
    )
    guest.get_by_role("button", name="Take a seat").tap()
    expect(guest.locator("#others b")).to_have_text("<b>Host</b>")

    hand = guest.locator("#hand .card").all_inner_texts()
    guest.reload()
    expect(guest.locator("#hand .card")).to_have_count(6)
    assert guest.locator("#hand .card").all_inner_texts() == hand

    leader = host if host.locator(".playable").count() else guest
    defender = guest if leader is host else host
    leader.locator(".playable").last.click()
    expect(defender.locator("[data-move=take]")).to_be_visible()
    if defender.locator(".idle").count():
        defender.locator(".idle").first.click(position={"x": 10, "y": 10})
        expect(defender.get_by_role("alert")).to_contain_text("does not beat")
    play_out(host, guest)
    endings = {page.locator(".ending").inner_text() for page in (host, guest)}
    assert endings == {"a draw"} or (len(endings) == 2 and "You are the durak" in endings)
