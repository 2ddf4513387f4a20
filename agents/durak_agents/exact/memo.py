"""Values of two-seat endgames, in a table of fixed size in which a newer entry replaces an older.

A position's slot and its check are independent hashes, so a wrong match has a chance of 2**-64.
"""

from typing import Any, TypeAlias

import numpy as np

from durak_env.core.cards import NO_CARD, RANKS, SUITS, CardSet, lowest_rank, suit_of
from durak_env.core.chance import subkey
from durak_env.core.jit import kernel
from durak_env.core.state import State, face_up

LARGEST_DECK = 32  # a suit's cards fit a byte
Memo: TypeAlias = Any  # an array of ENTRY, with a power of two as its length
ENTRY = np.dtype([("check", np.int64), ("value", np.float64)])

# What is asked about a position: its bounds, or its value against an agent that tells apart only
# the cards' ranks and trumps; also suits and known cards; or also seats and the table's order.
FLOOR, CEILING, BY_RANKS, BY_CARDS, BY_LAYOUT = range(5)


@kernel
def find(memo: Memo, state: State, seat: int, question: int) -> tuple[int, int]:
    """The slot and the check for a question about `seat`, whatever moves led to the position."""
    roles = (state.to_move == seat) + 2 * (state.attacker == seat) + 4 * (state.opener == seat)
    bout = roles + 8 * state.phase + 64 * state.taking + 128 * state.shown + 256 * question
    bout += 2048 * state.bouts_played
    if question == BY_LAYOUT:
        bout = subkey(bout, seat)
        for place in range(state.attack_count):
            beat = state.beats[place] if place < state.beat_count else NO_CARD
            bout = subkey(bout, 64 * state.attacks[place] + beat)

    queue = 0  # a nibble a suit: while the defender answers, unbeaten cards are of one rank
    if not state.taking:
        for place in range(state.attack_count - state.beat_count):
            queue |= place << 4 * suit_of(state.attacks[state.beat_count + place])

    slot, check = 0, 0
    for suit in range(SUITS):
        word = (suit == state.trump) | (queue >> 4 * suit & 3) << 1
        for cards in state.hands[seat], state.hands[1 - seat], state.table, state.unbeaten:
            word = word << 8 | _byte(state, cards, suit)
        word = word << 8 | _byte(state, face_up(state), suit)
        if question >= BY_CARDS:
            word = (word << 8 | _byte(state, state.known, suit)) << 2 | suit
        slot += subkey(word, 0)  # a sum, in which plain suits may trade places
        check += subkey(~word, 1)
    return subkey(slot, bout) & len(memo) - 1, subkey(check, bout)


@kernel
def _byte(state: State, cards: CardSet, suit: int) -> int:
    return (cards >> RANKS * suit & (1 << RANKS) - 1) >> lowest_rank(state.deck_size)
