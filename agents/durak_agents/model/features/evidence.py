"""What the latest moves suggest that a seat lacks: the cards that it has declined to play.

Bouts are told apart by the moves alone, so that only the end of the history is needed. The rare
lead that looks like a throw-in is taken for one, and every card laid is taken to be drawn again.
"""

import numpy as np

from durak_env.core.actions import ATTACK, BEAT, PASS, SHOW, TAKE, kind_and_card
from durak_env.core.cards import (
    CLUBS,
    NO_CARDS,
    RANKS,
    TWOS,
    CardSet,
    cards_beating,
    cards_of_rank,
    cards_of_suit,
    only,
    rank_of,
    same_ranks,
    suit_of,
)
from durak_env.core.devices import CPU, Device
from durak_env.core.jit import Array, kernel
from durak_env.core.log import EMPTY, read
from durak_env.core.payoff import same_side
from durak_env.core.state import LEAD, MAX_SEATS, NOBODY, State

# What was declined: by the rival, or a throw-in by any other opponent.
THROW_IN, TRANSFER, CHEAPER_LEAD, THROW_IN_ELSEWHERE, COVER = range(5)
MOVES_A_SEAT = 14  # of the history are read
LONGEST = MOVES_A_SEAT * MAX_SEATS
CLUE = np.dtype([(name, np.int64) for name in ("kind", "cards", "draws")])


def workspace(device: Device = CPU, count: int = 1) -> tuple[Array, Array]:
    """For so many calls of a step: room for the moves, and for the clues, to be viewed as CLUE."""
    return device.work(count, LONGEST, 2), device.work(count, 2 * LONGEST * CLUE.itemsize // 8)


@kernel
def gather_clues(view: State, rival: int, log: Array, head: int, moves: Array, clues: Array) -> int:
    """Write the clues, oldest first, each with the rival's draws since; return their number."""
    length = 0
    while head != EMPTY and length < MOVES_A_SEAT * view.players:
        head, moves[length, 0], moves[length, 1] = read(log, head)
        length += 1

    found = draws = laid = passed = 0
    unbeaten = queued = 0  # a queue of cards, six bits each, the oldest lowest
    table, defender, beaten, taking = NO_CARDS, NOBODY, False, False
    for index in range(length - 1, -1, -1):
        seat = moves[index, 0]
        kind, card = kind_and_card(view, moves[index, 1])
        if kind == ATTACK and (
            seat == defender or passed >> seat & 1 or not table & cards_of_rank(rank_of(card))
        ):
            draws += 0 if taking and defender == rival else laid
            laid = passed = unbeaten = queued = 0
            table, defender, beaten, taking = NO_CARDS, NOBODY, False, False
            if seat == rival:
                found = _note(clues, found, CHEAPER_LEAD, _cheaper(view, card), draws)
        elif kind == PASS:
            passed |= 1 << seat
            if not same_side(view, seat, view.viewer):
                which = THROW_IN if seat == rival else THROW_IN_ELSEWHERE
                found = _note(clues, found, which, same_ranks(table), draws)
        elif kind in (BEAT, TAKE):
            if seat == rival and queued:
                faced = unbeaten & 63
                covers = cards_beating(faced, view.trump)
                covers &= _cheaper(view, card) if kind == BEAT else covers
                found = _note(clues, found, COVER, covers, draws)
                if view.transfers and not beaten:
                    found = _note(clues, found, TRANSFER, cards_of_rank(rank_of(faced)), draws)
            unbeaten, queued = unbeaten >> 6, max(queued - 1, 0)
            defender, passed, beaten, taking = seat, 0, True, kind == TAKE
        if kind < SHOW:
            table |= only(card)
            laid += seat == rival
            if kind != BEAT and not taking and queued < 10:
                unbeaten, queued = unbeaten | card << 6 * queued, queued + 1

    if view.phase == LEAD and not (taking and defender == rival):
        draws += laid
    for index in range(found):
        clues[index].draws = draws - clues[index].draws
    return found


@kernel
def _note(clues: Array, found: int, kind: int, cards: CardSet, draws: int) -> int:
    clues[found].kind, clues[found].cards, clues[found].draws = kind, cards, draws
    return found + 1


@kernel
def _cheaper(view: State, card: int) -> CardSet:
    """The plain cards of lower ranks; for a trump, all plain cards and the lower trumps."""
    lower, trumps = (CLUBS >> RANKS - rank_of(card)) * TWOS, cards_of_suit(view.trump)
    return lower | ~trumps if suit_of(card) == view.trump else lower & ~trumps
