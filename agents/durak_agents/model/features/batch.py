"""The features of many views, end to end: their rows are counted first, and then written."""

from typing import NamedTuple

import numpy as np

from durak_agents.model.features.cards import CARD, card_of_move, cards_in_play, describe_cards
from durak_agents.model.features.evidence import gather_clues
from durak_agents.model.features.moves import MOVE, describe_move
from durak_agents.model.features.parts import erase
from durak_agents.model.features.situation import RANK, SITUATION, describe_situation
from durak_env.core.cards import SUITS, count
from durak_env.core.counting import rival_of, rival_seat
from durak_env.core.jit import Array, kernel, routine
from durak_env.core.legal import legal_actions
from durak_env.core.state import States

_FIRST_RANK = SITUATION.itemsize  # its column in `situations`


class Seen(NamedTuple):
    """The fields of `Decisions` that the built-in network reads, for kernels."""

    counts: Array
    actions: Array
    card_counts: Array
    situations: Array
    moves: Array
    move_cards: Array
    cards: Array
    card_places: Array


def new_seen(deck_size: int, counts: Array, actions: Array, card_counts: Array, cards: int) -> Seen:
    """With room for the features of these decisions and moves, and of so many cards."""
    return Seen(
        counts,
        actions,
        card_counts,
        np.empty((len(counts), _FIRST_RANK + deck_size // SUITS * RANK.itemsize), np.uint8),
        np.empty((len(actions), MOVE.itemsize), np.uint8),
        np.empty(len(actions), np.uint8),
        np.empty((cards, CARD.itemsize), np.uint8),
        np.empty(cards, np.uint8),
    )


@kernel
def part_of(seen: Seen, decisions: int, starts: tuple[int, int, int]) -> Seen:
    """Up to so many decisions, from this decision, move and card on."""
    top, move, card = starts
    end, moves_end, cards_end = min(top + decisions, len(seen.counts)), move, card
    for row in range(top, end):
        moves_end, cards_end = moves_end + seen.counts[row], cards_end + seen.card_counts[row]
    return Seen(
        seen.counts[top:end],
        seen.actions[move:moves_end],
        seen.card_counts[top:end],
        seen.situations[top:end],
        seen.moves[move:moves_end],
        seen.move_cards[move:moves_end],
        seen.cards[card:cards_end],
        seen.card_places[card:cards_end],
    )


@routine
def count_rows(views: States, counts: Array, actions: Array, card_counts: Array) -> tuple[int, int]:
    """Write these fields of `Seen`, and return how many moves and cards there are in all."""
    moves = cards = 0
    for row in range(len(views)):
        counts[row] = legal_actions(views[row], actions[moves:])
        card_counts[row] = count(cards_in_play(views[row]))
        moves, cards = moves + counts[row], cards + card_counts[row]
    return moves, cards


@routine
def describe(views: States, log: Array, heads: Array, out: Seen, work: tuple[Array, Array]) -> None:
    """Write the other fields; the cards' only if they have rows. `work` is a `workspace`."""
    erase(out.situations)
    erase(out.moves)
    erase(out.cards)
    (history, clues), moves, cards = work, out.moves.view(MOVE), out.cards.view(CARD)
    move = card = 0
    for row in range(len(views)):
        view, situation = views[row], out.situations[row]
        table, ranks = situation[:_FIRST_RANK].view(SITUATION), situation[_FIRST_RANK:].view(RANK)
        rival, seat, in_play = rival_of(view), rival_seat(view), cards_in_play(view)
        found = gather_clues(view, seat, log, heads[row], history, clues) if rival[1] else 0
        declined = describe_situation(view, rival, clues[:found], table[0], ranks)
        for _ in range(out.counts[row]):
            describe_move(view, rival, out.actions[move], declined, ranks, moves[move, 0])
            out.move_cards[move] = card_of_move(view, in_play, out.actions[move])
            move += 1
        if len(cards):
            describe_cards(view, rival, in_play, ranks, cards[card:], out.card_places[card:])
            card += out.card_counts[row]
