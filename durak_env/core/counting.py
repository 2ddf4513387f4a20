"""Card counting: what a view tells of the *rival*, the seat that answers the mover next."""

import math

import numpy as np

from durak_env.core.cards import NO_CARDS, SUITS, CardSet, cards_of_suit, count
from durak_env.core.hidden import unseen
from durak_env.core.jit import kernel
from durak_env.core.state import DEFEND, NOBODY, State, next_holder, trumps

# The rival's certain cards, the cards that it may hold, and how many of those it does hold.
Rival = tuple[CardSet, CardSet, int]

_CHOOSE = np.array([[math.comb(n, k) for k in range(53)] for n in range(53)], np.float32)


@kernel
def rival_seat(view: State) -> int:
    """The defender or, for the defender, the next holder."""
    return next_holder(view, view.viewer) if view.phase == DEFEND else view.defender


@kernel
def rival_of(view: State) -> Rival:
    seat, hidden = rival_seat(view), unseen(view)
    if seat == NOBODY:
        return NO_CARDS, hidden, 0
    unknown = view.hand_sizes[seat] - count(view.hands[seat])
    if unknown == count(hidden):
        return view.hands[seat] | hidden, NO_CARDS, 0
    return view.hands[seat], hidden, unknown


@kernel
def chance_of(rival: Rival, cards: CardSet) -> float:
    """How likely the rival is to hold one of `cards`, if unseen cards lie uniformly."""
    certain, hidden, unknown = rival
    misses = _CHOOSE[count(hidden & ~cards), unknown] / _CHOOSE[count(hidden), unknown]
    return 1.0 if certain & cards else 1.0 - misses


@kernel
def beatable(view: State, hand: CardSet) -> CardSet:
    """Every card that something in `hand` beats."""
    below = NO_CARDS
    for suit in range(SUITS):
        cards = hand & cards_of_suit(suit)
        for shift in (1, 2, 4, 8):
            cards |= cards >> shift & cards_of_suit(suit)
        below |= cards >> 1 & cards_of_suit(suit)
    return below | ~cards_of_suit(view.trump) if hand & trumps(view) else below
