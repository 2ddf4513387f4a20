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
def softmax(logits: Array, temperature: float) -> bool:
    """Of one decision's moves, in place. Returns whether it is finite."""
    top, total = logits[0], 0.0
    for move in range(len(logits)):
        top = max(top, logits[move])
    for move in range(len(logits)):
        logits[move] = math.exp((logits[move] - top) / temperature)
        total += logits[move]
    for move in range(len(logits)):
        logits[move] /= total
    return math.isfinite(total)


@kernel
def draw(probabilities: Array, chance: float) -> int:
    """The move on which a uniform number from 0 to 1 falls."""
    move, left = 0, chance - probabilities[0]
    while left >= 0 and move + 1 < len(probabilities):
        move += 1
        left -= probabilities[move]
    while probabilities[move] == 0:  # rounding has carried us past the last possible move
        move -= 1
    return move


@kernel
def to_probabilities(logits: Array, counts: Array, temperature: float) -> bool:
    end, finite = 0, True
    for count in counts:
        start, end = end, end + count
        finite &= softmax(logits[start:end], temperature)
    return finite


@kernel
def sample(probabilities: Array, counts: Array, key: int, draws: Array, out: Array) -> None:
    """The index of one move of each decision. `draws` are their places in the stream `key`."""
    end = 0
    for row in range(len(counts)):
        start, end = end, end + counts[row]
        out[row] = start + draw(probabilities[start:end], uniform(key, draws[row]))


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
