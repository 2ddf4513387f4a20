"""Linear layers and their gradients, with products of 16-bit integers summed in 32 bits.

Each row of inputs and each unit's weights has a scale of its own, chosen so that no sum can
overflow. A row's result therefore does not depend on the other rows. Widths are padded to whole
vectors with zeros.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from durak_agents.model.compiled.vectors import (
    LANES,
    ROWS,
    larger_size,
    largest,
    products,
    relu,
    repeat,
    to_floats,
    to_pairs,
    to_shorts,
    vectors,
)
from durak_env.core.jit import Array, kernel, routine

_LARGEST_SHORT, _LARGEST_SUM = 32_000, 2**31 - 1
_TINY = np.float32(1e-20)  # keeps the scale of zeros finite

# A layer's padded sizes, its first row in `Layers.pairs`, and its first unit in `scales`.
LAYER = np.dtype([(name, np.int64) for name in ("inputs", "outputs", "start", "unit")])


class Layers(NamedTuple):
    """Any number of linear layers. Kernels name one by its index."""

    table: Array  # of LAYER
    pairs: Array  # (rows, 32) int32: for 32 units at a time, their weights for two inputs a row
    scales: Array  # (units,) what a weight of 1 stands for
    biases: Array  # (units,)


class Scratch(NamedTuple):
    """Working space for one thread."""

    shorts: Array  # (2 * ROWS, widest) int16
    scales: Array  # (2 * ROWS,) float32
    lefts: Array  # int32, flat: a layer's inputs for a block, two rows to a number
    rights: Array  # and the gradient of its outputs


def padded(width: int) -> int:
    return -(-width // LANES) * LANES


def aligned(*shape: int, dtype: type = np.float32) -> Array:
    """Zeros that begin on a cache line, since a vector that straddles two loads slowly."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.zeros(size + 64, np.uint8)
    return memory[-memory.ctypes.data % 64 :][:size].view(dtype).reshape(shape)


def pack(layers: Sequence[tuple[Array, Array | None]]) -> Layers:
    """From each layer's weights, of shape (inputs, outputs), and its biases if it has any."""
    table, start, unit = np.zeros(len(layers), LAYER), 0, 0
    for index, (weights, _) in enumerate(layers):
        inputs, outputs = map(padded, weights.shape)
        table[index] = inputs, outputs, start, unit
        start, unit = start + inputs // 2 * outputs // LANES, unit + outputs
    packed = Layers(table, aligned(start, LANES, dtype=np.int32), aligned(unit), aligned(unit))
    for index, (weights, biases) in enumerate(layers):
        inputs, outputs, _, unit = table[index].item()
        whole = np.zeros((inputs, outputs), np.float32)
        whole[: len(weights), : weights.shape[1]] = weights
        _quantise(whole, packed, index)
        if biases is not None:
            packed.biases[unit : unit + len(biases)] = biases
    return packed


@kernel
def _quantise(weights: Array, layers: Layers, index: int) -> None:
    layer, columns, pairs = layers.table[index], vectors(weights), vectors(layers.pairs)
    scales = vectors(layers.scales[layer.unit :])
    most = min(_LARGEST_SUM // _LARGEST_SHORT - layer.inputs, _LARGEST_SHORT * 2)
    for tile in range(layer.outputs // LANES):
        total = peak = repeat(_TINY)
        for row in range(layer.inputs):
            total += larger_size(columns[row, tile], columns[row, tile])
            peak = larger_size(peak, columns[row, tile])
        scale = larger_size(total * repeat(1 / most), peak * repeat(1 / _LARGEST_SHORT))
        scales[tile], inverse = scale, repeat(1.0) / scale
        for row in range(layer.inputs // 2):
            firsts, seconds = columns[2 * row, tile], columns[2 * row + 1, tile]
            at = layer.start + tile * layer.inputs // 2 + row
            pairs[at, 0] = to_pairs(firsts * inverse, seconds * inverse)


@routine
def apply(
    layers: Layers, index: int, rows: Array, base: Array, out: Array, rectify: bool, work: Scratch
) -> None:
    """out = layer(rows) + base, through a ReLU if `rectify`. An empty `base` counts as zeros."""
    layer, inputs, bases, outputs = layers.table[index], vectors(rows), vectors(base), vectors(out)
    scales, biases = vectors(layers.scales[layer.unit :]), vectors(layers.biases[layer.unit :])
    shorts, lefts, depth = vectors(work.shorts), work.shorts.view(np.int32), layer.inputs // 2
    now, soon = ROWS, 0  # the two halves of the working space
    for top in range(-ROWS, len(rows), ROWS):
        # The next rows are rounded first, so that the CPU can overlap that with these products.
        for row in range(min(ROWS, len(rows) - top - ROWS)):
            work.scales[soon + row] = _round_row(inputs[top + ROWS + row], shorts[soon + row])
        for tile in range(layer.outputs // LANES if top >= 0 else 0):
            start = layer.start + tile * depth
            sums = products(lefts, now, vectors(layers.pairs)[start : start + depth, 0])
            for row in range(min(ROWS, len(rows) - top)):
                total = to_floats(sums[row]) * repeat(work.scales[now + row]) * scales[tile]
                total += biases[tile]
                if len(base):
                    total += bases[top + row, tile]
                outputs[top + row, tile] = relu(total) if rectify else total
        now, soon = soon, now


@kernel
def _round_row(row: Array, out: Array) -> float:
    """Returns what a 1 in `out` stands for."""
    peak = repeat(_TINY)
    for part in range(len(row)):
        peak = larger_size(peak, row[part])
    size = largest(peak)
    for part in range(len(row)):
        out[part] = to_shorts(row[part] * repeat(np.float32(_LARGEST_SHORT) / size))
    return size * np.float32(1 / _LARGEST_SHORT)


@routine
def add_gradient(
    layers: Layers, index: int, rows: Array, grad_outputs: Array, out: Array, work: Scratch
) -> None:
    """Add a layer's gradient, given its inputs and the gradient of its outputs, to `out`.

    `out` is flat, and laid out as `gradient_of` reads it.
    """
    layer, depth = layers.table[index], (len(rows) + 1) // 2
    start = 2 * LANES * layer.start + layer.unit
    end = start + layer.inputs * layer.outputs
    weights, biases = out[start:end].reshape((layer.inputs, layer.outputs)), out[end:]
    lefts = work.lefts[: depth * layer.inputs].reshape((depth, layer.inputs))
    rights = work.rights[: depth * layer.outputs].reshape((depth, layer.outputs))
    limit = min(math.sqrt(_LARGEST_SUM / (2 * depth)) - 1, _LARGEST_SHORT)
    scale = repeat(_round_block(rows, limit, lefts) * _round_block(grad_outputs, limit, rights))
    totals, columns, given = vectors(weights), vectors(rights), vectors(grad_outputs)
    for tile in range(layer.outputs // LANES):
        for top in range(0, layer.inputs, ROWS):
            sums = products(lefts.T, top, columns[:, tile])  # any rows past the last are void
            for row in range(ROWS):
                if top + row < layer.inputs:
                    totals[top + row, tile] += to_floats(sums[row]) * scale
        total = vectors(biases)[tile]
        for row in range(len(rows)):
            total += given[row, tile]
        vectors(biases)[tile] = total


def gradient_of(layer: Any, gradients: Array) -> tuple[Array, Array]:
    """A layer's part of a flat array: its weights (inputs, outputs), and its biases."""
    inputs, outputs, start, unit = layer.item()
    both = gradients[2 * LANES * start + unit :][: (inputs + 1) * outputs].reshape(-1, outputs)
    return both[:-1], both[-1]


@kernel
def _round_block(rows: Array, limit: float, out: Array) -> float:
    """Round all rows by one scale, which is returned, and put each two of them in one."""
    given, pairs, peak = vectors(rows), vectors(out), repeat(_TINY)
    for row in range(len(rows)):
        for part in range(given.shape[1]):
            peak = larger_size(peak, given[row, part])
    factor = repeat(limit / largest(peak))
    for row in range(0, len(rows), 2):
        for part in range(given.shape[1]):
            second = given[row + 1, part] * factor if row + 1 < len(rows) else repeat(0.0)
            pairs[row // 2, part] = to_pairs(given[row, part] * factor, second)
    return largest(peak) / limit
