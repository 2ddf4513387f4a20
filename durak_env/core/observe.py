"""A view as numbers for a network: the observation and the action mask."""

import numpy as np

from durak_env.core.cards import NO_CARDS, CardSet, only, place_in_deck, places_in_deck
from durak_env.core.hidden import censor, unseen
from durak_env.core.jit import Array, kernel
from durak_env.core.layout import offsets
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

# The parts in order, each with its number of card planes, or of numbers. Seats are counted
# clockwise from the observer and padded to six. docs/observation.md says what each part means.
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
APPENDED = {"hand_size": 1, "teams": 1}  # the numbers that version 2 adds
HIDDEN = {"hands": MAX_SEATS, "stock": 1}  # the planes that a full state adds
_PLANE, _NUMBER, _HIDDEN = offsets(PLANES), offsets(NUMBERS | APPENDED), offsets(HIDDEN)
HIDDEN_PLANES = _HIDDEN.end
_BITS = (np.arange(256)[:, None] >> np.arange(8) & 1).astype(np.float32)  # of each byte


@kernel
def clear(out: Array) -> None:
    for index in range(len(out)):
        out[index] = 0


@kernel
def observe(view: State, out: Array) -> None:
    """Write the viewer's observation, in the version that fills `out`. All lies from 0 to 1."""
    _observe_cards(view, out)
    clear(out[(_PLANE.known + view.players) * view.deck_size :])
    numbers = out[_PLANE.end * view.deck_size :]
    _observe_seats(view, numbers)
    _observe_game(view, numbers)
    if len(numbers) == _NUMBER.end:
        numbers[_NUMBER.hand_size] = view.hand_size / 12
        numbers[_NUMBER.teams] = view.teams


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
    size = len(out) - HIDDEN_PLANES * state.deck_size
    observe(state, out[:size])
    hidden = out[size:]
    clear(hidden)
    for steps in range(state.players):
        hand = state.hands[seat_after(state, state.viewer, steps)]
        _mark(state.deck_size, hand, _HIDDEN.hands + steps, hidden)
    stock = hidden[_HIDDEN.stock * state.deck_size :]
    for depth in range(state.stock_size):
        stock[place_in_deck(state.stock[depth], state.deck_size)] = (depth + 1) / state.deck_size


@kernel
def _observe_cards(view: State, out: Array) -> None:
    """The planes are written in their order, since each may spill zeros into the next."""
    size = view.deck_size  # read once: for all that the compiler knows, `out` could overlap it
    planes = (
        (_PLANE.hand, view.hands[view.viewer]),
        (_PLANE.trumps, trumps(view)),
        (_PLANE.face_up, face_up(view)),
        (_PLANE.target, only(target(view)) if view.phase == DEFEND else NO_CARDS),
        (_PLANE.unbeaten, view.unbeaten),
        (_PLANE.table, view.table),
        (_PLANE.discards, view.discards),
        (_PLANE.unseen, unseen(view)),
    )
    for plane, cards in planes:
        _mark(size, cards, plane, out)
    for steps in range(view.players):
        known = view.hands[seat_after(view, view.viewer, steps)] & view.known
        _mark(size, known, _PLANE.known + steps, out)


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
        out[_NUMBER.seated + steps] = 1
        out[_NUMBER.hand_sizes + steps] = view.hand_sizes[seat] / view.deck_size
        out[_NUMBER.to_move + steps] = seat == view.to_move
        out[_NUMBER.opener + steps] = seat == view.opener
        out[_NUMBER.attacker + steps] = seat == view.attacker
        out[_NUMBER.defender + steps] = seat == view.defender
        out[_NUMBER.passed + steps] = has_passed(view, seat)


@kernel
def _observe_game(view: State, out: Array) -> None:
    if view.phase != OVER:
        out[_NUMBER.phase + view.phase] = 1
    out[_NUMBER.taking] = view.taking
    out[_NUMBER.shown] = view.shown
    out[_NUMBER.room] = 0 if view.phase == OVER else min(room(view, view.defender), 6) / 6
    out[_NUMBER.stock_size] = view.stock_size / view.deck_size
    out[_NUMBER.first_bout] = view.bouts_played == 0
    out[_NUMBER.bouts_played] = view.bouts_played / view.max_bouts
    out[_NUMBER.transfers] = view.transfers
    out[_NUMBER.first_bout_transfer] = view.first_bout_transfer
    out[_NUMBER.attack_limit] = view.attack_limit / 52
    out[_NUMBER.first_bout_limit] = view.first_bout_limit / 6
    out[_NUMBER.show_trump] = view.show_trump
    out[_NUMBER.multi_card_lead] = view.multi_card_lead
    out[_NUMBER.neighbours_only] = view.neighbours_only


@kernel
def mask_actions(view: State, scratch: Array, out: Array) -> None:
    """Mark the viewer's legal actions: none unless it is their turn."""
    clear(out)
    if view.viewer == view.to_move:
        for index in range(legal_actions(view, scratch)):
            out[scratch[index]] = 1
