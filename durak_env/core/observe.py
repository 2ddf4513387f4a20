"""A view as numbers for a network: the observation and the action mask."""

import numpy as np

from durak_env.core.cards import NO_CARDS, CardSet, only, place_in_deck, places_in_deck
from durak_env.core.hidden import censor, unseen
from durak_env.core.jit import Array, kernel
from durak_env.core.legal import legal_actions
from durak_env.core.state import (
    DEFEND,
    MAX_SEATS,
    OVER,
    State,
    States,
    face_up,
    has_passed,
    room,
    seat_after,
    target,
    trumps,
)

OBSERVATION_VERSION = 1

# The parts in order, each with its number of card planes, or of numbers. Seats are counted
# clockwise from the observer and padded to six. docs/environment.md says what each part means.
PLANES = {
    "hand": 1,
    "trumps": 1,
    "face_up": 1,
    "target": 1,
    "unbeaten": 1,
    "table": 1,
    "discards": 1,
    "unseen": 1,
    "known": MAX_SEATS,
}
NUMBERS = {
    "seated": MAX_SEATS,
    "hand_sizes": MAX_SEATS,
    "to_move": MAX_SEATS,
    "opener": MAX_SEATS,
    "attacker": MAX_SEATS,
    "defender": MAX_SEATS,
    "passed": MAX_SEATS,
    "phase": OVER,
    "taking": 1,
    "shown": 1,
    "room": 1,
    "stock_size": 1,
    "first_bout": 1,
    "bouts_played": 1,
    "transfers": 1,
    "first_bout_transfer": 1,
    "attack_limit": 1,
    "first_bout_limit": 1,
    "show_trump": 1,
    "multi_card_lead": 1,
    "neighbours_only": 1,
}
HIDDEN_PLANES = MAX_SEATS + 1  # what a full state adds: the hands and the stock
_PLANE_COUNT = sum(PLANES.values())
_BITS = (np.arange(256)[:, None] >> np.arange(8) & 1).astype(np.float32)  # of each byte


@kernel
def clear(out: Array) -> None:
    for index in range(len(out)):
        out[index] = 0


@kernel
def observe(view: State, out: Array) -> None:
    """Write the viewer's observation: every number lies between 0 and 1."""
    _observe_cards(view, out)
    clear(out[(_PLANE_COUNT - MAX_SEATS + view.players) * view.deck_size :])
    numbers = out[_PLANE_COUNT * view.deck_size :]
    _observe_seats(view, numbers)
    if view.phase != OVER:
        numbers[7 * MAX_SEATS + view.phase] = 1
    _observe_game(view, numbers[7 * MAX_SEATS + OVER :])


@kernel
def observe_seat(
    state: State, seat: int, view: States, scratch: Array, observation: Array, mask: Array
) -> None:
    """Write a seat's observation and mask. `view` is working space for one state."""
    view[0] = state
    censor(view[0], seat)
    observe(view[0], observation)
    mask_actions(view[0], scratch, mask)


@kernel
def observe_all(state: State, out: Array) -> None:
    """Write the mover's observation (seat 0's at the end), every hand, and the stock's order."""
    state.viewer = max(state.to_move, 0)
    observe(state, out)
    hidden = out[len(out) - HIDDEN_PLANES * state.deck_size :]
    for steps in range(state.players):
        _mark(state.deck_size, state.hands[seat_after(state, state.viewer, steps)], steps, hidden)
    stock = hidden[MAX_SEATS * state.deck_size :]
    for depth in range(state.stock_size):
        stock[place_in_deck(state.stock[depth], state.deck_size)] = (depth + 1) / state.deck_size


@kernel
def _observe_cards(view: State, out: Array) -> None:
    planes = (
        view.hands[view.viewer],
        trumps(view),
        face_up(view),
        only(target(view)) if view.phase == DEFEND else NO_CARDS,
        view.unbeaten,
        view.table,
        view.discards,
        unseen(view),
    )
    size = view.deck_size  # read once: for all that the compiler knows, `out` could overlap it
    for plane in range(len(planes)):
        _mark(size, planes[plane], plane, out)
    for steps in range(view.players):
        known = view.hands[seat_after(view, view.viewer, steps)] & view.known
        _mark(size, known, len(planes) + steps, out)


@kernel
def _mark(size: int, cards: CardSet, plane: int, out: Array) -> None:
    """Write a plane eight cards at a time, with no branch. Zeros may spill into the next one."""
    start, places = plane * size, places_in_deck(cards, size)
    for place in range(0, 52, 8):  # a fixed bound lets the loop be unrolled
        if place < size:
            bits = _BITS[places >> place & 255]
            for bit in range(8):  # an unsigned index spares Numba's check for a negative one
                out[np.uint64(start + place + bit)] = bits[bit]


@kernel
def _observe_seats(view: State, out: Array) -> None:
    for steps in range(view.players):
        seat = seat_after(view, view.viewer, steps)
        out[0 * MAX_SEATS + steps] = 1
        out[1 * MAX_SEATS + steps] = view.hand_sizes[seat] / view.deck_size
        out[2 * MAX_SEATS + steps] = seat == view.to_move
        out[3 * MAX_SEATS + steps] = seat == view.opener
        out[4 * MAX_SEATS + steps] = seat == view.attacker
        out[5 * MAX_SEATS + steps] = seat == view.defender
        out[6 * MAX_SEATS + steps] = has_passed(view, seat)


@kernel
def _observe_game(view: State, out: Array) -> None:
    out[0] = view.taking
    out[1] = view.shown
    out[2] = 0 if view.phase == OVER else min(room(view, view.defender), 6) / 6
    out[3] = view.stock_size / view.deck_size
    out[4] = view.bouts_played == 0
    out[5] = view.bouts_played / view.max_bouts
    out[6] = view.transfers
    out[7] = view.first_bout_transfer
    out[8] = view.attack_limit / 52
    out[9] = view.first_bout_limit / 6
    out[10] = view.show_trump
    out[11] = view.multi_card_lead
    out[12] = view.neighbours_only


@kernel
def mask_actions(view: State, scratch: Array, out: Array) -> None:
    """Mark the viewer's legal actions: none unless it is their turn."""
    clear(out)
    if view.viewer == view.to_move:
        for index in range(legal_actions(view, scratch)):
            out[scratch[index]] = 1
