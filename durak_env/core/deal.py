"""The start of a game."""

from durak_env.core.cards import NO_CARDS, deck, holds, lowest, only, suit_of
from durak_env.core.chance import shuffle, subkey
from durak_env.core.jit import Array, kernel
from durak_env.core.play import clear_table, give, start_bout
from durak_env.core.state import NOBODY, State, trumps


@kernel
def shuffled_deck(deck_size: int, key: int, number: int, out: Array) -> None:
    """Deal `number` of the stream `key`, front card first."""
    shuffle(deck(deck_size), subkey(key, number), out)


@kernel
def deal(state: State, cards: Array) -> None:
    """Start a game from a deck, front card first, whatever game the state held."""
    dealt = state.hand_size * state.players
    last_card = cards[state.deck_size - 1]
    state.trump = suit_of(last_card)
    state.known = only(last_card) if dealt == state.deck_size else NO_CARDS
    clear_table(state)
    state.discards = NO_CARDS
    state.bouts_played = 0
    state.truncated = False
    state.durak = NOBODY

    held = NO_CARDS
    for seat in range(state.players):
        state.hands[seat] = state.hand_sizes[seat] = state.places[seat] = 0
        for place in range(seat, dealt, state.players):
            give(state, seat, only(cards[place]))
        held |= state.hands[seat]
    state.stock_size = state.deck_size - dealt
    for depth in range(state.stock_size):
        state.stock[depth] = cards[state.deck_size - 1 - depth]

    deciding_card = lowest(held & trumps(state) or held)
    for seat in range(state.players):
        if holds(state.hands[seat], deciding_card):
            start_bout(state, seat)
