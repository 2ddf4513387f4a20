"""From views to the network's inputs inside a kernel, in arrays that are made once."""

from typing import NamedTuple

import numpy as np

from durak_agents.model.arrays import Shape, list_actions
from durak_agents.model.compiled.forward import BLOCK, Seen, Space, judge, part_of
from durak_agents.model.compiled.linear import Layers
from durak_agents.model.features import evidence, v1, v2
from durak_agents.model.features.cards import CARD, count_cards, describe_cards
from durak_agents.model.features.parts import columns
from durak_agents.model.features.v2 import describe_all
from durak_agents.model.sampling import to_probabilities
from durak_env.core.jit import Array, kernel, routine
from durak_env.core.state import States


class Inputs(NamedTuple):
    seen: Seen
    actions: Array
    # The bytes of `seen` as records, by which the features are written
    of_situations: tuple[Array, ...]
    of_moves: tuple[Array, ...]
    of_cards: Array
    history: Array  # working space
    clues: Array


class Thinker(NamedTuple):
    """All that one thread needs to run the network on views."""

    layers: Layers
    inputs: Inputs  # for a block
    space: Space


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
        columns(situations, v1.SITUATION, v2.MORE, v2.RANK),
        columns(moves, v1.MOVE, v2.MORE_OF_MOVE),
        cards.view(CARD),
        *evidence.workspace(),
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

    (table, more, ranks), (of_move, more_of_move) = out.of_situations, out.of_moves
    by_view, by_move = (table[top:], more[top:], ranks[top:]), (of_move[move:], more_of_move[move:])
    describe_all(views, log, heads, counts, actions, by_view, by_move, out.history, out.clues)
    by_card = out.of_cards[card:], seen.card_places[card:], seen.move_cards[move:]
    describe_cards(views, counts, actions, ranks[top:], *by_card)
    return moves, cards


@kernel
def erase(rows: Array) -> None:
    numbers = rows.reshape(rows.size)
    for index in range(len(numbers)):
        numbers[index] = 0


@routine
def think(
    thinker: Thinker,
    views: States,
    log: Array,
    heads: Array,
    heat: float,
    out: tuple[Array, Array, Array, Array],
) -> int:
    """Write the fields of `PolicyOutput`, and return the number of moves."""
    (counts, actions, probabilities, values), (layers, inputs, space), total = out, thinker, 0
    no_hidden, no_trunks = inputs.seen.moves[:0], space.told[:0]
    for top in range(0, len(views), BLOCK):
        block = views[top : top + BLOCK]
        moves, _ = describe(block, log, heads[top:], inputs, (0, 0, 0))
        seen = part_of(inputs.seen, len(block), (0, 0, 0))
        judge(
            layers, layers, seen, no_hidden, space, probabilities[total:], values[top:], no_trunks
        )
        for row in range(len(block)):
            counts[top + row] = seen.counts[row]
        for move in range(moves):
            actions[total + move] = inputs.actions[move]
        total += moves
    to_probabilities(probabilities, counts[: len(views)], heat)
    return total
