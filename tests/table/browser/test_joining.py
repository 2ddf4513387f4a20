from playwright.sync_api import expect

from durak_agents.table import limits
from tests.helpers import position
from tests.table.browser.harness import PHONE, button, card

LET_A_BOT_PLAY = "Let a bot play"


def test_a_wrong_code_is_answered_beside_the_field_and_a_right_one_is_read_as_typed(site):
    code, _ = site.room("Anna", "")
    page = site.open("КОД")
    expect(page.locator("#notice")).to_contain_text("No such room")
    page.get_by_role("link", name="Back").click()
    for wrong in ("123456", "КОД", "BBBBBB", "?"):
        page.get_by_label("Room code").fill(wrong)
        page.get_by_label("Room code").press("Enter")
        expect(page.locator("#code-error")).to_contain_text("No such room")
    page.get_by_label("Room code").fill(f" {code[:3].lower()}-{code[3:]} ")
    page.get_by_label("Room code").press("Enter")
    expect(page).to_have_title(f"Join room {code} · Durak")


def test_a_joiner_takes_the_open_seat_and_not_a_stand_ins_and_the_game_begins_unmarked(site):
    code, (token,) = site.room("Anna", "", "")
    host = site.sit(code, token)
    for on in (True, False):  # before the deal
        host.get_by_label("Hints").click()
        expect(host.locator("#hints-on")).to_be_visible(visible=on)
    button(host, LET_A_BOT_PLAY).first.click()
    expect(button(host, LET_A_BOT_PLAY)).to_have_count(1)
    guest = site.open(code, **PHONE)
    guest.locator("#guest").fill("<b>Boris</b>")
    button(guest, "Take a seat").tap()
    expect(host.locator("#others b")).to_have_text(["ppo", "<b>Boris</b>"])
    expect(host.locator("#hints-on")).to_be_hidden()


def test_the_others_can_give_a_seat_to_its_players_new_device(site):
    code, tokens = site.room("Anna", "Boris", game=position("7D 8D", "9D TD"))
    anna, phone = site.sit(code, tokens[0]), site.open(code, **PHONE)
    mine = phone.get_by_role("listitem").filter(has_text="Boris").get_by_text("This is my seat")
    mine.press("Enter")
    expect(anna.locator("#claims")).to_contain_text("asks for Boris's seat")
    button(anna, "Refuse").press("Enter")
    expect(phone.locator("#door-error")).to_have_text("The table said no")
    mine.press("Enter")
    button(anna, "Give the seat").press("Enter")
    expect(card(phone, "9D")).to_be_visible()
    expect(anna.locator("#claims")).to_be_empty()


def test_a_reload_does_not_restart_an_idle_players_clock(site, skip_time):
    anna, boris = site.table("Anna", "Boris", game=position("7D 8D", "9D TD"))
    skip_time(limits.SILENT_SECONDS - 20)
    anna.reload()
    anna.get_by_label("Hints").click()
    expect(boris.locator("#hints-on")).to_be_visible()
    expect(button(boris, LET_A_BOT_PLAY)).to_be_hidden()
    skip_time(20)
    expect(button(boris, LET_A_BOT_PLAY)).to_be_visible()


def test_the_lobby_lists_the_most_pressing_games_first_and_leads_back_to_them(site):
    rooms = [
        site.room("Anna", "lowest", game=position("7D 8D", "9D TD")),
        site.room("Anna", "lowest", game=position("7D", "8D", moves=["attack 7D", "beat 8D"])),
        site.room("Anna", ""),
        site.room("Anna", "Boris", game=position("7D 8D", "9D TD", leader=1)),
    ]
    mine, over, waiting, theirs = (code for code, _ in rooms)
    page = site.sit(mine, rooms[0][1][0])
    for code, (token, *_) in rooms:
        page.evaluate(
            "([key, token]) => localStorage.setItem(key, token)", [f"durak-{code}", token]
        )
    expect(page).to_have_title("Your move · Durak")
    page.get_by_role("link", name="Durak").click()
    expect(page).to_have_title("Durak")
    in_sight = page.locator("#running").get_by_role("link")
    listed = [f"{mine}: your move", f"{theirs}: being played", f"{waiting}: waiting for friends"]
    expect(in_sight).to_contain_text(listed)
    expect(in_sight).to_have_count(3)

    page.on("dialog", lambda question: question.accept())
    button(page, f"Leave room {waiting}").click()
    expect(in_sight.last).to_contain_text(f"{over}: game over")
    assert site.rooms[waiting].door()["free"] == [0, 1]
    in_sight.first.press("Enter")
    expect(card(page, "7D")).to_be_visible()
