"""What a player sees and reaches during a game, and after it."""

import pytest
from playwright.sync_api import expect

from durak_agents.table import limits
from durak_env import Rules
from tests.helpers import ROOT, position
from tests.table.browser.harness import button, card

UNREADABLE = (ROOT / "tests/table/browser/unreadable.js").read_text()
SIZES = [(320, 568), (375, 667), (667, 375), (1280, 720)]
COVERED = """() => [...document.querySelectorAll(".pair > :last-child, #result button")]
.filter((e) => {
  const { x, y, width, height } = e.getBoundingClientRect();
  return !e.contains(document.elementFromPoint(x + width / 2, y + height / 2));
}).length"""


def test_the_trumps_question_offers_to_show_it(site):
    game = position("7D 8C 9C", "7S 9H", moves=["attack 7D"], show_trump=True)
    _, boris = site.table("Anna", "Boris", game=game)
    card(boris, "7S").press("Enter")
    expect(boris.locator("#prompt")).to_contain_text("can beat, transfer or be shown")
    button(boris, "Show the trump").press("Enter")
    expect(boris.locator("#prompt")).to_contain_text("Boris shows a trump")


def test_the_keyboard_stays_in_the_hand_and_esc_keeps_a_name(site):
    anna, boris = site.table("Anna", "Boris", game=position("7D 8C 9C", "7H 9H"))
    card(anna, "8C").press("Enter")
    expect(card(anna, "9C")).to_be_focused()
    button(boris, "Take").press("Enter")
    expect(card(boris, "7H")).to_be_focused()

    anna.locator("#menu summary").click()
    anna.get_by_label("Your name here").press_sequentially("Oops")
    anna.keyboard.press("Escape")
    button(anna, "Pass").click()
    expect(boris.locator("#prompt")).to_contain_text("Anna passes")


def test_the_result_leaves_the_deciding_cards_in_sight(site):
    moves = ["attack 7D", "beat 8D", "attack 8C"]
    _, boris = site.table("Anna", "Boris", game=position("7D 8C", "8D 9C 6H 7H", moves=moves))
    card(boris, "9C").press("Enter")
    expect(boris.locator(".ending")).to_be_visible()
    expect(boris.locator("#bout .card")).to_have_count(4)
    for width, height in SIZES:
        boris.set_viewport_size({"width": width, "height": height})
        assert boris.evaluate(COVERED) == 0


@pytest.mark.parametrize(("width", "height"), SIZES[:3])
def test_a_hand_of_35_cards_with_hints_fits_a_phone(site, width, height):
    game = position([each for each in Rules().cards if each != "6H"], "6H")
    code, (token,) = site.room("Anna", "lowest", game=game)
    page = site.sit(code, token, viewport={"width": width, "height": height})
    page.get_by_label("Hints").click()
    expect(page.locator("#hand .share")).to_have_count(35)
    assert page.evaluate(UNREADABLE, True) == []


def test_the_door_follows_the_room_and_the_waiting_room_shows_a_bot(site, skip_time):
    code, (token, _) = site.room("Anna", "Boris", "", game=position("7D", "8D", "9D"))
    anna, door = site.sit(code, token), site.open(code)
    expect(door.locator("#door-seats")).to_contain_text("Boris")
    skip_time(limits.ABANDONED_SECONDS)
    expect(button(anna, "Let a bot play")).to_have_count(2)
    button(anna, "Let a bot play").first.press("Enter")
    expect(anna.locator("#guests li").nth(1)).to_contain_text("ppo plays")
    button(anna, "Free the seat").press("Enter")
    expect(door.locator("#door-seats")).not_to_contain_text("Boris")


def test_a_newcomer_takes_over_from_a_player_who_is_away(site):
    game = position("7C", "8D 9D", moves=["attack 7C"])
    code, (token, _) = site.room("Anna", "Boris", game=game)
    anna, clara = site.sit(code, token), site.open(code)
    clara.locator("#guest").fill("Clara")
    button(clara, "Take over").press("Enter")
    expect(anna.locator("#claims")).to_contain_text("Clara, a newcomer, asks for Boris's seat")
    button(anna, "Give the seat").press("Enter")
    button(clara, "Take").press("Enter")
    expect(anna.locator("#result")).to_contain_text("Clara lost 0 · Boris, who has left, lost 1")


def test_a_key_pressed_twice_plays_one_card(site):
    game = position("7D 7H 8C", "8D KS AS", moves=["attack 7H", "attack 7D"], multi_card_lead=True)
    game.play("pass")
    _, boris = site.table("Anna", "Boris", game=game)
    boris.evaluate("Object.defineProperty(Event.prototype, 'timeStamp', { get: () => 0 })")
    card(boris, "KS").press("Enter")
    expect(card(boris, "AS")).to_be_focused()
    boris.keyboard.press("Enter")
    card(boris, "8D").press("Enter")
    expect(boris.locator("#prompt")).to_contain_text("Boris beats with 8♦")
