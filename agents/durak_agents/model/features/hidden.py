"""The hidden cards as the built-in critic reads them, in the mover's order of suits."""

from typing import Annotated, Protocol

from durak_agents.model.features.parts import ONE, capped, mean_worth, record_of, suit_places
from durak_env.core.cards import (
    NO_CARDS,
    RANKS,
    SUITS,
    cards_of_rank,
    count,
    only,
    ranks_in,
    same_ranks,
)
from durak_env.core.counting import beatable, rival_of, rival_seat
from durak_env.core.jit import Array, kernel, routine
from durak_env.core.state import MAX_SEATS, State, States, seat_after, trumps

_SOON, _LATER = 2, 6  # cards from the top of the stock


class Hands(Protocol):
    """Each array is by seat, as `others` in the features."""

    trumps: Annotated[Array, MAX_SEATS - 1]
    worth: Annotated[Array, MAX_SEATS - 1]
    ranks: Annotated[Array, MAX_SEATS - 1]
    matches: Annotated[Array, MAX_SEATS - 1]  # cards of a rank that is on the table
    next_worth: Annotated[Array, _LATER]  # of each of the next cards of the stock
    rival_trumps: int
    rival_worth: int
    rival_matches: int
    rival_unbeatable_matches: int
    rival_cannot_beat: int  # of the unbeaten cards
    shared_ranks: int


class Rank(Protocol):
    rival: Annotated[Array, SUITS]  # 0 for a card that the mover has seen, else 1 or ONE if held
    plain_rival: int
    threats: int  # the rival's cards that the mover cannot beat
    threats_but_for_trumps: int
    winners: int  # the mover's cards that the rival cannot beat
    winners_but_for_trumps: int
    plain_elsewhere: int
    trump_elsewhere: int
    plain_soon: int
    trump_soon: int
    plain_later: int
    trump_later: int


HANDS, RANK = record_of(Hands), record_of(Rank)
FIRST_RANK = HANDS.itemsize  # its column


def hidden_size(deck_size: int) -> int:
    return FIRST_RANK + deck_size // SUITS * RANK.itemsize


@routine
def describe_hidden(row: int, states: States, which: Array, views: States, out: Array) -> None:
    """A step that fills in a row of `hidden_size` zeros, given the movers' views."""
    state, view = states[which[row]], views[row]
    _describe_hands(state, view, out[row][:FIRST_RANK].view(HANDS)[0])
    _describe_ranks(state, view, out[row][FIRST_RANK:].view(RANK))


@kernel
def _describe_hands(state: State, view: State, out: Hands) -> None:
    holders, hand, seat = 0, state.hands[view.viewer], rival_seat(view)
    for steps in range(1, state.players):
        cards = state.hands[seat_after(state, view.viewer, steps)]
        if cards or state.stock_size:
            out.trumps[holders] = ONE // 2 * count(cards & trumps(state))
            out.worth[holders] = mean_worth(state, cards)
            out.ranks[holders] = ONE // 4 * count(ranks_in(cards))
            out.matches[holders] = capped(ONE // 2 * count(cards & same_ranks(state.table)))
            holders += 1
    for depth in range(min(state.stock_size, _LATER)):
        out.next_worth[depth] = mean_worth(state, only(state.stock[state.stock_size - 1 - depth]))
    theirs = state.hands[seat] if seat >= 0 else NO_CARDS
    matches = theirs & same_ranks(state.table)
    out.rival_trumps = ONE // 2 * count(theirs & trumps(state))
    out.rival_worth = mean_worth(state, theirs)
    out.rival_matches = capped(ONE // 2 * count(matches))
    out.rival_unbeatable_matches = capped(ONE * count(matches & ~beatable(state, hand)))
    out.rival_cannot_beat = capped(ONE * count(state.unbeaten & ~beatable(state, theirs)))
    out.shared_ranks = ONE // 2 * count(ranks_in(hand) & ranks_in(theirs))


@kernel
def _describe_ranks(state: State, view: State, out: Array) -> None:
    rival, seat, plain = rival_of(view), rival_seat(view), ~trumps(state)
    hand, theirs = state.hands[view.viewer], state.hands[seat] if seat >= 0 else NO_CARDS
    places, elsewhere, soon, later = suit_places(view, rival), NO_CARDS, NO_CARDS, NO_CARDS
    for other in range(state.players):
        elsewhere |= state.hands[other] & ~hand & ~theirs
    for depth in range(min(state.stock_size, _LATER)):
        later |= only(state.stock[state.stock_size - 1 - depth])
        soon = later if depth < _SOON else soon
    later ^= soon
    threats = theirs & ~beatable(state, hand)
    plain_threats = theirs & ~beatable(state, hand & plain)
    winners = hand & ~beatable(state, theirs)
    plain_winners = hand & ~beatable(state, theirs & plain)

    for index in range(state.deck_size // SUITS):
        rank, at = RANKS - 1 - index, out[index]
        twins = cards_of_rank(rank)
        for suit in range(SUITS):
            card = RANKS * suit + rank
            held, unseen = theirs >> card & 1, rival[1] >> card & 1
            at.rival[places >> 2 * suit & 3] = unseen * (1 + (ONE - 1) * held)
        at.plain_rival = ONE * count(twins & theirs & plain)
        at.threats = ONE * count(twins & threats)
        at.threats_but_for_trumps = ONE * count(twins & plain_threats)
        at.winners = ONE * count(twins & winners)
        at.winners_but_for_trumps = ONE * count(twins & plain_winners)
        at.plain_elsewhere = ONE * count(twins & elsewhere & plain)
        at.trump_elsewhere = ONE * count(twins & elsewhere & ~plain)
        at.plain_soon = ONE * count(twins & soon & plain)
        at.trump_soon = ONE * count(twins & soon & ~plain)
        at.plain_later = ONE * count(twins & later & plain)
        at.trump_later = ONE * count(twins & later & ~plain)
