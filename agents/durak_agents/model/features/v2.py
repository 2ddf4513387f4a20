"""Version 2: version 1 with evidence from the history and with teams, laid out for any deck.

The ranks come last, from the ace down, so a smaller deck's situation begins a larger one's.
"""

from typing import Annotated, Protocol

import numpy as np

from durak_agents.model.features import evidence
from durak_agents.model.features.evidence import (
    CHEAPER_LEAD,
    COVER,
    gather_clues,
)
from durak_agents.model.features.parts import (
    ONE,
    Features,
    by_rank,
    capped,
    chance,
    columns,
    mean_worth,
    record_of,
    sizes_of,
    stalled,
    suit_places,
)
from durak_agents.model.features.v1 import MOVE, SITUATION, describe_move, describe_table
from durak_env.batch.views import Views
from durak_env.core.actions import SHOW, kind_and_card
from durak_env.core.cards import (
    NO_CARDS,
    RANKS,
    SUITS,
    CardSet,
    cards_beating,
    cards_of_rank,
    cards_of_suit,
    count,
    first,
    only,
    rank_of,
    ranks_in,
    rest,
    same_ranks,
    suit_of,
)
from durak_env.core.counting import Rival, beatable, rival_of, rival_seat
from durak_env.core.jit import Array, kernel
from durak_env.core.payoff import same_side
from durak_env.core.state import MAX_SEATS, State, States, face_up, seat_after, trumps

_FADED = np.array([round(ONE * 0.75**draws) for draws in range(10)], np.uint8)  # a clue's weight


class More(Protocol):
    """What follows version 1's `Situation`."""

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


class MoreOfMove(Protocol):
    """What follows version 1's `Move`."""

    twin_declined: Annotated[Array, COVER]
    may_beat_by_evidence: int  # with a card of its suit that the rival has never declined
    may_trump_by_evidence: int
    twins_of_answers: int  # cards in hand that could follow the unseen cards that beat it
    sure_ranks_after: int


MORE, RANK, MORE_OF_MOVE = record_of(More), record_of(Rank), record_of(MoreOfMove)
NUMBERS = sizes_of(SITUATION) | sizes_of(MORE)
_RANKS_START = sum(NUMBERS.values())


def ranks_of(situations: Array) -> Array:
    """(decisions, ranks) of RANK, in the same memory."""
    return situations[:, _RANKS_START:].view(RANK)


NO_RANKS = ranks_of(np.zeros((0, _RANKS_START + RANK.itemsize), np.uint8))


def _situation(deck_size: int) -> dict[str, int]:
    return NUMBERS | by_rank(RANK, deck_size)


def _describe(views: Views, counts: Array, actions: Array, situations: Array, moves: Array) -> None:
    of_views = columns(situations, SITUATION, MORE, RANK)
    of_moves = columns(moves, MOVE, MORE_OF_MOVE)
    space = evidence.workspace()
    describe_all(views.states, *views.log(), counts, actions, of_views, of_moves, *space)


FEATURES = Features(
    _situation, sizes_of(MOVE) | sizes_of(MORE_OF_MOVE), _describe, history=True, any_deck=True
)


@kernel
def describe_all(
    views: States,
    log: Array,
    heads: Array,
    counts: Array,
    actions: Array,
    situations: tuple[Array, ...],
    moves: tuple[Array, ...],
    history: Array,
    clues: Array,
) -> None:
    move = 0
    for row in range(len(views)):
        view, ranks = views[row], situations[2][row]
        rival, seat = rival_of(view), rival_seat(view)
        places = suit_places(view, rival)
        describe_table(view, rival, situations[0][row, 0])
        _describe_more(view, rival, seat, situations[1][row, 0])
        _describe_cards(view, rival, places, ranks)
        found = gather_clues(view, seat, log, heads[row], history, clues) if rival[1] else 0
        declined = _describe_clues(view, rival[1], places, clues[:found], ranks)
        for _ in range(counts[row]):
            describe_move(view, rival, actions[move], moves[0][move, 0])
            _describe_more_of_move(view, rival, declined, actions[move], ranks, moves[1][move, 0])
            move += 1


@kernel
def _at(card: int) -> int:
    """The index of a card's rank, from the ace down."""
    return RANKS - 1 - rank_of(card)


@kernel
def _describe_cards(view: State, rival: Rival, places: int, out: Array) -> None:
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
    """The latest clue of each kind counts. Returns the cards lately declined as covers."""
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
                out[_at(card)].not_covered_with[places >> 2 * suit_of(card) & 3] = weight
        else:
            found = ranks_in(cards & ~trumps(view) if clue.kind == CHEAPER_LEAD else cards)
            new = found & ~(ranks >> RANKS * clue.kind)
            ranks |= new << RANKS * clue.kind
            while new:
                out[_at(first(new))].declined[clue.kind], new = weight, rest(new)
    return declined


@kernel
def _describe_more(view: State, rival: Rival, seat: int, out: More) -> None:
    me, (known, hidden, _) = view.viewer, rival
    hand, holders = view.hands[me], 0
    for steps in range(1, view.players):
        other = seat_after(view, me, steps)
        if view.hand_sizes[other] or view.stock_size:
            out.partners[holders] = ONE * same_side(view, me, other)
            holders += 1
    last = _last_to_draw(view)
    out.teams = ONE * view.teams
    out.deck_size = ONE // 8 * view.deck_size // SUITS
    out.full_hand = ONE // 4 * view.hand_size
    out.stock_is_odd = ONE * (view.stock_size & 1)
    out.draws_face_up = ONE * (last == me)
    out.rival_draws_face_up = ONE * (last == seat and last >= 0)
    out.hand_worth = mean_worth(view, hand)
    out.rival_worth = mean_worth(view, known)
    out.unseen_worth = mean_worth(view, hidden)
    out.sure_ranks = ONE // 2 * _sure_ranks(view, hand, known | hidden)
    out.rival_sure_ranks = ONE // 2 * _sure_ranks(view, known, hand)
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
def _sure_ranks(view: State, hand: CardSet, theirs: CardSet) -> int:
    return count(ranks_in(hand & ~beatable(view, theirs) & ~same_ranks(theirs)))


@kernel
def _describe_more_of_move(
    view: State, rival: Rival, declined: CardSet, action: int, ranks: Array, out: MoreOfMove
) -> None:
    kind, card = kind_and_card(view, action)
    if kind >= SHOW:
        return
    known, hidden, _ = rival
    at, hand = ranks[_at(card)], view.hands[view.viewer] & ~only(card)
    stronger = cards_beating(card, view.trump) & (known | hidden)
    in_suit = stronger & cards_of_suit(suit_of(card))
    for clue in range(COVER):
        out.twin_declined[clue] = at.declined[clue]
    out.may_beat_by_evidence = chance(rival, in_suit & ~declined)
    out.may_trump_by_evidence = chance(rival, stronger & trumps(view) & ~declined)
    out.twins_of_answers = capped(ONE // 2 * count(hand & same_ranks(in_suit)))
    out.sure_ranks_after = ONE // 2 * _sure_ranks(view, hand, known | hidden)
