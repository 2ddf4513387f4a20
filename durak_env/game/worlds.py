"""A full state that a view could be of, with some of its hidden cards chosen."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np

from durak_env.core.cards import NO_CARDS, CardSet, count, only
from durak_env.core.counting import rival_seat
from durak_env.core.hidden import deal_out, draw_by_chance, unseen
from durak_env.core.jit import Array, kernel
from durak_env.core.state import NOBODY, States
from durak_env.game.position import Position, read_distinct
from durak_env.game.public import History
from durak_env.game.refusals import cards_text
from durak_env.game.states import Row, from_bytes, scratch
from durak_env.notation.cards import CARDS, SUITS, Card, from_set, to_set
from durak_env.notation.rules import Rules
from durak_env.util.checks import whole_number

Cards: TypeAlias = str | Iterable[str]
_NO_CHANCES = np.empty(0)


def world_of(
    view: Row,
    rules: Rules,
    key: int,
    hands: Mapping[int, Cards] | None,
    stock: Cards | None,
    weights: Mapping[str, float] | None,
) -> Row:
    """The arguments are as for `View.sample_world`."""
    worlds, placed = from_bytes(view.tobytes()), NO_CARDS  # a kernel takes an array fastest
    if hands is not None or stock is not None:
        named = {} if hands is None else hands, () if stock is None else stock
        placed = _place(worlds[0], _unseen_in(worlds), rules, *named)
    chances = _NO_CHANCES if weights is None else _chances(view, weights)
    impossible, lacking = _deal(worlds, placed, chances, key, scratch())
    if impossible:
        _check_among("weights, for the rival's hand", impossible, NO_CARDS)
    if lacking:
        raise ValueError("weights: fewer cards have a chance above 0 than the rival must hold")
    return worlds[0]


@kernel
def _unseen_in(views: States) -> CardSet:
    return unseen(views[0])


@kernel
def _deal(
    worlds: States, placed: CardSet, chances: Array, key: int, work: Array
) -> tuple[int, int]:
    """Deal the unseen cards but those `placed`: first the rival's, if there are `chances`.

    Returns the cards that have a chance and cannot be the rival's, and how many it still lacks.
    """
    world, rival = worlds[0], rival_seat(worlds[0])
    free, impossible, missing = unseen(world) & ~placed, NO_CARDS, 0
    if len(chances) and rival != NOBODY:
        for card in range(len(chances)):
            impossible |= only(card) * (chances[card] > 0) & ~unseen(world) & ~world.hands[rival]
        missing = world.hand_sizes[rival] - count(world.hands[rival])
        drawn = draw_by_chance(free, missing, chances, ~key, work)
        world.hands[rival] |= drawn
        free, missing = free & ~drawn, missing - count(drawn)
    deal_out(world, free, key, work)
    return impossible, missing


def _place(world: Row, free: int, rules: Rules, hands: Mapping[int, Cards], stock: Cards) -> int:
    """Put the named cards in their places, and return them."""
    if not isinstance(hands, Mapping):
        raise ValueError(f'hands must map seats to cards, as in {{1: "7D 9C"}}, not {hands!r}')
    seats = [whole_number("a seat in hands", seat, 0, rules.players - 1) for seat in hands]
    places = {f"hand {seat}": hands[seat] for seat in seats} | {"stock": stock}
    *held, top = read_distinct(rules, places)
    size = int(world["stock_size"])
    for seat, cards in zip(seats, held, strict=True):
        known, room = int(world["hands"][seat]), int(world["hand_sizes"][seat])
        _check_among(f"hand {seat}", to_set(cards), free * (seat != world["viewer"]) | known)
        if (hand := known | to_set(cards)).bit_count() > room:
            listed = " ".join(from_set(hand))
            raise ValueError(f"hand {seat}: it has {cards_text(room)}, so it cannot hold {listed}")
        world["hands"][seat] = hand
    if len(top) > size:
        raise ValueError(f"stock: it has {cards_text(size)}, not {len(top)}")
    if top and len(top) == size and top[-1].number != world["stock"][0]:
        raise ValueError(f"stock: its last card is {CARDS[world['stock'][0]]}, not {top[-1]}")
    _check_among("stock", to_set(top[: size - 1]), free)
    world["stock"][size - len(top) : size] = [card.number for card in reversed(top)]
    return sum(map(to_set, (*held, top)))


def _check_among(place: str, cards: int, possible: int) -> None:
    if wrong := from_set(cards & ~int(possible)):
        raise ValueError(f"{place}: this seat knows that {wrong[0]} is not there")


def _chances(view: Row, weights: Any) -> Array:
    """By card, and negative for one that is left out."""
    if not hasattr(weights, "items"):
        raise ValueError(f'weights must map cards to chances, as in {{"AS": 0.9}}, not {weights!r}')
    if view["viewer"] != view["to_move"]:
        raise ValueError("weights: only the seat to move has a rival")
    chances = np.full(len(CARDS), -1.0)
    for card, chance in weights.items():
        if not 0 <= chance <= 1:
            raise ValueError(f"weights: a chance is from 0 to 1, but {card} has {chance!r}")
        chances[(card if type(card) is Card else Card(card)).number] = chance
    return chances


def position_of(state: Row, history: History) -> Position:
    """The cards laid in this bout go back to their hands, to be laid again by its moves."""
    hands = [list(from_set(hand)) for hand in state["hands"][: state["players"]]]
    earlier, laid = len(history), 0
    while laid < state["attack_count"] + state["beat_count"]:
        earlier -= 1
        seat, move = history[earlier]
        if move.card:
            hands[seat].append(move.card)
            laid += 1
    return Position(
        hands=tuple(map(tuple, hands)),
        stock=tuple(CARDS[card] for card in state["stock"][: state["stock_size"]][::-1]),
        trump=SUITS[state["trump"]],
        leader=int(state["opener"]),
        bouts_played=int(state["bouts_played"]),
        known=from_set(state["known"]),
        moves=tuple(move for _, move in history[earlier:]),
    )
