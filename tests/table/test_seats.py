"""Whose a loss is, who may see which hand, and who is asked about another game."""

import asyncio
import functools

import pytest

from durak_agents.table import limits, wording
from durak_agents.table.bots import Bots
from durak_agents.table.room import Room
from durak_env import Rules
from tests.helpers import position


def in_a_loop(test):
    @functools.wraps(test)
    def run(**fixtures):
        async def main():
            test(**fixtures)

        asyncio.run(main())

    return run


@pytest.fixture(scope="module")
def bots():
    return Bots()


def room_of(bots, *names):
    """Seat 0 sheds 7C and then AS, and seat 1 loses if it takes them."""
    room = Room(Rules(len(names)), ["person"] * len(names), bots, pace=0)
    room.game = position("7C AS", "8D 9D", *["6H"] * (len(names) - 2))
    for name in names:
        room.connect(room.seats.held_by(room.join(name, browser=name)), passive=False)
    return room


def play(room, *moves):
    for move in moves:
        room.handle(
            room.seats[room.game.to_move], {"type": "move", "move": move, "turn": room.turn}
        )


def sit(room, name, number=None):
    seat = room.seats.held_by(room.join(name, number, browser=name))
    room.connect(seat, passive=False)
    return seat


def finish(room):
    while not room.game.over:
        legal = room.game.legal_moves()
        play(room, "take" if "take" in legal else legal[0])


def score(room):
    return [(each["name"], each["losses"]) for each in room.door()["seats"]]


@in_a_loop
def test_a_loss_is_whose_game_it_was_and_stays_with_them(bots):
    room = room_of(bots, "Anna", "Boris")
    play(room, "attack 7C", "take")
    room.leave(room.seats[1])
    seat = sit(room, "Clara")
    finish(room)
    assert (room.finished.players, seat.former) == (("Anna", "Boris"), "Boris")
    assert score(room) == [("Anna", 0), ("Clara", 0)]
    room.leave(seat)
    assert not sit(room, "Boris").former
    assert score(room) == [("Anna", 0), ("Boris", 1)]


@in_a_loop
def test_an_abandoned_seat_is_freed_for_a_newcomer_whose_game_it_becomes(bots, monkeypatch):
    room = room_of(bots, "Anna", "Boris")
    anna, boris = room.seats
    with pytest.raises(ValueError, match="not been abandoned"):
        room.handle(anna, {"type": "free", "seat": 1})
    room.disconnect(boris, boris.windows[0])
    monkeypatch.setattr(limits, "ABANDONED_SECONDS", 0)
    room.handle(anna, {"type": "free", "seat": 1})
    sit(room, "Clara")
    finish(room)
    assert score(room) == [("Anna", 0), ("Clara", 1)]


@in_a_loop
def test_a_player_keeps_their_losses_on_another_device(bots):
    room = room_of(bots, "Anna", "Boris")
    play(room, "attack 7C", "take")
    token = room.claim(1, "phone")
    room.handle(room.seats[1], {"type": "grant", "seat": 1, "on": True})
    assert room.seats.held_by(token.result()).number == 1
    finish(room)
    assert (score(room), room.seats[1].former) == ([("Anna", 0), ("Boris", 1)], "")


@in_a_loop
def test_a_newcomer_who_takes_over_a_held_seat_is_not_charged_with_its_game(bots):
    room = room_of(bots, "Anna", "Boris")
    anna, boris = room.seats
    play(room, "attack 7C", "take")
    room.disconnect(boris, boris.windows[0])
    room.claim(1, "Clara", newcomer="Clara")
    room.handle(anna, {"type": "grant", "seat": 1, "on": True})
    finish(room)
    assert (score(room), boris.former) == ([("Anna", 0), ("Clara", 0)], "Boris")
    assert [(each.name, each.losses) for each in room.seats.departed()] == [("Boris", 1)]


@in_a_loop
def test_another_name_in_the_same_browser_is_another_person_who_has_seen_the_same_cards(bots):
    room = room_of(bots, "Anna", "Boris", "Clara")
    room.claim(0, "phone")
    room.handle(room.seats[0], {"type": "grant", "seat": 0, "on": True})
    room.leave(room.seats[1])
    with pytest.raises(ValueError, match="seen seat 1's cards"):
        room.join("Dina", browser="Anna")
    room.connect(room.seats.held_by(room.join("Egor", browser="Boris")), passive=False)
    finish(room)
    assert [name for name, _ in score(room)] == ["Anna", "Egor", "Clara"]
    room.leave(room.seats[1])
    room.join("Dina", browser="Anna")
    assert score(room)[:2] == [("Anna", 1), ("Dina", 0)]


@in_a_loop
def test_only_an_absent_players_seat_is_freed_and_before_the_deal_it_opens(bots, monkeypatch):
    room = Room(Rules(3), ["person"] * 3, bots, pace=0)
    anna, boris = sit(room, "Anna"), sit(room, "Boris")
    monkeypatch.setattr(limits, "ABANDONED_SECONDS", 0)
    room.disconnect(boris, boris.windows[0])
    room.handle(anna, {"type": "replace", "seat": 1})
    room.connect(boris, passive=True)
    assert not boris.may_be_freed
    room.disconnect(boris, boris.windows[0])
    room.handle(anna, {"type": "free", "seat": 1})
    assert boris.open


@in_a_loop
def test_a_browser_that_has_seen_a_hand_gets_only_that_seat_until_the_game_is_over(bots):
    room = room_of(bots, "Anna", "Boris", "Clara")
    for number in 1, 2:
        room.leave(room.seats[number])
    for ask in (lambda: sit(room, "Clara", 1)), (lambda: room.claim(0, "Clara")):
        with pytest.raises(ValueError, match="seen seat 3's cards"):
            ask()
    assert sit(room, "Clara").number == 2
    sit(room, "Boris")
    finish(room)
    for number in 1, 2:
        room.leave(room.seats[number])
    assert sit(room, "Clara", 1).number == 1


@in_a_loop
def test_a_returned_player_is_asked_about_another_game_though_a_bot_has_the_seat(bots, monkeypatch):
    room = room_of(bots, "Anna", "Boris")
    anna, boris = room.seats
    finish(room)
    room.disconnect(boris, boris.windows[0])
    with monkeypatch.context() as patch:
        patch.setattr(limits, "ABANDONED_SECONDS", 0)
        room.handle(anna, {"type": "replace", "seat": 1})
    room.connect(boris, passive=True)
    room.handle(anna, {"type": "again"})
    assert room.game.over
    monkeypatch.setattr(limits, "SILENT_SECONDS", 0)
    room.handle(anna, {"type": "replace", "seat": 1})
    assert not room.game.over


@pytest.mark.parametrize(
    ("typed", "shown"),
    [
        ("👨‍👩‍👧‍👦" * 30, "👨‍👩‍👧‍👦" * 24),
        ("a" * 23 + "🇺🇦🇵🇱", "a" * 23 + "🇺🇦"),
        (" Аня\x00\u202e\n\ud800", "Аня"),
        ("\u200d \u200d", ""),
    ],
    ids=["joined", "flags", "control", "invisible"],
)
def test_a_name_is_cut_between_whole_characters(typed, shown):
    assert wording.shown_name(typed) == shown


def test_the_header_names_no_rule_that_is_not_in_force():
    rules = Rules.preset("podkidnoy", show_trump=True, first_bout_transfer=False)
    assert wording.describe(rules) == "2 players, podkidnoy rules"
