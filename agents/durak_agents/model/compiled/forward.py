"""`CardNet.forward` and its critic as kernels, a block of decisions at a time.

A block is small enough for all that is worked out about it to stay in the CPU's cache.
"""

from typing import NamedTuple

import numpy as np

from durak_agents.model.compiled.linear import Layers, Scratch, apply
from durak_agents.model.compiled.vectors import relu, repeat, vectors
from durak_agents.model.features.batch import Seen, count_rows, describe, part_of
from durak_agents.model.features.cards import BY_GROUP, BY_STRENGTH, GROUPS
from durak_agents.model.features.parts import ONE
from durak_env.core.cards import RANKS, SUITS
from durak_env.core.jit import Array, kernel, routine
from durak_env.core.state import States

BLOCK = 24  # decisions

# The indices of the layers, as `CardNet` names them. Those of each `CardLayer` follow in turn.
SITUATION, CARD, VALUE, CONTEXT, MOVE, PLAYED, MIX, SCORE, TELL, UP, DOWN, TRUNK, GATHER = range(13)
LAYER_SIZE = GATHER + 1 - TELL
HIDDEN, SEEN, CORRECTION, CRITIC_BLOCKS = range(4)  # the critic's

# Rows of `Space.totals`: a sum for each rank, for each suit, and for the cards passed so far.
BY_SUIT, PASSED, TOTALS = RANKS, RANKS + SUITS, RANKS + 2 * SUITS


class Space(NamedTuple):
    """What is worked out for one block. A first axis may be the layer, as a gradient needs.

    If that axis has one entry, each layer overwrites the last, which spares the cache.
    """

    seen: Seen  # room for the inputs, as bytes
    clues: tuple[Array, Array]  # the `workspace` for making them
    situations: Array  # the inputs, as floats
    card_inputs: Array
    move_inputs: Array
    trunks: Array  # before each layer, and after the last
    cards: Array  # likewise
    heard: Array
    told: Array
    inner: Array  # between `up` and `down`
    sums: Array
    steps: Array  # what each layer adds to the trunk
    contexts: Array
    played: Array
    moves: Array
    mixed: Array
    scores: Array  # in the first column
    values: Array  # likewise
    hidden: Array  # the critic's inputs
    critic: Array
    totals: Array
    work: Scratch


@routine
def forward(
    layers: Layers,
    critic: Layers,
    seen: Seen,
    hidden: Array,
    space: Space,
    logits: Array,
    values: Array,
    trunks: Array,
) -> None:
    """Write `logits` and `values`, and `trunks` unless it is empty.

    Unless `hidden` is empty, the values are the critic's.
    """
    move = card = 0
    for top in range(0, len(seen.counts), BLOCK):
        block = part_of(seen, BLOCK, (top, move, card))
        count = len(block.counts)
        forward_block(layers, block, space)
        trunk = space.trunks[-1, :count]
        for index in range(len(block.moves)):
            logits[move + index] = space.scores[index, 0]
        for row in range(count):
            values[top + row] = space.values[row, 0]
        if len(trunks):
            copy(trunk, trunks[top:])
        if len(hidden):
            _correct(critic, trunk, hidden[top : top + count], space)
            for row in range(count):
                values[top + row] += space.values[row, 0]
        move, card = move + len(block.moves), card + len(block.cards)


@routine
def evaluate(
    layers: Layers,
    space: Space,
    views: States,
    log: Array,
    heads: Array,
    out: tuple[Array, Array, Array, Array],
) -> int:
    """From views to the fields of `PolicyOutput`. Returns the number of moves."""
    (counts, actions, logits, values), total = out, 0
    no_hidden, no_trunks = space.seen.moves[:0], space.told[:0]
    for top in range(0, len(views), BLOCK):
        block = views[top : top + BLOCK]
        room = Seen(counts[top:], actions[total:], *space.seen[2:])
        count_rows(block, room.counts, room.actions, room.card_counts)
        seen = part_of(room, len(block), (0, 0, 0))
        describe(block, log, heads[top:], seen, space.clues)
        forward(layers, layers, seen, no_hidden, space, logits[total:], values[top:], no_trunks)
        total += len(seen.actions)
    return total


@routine
def forward_block(layers: Layers, seen: Seen, space: Space) -> None:
    decisions, cards, moves = len(seen.counts), len(seen.cards), len(seen.moves)
    work, nothing = space.work, space.told[:0]
    _widen(seen.situations, space.situations)
    _widen(seen.cards, space.card_inputs)
    _widen(seen.moves, space.move_inputs)
    apply(layers, SITUATION, space.situations[:decisions], nothing, space.trunks[0], True, work)
    apply(layers, CARD, space.card_inputs[:cards], nothing, space.cards[0], False, work)

    now = 0
    for at in range(0, len(layers.table) - TELL, LAYER_SIZE):
        trunk, before = space.trunks[now][:decisions], space.cards[now]
        heard = space.heard[now]
        inner = space.inner[now]
        sums = space.sums[now]
        step = space.steps[now]
        now = min(now + 1, len(space.trunks) - 1)
        apply(layers, at + TELL, trunk, nothing, space.told, False, work)
        _spread(space.told, seen.card_counts, inner)
        _hear(before, seen, space.totals, heard)
        apply(layers, at + UP, heard[:cards], inner, inner, True, work)
        apply(layers, at + DOWN, inner[:cards], before, space.cards[now], False, work)
        _sum_by_group(space.cards[now], seen, space.card_inputs, sums)
        apply(layers, at + TRUNK, trunk, nothing, step, False, work)
        apply(layers, at + GATHER, sums[:decisions], step, step, True, work)
        add(trunk, step, space.trunks[now])

    trunk = space.trunks[now][:decisions]
    apply(layers, VALUE, trunk, nothing, space.values, False, work)
    apply(layers, CONTEXT, trunk, nothing, space.contexts, False, work)
    _spread(space.contexts, seen.counts, space.moves)
    _pick_played(space.cards[now], seen, space.played)
    apply(layers, MOVE, space.move_inputs[:moves], space.moves, space.moves, False, work)
    apply(layers, PLAYED, space.played[:moves], space.moves, space.moves, True, work)
    apply(layers, MIX, space.moves[:moves], nothing, space.mixed, True, work)
    apply(layers, SCORE, space.mixed[:moves], nothing, space.scores, False, work)


@kernel
def _correct(critic: Layers, trunk: Array, hidden: Array, space: Space) -> None:
    """Write what the hidden cards add to each value in `space.values`."""
    work = space.work
    nothing = trunk[:0]
    both = space.critic[0][: len(trunk)]
    step = space.critic[1]
    _widen(hidden, space.hidden)
    apply(critic, HIDDEN, space.hidden[: len(trunk)], nothing, both, False, work)
    apply(critic, SEEN, trunk, both, both, True, work)
    for block in range(CRITIC_BLOCKS, len(critic.table)):
        apply(critic, block, both, nothing, step, True, work)
        add(both, step, both)
    apply(critic, CORRECTION, both, nothing, space.values, False, work)


@routine
def _widen(features: Array, out: Array) -> None:
    for row in range(len(features)):
        for column in range(features.shape[1]):
            out[row, column] = np.float32(features[row, column]) * np.float32(1 / ONE)


@kernel
def copy(rows: Array, out: Array) -> None:
    for row in range(len(rows)):
        for part in range(vectors(rows).shape[1]):
            vectors(out)[row, part] = vectors(rows)[row, part]


@kernel
def add(rows: Array, others: Array, out: Array) -> None:
    for row in range(len(rows)):
        for part in range(vectors(rows).shape[1]):
            vectors(out)[row, part] = vectors(rows)[row, part] + vectors(others)[row, part]


@kernel
def _spread(rows: Array, counts: Array, out: Array) -> None:
    """Repeat each decision's row for each of its cards or moves."""
    given, repeated, start = vectors(rows), vectors(out), 0
    for row in range(len(counts)):
        for part in range(given.shape[1]):
            for index in range(start, start + counts[row]):
                repeated[index, part] = given[row, part]
        start += counts[row]


@kernel
def _hear(cards: Array, seen: Seen, space: Array, out: Array) -> None:
    """Each card's own vector, and the sums of its twins, of weaker and of stronger cards."""
    own, totals, heard, end = vectors(cards), vectors(space)[:, 0], vectors(out), 0
    parts, scale = own.shape[1], repeat(BY_STRENGTH)
    for count in seen.card_counts:
        start, end = end, end + count
        for part in range(parts):
            clear(totals)
            for card in range(start, end):
                rank, suit = divmod(seen.card_places[card], SUITS)
                totals[rank] += own[card, part]
                totals[BY_SUIT + suit] += own[card, part]
            start_running_sums(
                totals, totals[BY_SUIT + 1] + totals[BY_SUIT + 2] + totals[BY_SUIT + 3]
            )
            for card in range(start, end):
                (rank, suit), vector = divmod(seen.card_places[card], SUITS), own[card, part]
                heard[card, part] = vector
                heard[card, parts + part] = totals[rank] - vector
                heard[card, 2 * parts + part] = totals[PASSED + suit] * scale
                totals[PASSED + suit] += vector
                totals[BY_SUIT + suit] -= vector
                heard[card, 3 * parts + part] = totals[BY_SUIT + suit] * scale


@kernel
def clear(totals: Array) -> None:
    for index in range(len(totals)):
        totals[index] = repeat(0.0)


@kernel
def start_running_sums(totals: Array, plain: Array) -> None:
    """Every plain card is weaker than the lowest trump, and every trump is stronger than it."""
    totals[PASSED] = plain
    for suit in range(1, SUITS):
        totals[BY_SUIT + suit] += totals[BY_SUIT]


@kernel
def _sum_by_group(cards: Array, seen: Seen, features: Array, out: Array) -> None:
    own, sums, end = vectors(cards), vectors(out), 0
    for row in range(len(seen.card_counts)):
        start, end = end, end + seen.card_counts[row]
        for part in range(own.shape[1]):
            for group in range(GROUPS):
                total = repeat(0.0)
                for card in range(start, end):
                    total += relu(own[card, part]) * repeat(features[card, group])
                sums[row, group * own.shape[1] + part] = total * repeat(BY_GROUP)


@kernel
def _pick_played(cards: Array, seen: Seen, out: Array) -> None:
    own, played, end, before = vectors(cards), vectors(out), 0, -1
    for row in range(len(seen.counts)):
        start, end = end, end + seen.counts[row]
        for move in range(start, end):
            for part in range(own.shape[1]):
                number = seen.move_cards[move]
                played[move, part] = own[before + number, part] if number else repeat(0.0)
        before += seen.card_counts[row]
