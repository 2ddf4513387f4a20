"""From a state to a seat's view of it, and from a view back to a state that it could be of."""

from durak_env.core.cards import CardSet, count, deck, holds, only
from durak_env.core.chance import shuffle, uniform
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
    deal_out(view, unseen(view), key, scratch)


@kernel
def deal_out(view: State, cards: CardSet, key: int, scratch: Array) -> None:
    """Fill the hands uniformly with these cards, and then the stock from the bottom."""
    left = shuffle(cards, key, scratch)
    for seat in range(view.players):
        for _ in range(view.hand_sizes[seat] - count(view.hands[seat])):
            left -= 1
            view.hands[seat] |= only(scratch[left])
    for depth in range(left):
        view.stock[depth + 1] = scratch[depth]


@kernel
def draw_by_chance(cards: CardSet, wanted: int, chances: Array, key: int, order: Array) -> CardSet:
    """`wanted` of the cards, each as often as its chance, by systematic sampling (Madow, 1949).

    Cards whose chance is negative share what the others leave. If the chances cannot hold, they
    are scaled, and those that are or reach 1 are sure. `chances`, by card, is overwritten.
    """
    order, left, unnamed = order[: shuffle(cards, key, order)], float(wanted), 0
    for card in order:
        left, unnamed = left - max(chances[card], 0), unnamed + (chances[card] < 0)
    for card in order:
        chances[card] = max(left / unnamed, 1e-9) if chances[card] < 0 else chances[card]

    drawn, scale, before = 0, 0.0, -1
    for card in order:
        drawn |= only(card) if chances[card] >= 1 else 0
    drawn = drawn if count(drawn) <= wanted else 0
    while drawn != before:
        total, before = 0.0, drawn
        for card in order:
            total += 0 if holds(drawn, card) else chances[card]
        scale = (wanted - count(drawn)) / total if total else 0.0
        for card in order:
            drawn |= only(card) if chances[card] * scale >= 1 and not holds(before, card) else 0
    point = uniform(key, len(order)) * (1 - 1e-9)
    for card in order:
        point -= 0 if holds(before, card) else chances[card] * scale
        if point < 0 and count(drawn) < wanted:
            drawn, point = drawn | only(card), point + 1
    return drawn
