"""Games that could have led to a view: the same moves, from other deals.

Each starts from any deal. When a seat plays a card that it does not hold there, that card trades
places with one of the seat's hidden ones. The deal that comes out is uniform among those that fit.
"""

from typing import NamedTuple

import numpy as np

from durak_env.batch.views import Views
from durak_env.core.actions import SHOW, kind_and_card
from durak_env.core.cards import RANKS, count, deck, first, holds, only, rank_of, rest
from durak_env.core.chance import below, shuffle, subkey
from durak_env.core.deal import deal
from durak_env.core.hidden import censor
from durak_env.core.jit import Array, kernel
from durak_env.core.legal import is_legal
from durak_env.core.log import one_game
from durak_env.core.play import play, start_bout
from durak_env.core.state import STATE, State, States, face_up, trumps
from durak_env.game.states import scratch
from durak_env.game.view import View


class Pasts(NamedTuple):
    """The other seats' latest turns, in each of many games."""

    seats: Array  # (turns,)
    actions: Array  # (turns,)
    views: Views  # (games * turns,): what the mover saw
    ends: States  # (games,): the full state after the whole history


def imagine_pasts(view: View, games: int, turns: int, key: int) -> Pasts | None:
    """None if the history does not go back to a deal, or no other seat has moved."""
    history = np.array([(seat, view.rules.action_id(move)) for seat, move in view.history])
    if not len(history) or (history[:, 0] == view.seat).all():
        return None
    noted = np.flatnonzero(history[:, 0] != view.seat)[-turns:]
    views, ends = np.empty((games, len(noted)), STATE), np.empty(games, STATE)
    if not _imagine(view.kernel_state, history, noted, key, scratch(), views, ends):
        return None
    histories = one_game(*history.T), np.tile(noted, games)
    seen = Views(views.ravel(), lambda: histories)
    return Pasts(history[noted, 0], history[noted, 1], seen, ends)


@kernel
def _imagine(
    view: State, history: Array, noted: Array, key: int, cards: Array, views: States, ends: States
) -> bool:
    last_cards = face_up(view) or trumps(view)  # once it is drawn, a view no longer names it
    for row in range(len(ends)):
        ends[row] = view
        game = ends[row]
        while not _fit_deal(view, history, first(last_cards), subkey(key, row), game, cards):
            last_cards = rest(last_cards)
            if not last_cards:
                return False

        deal(game, cards)
        start_bout(game, history[0, 0])
        turn = 0
        for index in range(len(history)):
            if turn < len(noted) and index == noted[turn]:
                views[row, turn] = game
                censor(views[row, turn], game.to_move)
                turn += 1
            play(game, history[index, 1])
    return True


@kernel
def _fit_deal(
    view: State, history: Array, last_card: int, key: int, game: State, cards: Array
) -> bool:
    """Write a deck that leads to the view to `cards`, if one ends in `last_card`."""
    cards[shuffle(deck(view.deck_size) & ~only(last_card), key, cards)] = last_card
    deal(game, cards)
    start_bout(game, history[0, 0])
    for index in range(len(history)):
        seat, action = history[index, 0], history[index, 1]
        kind, card = kind_and_card(game, action)
        if kind == SHOW:
            card = RANKS * game.trump + rank_of(game.attacks[0])
        if seat != game.to_move:
            return False
        if kind <= SHOW and not _reveal(game, cards, seat, card, subkey(~key, index)):
            return False
        if not is_legal(game, action):
            return False
        play(game, action)

    if (game.known, game.table, game.discards) != (view.known, view.table, view.discards):
        return False
    mine = view.hands[view.viewer]
    while mine and _reveal(game, cards, view.viewer, first(mine), subkey(~key, ~first(mine))):
        mine = rest(mine)
    return not mine and game.stock_size == view.stock_size


@kernel
def _reveal(game: State, cards: Array, seat: int, card: int, key: int) -> bool:
    """Make it known that `seat` holds `card`, and change the deal so that it does."""
    hidden = game.hands[seat] & ~game.known
    if holds(game.known | game.table | game.discards | face_up(game), card) or not hidden:
        return holds(game.hands[seat], card)
    for _ in range(below(count(hidden), key, 0)):
        hidden = rest(hidden)
    trade_places(game, card, first(hidden))
    _trade(cards, game.deck_size, card, first(hidden))
    game.known |= only(card)
    return True


@kernel
def trade_places(game: State, one: int, other: int) -> None:
    """Swap two cards that lie in hands or in the stock."""
    for seat in range(game.players):
        if holds(game.hands[seat], one) != holds(game.hands[seat], other):
            game.hands[seat] ^= only(one) | only(other)
    _trade(game.stock, game.stock_size, one, other)


@kernel
def _trade(cards: Array, size: int, one: int, other: int) -> None:
    for place in range(size):
        if cards[place] == one or cards[place] == other:
            cards[place] = one + other - cards[place]
