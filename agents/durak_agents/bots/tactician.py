"""`tactician`: the advice that good players give, as rules that count cards and hand sizes.

Costs are in ranks: one point is the step from a nine to a ten.
"""

import numpy as np

from durak_agents.bots.lowest import cheapest
from durak_env.batch.batched import BatchedAgent, Traits
from durak_env.batch.views import Views
from durak_env.core.actions import (
    ATTACK,
    BEAT,
    PASS,
    SHOW,
    TAKE,
    TRANSFER,
    bare_action,
    card_action,
)
from durak_env.core.cards import (
    NO_CARD,
    CardSet,
    cards_beating,
    count,
    first,
    holds,
    only,
    rank_of,
    ranks_in,
    rest,
    same_ranks,
)
from durak_env.core.counting import beatable, chance_of, rival_of
from durak_env.core.jit import Array, kernel
from durak_env.core.legal import attack_cards, beat_cards, may_show, transfer_cards
from durak_env.core.state import DEFEND, LEAD, State, States, next_holder, trumps


class Tactician(BatchedAgent):
    name, reads_history = "tactician", False
    traits = Traits("deterministic", reads_layout=False)

    def _choose(self, views: Views) -> Array:
        actions = np.empty(len(views), np.int64)
        _choose_all(views.states, actions)
        return actions


@kernel
def _choose_all(views: States, out: Array) -> None:
    for row in range(len(views)):
        view = views[row]
        if view.phase == LEAD:
            out[row] = card_action(view, ATTACK, _least_costly(view, attack_cards(view)))
        else:
            out[row] = _defend(view) if view.phase == DEFEND else _add(view)


@kernel
def _add(view: State) -> int:
    """Throw in every plain card. Keep trumps for the end, and even then do not feed a taker."""
    cards = attack_cards(view)
    ranks_left = count(ranks_in(view.hands[view.viewer] & ~cards))
    if view.stock_size or (view.taking and ranks_left > 1):
        cards &= ~trumps(view)
    return card_action(view, ATTACK, cheapest(view, cards)) if cards else bare_action(view, PASS)


@kernel
def _defend(view: State) -> int:
    """Transfer if that is wise, else beat if every card can be beaten, else take."""
    can_defend = not view.unbeaten & ~beatable(view, view.hands[view.viewer])
    cover = _least_costly(view, beat_cards(view))
    can_defend_cheaply = can_defend and not holds(trumps(view), cover)
    if transfer_cards(view):
        card = cheapest(view, transfer_cards(view))
        if _wise_to_transfer(view, card, can_defend_cheaply):
            return card_action(view, TRANSFER, card)
    if may_show(view):  # it costs no card
        return bare_action(view, SHOW)
    return card_action(view, BEAT, cover) if can_defend else bare_action(view, TAKE)


@kernel
def _wise_to_transfer(view: State, card: int, can_defend_cheaply: bool) -> bool:
    """Shed a plain card, unless the attack is likely to come back; a trump only at the end."""
    left, rank = view.hands[view.viewer] & ~only(card), same_ranks(only(card))
    if holds(trumps(view), card):
        return not view.stock_size and (not can_defend_cheaply or count(ranks_in(left)) <= 1)
    receiver = next_holder(view, view.viewer)
    may_come_back = (
        next_holder(view, receiver) == view.viewer and count(left) > view.attack_count + 1
    )
    likely_back = may_come_back and chance_of(rival_of(view), rank & ~trumps(view)) > 0.6
    return not (likely_back and can_defend_cheaply and not left & rank)


@kernel
def _least_costly(view: State, cards: CardSet) -> int:
    best, best_cost = NO_CARD, np.inf
    while cards:
        card, cards = first(cards), rest(cards)
        cost = float(rank_of(card) + (14 if view.stock_size else 20) * holds(trumps(view), card))
        if view.phase == DEFEND:
            cost += _beating_risk(view, card)
        else:
            cost += _lead_risk(view, card) if view.stock_size else _late_lead_risk(view, card)
        if cost < best_cost:
            best, best_cost = card, cost
    return best


@kernel
def _beating_risk(view: State, card: int) -> float:
    """Beat with a rank that invites no throw-in: at the end, above all none that would stick."""
    rival, left = rival_of(view), view.hands[view.viewer] & ~only(card)
    new_rank = same_ranks(only(card)) & ~same_ranks(view.table)
    if view.stock_size:
        return 10 * chance_of(rival, new_rank & ~trumps(view))
    too_strong = same_ranks(view.table | only(card)) & ~beatable(view, left)
    return 10 * chance_of(rival, new_rank) + 10 * chance_of(rival, too_strong)


@kernel
def _lead_risk(view: State, card: int) -> float:
    """Lead from a pair, with a rank that will not come back, in a suit that draws trumps."""
    rival, plain = rival_of(view), ~trumps(view)
    left, rank = view.hands[view.viewer] & ~only(card), same_ranks(only(card))
    risk = 2 * chance_of(rival, cards_beating(card, view.trump) & plain) - 4 * count(
        left & rank & plain
    )
    if view.transfers and not left & rank:
        risk += 2 * chance_of(rival, rank & plain)
    return risk


@kernel
def _late_lead_risk(view: State, card: int) -> float:
    """With no stock, keep the lead: play what cannot be answered, and the one weak rank last."""
    rival, plain, hand = rival_of(view), ~trumps(view), view.hands[view.viewer]
    left, rank, theirs = hand & ~only(card), same_ranks(only(card)), rival[0] | rival[1]
    stronger = cards_beating(card, view.trump)
    transfers = rank if view.transfers else 0
    answered = chance_of(rival, stronger | transfers)

    risk = 8 * answered - 6 * count(left & rank & plain)
    risk += 4 * chance_of(rival, stronger & plain & ~same_ranks(left & plain))
    if not left & rank:
        risk += 8 * chance_of(rival, transfers)
    weak = hand & (beatable(view, theirs) | same_ranks(theirs))
    if count(ranks_in(weak)) <= 1 or count(ranks_in(hand & ~rank)) <= 1:
        risk -= 30 * (1 - answered)
    return risk
