"""Which moves the seat to move may make. These work on that seat's view as on the full state."""

from durak_env.core.actions import (
    ATTACK,
    BEAT,
    PASS,
    SHOW,
    TAKE,
    TRANSFER,
    action_count,
    bare_action,
    card_action,
    kind_and_card,
)
from durak_env.core.cards import (
    NO_CARDS,
    CardSet,
    cards_beating,
    cards_of_rank,
    first,
    holds,
    rank_of,
    rest,
    same_ranks,
)
from durak_env.core.jit import Array, kernel
from durak_env.core.state import (
    DEFEND,
    EXTEND_LEAD,
    LEAD,
    NOBODY,
    THROW_IN,
    State,
    next_holder,
    room,
    target,
    trumps,
)

NO_ACTION = -1


@kernel
def may_pass(state: State) -> bool:
    return state.phase == THROW_IN or state.phase == EXTEND_LEAD


@kernel
def may_take(state: State) -> bool:
    return state.phase == DEFEND


@kernel
def attack_cards(state: State) -> CardSet:
    """Any card leads; a card that is added must match a rank on the table."""
    if state.phase == LEAD:
        return state.hands[state.to_move]
    if may_pass(state):
        return state.hands[state.to_move] & same_ranks(state.table)
    return NO_CARDS


@kernel
def beat_cards(state: State) -> CardSet:
    if state.phase != DEFEND:
        return NO_CARDS
    return state.hands[state.defender] & cards_beating(target(state), state.trump)


@kernel
def transfers_open(state: State) -> bool:
    allowed = state.transfers and (state.first_bout_transfer or state.bouts_played > 0)
    return state.phase == DEFEND and allowed and state.beat_count == 0


@kernel
def receiver_has_room(state: State, extra: int) -> bool:
    receiver = next_holder(state, state.defender)
    return receiver != NOBODY and room(state, receiver) >= extra


@kernel
def matching_cards(state: State) -> CardSet:
    """The defender's cards of the attack's rank."""
    return state.hands[state.defender] & cards_of_rank(rank_of(target(state)))


@kernel
def transfer_cards(state: State) -> CardSet:
    """Any of the attack's rank, if nothing is beaten yet and the next holder has room."""
    if transfers_open(state) and receiver_has_room(state, 1):
        return matching_cards(state)
    return NO_CARDS


@kernel
def may_show(state: State) -> bool:
    if not state.show_trump or state.shown or not transfers_open(state):
        return False
    return matching_cards(state) & trumps(state) != NO_CARDS and receiver_has_room(state, 0)


@kernel
def is_legal(state: State, action: int) -> bool:
    """Safe for any number, in range or not."""
    if not 0 <= action < action_count(state):
        return False
    kind, card = kind_and_card(state, action)
    if kind == ATTACK:
        return holds(attack_cards(state), card)
    if kind == BEAT:
        return holds(beat_cards(state), card)
    if kind == TRANSFER:
        return holds(transfer_cards(state), card)
    if kind == SHOW:
        return may_show(state)
    return may_take(state) if kind == TAKE else may_pass(state)


@kernel
def legal_actions(state: State, out: Array) -> int:
    """Write the legal action ids to `out` in rising order, and return their number."""
    if state.phase == DEFEND:
        found = _list_cards(state, BEAT, beat_cards(state), out, 0)
        found = _list_cards(state, TRANSFER, transfer_cards(state), out, found)
        if may_show(state):
            out[found] = bare_action(state, SHOW)
            found += 1
        out[found] = bare_action(state, TAKE)
        return found + 1
    found = _list_cards(state, ATTACK, attack_cards(state), out, 0)
    if may_pass(state):
        out[found] = bare_action(state, PASS)
        found += 1
    return found


@kernel
def _list_cards(state: State, kind: int, cards: CardSet, out: Array, found: int) -> int:
    while cards:
        out[found] = card_action(state, kind, first(cards))
        found += 1
        cards = rest(cards)
    return found


@kernel
def forced_action(state: State) -> int:
    """The only legal action, or NO_ACTION if there is a choice or the game is over."""
    if state.phase == DEFEND:
        if not (beat_cards(state) or transfer_cards(state) or may_show(state)):
            return bare_action(state, TAKE)
    elif may_pass(state):
        if not attack_cards(state):
            return bare_action(state, PASS)
    elif state.phase == LEAD and state.hand_sizes[state.to_move] == 1:
        return card_action(state, ATTACK, first(attack_cards(state)))
    return NO_ACTION
