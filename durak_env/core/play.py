"""What a legal move does."""

from durak_env.core.actions import ATTACK, BEAT, SHOW, TAKE, TRANSFER, kind_and_card
from durak_env.core.cards import NO_CARDS, CardSet, count, only
from durak_env.core.jit import kernel
from durak_env.core.legal import matching_cards
from durak_env.core.state import (
    DEFEND,
    EXTEND_LEAD,
    LEAD,
    NOBODY,
    OVER,
    THROW_IN,
    State,
    has_passed,
    next_holder,
    room,
    seat_after,
    target,
    team_mates,
    trumps,
)


@kernel
def play(state: State, action: int) -> None:
    kind, card = kind_and_card(state, action)
    if kind == ATTACK:
        _attack(state, card)
    elif kind == BEAT:
        _beat(state, card)
    elif kind == TRANSFER:
        _add_to_attack(state, card)
        _pass_attack_on(state)
    elif kind == SHOW:
        state.shown = True
        state.known |= matching_cards(state) & trumps(state)
        _pass_attack_on(state)
    elif kind == TAKE:
        state.taking = True
        state.passed = 0
        _offer_throw_in(state)
    elif state.phase == EXTEND_LEAD:
        _ask_defender(state)
    else:
        state.passed |= 1 << state.to_move
        _offer_throw_in(state)


@kernel
def start_bout(state: State, leader: int) -> None:
    state.phase = LEAD
    state.to_move = state.opener = state.attacker = leader
    state.defender = next_holder(state, leader)


@kernel
def give(state: State, seat: int, cards: CardSet) -> None:
    state.hands[seat] |= cards
    state.hand_sizes[seat] += count(cards)


@kernel
def _attack(state: State, card: int) -> None:
    _add_to_attack(state, card)
    may_add_more = state.hand_sizes[state.to_move] > 0 and room(state, state.defender) > 0
    if state.taking:
        _offer_throw_in(state)
    elif state.multi_card_lead and state.phase != THROW_IN and may_add_more:
        state.phase = EXTEND_LEAD
    else:
        _ask_defender(state)


@kernel
def _beat(state: State, card: int) -> None:
    _lay(state, card)
    state.unbeaten ^= only(target(state))
    state.beats[state.beat_count] = card
    state.beat_count += 1
    state.passed = 0
    if not state.unbeaten:
        _offer_throw_in(state)


@kernel
def _add_to_attack(state: State, card: int) -> None:
    _lay(state, card)
    state.unbeaten |= only(card)
    state.attacks[state.attack_count] = card
    state.attack_count += 1


@kernel
def _lay(state: State, card: int) -> None:
    state.hands[state.to_move] ^= only(card)
    state.hand_sizes[state.to_move] -= 1
    state.known &= ~only(card)
    state.table |= only(card)


@kernel
def _pass_attack_on(state: State) -> None:
    state.attacker = state.defender
    state.defender = next_holder(state, state.attacker)
    _ask_defender(state)


@kernel
def _ask_defender(state: State) -> None:
    state.phase = DEFEND
    state.to_move = state.defender


@kernel
def _offer_throw_in(state: State) -> None:
    if room(state, state.defender) > 0:
        for steps in range(state.players):
            seat = seat_after(state, state.attacker, steps)
            if _may_throw_in(state, seat):
                state.phase = THROW_IN
                state.to_move = seat
                return
    _end_bout(state)


@kernel
def _may_throw_in(state: State, seat: int) -> bool:
    if seat == state.defender or not state.hand_sizes[seat] or has_passed(state, seat):
        return False
    if team_mates(state, seat, state.defender):
        return False
    if state.neighbours_only:
        return seat == state.attacker or seat == next_holder(state, state.defender)
    return True


@kernel
def _end_bout(state: State) -> None:
    defended = not state.taking
    if defended:
        state.discards |= state.table
    else:
        give(state, state.defender, state.table)
        state.known |= state.table
    clear_table(state)
    _refill_hands(state)
    state.bouts_played += 1
    update_places(state)

    leader = _next_leader(state, defended)
    if leader == NOBODY or next_holder(state, leader) == NOBODY:  # at most one side holds cards
        _end_game(state, _first_holder(state))
    elif state.bouts_played >= state.max_bouts:
        state.truncated = True
        _end_game(state, NOBODY)
    else:
        start_bout(state, leader)


@kernel
def update_places(state: State) -> None:
    """Between bouts: whoever still holds cards comes after every seat that is out."""
    if state.stock_size:
        return
    out = 0
    for seat in range(state.players):
        out += state.hand_sizes[seat] == 0
    for seat in range(state.players):  # a branch here would often be mispredicted
        state.places[seat] = max(state.places[seat], out * (state.hand_sizes[seat] > 0))


@kernel
def _next_leader(state: State, defended: bool) -> int:
    """A defender who beat everything, or a team-mate in their place; or else the next holder."""
    if defended and state.hand_sizes[state.defender]:
        return state.defender
    if defended and state.teams:
        for steps in range(2, state.players, 2):
            if state.hand_sizes[seat_after(state, state.defender, steps)]:
                return seat_after(state, state.defender, steps)
    return next_holder(state, state.defender)


@kernel
def _first_holder(state: State) -> int:
    for seat in range(state.players):
        if state.hand_sizes[seat]:
            return seat
    return NOBODY


@kernel
def clear_table(state: State) -> None:
    state.table = state.unbeaten = NO_CARDS
    state.attack_count = state.beat_count = state.passed = 0
    state.taking = state.shown = False


@kernel
def _refill_hands(state: State) -> None:
    for steps in range(state.players):
        seat = seat_after(state, state.opener, steps)
        if seat != state.defender:
            _refill(state, seat)
    _refill(state, state.defender)


@kernel
def _refill(state: State, seat: int) -> None:
    while state.stock_size and state.hand_sizes[seat] < state.hand_size:
        state.stock_size -= 1
        drawn = only(state.stock[state.stock_size])
        give(state, seat, drawn)
        if not state.stock_size:
            state.known |= drawn


@kernel
def _end_game(state: State, durak: int) -> None:
    state.phase = OVER
    state.durak = durak
    state.to_move = state.opener = state.attacker = state.defender = NOBODY
