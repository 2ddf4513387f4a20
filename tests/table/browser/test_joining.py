from playwright.sync_api import expect

from durak_agents.table import limits
from tests.helpers import position
from tests.table.browser.harness import PHONE, button, card, stop_clock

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


def test_a_joiner_takes_the_open_seat_and_not_a_stand_ins(site):
    code, (token,) = site.room("Anna", "", "")
    host = site.sit(code, token)
    button(host, LET_A_BOT_PLAY).first.click()
    expect(button(host, LET_A_BOT_PLAY)).to_have_count(1)
    guest = site.open(code, **PHONE)
    guest.locator("#guest").fill("<b>Boris</b>")
    button(guest, "Take a seat").tap()
    expect(host.locator("#others b")).to_have_text(["ppo", "<b>Boris</b>"])


def test_a_page_notices_a_silent_cut_and_comes_back(site):
    code, (token, _) = site.room("Anna", "Boris", game=position("7D 8D", "9D TD"))
    cut = []

    def relay(near):
        far = near.connect_to_server()
        far.on_message(lambda message: cut or near.send(message))

    def before(page):
        stop_clock(page)
        page.route_web_socket("**/api/**", relay)

    anna = site.sit(code, token, before)
    cut.append(True)
    anna.clock.fast_forward(1000 * limits.CUT_SECONDS)
    expect(anna.get_by_text("Reconnecting…")).to_be_visible()
    card(anna, "8D").press("Enter")
    expect(anna.get_by_role("alert")).to_contain_text("no connection")
    cut.clear()
    anna.clock.fast_forward(1000)
    expect(anna.get_by_text("Reconnecting…")).to_be_hidden()
    card(anna, "8D").press("Enter")
    expect(anna.locator("#prompt")).to_contain_text("Boris to move")


def test_the_others_can_give_a_seat_to_its_players_new_device(site):
    code, tokens = site.room("Anna", "Boris", game=position("7D 8D", "9D TD"))
    anna, phone = site.sit(code, tokens[0]), site.open(code, **PHONE)
    mine = phone.get_by_role("listitem").filter(has_text="Boris").get_by_role("button")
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


def test_the_lobby_leads_back_to_a_running_game_and_the_title_follows(site):
    (page,) = site.table("Anna", "lowest", game=position("7D 8D", "9D TD"))
    expect(page).to_have_title("Your move · Durak")
    page.get_by_role("link", name="Durak").click()
    expect(page).to_have_title("Durak")
    page.get_by_role("link", name="Back to room").click()
    expect(card(page, "7D")).to_be_visible()
