"""Random numbers without state: draw `index` of the stream `key` is a hash of the two."""

import numpy as np

from durak_env.core.cards import CardSet, first, rest
from durak_env.core.jit import Array, kernel


@kernel
def subkey(key: int, index: int) -> int:
    """Output `index` of SplitMix64 (Steele, Lea and Flood, 2014) seeded with `key`."""
    bits = np.uint64(key) + np.uint64(index + 1) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return np.int64(bits ^ bits >> np.uint64(31))  # type: ignore[return-value]


@kernel
def below(bound: int, key: int, index: int) -> int:
    """A uniform number in range(bound), for a small bound."""
    return (subkey(key, index) & (1 << 48) - 1) * bound >> 48


@kernel
def uniform(key: int, index: int) -> float:
    """A uniform number from 0 up to 1."""
    return (subkey(key, index) & (1 << 48) - 1) / (1 << 48)


@kernel
def shuffle(cards: CardSet, key: int, out: Array) -> int:
    """Write the cards to `out` in random order, and return their number."""
    placed = 0
    while cards:
        place = below(placed + 1, key, placed)
        out[placed] = out[place]
        out[place] = first(cards)
        placed += 1
        cards = rest(cards)
    return placed
