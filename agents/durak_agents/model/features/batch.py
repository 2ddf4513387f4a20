"""The features of many views, end to end: their rows are counted first, and then written."""

from typing import NamedTuple

import numpy as np

from durak_agents.model.features.cards import CARD, card_of_move, cards_in_play, describe_cards
from durak_agents.model.features.evidence import CLUE, gather_clues
from durak_agents.model.features.moves import MOVE, describe_move
from durak_agents.model.features.parts import erase
from durak_agents.model.features.situation import RANK, SITUATION, describe_situation
from durak_env.core.cards import SUITS, count
from durak_env.core.counting import rival_of, rival_seat
from durak_env.core.devices import CPU, Device, own
from durak_env.core.jit import Array, kernel, routine
from durak_env.core.legal import legal_actions
from durak_env.core.state import State, States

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


def new_seen(
    deck_size: int,
    counts: Array,
    actions: Array,
    card_counts: Array,
    cards: int,
    device: Device = CPU,
) -> Seen:
    """With zeros for the features of these decisions and moves, and of so many cards."""
    moves = len(actions)
    return Seen(
        counts,
        actions,
        card_counts,
        device.zeros((len(counts), _FIRST_RANK + deck_size // SUITS * RANK.itemsize), np.uint8),
        device.zeros((moves, MOVE.itemsize), np.uint8),
        device.zeros(moves, np.uint8),
        device.zeros((cards, CARD.itemsize), np.uint8),
        device.zeros(cards, np.uint8),
    )


@kernel
def count_row(row: int, views: States, counts: Array, card_counts: Array, work: Array) -> None:
    """The first step. Running sums then give each decision its first move and its first card."""
    counts[row] = legal_actions(views[row], work[own(work, row)])
    card_counts[row] = count(cards_in_play(views[row]))


@kernel
def list_actions(row: int, views: States, starts: Array, out: Array) -> None:
    legal_actions(views[row], out[starts[row] :])


@kernel
def describe_row(
    row: int,
    views: tuple[States, Array, Array],
    starts: tuple[Array, Array],
    out: Seen,
    work: tuple[Array, Array],
) -> None:
    """The last step. It fills in zeros, and leaves out the cards if they have no rows."""
    (states, log, heads), move, card = views, starts[0][row], starts[1][row]
    _describe(states[row], log, heads[row], (row, move, card), out, work)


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
def count_rows(views: States, counts: Array, actions: Array, card_counts: Array) -> None:
    """For a kernel that makes its own inputs: write these fields of `Seen`."""
    moves = 0
    for row in range(len(views)):
        counts[row] = legal_actions(views[row], actions[moves:])
        card_counts[row] = count(cards_in_play(views[row]))
        moves += counts[row]


@routine
def describe(views: States, log: Array, heads: Array, out: Seen, work: tuple[Array, Array]) -> None:
    """After `count_rows`: write the other fields."""
    erase(out.situations)
    erase(out.moves)
    erase(out.cards)
    move = card = 0
    for row in range(len(views)):
        _describe(views[row], log, heads[row], (row, move, card), out, work)
        move, card = move + out.counts[row], card + out.card_counts[row]


@routine
def _describe(
    view: State,
    log: Array,
    head: int,
    starts: tuple[int, int, int],
    out: Seen,
    work: tuple[Array, Array],
) -> None:
    """One decision, at this row, move and card. `work` is a `workspace`."""
    row, first_move, card = starts
    history, clues = work[0][own(work[0], row)], work[1][own(work[1], row)].view(CLUE)
    situation, moves = out.situations[row], out.moves.view(MOVE)
    table, ranks = situation[:_FIRST_RANK].view(SITUATION), situation[_FIRST_RANK:].view(RANK)
    rival, seat, in_play = rival_of(view), rival_seat(view), cards_in_play(view)
    found = gather_clues(view, seat, log, head, history, clues) if rival[1] else 0
    declined = describe_situation(view, rival, clues[:found], table[0], ranks)
    for move in range(first_move, first_move + out.counts[row]):
        describe_move(view, rival, out.actions[move], declined, ranks, moves[move, 0])
        out.move_cards[move] = card_of_move(view, in_play, out.actions[move])
    if len(out.cards):
        cards = out.cards[card:].view(CARD)
        describe_cards(view, rival, in_play, ranks, cards, out.card_places[card:])
