import pytest
from playwright.sync_api import expect

from durak_agents.table import limits
from tests.helpers import position
from tests.table.browser.harness import CORNER, FIREFOX, PHONE, button, card, stop_clock


def test_the_second_half_of_a_double_click_plays_nothing(site):
    game = position("7C 7D 7H 8H", "9D TD JD QD", multi_card_lead=True)
    (page,) = site.table("Anna", "lowest", game=game)
    box = card(page, "7C").bounding_box()
    page.mouse.click(box["x"] + box["width"] / 2, box["y"] + 30)
    expect(card(page, "7C")).to_be_hidden()
    page.mouse.down(click_count=2)  # 7D now lies there
    page.mouse.up(click_count=2)
    page.keyboard.press("p")
    expect(page.locator("#prompt")).to_contain_text("lowest takes")
    assert [move for _, move in game.history[:2]] == ["attack 7C", "pass"]


def test_the_second_of_two_quick_taps_does_not_press_what_the_first_brought_up(site):
    game = position("7D 8D 9D", "7S 6C", moves=["attack 7D"])
    (page,) = site.table("lowest", "Anna", game=game, before=stop_clock, **PHONE)
    page.evaluate("""() => {  // a phone counts each tap as a first click
      for (const query of ['[data-card="7S"]', '[data-move="beat 7S"]'])
        document.querySelector(query).dispatchEvent(new MouseEvent("click", { detail: 1 }));
    }""")
    button(page, "Transfer").press("Enter")
    expect(card(page, "7S")).to_be_hidden()
    assert game.history[1] == (1, "transfer 7S")


def test_a_double_tap_on_the_last_take_leaves_the_result_on_the_screen(site):
    game = position("AS", "7D 8D", moves=["attack AS"])
    (page,) = site.table("lowest", "Anna", game=game, **PHONE)
    box = button(page, "Take").bounding_box()
    spot = [box["x"] + box["width"] / 2, box["y"] + box["height"] / 2]
    page.touchscreen.tap(*spot)
    expect(page.locator(".ending")).to_be_visible()
    assert not page.evaluate("(spot) => document.elementFromPoint(...spot).closest('button')", spot)


@pytest.mark.skipif(FIREFOX, reason="its driver shows no sockets")
def test_news_from_the_table_costs_neither_a_press_nor_the_keyboards_place(site, skip_time):
    game = position("7D 8D", "9D TD", "6C 7C")
    code, tokens = site.room("Anna", "Boris", "Clara", game=game)
    boris, sockets = site.sit(code, tokens[1]), []
    anna = site.sit(code, tokens[0], lambda page: page.on("websocket", lambda s: sockets.append(s)))
    site.sit(code, tokens[2]).close()
    expect(anna.locator("#plate-2")).to_contain_text("away")
    skip_time(limits.ABANDONED_SECONDS + 1)
    button(anna, "Let a bot play").focus()
    boris.get_by_label("Hints").click()
    expect(anna.locator("#hints-on")).to_be_visible()
    expect(button(anna, "Let a bot play")).to_be_focused()

    card(anna, "8D").hover()
    anna.mouse.down()
    with sockets[0].expect_event("framereceived", lambda text: '"hints": false' in text):
        boris.get_by_label("Hints").click()
    anna.mouse.up()
    expect(boris.locator("#prompt")).to_contain_text("Answer 8")


def test_a_trump_that_may_not_transfer_and_a_forbidden_show_name_the_rule(site):
    options = {"bouts_played": 0, "first_bout_transfer": False}
    game = position("7D 8D 9D", "7S 6C", moves=["attack 7D"], **options)
    (page,) = site.table("lowest", "Anna", game=game, before=stop_clock)  # or the alerts fade
    page.keyboard.press("s")
    expect(page.get_by_role("alert")).to_contain_text("these rules do not let a trump be shown")
    card(page, "6C").click(**CORNER)
    expect(page.get_by_role("alert")).to_contain_text("Cannot beat with 6♣")
    page.clock.resume()
    card(page, "7S").click()
    expect(page.locator("#prompt")).to_contain_text("the first bout cannot be transferred")
    assert len(game.history) == 1
    button(page, "Beat").click()
    expect(card(page, "7S")).to_be_hidden()


def test_a_late_review_opens_over_nothing(site):
    game = position("AS", "7D 8D", moves=["attack AS"])
    (page,) = site.table("lowest", "Anna", game=game)
    button(page, "Take").click()
    held = []
    for path, leave, stay in (
        ("reviews/*", page.get_by_role("link", name="Back"), page.locator(".ending")),
        ("records", button(page, "Play again"), page.locator("#stock .card.back")),
    ):
        page.route(f"**/api/{path}", lambda route: held.append(route))
        with page.expect_request(f"**/api/{path}"):
            button(page, "Review").press("Enter")
        with page.expect_event("requestfailed"):  # the page has stopped waiting for it
            leave.press("Enter")
        expect(stay).to_be_visible()
        expect(page.locator("#review")).to_be_hidden()
        assert "review" not in page.url
