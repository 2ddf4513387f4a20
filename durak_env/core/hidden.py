"""From a state to a seat's view of it, and from a view back to a state that it could be of."""

from durak_env.core.cards import CardSet, count, deck, only
from durak_env.core.chance import shuffle
from durak_env.core.jit import Array, kernel
from durak_env.core.state import State, face_up


@kernel
def censor(state: State, seat: int) -> None:
    """Turn a copy of a state into `seat`'s view."""
    state.viewer = seat
    for other in range(state.players):
        if other != seat:
            state.hands[other] &= state.known
    if not state.stock_size:
        state.stock[0] = 0
    for depth in range(1, len(state.stock)):  # drawn cards linger above the stock's top
        state.stock[depth] = 0


@kernel
def unseen(view: State) -> CardSet:
    """The cards that may be in the stock or in other hands, for all that the viewer knows."""
    seen = view.hands[view.viewer] | view.known | view.table | view.discards | face_up(view)
    return deck(view.deck_size) & ~seen


@kernel
def redeal(view: State, key: int, scratch: Array) -> None:
    """Turn a copy of a view into a full state by dealing the unseen cards uniformly."""
    left = shuffle(unseen(view), key, scratch)
    for seat in range(view.players):
        for _ in range(view.hand_sizes[seat] - count(view.hands[seat])):
            left -= 1
            view.hands[seat] |= only(scratch[left])
    for depth in range(left):
        view.stock[depth + 1] = scratch[depth]
