"""From the logits of legal moves, laid end to end, to probabilities and choices."""

import math

from durak_agents.util.blame import NotFinite
from durak_env.core.chance import uniform
from durak_env.core.jit import Array, kernel
from durak_env.core.state import States


def probabilities_of(network: str, logits: Array, counts: Array, temperature: float = 1) -> Array:
    """Of each legal move. An error names the `network`."""
    probabilities = logits.copy()
    if not to_probabilities(probabilities, counts, float(temperature)):
        raise NotFinite(f"the logits of {network} are NaN or infinite")
    return probabilities


@kernel
def to_probabilities(logits: Array, counts: Array, temperature: float) -> bool:
    """A softmax over each decision's moves, in place. Returns whether all of it is finite."""
    end, finite = 0, True
    for row in range(len(counts)):
        start, end = end, end + counts[row]
        top, total = logits[start], 0.0
        for move in range(start, end):
            top = max(top, logits[move])
        for move in range(start, end):
            logits[move] = math.exp((logits[move] - top) / temperature)
            total += logits[move]
        for move in range(start, end):
            logits[move] /= total
        finite &= math.isfinite(total)
    return finite


@kernel
def sample(
    probabilities: Array, counts: Array, key: int, out: Array, draws: Array | None = None
) -> None:
    """The index of one move of each decision, drawn by its probability.

    `draws` are the decisions' places in the random stream `key`; by default their rows.
    """
    end = 0
    for row in range(len(counts)):
        move, end = end, end + counts[row]
        left = uniform(key, row if draws is None else draws[row]) - probabilities[move]
        while left >= 0 and move + 1 < end:
            move += 1
            left -= probabilities[move]
        while probabilities[move] == 0:  # rounding has carried us past the last possible move
            move -= 1
        out[row] = move


@kernel
def most_likely(probabilities: Array, counts: Array, views: States, out: Array) -> int:
    """The index of each view's most likely move. Returns the most bouts that any has played."""
    end = bouts = 0
    for row in range(len(counts)):
        out[row], end = end, end + counts[row]
        for move in range(out[row], end):
            if probabilities[move] > probabilities[out[row]]:
                out[row] = move
        bouts = max(bouts, views[row].bouts_played)
    return bouts
