"""`search-v3`: rollouts that learn as they go, and end in the solver. Its play never changes.

Beliefs and proven wins are as in `search-v2`, which is frozen too.
"""

import numpy as np

from durak_agents.model.policy import with_frozen_weights
from durak_agents.search.beliefs import NO_EVIDENCE, sample_worlds
from durak_agents.search.search_v2 import SearchV2
from durak_agents.search.solver import Solver, is_open
from durak_agents.search.tree import Tree
from durak_env.batch.agent import Agent
from durak_env.core.jit import Array
from durak_env.core.payoff import durak_chance, sides
from durak_env.game.states import Row
from durak_env.game.view import View
from durak_env.util.checks import whole_number

_DEPTH_PER_SEAT, _WITHOUT_VALUES = 6, 100  # decisions in a rollout; the second nearly always ends
_MOST_MOVES, _PLAUSIBLE = 8, 3.0  # how far below the best logit each doubling of the budget reaches
_FULL_BUDGET, _HALVING = 6, 2.5  # up to this stock, and how many more cards halve the budget
_LEAST_BUDGET, _FIRST_ROLLOUTS = 300, 48
_STEP = 50.0  # logits for a unit of payoff in one world
_KEPT = 0.7  # of a round's weight, at each later round, whose rollouts play better
_DRIFT = 0.15  # the payoff by which a move may yet gain on the best, with all the budget left


class SearchV3(SearchV2):
    """`budget` is about the most positions that the policy is asked about for a move."""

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
        rollouts = max(self.budget // 20, 8)  # to guess who holds what, and to set traps when lost
        super().__init__(policy, rollouts, nodes=16 * self.budget, network=network, seed=seed)

    def _improved(self, view: View, actions: Array, logits: Array) -> Array:
        """Play the moves out in ever more worlds, and drop each as it falls clearly behind."""
        budget = self._share(view)
        reach = _PLAUSIBLE * np.log2(1 + budget / 50)
        tried = np.flatnonzero(logits >= logits[0] - reach)[:_MOST_MOVES]
        if len(tried) == 1 or budget < min(_LEAST_BUDGET, self.budget / 4):
            return logits
        depth = view.rules.players * (_DEPTH_PER_SEAT if self.prior.has_values else _WITHOUT_VALUES)
        tree = Tree(with_frozen_weights(self.prior), view, depth, int(budget))
        odds = NO_EVIDENCE if is_open(view.kernel_state) else self._odds(view)
        gaps = logits - logits[0]  # from the best move; one that is dropped keeps its last
        found, weights = np.zeros((len(tried), 0)), np.zeros(0)  # (moves, worlds), (worlds,)
        count = least = max(min(_FIRST_ROLLOUTS, int(budget / depth)) // len(tried), 1)
        while True:
            worlds = sample_worlds(view.kernel_state, count, self._next_key(), odds)
            before = tree.work
            found = np.hstack([found, tree.returns(worlds, actions[tried], self._next_key())])
            weights = np.append(_KEPT * weights, np.ones(count))
            scores = logits[tried] + _STEP * found @ weights
            gaps[tried] = scores - scores.max()
            left = max(1 - tree.work / budget, 0)
            close = -gaps[tried] <= _margins(found - found[scores.argmax()], weights, left)
            tried, found = tried[close], found[close]
            affordable = left * budget * count / (tree.work - before)
            if len(tried) == 1 or affordable < len(weights) / 8:
                return gaps
            count = min(max(least, len(weights) // 2), int(affordable) + 1)

    def _values(self, state: Row, actions: Array) -> Array:
        """With a short look of its own at each move that a harder one has left no nodes for."""
        values = super()._values(state, actions)
        nodes = max(self.nodes // (4 * len(actions)), 1)
        for index in np.flatnonzero(values == "unknown")[1:]:
            values[index] = Solver(nodes).move_value(state, actions[index])
        return values

    def _unsolved(self, view: View, actions: Array, logits: Array) -> Array:
        return self._improved(view, actions, logits)

    def _share(self, view: View) -> float:
        """Of the budget: less far from the end, and less in a game that is nearly decided."""
        chance = float(durak_chance(view.kernel_state, self.prior.evaluate([view])[1])[0])
        scaled = chance * (sides(view.kernel_state) - 1)  # against 1 - chance, 1 to 1 if even
        doubt = 2 * (scaled * (1 - chance)) ** 0.5 / (scaled + 1 - chance)
        early = max(view.stock_size - _FULL_BUDGET, 0) / _HALVING
        return self.budget * 0.5**early * doubt


def _margins(differences: Array, weights: Array, left: float) -> Array:
    """The logits that each move may lie behind by luck, or make up as the tree learns."""
    luck = np.sqrt(differences.var(1) * (weights @ weights) + 0.5)  # a few worlds may all agree
    return _STEP * (luck + _DRIFT * weights.sum() * left**2)
