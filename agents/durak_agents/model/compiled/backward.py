"""The gradient of `forward`, which it retraces from the end.

Each block is first run forward again, which is quicker than fetching its numbers from memory.
"""

from typing import NamedTuple

from durak_agents.model.compiled.forward import (
    BLOCK,
    BY_SUIT,
    CARD,
    CONTEXT,
    DOWN,
    GATHER,
    LAYER_SIZE,
    MIX,
    MOVE,
    PASSED,
    PLAYED,
    SCORE,
    SITUATION,
    TELL,
    TRUNK,
    UP,
    VALUE,
    Space,
    clear,
    copy,
    forward_block,
    start_running_sums,
)
from durak_agents.model.compiled.linear import Layers, Scratch, add_gradient, apply
from durak_agents.model.compiled.vectors import repeat, vectors, where_positive
from durak_agents.model.features.batch import Seen, part_of
from durak_agents.model.features.cards import BY_GROUP, BY_STRENGTH, GROUPS
from durak_env.core.cards import SUITS
from durak_env.core.jit import Array, kernel, routine


class Learning(NamedTuple):
    layers: Layers
    transposed: Layers  # without biases
    work: Scratch
    gradients: Array  # flat, as `gradient_of` reads it


@routine
def backward(
    net: Learning, seen: Seen, space: Space, grads: Space, grad_outputs: tuple[Array, Array, Array]
) -> None:
    """Add the weights' gradients to `net.gradients`, given those of the three outputs.

    `grads` gets the gradient by each number in `space`, for one layer at a time.
    """
    (logits, values, trunks), move, card = grad_outputs, 0, 0
    for top in range(0, len(seen.counts), BLOCK):
        block = part_of(seen, BLOCK, (top, move, card))
        forward_block(net.layers, block, space)
        for index in range(len(block.moves)):
            grads.scores[index, 0] = logits[move + index]
        for row in range(len(block.counts)):
            grads.values[row, 0] = values[top + row]
        copy(trunks[top : top + BLOCK], grads.trunks[0])
        _backward_block(net, block, space, grads)
        move, card = move + len(block.moves), card + len(block.cards)


@routine
def _backward_block(net: Learning, seen: Seen, space: Space, grads: Space) -> None:
    decisions, cards, moves = len(seen.counts), len(seen.cards), len(seen.moves)
    depth, nothing = len(space.trunks) - 1, space.told[:0]
    trunk, own = grads.trunks[0][:decisions], grads.cards[0][:cards]
    mixed, scored = grads.mixed[:moves], grads.moves[:moves]

    _back(net, SCORE, space.mixed, grads.scores[:moves], nothing, mixed)
    _through_relu(space.mixed, mixed, mixed)
    _back(net, MIX, space.moves, mixed, nothing, scored)
    _through_relu(space.moves, scored, scored)
    _back(net, MOVE, space.move_inputs, scored, nothing, nothing)
    _back(net, PLAYED, space.played, scored, nothing, grads.played)
    _unpick_played(grads.played, seen, own)
    _unspread(scored, seen.counts, grads.contexts)
    _back(net, CONTEXT, space.trunks[depth], grads.contexts[:decisions], trunk, trunk)
    _back(net, VALUE, space.trunks[depth], grads.values[:decisions], trunk, trunk)

    for layer in range(depth - 1, -1, -1):
        at, step, inner = LAYER_SIZE * layer, grads.steps[0][:decisions], grads.inner[0][:cards]
        _through_relu(space.steps[layer], trunk, step)
        _back(net, at + GATHER, space.sums[layer], step, nothing, grads.sums[0])
        _back(net, at + TRUNK, space.trunks[layer], step, trunk, trunk)
        _unsum_by_group(space.cards[layer + 1], seen, space.card_inputs, grads.sums[0], own)
        _back(net, at + DOWN, space.inner[layer], own, nothing, inner)
        _through_relu(space.inner[layer], inner, inner)
        _back(net, at + UP, space.heard[layer], inner, nothing, grads.heard[0])
        _unhear(grads.heard[0], seen, space.totals, own)
        _unspread(inner, seen.card_counts, grads.told)
        _back(net, at + TELL, space.trunks[layer], grads.told[:decisions], trunk, trunk)

    _back(net, CARD, space.card_inputs, own, nothing, nothing)
    _through_relu(space.trunks[0], trunk, trunk)
    _back(net, SITUATION, space.situations, trunk, nothing, nothing)


@routine
def _back(net: Learning, index: int, inputs: Array, grads: Array, base: Array, out: Array) -> None:
    """Add a layer's gradient. Unless `out` is empty, it gets `base` plus that of the inputs."""
    add_gradient(net.layers, index, inputs[: len(grads)], grads, net.gradients, net.work)
    if len(out):
        apply(net.transposed, index, grads, base, out, False, net.work)


@routine
def _through_relu(outputs: Array, grads: Array, out: Array) -> None:
    signs, given, passed = vectors(outputs), vectors(grads), vectors(out)
    for row in range(len(given)):
        for part in range(given.shape[1]):
            passed[row, part] = where_positive(signs[row, part], given[row, part])


@routine
def _unspread(grads: Array, counts: Array, out: Array) -> None:
    given, sums, end = vectors(grads), vectors(out), 0
    for row in range(len(counts)):
        start, end = end, end + counts[row]
        for part in range(given.shape[1]):
            total = repeat(0.0)
            for index in range(start, end):
                total += given[index, part]
            sums[row, part] = total


@kernel
def _unpick_played(grads: Array, seen: Seen, out: Array) -> None:
    played, own, end, before = vectors(grads), vectors(out), 0, -1
    for part in range(own.shape[1]):
        clear(own[:, part])
    for row in range(len(seen.counts)):
        start, end = end, end + seen.counts[row]
        for move in range(start, end):
            for part in range(own.shape[1] if seen.move_cards[move] else 0):
                own[before + seen.move_cards[move], part] += played[move, part]
        before += seen.card_counts[row]


@kernel
def _unsum_by_group(cards: Array, seen: Seen, features: Array, grads: Array, out: Array) -> None:
    signs, sums, own, end = vectors(cards), vectors(grads), vectors(out), 0
    for row in range(len(seen.card_counts)):
        start, end = end, end + seen.card_counts[row]
        for card in range(start, end):
            for part in range(own.shape[1]):
                total = repeat(0.0)
                for group in range(GROUPS):
                    total += sums[row, group * own.shape[1] + part] * repeat(features[card, group])
                own[card, part] += where_positive(signs[card, part], total * repeat(BY_GROUP))


@kernel
def _unhear(grads: Array, seen: Seen, space: Array, out: Array) -> None:
    """As `_hear`, the other way round: a card was heard as weaker by the cards that beat it."""
    heard, totals, own, end = vectors(grads), vectors(space)[:, 0], vectors(out), 0
    parts, scale = own.shape[1], repeat(BY_STRENGTH)
    for count in seen.card_counts:
        start, end = end, end + count
        for part in range(parts):
            as_twin, as_weaker, as_stronger = parts + part, 2 * parts + part, 3 * parts + part
            clear(totals)
            plain = repeat(0.0)
            for card in range(start, end):
                rank, suit = divmod(seen.card_places[card], SUITS)
                totals[rank] += heard[card, as_twin]
                totals[BY_SUIT + suit] += heard[card, as_weaker]
                if suit:
                    plain += heard[card, as_stronger]
            start_running_sums(totals, plain)
            for card in range(start, end):
                rank, suit = divmod(seen.card_places[card], SUITS)
                totals[BY_SUIT + suit] -= heard[card, as_weaker]
                by_strength = (totals[PASSED + suit] + totals[BY_SUIT + suit]) * scale
                by_rank = totals[rank] - heard[card, as_twin]
                own[card, part] += heard[card, part] + by_rank + by_strength
                totals[PASSED + suit] += heard[card, as_stronger]
