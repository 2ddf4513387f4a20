"""From views to the network's inputs inside a kernel, in arrays that are made once."""

from typing import NamedTuple

import numpy as np

from durak_agents.model.arrays import Shape, describe_all, list_actions
from durak_agents.model.compiled.forward import BLOCK, Seen, Space, forward, part_of
from durak_agents.model.compiled.linear import Layers
from durak_agents.model.features.cards import CARD, count_cards, describe_cards
from durak_agents.model.features.evidence import workspace
from durak_agents.model.features.moves import MOVE
from durak_agents.model.features.parts import columns
from durak_agents.model.features.situation import RANK, SITUATION
from durak_env.core.jit import Array, kernel, routine
from durak_env.core.state import States


class Inputs(NamedTuple):
    seen: Seen
    actions: Array
    records: tuple[Array, Array, Array, Array]  # `seen` as SITUATION, RANK, MOVE and CARD
    history: Array  # working space
    clues: Array


def most_rows(shape: Shape, decisions: int) -> int:
    """Of moves or of cards. A defender may play a few cards in two ways."""
    return decisions * (shape.deck_size + 4)


def new_inputs(shape: Shape, decisions: int) -> Inputs:
    """Most of the rows are never touched, and so cost no memory."""
    rows, (counts, card_counts) = most_rows(shape, decisions), np.empty((2, decisions), np.int64)
    situations = np.empty((decisions, shape.situation_size), np.uint8)
    moves, cards = (np.empty((rows, size), np.uint8) for size in (shape.move_size, CARD.itemsize))
    return Inputs(
        Seen(counts, situations, moves, card_counts, cards, *np.empty((2, rows), np.uint8)),
        np.empty(rows, np.int64),
        (*columns(situations, SITUATION, RANK), moves.view(MOVE), cards.view(CARD)),
        *workspace(),
    )


@routine
def describe(
    views: States, log: Array, heads: Array, out: Inputs, starts: tuple[int, int, int]
) -> tuple[int, int]:
    """Write from this decision, move and card on. Returns how many moves and cards there are."""
    (top, move, card), seen = starts, out.seen
    counts, actions = seen.counts[top : top + len(views)], out.actions[move:]
    moves = list_actions(views, counts, actions)
    cards = count_cards(views, seen.card_counts[top:])
    erase(seen.situations[top : top + len(views)])
    erase(seen.moves[move : move + moves])
    erase(seen.cards[card : card + cards])

    tables, ranks, of_moves, of_cards = out.records
    records = tables[top:], ranks[top:], of_moves[move:]
    describe_all(views, log, heads, counts, actions, records, out.history, out.clues)
    by_card = of_cards[card:], seen.card_places[card:], seen.move_cards[move:]
    describe_cards(views, counts, actions, ranks[top:], *by_card)
    return moves, cards


@kernel
def erase(rows: Array) -> None:
    numbers = rows.reshape(rows.size)
    for index in range(len(numbers)):
        numbers[index] = 0


@routine
def evaluate(
    layers: Layers,
    inputs: Inputs,
    space: Space,
    views: States,
    log: Array,
    heads: Array,
    out: tuple[Array, Array, Array, Array],
) -> int:
    """Write the fields of `PolicyOutput`, and return the number of moves."""
    (counts, actions, logits, values), total = out, 0
    no_hidden, no_trunks = inputs.seen.moves[:0], space.told[:0]
    for top in range(0, len(views), BLOCK):
        block = views[top : top + BLOCK]
        moves, _ = describe(block, log, heads[top:], inputs, (0, 0, 0))
        seen = part_of(inputs.seen, len(block), (0, 0, 0))
        forward(layers, layers, seen, no_hidden, space, logits[total:], values[top:], no_trunks)
        for row in range(len(block)):
            counts[top + row] = seen.counts[row]
        for move in range(moves):
            actions[total + move] = inputs.actions[move]
        total += moves
    return total
