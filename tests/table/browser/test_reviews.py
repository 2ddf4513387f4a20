import dataclasses
import queue

from playwright.sync_api import expect

from durak_agents.table import limits
from durak_env import Record
from tests.helpers import position
from tests.table.browser.harness import PATIENCE, button, card, play_out


def test_a_game_against_the_default_bot_its_record_and_its_reviews_own_address(site):
    page = site.open()
    site.stack(position("7D KC 8H", "9D 7C QH", stock="6C 6S"))
    button(page, "Play against ppo").click()
    page.get_by_label("Hints").click()
    expect(page.locator(".share").first).to_be_visible()
    play_out(page)
    with page.expect_download() as download:
        button(page, "Download").press("Enter")
    record = Record.load(download.value.path())
    assert (record.players, record.replay().over) == (("Player 1", "ppo"), True)

    button(page, "Review").press("Enter")
    expect(page.locator("#graph polyline")).to_have_count(2)
    friend = site.open(page.url.partition("#")[2])
    expect(friend.locator("#others [data-card]")).to_have_count(3)
    friend.keyboard.press("ArrowRight")
    expect(friend.locator("#prompt")).to_contain_text("Move 2:")
    button(page, "Back").click()
    expect(button(page, "Play again")).to_be_visible()


def test_any_game_of_a_large_file_can_be_seen_from_any_seat(site, tmp_path):
    game = position("6D", "7D 8C 9C", "TC JC QH", moves=["attack 6D", "beat 7D", "pass"])
    wanted = dataclasses.replace(game.record(), players=("Аня", "Boris", "Clara"))
    others = [position("7D", "8D").record().to_json()] * 1000
    path = tmp_path / "games.jsonl"
    path.write_text("\r\n".join([*others, wanted.to_json(), ""]), "utf-16")
    assert path.stat().st_size > limits.BODY_BYTES

    page = site.open()
    page.get_by_label("A saved record").set_input_files(path)
    page.get_by_label("Which of the 1,001 games").fill("1001")
    expect(page.locator("#game-glance")).to_have_text("Аня, Boris, Clara · 3 moves")
    button(page, "Review this game").click()
    page.get_by_label("Seen from").select_option("Clara")
    page.reload()
    expect(card(page, "QH")).to_be_visible()
    page.get_by_role("slider").press("End")
    expect(page.locator("#legend li").first).to_have_text("Аня 0%")  # who is out

    button(page, "Back").click()
    path.write_text("\n".join([others[0], "", others[0], others[0][:-9], others[0]]))
    page.get_by_label("A saved record").set_input_files(path)
    page.get_by_label("Which of the 4 games").fill("3")
    button(page, "Review this game").click()
    expect(page.locator("#upload-error")).to_contain_text("Line 4: cannot be read")
    expect(page.locator("#upload-error")).not_to_contain_text("line 1")
    path.write_text("hello")
    page.get_by_label("A saved record").set_input_files(path)
    expect(page.locator("#upload-error")).to_contain_text("not a game record")


def test_reviews_that_nobody_waits_for_stop_and_the_next_explains_its_figures(site, monkeypatch):
    begun, stopped = queue.Queue(), queue.Queue()

    def endless(record, bots, unwanted):
        begun.put(record)
        stopped.put(unwanted.wait(PATIENCE))

    page = site.blank()
    with monkeypatch.context() as patch:
        patch.setattr("durak_agents.table.review_store.review", endless)
        for number in range(limits.REVIEWS_AT_ONCE):
            page.goto(f"{site.address}#review/{site.keep(position('7H', '8H', leader=number))}")
            begun.get(timeout=PATIENCE)
            page.get_by_role("link", name="Back").dispatch_event("click")
            assert stopped.get()

    game = position("7C 9D", "7D 9C QH", leader=1, moves=["attack 7D", "take", "pass"])
    page.goto(f"{site.address}#review/{site.keep(game)}")
    expect(page.locator("#tries")).to_contain_text("by ppo, which is not best play")
    page.locator("#mistakes").get_by_text("chose to take").click()
    labels = ["Seat 1 could", "Result with best play", "How often ppo plays it"]
    expect(page.get_by_role("columnheader")).to_have_text(labels)
    cells = page.get_by_role("row", name="transfer").get_by_role("cell")
    expect(cells).to_contain_text(["transfer with 7♣", "win", "%"])
