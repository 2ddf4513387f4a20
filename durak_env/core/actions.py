"""Action ids: N attacks, N beats and N transfers for a deck of N cards, then show, take, pass."""

import numpy as np

from durak_env.core.cards import NO_CARD, RANKS, SUITS, place_in_deck
from durak_env.core.jit import kernel
from durak_env.core.state import State

ATTACK, BEAT, TRANSFER, SHOW, TAKE, PASS = range(6)
MAX_ACTIONS = 3 * 52 + 3

# [deck size, action id] -> kind, card. Looking up is faster than dividing by the deck's size.
_MEANING = np.zeros((53, MAX_ACTIONS, 2), np.int8)
for _size in range(8, 53, SUITS):
    _cards = [card for card in range(52) if card % RANKS >= RANKS - _size // SUITS]
    _MEANING[_size, : 3 * _size] = [(kind, card) for kind in range(SHOW) for card in _cards]
    _MEANING[_size, 3 * _size : 3 * _size + 3] = [(kind, NO_CARD) for kind in (SHOW, TAKE, PASS)]


@kernel
def action_count(state: State) -> int:
    return 3 * state.deck_size + 3


@kernel
def card_action(state: State, kind: int, card: int) -> int:
    """The id of an attack, a beat or a transfer."""
    return kind * state.deck_size + place_in_deck(card, state.deck_size)


@kernel
def bare_action(state: State, kind: int) -> int:
    """The id of show, take or pass."""
    return 3 * state.deck_size + kind - SHOW


@kernel
def kind_and_card(state: State, action: int) -> tuple[int, int]:
    meaning = _MEANING[state.deck_size, action]
    return np.int64(meaning[0]), np.int64(meaning[1])  # type: ignore[return-value]
