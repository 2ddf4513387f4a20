"""`search-v1`: the search of the first release, over `ppo-v1`. Its play must never change."""

import math

import numpy as np

from durak_agents.search.beliefs import sample_worlds
from durak_agents.search.rollouts import rollout_payoffs
from durak_agents.search.search_v2 import SearchV2
from durak_agents.search.solver import open_cards
from durak_env.core.jit import Array
from durak_env.game.states import from_bytes
from durak_env.game.view import View

_ROLLOUTS = 128
_PLAUSIBLE = 5.3  # with that budget, a move earns rollouts if its logit is this near the best
_MOST_MOVES = 4
_FAR = 26  # with more cards than this in the game, its end is far off
_STEP = 0.8  # logits for a unit of payoff, for each rollout behind it
_CAUTION = 0.5  # standard errors taken off each gain


class SearchV1(SearchV2):
    """Greedy rollouts at every turn, each judged by the value head where it stops.

    The rest is as in `search-v2`, which is frozen too.
    """

    name = "search-v1"

    def __init__(
        self,
        rollouts: int = _ROLLOUTS,
        depth: int = 32,
        nodes: int = 100_000,
        seed: int | None = 0,
    ) -> None:
        super().__init__("ppo-v1", rollouts, depth, nodes, seed=seed)
        self.prior.temperature = 0.0

    def _improved(self, view: View, actions: Array, logits: Array) -> Array:
        reach = _PLAUSIBLE + math.log(self.rollouts / _ROLLOUTS)
        plausible = min(int((logits >= logits[0] - reach).sum()), _MOST_MOVES)
        if plausible > 1:
            logits[:plausible] += _STEP * self.rollouts * self._gains(view, actions[:plausible])
        return logits

    def _gains(self, view: View, actions: Array) -> Array:
        """What the rollouts show each move to gain over the first, less a margin for luck."""
        odds = self._odds(view)
        worlds = sample_worlds(
            view.kernel_state, self.rollouts // len(actions), self._next_key(), odds
        )
        far = view.rules.deck_size - len(view.discards) > _FAR
        payoffs = rollout_payoffs(
            self.prior, view, worlds, actions, self._depth(view) // (4 if far else 1)
        )
        gains = payoffs - payoffs[0]
        errors = np.sqrt((gains.var(1) + 0.1 / len(worlds)) / len(worlds))  # a few may just agree
        errors[0] = 0
        return gains.mean(1) - _CAUTION * errors

    def _tied(self, view: View, actions: Array, logits: Array) -> Array:
        world = from_bytes(open_cards(view.kernel_state).tobytes())
        payoffs = rollout_payoffs(self.prior, view, world, actions, self._depth(view))[:, 0]
        return _STEP * self.rollouts * payoffs.astype(np.float64)
