"""`search-v3`: rollouts that learn as they go, and end in the solver. Its play never changes.

Beliefs and proven wins are as in `search-v2`, which is frozen too.
"""

import numpy as np

from durak_agents.model.policy import steady
from durak_agents.search.beliefs import sample_worlds
from durak_agents.search.search_v2 import SearchV2
from durak_agents.search.solver import is_open
from durak_agents.search.tree import Tree
from durak_env.batch.agent import Agent
from durak_env.core.jit import Array
from durak_env.core.payoff import durak_chance, sides
from durak_env.core.state import States
from durak_env.game.view import View
from durak_env.util.checks import whole_number

_DEPTH_PER_SEAT, _WITHOUT_VALUES = 8, 100  # decisions in a rollout; the second nearly always ends
_MOST_MOVES, _PLAUSIBLE = 8, 3.0  # how far below the best logit each doubling of the budget reaches
_FULL_BUDGET, _HALVING = 6, 2.5  # up to this stock, and how many more cards halve the budget
_LEAST_BUDGET, _FIRST_ROLLOUTS = 300, 48
_STEP = 14.0  # logits for a unit of payoff in one world
_CLOSE = 2.0  # a move is dropped when it is this many standard deviations behind


class SearchV3(SearchV2):
    """`budget` is about how many positions the policy may be asked about for a move."""

    name = "search-v3"
    _is_solvable = staticmethod(is_open)

    def __init__(
        self,
        policy: Agent | str = "ppo-v3",
        budget: int = 6400,
        network: str | None = None,
        seed: int | None = 0,
    ) -> None:
        self.budget = whole_number("budget", budget, 100, 100_000)
        pasts = max(self.budget // 20, 8)  # here `rollouts` only sizes the guess at who holds what
        super().__init__(policy, rollouts=pasts, nodes=16 * self.budget, network=network, seed=seed)

    def _unsolved(self, view: View, world: States, actions: Array, logits: Array) -> Array:
        return self._improved(view, actions, logits)

    def _improved(self, view: View, actions: Array, logits: Array) -> Array:
        """Play the moves out in ever more worlds, and drop each as it falls clearly behind."""
        budget = self._share(view)
        reach = _PLAUSIBLE * np.log2(1 + budget / 50)
        tried = np.flatnonzero(logits >= logits[0] - reach)[:_MOST_MOVES]
        if len(tried) == 1 or budget < min(_LEAST_BUDGET, self.budget / 4):
            return logits
        depth = view.rules.players * (_DEPTH_PER_SEAT if self.prior.has_values else _WITHOUT_VALUES)
        tree, odds = Tree(steady(self.prior), view, depth, int(budget)), self._odds(view)
        found = np.zeros((len(tried), 0))  # (moves, worlds)
        count = least = max(min(_FIRST_ROLLOUTS, int(budget / depth)) // len(tried), 1)
        while True:
            worlds = sample_worlds(view.kernel_state, count, self._next_key(), odds)
            before, done = tree.work, found.shape[1] + count
            returns = tree.returns(worlds, actions[tried], self._next_key())
            logits[tried] += _STEP * (returns - returns.mean(0)).sum(1)
            found = np.hstack([found, returns])
            close = _still_close(logits[tried], found)
            tried, found = tried[close], found[close]
            affordable = (budget - tree.work) * count / (tree.work - before)
            if len(tried) == 1 or affordable < done / 8:
                return logits
            count = min(max(least, done // 2), int(affordable) + 1)

    def _share(self, view: View) -> float:
        """Of the budget: less far from the end, and less in a game that is nearly decided."""
        chance = float(durak_chance(view.kernel_state, self.prior.evaluate([view])[1])[0])
        scaled = chance * (sides(view.kernel_state) - 1)  # against 1 - chance, 1 to 1 if even
        doubt = 2 * (scaled * (1 - chance)) ** 0.5 / (scaled + 1 - chance)
        early = max(view.stock_size - _FULL_BUDGET, 0) / _HALVING
        return self.budget * 0.5**early * doubt


def _still_close(logits: Array, found: Array) -> Array:
    """Whether luck could explain each move's distance from the best."""
    best = logits.argmax()
    variance = (found - found[best]).var(1) * found.shape[1] + 0.5  # a few worlds may all agree
    return logits + _CLOSE * _STEP * np.sqrt(variance) >= logits[best]
