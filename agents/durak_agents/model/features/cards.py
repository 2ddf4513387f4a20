"""The cards that matter to a decision, each described by itself, for the network over cards.

They are those in the mover's hand, those known to be in another's, those on the table and the
face-up one; and the unseen ones too, once they are few. A decision's cards lie suit by suit, each
suit from its lowest card up.
"""

from typing import Annotated, Protocol

import numpy as np

from durak_agents.model.features.evidence import THROW_IN, TRANSFER
from durak_agents.model.features.parts import ONE, below_ace, record_of, suit_places
from durak_env.core.actions import SHOW, kind_and_card
from durak_env.core.cards import (
    NO_CARDS,
    SUITS,
    CardSet,
    cards_beating,
    cards_of_rank,
    cards_of_suit,
    count,
    first,
    holds,
    only,
    rank_of,
    rest,
    suit_of,
)
from durak_env.core.counting import Rival, rival_of
from durak_env.core.jit import Array, kernel
from durak_env.core.legal import matching_cards
from durak_env.core.payoff import same_side
from durak_env.core.state import DEFEND, State, face_up, seat_after, target, trumps

FEW_UNSEEN = 12
GROUPS = 3  # the first fields of `Card`, which say whose it is
BY_STRENGTH, BY_GROUP = 1 / 3, 1 / 4  # sums over many cards are scaled to about the size of one
_RELATED = 5  # in the mover's hand, the rival's, on the table, unbeaten, and unseen but the rival's


class Card(Protocol):
    """In sixteenths. *Twins* are the other cards of its rank."""

    mine: int
    rivals: int  # the chance that the rival holds it
    elsewhere: int  # on the table, face up, or known to be in a third hand
    on_table: int
    unbeaten: int
    target: int
    face_up: int
    unseen: int
    exposed: int  # everyone knows who holds it
    partners: int
    seats_away: int  # of the other seat that is known to hold it
    trump: int
    below_ace: int
    rank_declined: int  # evidence, as in the situation's ranks
    not_covered_with: int
    twins: Annotated[Array, _RELATED]
    stronger: Annotated[Array, _RELATED]
    weaker: Annotated[Array, _RELATED]
    twins_in_third_hands: int
    stronger_in_third_hands: int


CARD = record_of(Card)


@kernel
def cards_in_play(view: State) -> CardSet:
    rivals, hidden, _ = rival_of(view)
    seen = view.hands[view.viewer] | rivals | view.known | view.table | face_up(view)
    return seen | hidden if count(hidden) <= FEW_UNSEEN else seen


@kernel
def card_of_move(view: State, in_play: CardSet, action: int) -> int:
    """Which of the cards in play it plays or shows, from 1; or else 0."""
    kind, card = kind_and_card(view, action)
    card = first(matching_cards(view) & trumps(view)) if kind == SHOW else card
    return count(in_play & only(card + 1) - 1) if kind <= SHOW else 0


@kernel
def describe_cards(
    view: State, rival: Rival, in_play: CardSet, ranks: Array, cards: Array, places: Array
) -> None:
    """Fill in zeros of CARD, and the cards' places. `ranks` is from `describe_situation`."""
    rivals, hidden, unknown = rival
    hand, suits = view.hands[view.viewer], suit_places(view, rival)
    third, odds = view.known & ~hand & ~rivals, 16 * ONE * unknown // max(count(hidden), 1)
    faced = only(target(view)) if view.phase == DEFEND else NO_CARDS
    for index in range(count(in_play)):
        card, in_play, out = first(in_play), rest(in_play), cards[index, 0]
        suit = suits >> 2 * suit_of(card) & 3
        places[index] = SUITS * below_ace(card) + suit
        out.mine = ONE * holds(hand, card)
        out.rivals = ONE * holds(rivals, card) + odds // 16 * holds(hidden, card)
        out.elsewhere = ONE * (not holds(hand | rivals | hidden, card))
        out.on_table = ONE * holds(view.table, card)
        out.unbeaten = ONE * holds(view.unbeaten, card)
        out.target = ONE * holds(faced, card)
        out.face_up = ONE * holds(face_up(view), card)
        out.unseen = ONE * holds(hidden, card)
        out.exposed = ONE * holds(view.known, card)
        out.trump = ONE * (suit == 0)
        out.below_ace = ONE // 4 * below_ace(card)
        clues = ranks[below_ace(card)]
        out.rank_declined = max(clues.declined[THROW_IN], clues.declined[TRANSFER])
        out.not_covered_with = clues.not_covered_with[suit]
        for steps in range(1, view.players if holds(third, card) else 1):
            if holds(view.hands[seat_after(view, view.viewer, steps)], card):
                out.partners = ONE * same_side(view, view.viewer, view.viewer + steps)
                out.seats_away = ONE // 2 * steps

        twins, stronger = cards_of_rank(rank_of(card)) ^ only(card), cards_beating(card, view.trump)
        weaker = cards_of_suit(suit_of(card)) & only(card) - 1
        weaker |= ~cards_of_suit(view.trump) if suit == 0 else NO_CARDS
        _count_related(view, rivals, hidden, odds, twins, ONE, out.twins)
        _count_related(view, rivals, hidden, odds, stronger, ONE // 3, out.stronger)
        _count_related(view, rivals, hidden, odds, weaker, ONE // 3, out.weaker)
        out.twins_in_third_hands = ONE * count(twins & third)
        out.stronger_in_third_hands = ONE // 3 * count(stronger & third)


@kernel
def _count_related(
    view: State, rivals: CardSet, hidden: CardSet, odds: int, cards: CardSet, unit: int, out: Array
) -> None:
    """`odds`, in 256ths, is the chance that the rival holds any one unseen card."""
    out[0] = unit * count(cards & view.hands[view.viewer])
    out[1] = unit * count(cards & rivals)
    out[2] = unit * count(cards & view.table)
    out[3] = unit * count(cards & view.unbeaten)
    out[4] = unit * count(cards & hidden) * odds >> 8


def relations(deck_size: int) -> Array:
    """(3, places, places): which cards are a card's twins, are weaker, and are stronger."""
    rank, suit = np.divmod(np.arange(deck_size), SUITS)  # ranks count from the ace down
    higher = (suit[:, None] == suit) & (rank[:, None] < rank)
    beats = higher | (suit[:, None] == 0) & (suit > 0)
    twins = (rank[:, None] == rank) & (suit[:, None] != suit)
    return np.stack([twins, beats, beats.T])
