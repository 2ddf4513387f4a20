"""A legal move: its card, that card's relatives, and the odds that the rival can answer it."""

from typing import Annotated, Protocol

from durak_agents.model.features.evidence import COVER
from durak_agents.model.features.parts import ONE, below_ace, capped, chance, record_of, sure_ranks
from durak_env.core.actions import ATTACK, BEAT, PASS, SHOW, kind_and_card
from durak_env.core.cards import (
    NO_CARDS,
    RANKS,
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
    same_ranks,
    suit_of,
)
from durak_env.core.counting import Rival, beatable
from durak_env.core.jit import Array, kernel
from durak_env.core.legal import matching_cards
from durak_env.core.state import DEFEND, State, target, trumps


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
    # What the history adds. These stay 0 for `show`
    twin_declined: Annotated[Array, COVER]
    may_beat_by_evidence: int  # with a card of its suit that the rival has never declined
    may_trump_by_evidence: int
    twins_of_answers: int  # cards in hand that could follow the unseen cards that beat it
    sure_ranks_after: int


MOVE = record_of(Move)


@kernel
def describe_move(
    view: State, rival: Rival, action: int, declined: CardSet, ranks: Array, out: Move
) -> None:
    """`declined` and `ranks` are from `describe_situation`."""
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
    if kind == SHOW:
        return

    in_suit = stronger & suit & (known | hidden)
    for clue in range(COVER):
        out.twin_declined[clue] = ranks[below_ace(card)].declined[clue]
    out.may_beat_by_evidence = chance(rival, in_suit & ~declined)
    out.may_trump_by_evidence = chance(rival, stronger & trumps(view) & ~declined)
    out.twins_of_answers = capped(ONE // 2 * count(hand & same_ranks(in_suit)))
    out.sure_ranks_after = ONE // 2 * sure_ranks(view, hand, known | hidden)
