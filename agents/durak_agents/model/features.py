"""A view as the built-in network reads it: the situation, and a description of each legal move.

Nothing here goes beyond the public observation, and nothing depends on the names of the suits.
The features spell out what a network would take millions of steps to find in card planes: pairs,
what beats what, and the odds that the rival can answer a card.
"""

from durak_env.core.actions import ATTACK, BEAT, PASS, SHOW, kind_and_card
from durak_env.core.cards import (
    CLUBS,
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
from durak_env.core.counting import Rival, beatable, chance_of, rival_of
from durak_env.core.jit import Array, kernel
from durak_env.core.legal import legal_actions, matching_cards
from durak_env.core.observe import clear
from durak_env.core.state import (
    DEFEND,
    MAX_SEATS,
    State,
    States,
    face_up,
    has_passed,
    room,
    seat_after,
    target,
    trumps,
)

FEATURES_VERSION = 1
ONE = 16  # features are bytes, in sixteenths

_RANK_ROWS = 26  # rows with one number for each rank of the deck
_NUMBERS = 86
MOVE_SIZE = 48


def situation_size(deck_size: int) -> int:
    return _RANK_ROWS * deck_size // SUITS + _NUMBERS


@kernel
def list_actions(views: States, counts: Array, actions: Array) -> int:
    """Write all views' legal actions end to end, and return their number."""
    total = 0
    for row in range(len(views)):
        counts[row] = legal_actions(views[row], actions[total:])
        total += counts[row]
    return total


@kernel
def describe(views: States, counts: Array, actions: Array, situations: Array, moves: Array) -> None:
    """Fill `situations` and `moves` for what `list_actions` found."""
    move = 0
    for row in range(len(views)):
        view = views[row]
        rival = rival_of(view)
        clear(situations[row])
        _describe_cards(view, rival, situations[row])
        _describe_table(view, rival, situations[row, _RANK_ROWS * view.deck_size // SUITS :])
        for _ in range(counts[row]):
            clear(moves[move])
            _describe_move(view, rival, actions[move], moves[move])
            move += 1


@kernel
def _chance(rival: Rival, cards: CardSet) -> int:
    return int(ONE * chance_of(rival, cards) + 0.5)


@kernel
def _suit_places(view: State, rival: Rival) -> int:
    """Two bits a suit: 0 for trumps, then 1 to 3 in an order that only the cards decide."""
    hand, places = view.hands[view.viewer], 0
    keys = (
        _suit_key(view, hand, rival, 0),
        _suit_key(view, hand, rival, 1),
        _suit_key(view, hand, rival, 2),
        _suit_key(view, hand, rival, 3),
    )
    for suit in range(SUITS):
        for other in range(SUITS):
            places += (keys[other] > keys[suit]) << 2 * suit
    return places


@kernel
def _suit_key(view: State, hand: CardSet, rival: Rival, suit: int) -> int:
    key = (suit == view.trump) << 4 | count(hand & cards_of_suit(suit))
    for cards in (hand, rival[0], rival[1]):
        key = key << RANKS | cards >> RANKS * suit & CLUBS
    return key << 2 | suit


@kernel
def _describe_cards(view: State, rival: Rival, out: Array) -> None:
    hand, (known, hidden, _) = view.hands[view.viewer], rival
    ranks, skipped = view.deck_size // SUITS, lowest_rank(view.deck_size)

    places, planes = _suit_places(view, rival), (hand, known, hidden)
    for plane in range(len(planes)):
        cards = planes[plane]
        while cards:
            row = SUITS * plane + (places >> 2 * suit_of(first(cards)) & 3)
            out[row * ranks + rank_of(first(cards)) - skipped] = ONE
            cards = rest(cards)

    elsewhere = view.known & ~hand & ~known
    too_strong, plain = ~beatable(view, hand), ~trumps(view)
    tallies = (
        hand & plain,
        known & plain,
        hidden & plain,
        hand & view.known,
        view.table & plain,
        view.table & ~plain,
        view.unbeaten,
        elsewhere & plain,
        elsewhere & ~plain,
        face_up(view),
        known & too_strong,
        known & ~beatable(view, hand & plain),
        hand & ~beatable(view, known | hidden),
        hand & ~beatable(view, known & plain),
    )
    for tally in range(len(tallies)):
        cards, start = tallies[tally], (SUITS * len(planes) + tally) * ranks - skipped
        while cards:
            out[start + rank_of(first(cards))] += ONE
            cards = rest(cards)


@kernel
def _describe_table(view: State, rival: Rival, out: Array) -> None:
    me, (known, hidden, unknown) = view.viewer, rival
    hand, rival_size = view.hands[me], count(known) + unknown
    out[view.phase] = ONE
    out[4 + min(view.hand_sizes[me], 8) - 1] = ONE
    out[12 + min(rival_size, 8)] = ONE
    out[21 + min(view.stock_size, 4)] = ONE

    holders = 0
    for steps in range(1, view.players):  # other seats in playing order, less those that are out
        seat = seat_after(view, me, steps)
        if view.hand_sizes[seat] or view.stock_size:
            start = 26 + 5 * holders
            out[start] = ONE
            out[start + 1] = ONE // 4 * view.hand_sizes[seat]
            out[start + 2] = ONE * (seat == view.defender)
            out[start + 3] = ONE * has_passed(view, seat)
            out[start + 4] = ONE * count(view.hands[seat] & trumps(view))
            holders += 1

    numbers = (
        ONE // 4 * view.hand_sizes[me],
        ONE // 4 * rival_size,
        ONE // 8 * view.stock_size,
        ONE // 8 * count(hidden),
        ONE // 4 * unknown,
        ONE // 2 * count(hand & trumps(view)),
        ONE // 2 * count(known & trumps(view)),
        ONE // 4 * count(hidden & trumps(view)),
        ONE // 4 * count(ranks_in(hand)),
        ONE // 4 * count(ranks_in(known)),
        ONE // 2 * view.attack_count,
        ONE // 2 * view.beat_count,
        ONE // 4 * min(room(view, view.defender), 8),
        ONE // 2 * count(hand & same_ranks(view.table)),
        ONE // 2 * count(known & same_ranks(view.table)),
        _chance(rival, same_ranks(view.table)),
        ONE * count(view.unbeaten & ~beatable(view, hand)),
        ONE * (view.phase == DEFEND and holds(trumps(view), target(view))),
        ONE * (me == view.opener),
        ONE * (me == view.attacker),
        ONE * view.taking,
        ONE * view.shown,
        ONE * (view.bouts_played == 0),
        ONE * view.transfers,
        ONE * (view.bouts_played == 0 and view.first_bout_transfer),
        ONE * view.show_trump,
        ONE * view.multi_card_lead,
        ONE * view.neighbours_only,
        ONE // 8 * min(view.attack_limit, 12),
        ONE // 4 * (view.players - 2),
    )
    for index in range(len(numbers)):
        out[26 + 5 * (MAX_SEATS - 1) + index] = min(numbers[index], 255)


@kernel
def _describe_move(view: State, rival: Rival, action: int, out: Array) -> None:
    kind, card = kind_and_card(view, action)
    out[kind] = ONE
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

    out[PASS + 1 + rank_of(card)] = ONE
    numbers = (
        ONE * is_trump,
        ONE // 4 * (rank_of(card) - lowest_rank(view.deck_size)),
        ONE // 4 * (rank_of(card) - lowest_rank(view.deck_size)) * is_trump,
        ONE * holds(view.known, card),
        # Its rank: what can follow it, and what can be thrown in or transferred against it
        ONE * count(hand & twins & ~trumps(view)),
        ONE * count(hand & twins & trumps(view)),
        ONE * count(known & twins & ~trumps(view)),
        ONE * count(known & twins & trumps(view)),
        ONE * count(hidden & twins),
        ONE * count(view.known & twins & ~known & ~view.hands[view.viewer]),
        ONE * (view.table & twins != NO_CARDS),
        _chance(rival, twins & ~trumps(view)),
        _chance(rival, twins & trumps(view)),
        _chance(rival, twins & ~beatable(view, hand)),
        _chance(rival, twins & ~beatable(view, hand & ~trumps(view))),
        # Its suit: what is left in hand, and what beats it
        ONE * count(hand & suit & stronger),
        ONE * count(hand & suit & ~stronger),
        ONE // 2 * count(known & suit & stronger),
        ONE // 2 * count(known & suit & ~stronger),
        ONE // 2 * count(hidden & suit & stronger),
        ONE // 2 * count(hidden & suit & ~stronger),
        _chance(rival, stronger & suit),
        _chance(rival, stronger),
        # How the bout would go on
        ONE * (answers != NO_CARDS and hand & cards_of_rank(rank_of(lowest(answers))) != NO_CARDS),
        _chance(rival, stronger & ~same_ranks(hand)),
        _chance(rival, cards_beating(faced, view.trump) & ~trumps(view)),
        ONE * count(to_face & ~beatable(view, hand)),
        ONE // 2 * count(hand & ~twins & ~trumps(view) & same_ranks(only(card) - 1 & suit)),
        ONE * (kind == ATTACK and hand & ~twins == NO_CARDS),
    )
    for index in range(len(numbers)):
        out[PASS + 1 + RANKS + index] = min(numbers[index], 255)
