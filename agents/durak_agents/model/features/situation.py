"""A decision as a whole: the table, and then the cards of each rank.

Nothing depends on the names of the suits. The features spell out what a network would take
millions of steps to find in card planes: pairs, what beats what, and what the rival has declined.
The ranks come last, from the ace down, so a smaller deck's situation begins a larger one's.
"""

from typing import Annotated, Protocol

import numpy as np

from durak_agents.model.features.evidence import CHEAPER_LEAD, COVER
from durak_agents.model.features.parts import (
    ONE,
    below_ace,
    capped,
    chance,
    mean_worth,
    record_of,
    stalled,
    suit_places,
    sure_ranks,
)
from durak_env.core.cards import (
    NO_CARDS,
    RANKS,
    SUITS,
    CardSet,
    cards_of_rank,
    count,
    first,
    holds,
    ranks_in,
    rest,
    same_ranks,
    suit_of,
)
from durak_env.core.counting import Rival, beatable, rival_seat
from durak_env.core.jit import Array, kernel
from durak_env.core.payoff import same_side
from durak_env.core.state import (
    DEFEND,
    MAX_SEATS,
    OVER,
    State,
    face_up,
    has_passed,
    room,
    seat_after,
    target,
    trumps,
)

_FADED = np.array([round(ONE * 0.75**draws) for draws in range(10)], np.uint8)  # a clue's weight
_SIZE, _DEFENDS, _PASSED, _TRUMPS = range(1, 5)  # columns of `others`; 0 marks a seat in play


class Situation(Protocol):
    """What comes before the ranks."""

    phase: Annotated[Array, OVER]
    hand_size_is: Annotated[Array, 8]
    rival_size_is: Annotated[Array, 9]
    stock_size_is: Annotated[Array, 5]
    others: Annotated[Array, MAX_SEATS - 1, 5]  # in playing order, less those that are out
    hand_size: int
    rival_size: int
    stock_size: int
    unseen_count: int
    rival_unknown: int
    hand_trumps: int
    rival_trumps: int
    unseen_trumps: int
    hand_ranks: int
    rival_ranks: int
    attack_count: int
    beat_count: int
    room: int
    hand_matches: int  # cards of a rank that is on the table
    rival_matches: int
    rival_may_match: int
    unbeatable_attacks: int
    facing_trump: int
    opener: int
    attacker: int
    taking: int
    shown: int
    first_bout: int
    transfers: int
    first_bout_transfer: int
    show_trump: int
    multi_card_lead: int
    neighbours_only: int
    attack_limit: int
    players: int
    unused: Annotated[Array, 5]
    teams: int
    partners: Annotated[Array, MAX_SEATS - 1]  # which of `others` are team-mates
    deck_size: int
    full_hand: int
    stock_is_odd: int
    draws_face_up: int  # whether the mover would, if the bout were beaten off as it lies
    rival_draws_face_up: int
    hand_worth: int
    rival_worth: int
    unseen_worth: int
    sure_ranks: int  # ranks in hand that the rival can neither beat nor match
    rival_sure_ranks: int
    table_worth: int
    table_trumps: int
    stalled: int


class Rank(Protocol):
    """The cards of one rank. Suits are in the order of `suit_places`; a plain card is no trump."""

    hand: Annotated[Array, SUITS]
    rival_known: Annotated[Array, SUITS]
    unseen: Annotated[Array, SUITS]
    plain_hand: int
    plain_rival_known: int
    plain_unseen: int
    exposed_hand: int
    plain_table: int
    trump_table: int
    unbeaten: int
    plain_known_elsewhere: int
    trump_known_elsewhere: int
    partners_known: int
    face_up: int
    threats: int  # the rival's known cards that the hand cannot beat
    threats_but_for_trumps: int
    winners: int  # cards in hand that the rival cannot beat
    winners_but_for_trumps: int
    # How recently an unseen card was declined
    declined: Annotated[Array, COVER]  # as a throw-in, a transfer, a lead, or by another opponent
    not_covered_with: Annotated[Array, SUITS]


SITUATION, RANK = record_of(Situation), record_of(Rank)


@kernel
def describe_situation(
    view: State, rival: Rival, clues: Array, out: Situation, ranks: Array
) -> CardSet:
    """Returns the unseen cards that the rival has lately declined to cover with."""
    places = suit_places(view, rival)
    _describe_table(view, rival, out)
    _describe_ranks(view, rival, places, ranks)
    return _describe_clues(view, rival[1], places, clues, ranks)


@kernel
def _describe_table(view: State, rival: Rival, out: Situation) -> None:
    me, (known, hidden, unknown) = view.viewer, rival
    hand, rival_size = view.hands[me], count(known) + unknown
    out.phase[view.phase] = ONE
    out.hand_size_is[min(view.hand_sizes[me], 8) - 1] = ONE
    out.rival_size_is[min(rival_size, 8)] = ONE
    out.stock_size_is[min(view.stock_size, 4)] = ONE

    holders = 0
    for steps in range(1, view.players):
        seat = seat_after(view, me, steps)
        if view.hand_sizes[seat] or view.stock_size:
            out.others[holders, 0] = ONE
            out.others[holders, _SIZE] = ONE // 4 * view.hand_sizes[seat]
            out.others[holders, _DEFENDS] = ONE * (seat == view.defender)
            out.others[holders, _PASSED] = ONE * has_passed(view, seat)
            out.others[holders, _TRUMPS] = ONE * count(view.hands[seat] & trumps(view))
            out.partners[holders] = ONE * same_side(view, me, seat)
            holders += 1

    out.hand_size = ONE // 4 * view.hand_sizes[me]
    out.rival_size = ONE // 4 * rival_size
    out.stock_size = ONE // 8 * view.stock_size
    out.unseen_count = ONE // 8 * count(hidden)
    out.rival_unknown = ONE // 4 * unknown
    out.hand_trumps = ONE // 2 * count(hand & trumps(view))
    out.rival_trumps = ONE // 2 * count(known & trumps(view))
    out.unseen_trumps = ONE // 4 * count(hidden & trumps(view))
    out.hand_ranks = ONE // 4 * count(ranks_in(hand))
    out.rival_ranks = ONE // 4 * count(ranks_in(known))
    out.attack_count = capped(ONE // 2 * view.attack_count)
    out.beat_count = ONE // 2 * view.beat_count
    out.room = ONE // 4 * min(room(view, view.defender), 8)
    out.hand_matches = capped(ONE // 2 * count(hand & same_ranks(view.table)))
    out.rival_matches = capped(ONE // 2 * count(known & same_ranks(view.table)))
    out.rival_may_match = chance(rival, same_ranks(view.table))
    out.unbeatable_attacks = capped(ONE * count(view.unbeaten & ~beatable(view, hand)))
    out.facing_trump = ONE * (view.phase == DEFEND and holds(trumps(view), target(view)))
    out.opener = ONE * (me == view.opener)
    out.attacker = ONE * (me == view.attacker)
    out.taking = ONE * view.taking
    out.shown = ONE * view.shown
    out.first_bout = ONE * (view.bouts_played == 0)
    out.transfers = ONE * view.transfers
    out.first_bout_transfer = ONE * (view.bouts_played == 0 and view.first_bout_transfer)
    out.show_trump = ONE * view.show_trump
    out.multi_card_lead = ONE * view.multi_card_lead
    out.neighbours_only = ONE * view.neighbours_only
    out.attack_limit = ONE // 8 * min(view.attack_limit, 12)
    out.players = ONE // 4 * (view.players - 2)
    out.teams = ONE * view.teams
    out.deck_size = ONE // 8 * view.deck_size // SUITS
    out.full_hand = ONE // 4 * view.hand_size
    out.stock_is_odd = ONE * (view.stock_size & 1)
    last = _last_to_draw(view)
    out.draws_face_up = ONE * (last == me)
    out.rival_draws_face_up = ONE * (last == rival_seat(view) and last >= 0)
    out.hand_worth = mean_worth(view, hand)
    out.rival_worth = mean_worth(view, known)
    out.unseen_worth = mean_worth(view, hidden)
    out.sure_ranks = ONE // 2 * sure_ranks(view, hand, known | hidden)
    out.rival_sure_ranks = ONE // 2 * sure_ranks(view, known, hand)
    out.table_worth = mean_worth(view, view.table)
    out.table_trumps = ONE * count(view.table & trumps(view))
    out.stalled = ONE // 8 * stalled(view)


@kernel
def _last_to_draw(view: State) -> int:
    """The seat that would draw the face-up card now, or -1."""
    left = view.stock_size
    for steps in range(view.players + 1):
        seat = seat_after(view, view.opener, steps) if steps < view.players else view.defender
        if left > 0 and (seat != view.defender or steps == view.players):
            left -= max(view.hand_size - view.hand_sizes[seat], 0)
            if left <= 0:
                return seat
    return -1


@kernel
def _describe_ranks(view: State, rival: Rival, places: int, out: Array) -> None:
    hand, (known, hidden, _), plain = view.hands[view.viewer], rival, ~trumps(view)
    elsewhere, partners = view.known & ~hand & ~known, NO_CARDS
    for seat in range(view.players):
        if seat != view.viewer and same_side(view, seat, view.viewer):
            partners |= view.hands[seat]
    threats, plain_threats = known & ~beatable(view, hand), known & ~beatable(view, hand & plain)
    winners = hand & ~beatable(view, known | hidden)
    plain_winners = hand & ~beatable(view, known & plain)

    for index in range(view.deck_size // SUITS):
        rank, at = RANKS - 1 - index, out[index]
        twins = cards_of_rank(rank)
        for suit in range(SUITS):
            place, card = places >> 2 * suit & 3, RANKS * suit + rank
            at.hand[place] = ONE * (hand >> card & 1)
            at.rival_known[place] = ONE * (known >> card & 1)
            at.unseen[place] = ONE * (hidden >> card & 1)
        at.plain_hand = ONE * count(twins & hand & plain)
        at.plain_rival_known = ONE * count(twins & known & plain)
        at.plain_unseen = ONE * count(twins & hidden & plain)
        at.exposed_hand = ONE * count(twins & hand & view.known)
        at.plain_table = ONE * count(twins & view.table & plain)
        at.trump_table = ONE * count(twins & view.table & ~plain)
        at.unbeaten = ONE * count(twins & view.unbeaten)
        at.plain_known_elsewhere = ONE * count(twins & elsewhere & plain)
        at.trump_known_elsewhere = ONE * count(twins & elsewhere & ~plain)
        at.partners_known = ONE * count(twins & partners)
        at.face_up = ONE * count(twins & face_up(view))
        at.threats = ONE * count(twins & threats)
        at.threats_but_for_trumps = ONE * count(twins & plain_threats)
        at.winners = ONE * count(twins & winners)
        at.winners_but_for_trumps = ONE * count(twins & plain_winners)


@kernel
def _describe_clues(view: State, hidden: CardSet, places: int, clues: Array, out: Array) -> CardSet:
    """The latest clue of each kind counts."""
    declined = covers = ranks = NO_CARDS  # what is written: cards, and 13 ranks for each kind
    for index in range(len(clues) - 1, -1, -1):
        clue = clues[index]
        if clue.draws >= len(_FADED):
            break
        weight, cards = _FADED[clue.draws], clue.cards & hidden
        if clue.kind == COVER:
            declined |= cards if clue.draws < 3 else NO_CARDS
            new, covers = cards & ~covers, covers | cards
            while new:
                card, new = first(new), rest(new)
                out[below_ace(card)].not_covered_with[places >> 2 * suit_of(card) & 3] = weight
        else:
            found = ranks_in(cards & ~trumps(view) if clue.kind == CHEAPER_LEAD else cards)
            new = found & ~(ranks >> RANKS * clue.kind)
            ranks |= new << RANKS * clue.kind
            while new:
                out[below_ace(first(new))].declined[clue.kind], new = weight, rest(new)
    return declined
