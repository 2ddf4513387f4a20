"""Version 1: the situation, and a description of each legal move.

Nothing here goes beyond the public observation, and nothing depends on the names of the suits.
The features spell out what a network would take millions of steps to find in card planes: pairs,
what beats what, and the odds that the rival can answer a card.
"""

from typing import Annotated, Protocol

from durak_agents.model.features.parts import (
    ONE,
    Features,
    capped,
    chance,
    columns,
    record_of,
    sizes_of,
    suit_places,
)
from durak_env.batch.views import Views
from durak_env.core.actions import ATTACK, BEAT, PASS, SHOW, kind_and_card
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
    holds,
    lowest,
    lowest_rank,
    only,
    rank_of,
    ranks_in,
    rest,
    same_ranks,
    suit_of,
)
from durak_env.core.counting import Rival, beatable, rival_of
from durak_env.core.jit import Array, kernel
from durak_env.core.layout import offsets
from durak_env.core.legal import matching_cards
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

# A situation begins with these rows, each with a number for every rank of the deck.
ROWS = {
    "hand": SUITS,  # a row for each suit, trumps first
    "rival_known": SUITS,
    "unseen": SUITS,
    "plain_hand": 1,  # from here on, cards are counted by rank; a plain card is no trump
    "plain_rival_known": 1,
    "plain_unseen": 1,
    "exposed_hand": 1,
    "plain_table": 1,
    "trump_table": 1,
    "unbeaten": 1,
    "plain_known_elsewhere": 1,
    "trumps_known_elsewhere": 1,
    "face_up": 1,
    "threats": 1,  # the rival's known cards that the hand cannot beat
    "threats_but_for_trumps": 1,
    "winners": 1,  # cards in hand that the rival cannot beat
    "winners_but_for_trumps": 1,
}
_ROW = offsets(ROWS)
_SIZE, _DEFENDS, _PASSED, _TRUMPS = range(1, 5)  # columns of `others`; 0 marks a seat in play


class Situation(Protocol):
    """What follows the rows."""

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


class Move(Protocol):
    """A legal move. *Twins* are the cards of its card's rank; `may_` marks a probability."""

    kind: Annotated[Array, PASS + 1]
    rank_is: Annotated[Array, RANKS]
    trump: int
    rank: int
    trump_rank: int
    exposed: int
    # Its rank: what can follow it, and what can be thrown in or transferred against it
    plain_twins: int
    trump_twin: int
    rival_plain_twins: int
    rival_trump_twin: int
    unseen_twins: int
    twins_elsewhere: int
    twin_on_table: int
    may_hold_plain_twin: int
    may_hold_trump_twin: int
    may_hold_unbeatable_twin: int
    may_hold_twin_that_needs_trump: int
    # Its suit: what is left in hand, and what beats it
    higher: int
    lower: int
    rival_higher: int
    rival_lower: int
    unseen_higher: int
    unseen_lower: int
    may_beat_in_suit: int
    may_beat: int
    # How the bout would go on
    answer_can_be_matched: int
    may_beat_unmatched: int
    may_beat_target_plainly: int
    unbeatable_after: int
    lower_ranks: int
    last_rank: int


SITUATION, MOVE = record_of(Situation), record_of(Move)


def _situation(deck_size: int) -> dict[str, int]:
    return {name: rows * deck_size // SUITS for name, rows in ROWS.items()} | sizes_of(SITUATION)


def _describe(views: Views, counts: Array, actions: Array, situations: Array, moves: Array) -> None:
    records = columns(situations[:, -SITUATION.itemsize :], SITUATION)[0], columns(moves, MOVE)[0]
    _describe_all(views.states, counts, actions, situations, *records)


FEATURES = Features(_situation, sizes_of(MOVE), _describe)


@kernel
def _describe_all(
    views: States, counts: Array, actions: Array, rows: Array, situations: Array, moves: Array
) -> None:
    move = 0
    for index in range(len(views)):
        view = views[index]
        rival = rival_of(view)
        _describe_cards(view, rival, rows[index])
        describe_table(view, rival, situations[index, 0])
        for _ in range(counts[index]):
            describe_move(view, rival, actions[move], moves[move, 0])
            move += 1


@kernel
def _describe_cards(view: State, rival: Rival, out: Array) -> None:
    hand, (known, hidden, _), size = view.hands[view.viewer], rival, view.deck_size
    places, plain = suit_places(view, rival), ~trumps(view)
    elsewhere = view.known & ~hand & ~known
    _by_suit(out, size, _ROW.hand, hand, places)
    _by_suit(out, size, _ROW.rival_known, known, places)
    _by_suit(out, size, _ROW.unseen, hidden, places)
    _by_rank(out, size, _ROW.plain_hand, hand & plain)
    _by_rank(out, size, _ROW.plain_rival_known, known & plain)
    _by_rank(out, size, _ROW.plain_unseen, hidden & plain)
    _by_rank(out, size, _ROW.exposed_hand, hand & view.known)
    _by_rank(out, size, _ROW.plain_table, view.table & plain)
    _by_rank(out, size, _ROW.trump_table, view.table & ~plain)
    _by_rank(out, size, _ROW.unbeaten, view.unbeaten)
    _by_rank(out, size, _ROW.plain_known_elsewhere, elsewhere & plain)
    _by_rank(out, size, _ROW.trumps_known_elsewhere, elsewhere & ~plain)
    _by_rank(out, size, _ROW.face_up, face_up(view))
    _by_rank(out, size, _ROW.threats, known & ~beatable(view, hand))
    _by_rank(out, size, _ROW.threats_but_for_trumps, known & ~beatable(view, hand & plain))
    _by_rank(out, size, _ROW.winners, hand & ~beatable(view, known | hidden))
    _by_rank(out, size, _ROW.winners_but_for_trumps, hand & ~beatable(view, known & plain))


@kernel
def _by_suit(out: Array, deck_size: int, row: int, cards: CardSet, places: int) -> None:
    ranks, skipped = deck_size // SUITS, lowest_rank(deck_size)
    while cards:
        place = places >> 2 * suit_of(first(cards)) & 3
        out[(row + place) * ranks + rank_of(first(cards)) - skipped] = ONE
        cards = rest(cards)


@kernel
def _by_rank(out: Array, deck_size: int, row: int, cards: CardSet) -> None:
    start = row * (deck_size // SUITS) - lowest_rank(deck_size)
    while cards:
        out[start + rank_of(first(cards))] += ONE
        cards = rest(cards)


@kernel
def describe_table(view: State, rival: Rival, out: Situation) -> None:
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


@kernel
def describe_move(view: State, rival: Rival, action: int, out: Move) -> None:
    kind, card = kind_and_card(view, action)
    out.kind[kind] = ONE
    if kind == SHOW:
        card = first(matching_cards(view) & trumps(view))
    elif kind > SHOW:
        return
    known, hidden, _ = rival
    hand = view.hands[view.viewer] & ~only(card)
    is_trump, suit = holds(trumps(view), card), cards_of_suit(suit_of(card))
    twins, stronger = cards_of_rank(rank_of(card)), cards_beating(card, view.trump)
    faced = target(view) if view.phase == DEFEND else card
    answers = known & stronger & suit or known & stronger
    to_face = view.unbeaten & ~only(faced) if kind == BEAT else view.unbeaten | only(card)

    out.rank_is[rank_of(card)] = ONE
    out.trump = ONE * is_trump
    out.rank = ONE // 4 * (rank_of(card) - lowest_rank(view.deck_size))
    out.trump_rank = ONE // 4 * (rank_of(card) - lowest_rank(view.deck_size)) * is_trump
    out.exposed = ONE * holds(view.known, card)
    out.plain_twins = ONE * count(hand & twins & ~trumps(view))
    out.trump_twin = ONE * count(hand & twins & trumps(view))
    out.rival_plain_twins = ONE * count(known & twins & ~trumps(view))
    out.rival_trump_twin = ONE * count(known & twins & trumps(view))
    out.unseen_twins = ONE * count(hidden & twins)
    out.twins_elsewhere = ONE * count(view.known & twins & ~known & ~view.hands[view.viewer])
    out.twin_on_table = ONE * (view.table & twins != NO_CARDS)
    out.may_hold_plain_twin = chance(rival, twins & ~trumps(view))
    out.may_hold_trump_twin = chance(rival, twins & trumps(view))
    out.may_hold_unbeatable_twin = chance(rival, twins & ~beatable(view, hand))
    out.may_hold_twin_that_needs_trump = chance(
        rival, twins & ~beatable(view, hand & ~trumps(view))
    )
    out.higher = ONE * count(hand & suit & stronger)
    out.lower = ONE * count(hand & suit & ~stronger)
    out.rival_higher = ONE // 2 * count(known & suit & stronger)
    out.rival_lower = ONE // 2 * count(known & suit & ~stronger)
    out.unseen_higher = ONE // 2 * count(hidden & suit & stronger)
    out.unseen_lower = ONE // 2 * count(hidden & suit & ~stronger)
    out.may_beat_in_suit = chance(rival, stronger & suit)
    out.may_beat = chance(rival, stronger)
    out.answer_can_be_matched = ONE * (
        answers != NO_CARDS and hand & cards_of_rank(rank_of(lowest(answers))) != NO_CARDS
    )
    out.may_beat_unmatched = chance(rival, stronger & ~same_ranks(hand))
    out.may_beat_target_plainly = chance(rival, cards_beating(faced, view.trump) & ~trumps(view))
    out.unbeatable_after = capped(ONE * count(to_face & ~beatable(view, hand)))
    out.lower_ranks = capped(
        ONE // 2 * count(hand & ~twins & ~trumps(view) & same_ranks(only(card) - 1 & suit))
    )
    out.last_rank = ONE * (kind == ATTACK and hand & ~twins == NO_CARDS)
