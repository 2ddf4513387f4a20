"""One game as a flat record, and the questions that the rules ask of it."""

from typing import Annotated, Any, Protocol, TypeAlias, get_type_hints

import numpy as np

from durak_env.core.cards import CardSet, cards_of_suit, deck, only
from durak_env.core.jit import Array, kernel

MAX_SEATS = 6
NOBODY = -1

# Phases: what the seat to move is asked.
LEAD, EXTEND_LEAD, DEFEND, THROW_IN, OVER = range(5)

States: TypeAlias = Any  # a one-dimensional array of dtype STATE


class State(Protocol):
    """The fields of the dtype STATE. A view is a state with its hidden cards removed."""

    # The rules
    players: int
    deck_size: int
    hand_size: int
    attack_limit: int
    first_bout_limit: int
    max_bouts: int
    transfers: bool
    first_bout_transfer: bool
    show_trump: bool
    multi_card_lead: bool
    neighbours_only: bool
    teams: bool

    # The bout
    taking: bool
    shown: bool
    phase: int
    to_move: int
    opener: int
    attacker: int
    defender: int
    passed: int  # one bit a seat
    attack_count: int
    beat_count: int
    table: CardSet
    unbeaten: CardSet

    # The game
    trump: int
    bouts_played: int
    truncated: bool
    durak: int
    viewer: int  # whose view this is
    discards: CardSet
    known: CardSet  # cards that everyone knows to be in the hand that holds them
    stock_size: int
    hands: Annotated[Array, np.int64, MAX_SEATS]
    hand_sizes: Annotated[Array, np.int64, MAX_SEATS]
    stock: Annotated[Array, np.int8, 52]  # the face-up card first, the next to be drawn last
    attacks: Annotated[Array, np.int8, 52]  # oldest first
    beats: Annotated[Array, np.int8, 26]  # beats[i] lies on attacks[i]
    places: Annotated[Array, np.int8, MAX_SEATS]  # how many seats went out before each


STATE = np.dtype(
    [
        (name, getattr(kind, "__metadata__", np.bool_ if kind is bool else np.int64))
        for name, kind in get_type_hints(State, include_extras=True).items()
    ],
    align=True,
)


@kernel
def seat_after(state: State, seat: int, steps: int) -> int:
    """The seat `steps` places clockwise, for at most one round of the table."""
    return seat + steps - (state.players if seat + steps >= state.players else 0)


@kernel
def relative_seat(state: State, seat: int, observer: int) -> int:
    """How many places clockwise from `observer` a seat sits."""
    return seat - observer + (state.players if seat < observer else 0)


@kernel
def next_holder(state: State, seat: int) -> int:
    """The first opponent clockwise who holds a card."""
    for steps in range(1, state.players):
        other = seat_after(state, seat, steps)
        if state.hand_sizes[other] and not team_mates(state, seat, other):
            return other
    return NOBODY


@kernel
def team_mates(state: State, seat: int, other: int) -> bool:
    """With teams, even seats play against odd seats."""
    return state.teams and (seat ^ other) & 1 == 0


@kernel
def has_passed(state: State, seat: int) -> bool:
    return state.passed >> seat & 1 == 1


@kernel
def trumps(state: State) -> CardSet:
    return cards_of_suit(state.trump) & deck(state.deck_size)


@kernel
def face_up(state: State) -> CardSet:
    """The card under the stock, until it is drawn."""
    return only(state.stock[0]) if state.stock_size else 0


@kernel
def target(state: State) -> int:
    """The oldest unbeaten card."""
    return state.attacks[state.beat_count]


@kernel
def cap(state: State) -> int:
    if state.bouts_played == 0:
        return min(state.attack_limit, state.first_bout_limit)
    return state.attack_limit


@kernel
def room(state: State, seat: int) -> int:
    """How many more attack cards `seat` could be made to face; negative if it has too many."""
    unbeaten = state.attack_count - state.beat_count
    return min(cap(state) - state.attack_count, state.hand_sizes[seat] - unbeaten)
