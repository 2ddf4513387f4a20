"""`search`: the policy with thinking time, and the exact solver for two-player endgames.

The search is one damped policy update from rollouts, after Sokota et al., 2025 (arXiv 2511.07312).
"""

from pathlib import Path

import numpy as np

from durak_agents.ppo.checkpoint import load_policy
from durak_agents.ppo.policy import Policy
from durak_agents.ppo.shipped import shipped_policy
from durak_agents.search.rollouts import rollout_payoffs
from durak_agents.search.solver import MAX_NODES, Solver, is_endgame, open_cards
from durak_env.batched import BatchedAgent
from durak_env.checks import whole_number
from durak_env.core.jit import Array
from durak_env.moves import Move
from durak_env.rules import Rules
from durak_env.states import Row, legal_ids
from durak_env.view import View, Views

_PLAUSIBLE = 0.005  # the least probability, as a share of the best move's, that earns rollouts
_MOST_MOVES = 4
_USUAL_GAIN = 0.1  # the spread of payoff gains expected before any rollout
_STEP = 60  # logits for a unit of payoff


class Search(BatchedAgent):
    """`rollouts` are shared among the policy's plausible moves; `nodes` is the solver's budget."""

    name = "search"
    slow = True

    def __init__(
        self,
        policy: Policy | str = "ppo",
        rollouts: int = 1024,
        depth: int = 8,
        nodes: int = 100_000,
        network: str | None = None,
        seed: int | None = 0,
    ) -> None:
        super().__init__(seed)
        self.rollouts = whole_number("rollouts", rollouts, 2 * _MOST_MOVES, 100_000)
        self.depth = whole_number("depth", depth, 1, 1000)
        self.nodes = whole_number("nodes", nodes, 1, MAX_NODES)
        if isinstance(policy, Policy):
            self.prior = policy
        elif str(policy).lower() == "ppo":
            self.prior = shipped_policy()
        else:
            self.prior = load_policy(Path(str(policy)), network=network)
        self.checksum = self.prior.checksum

    def check_rules(self, rules: Rules) -> None:
        self.prior.check_rules(rules)

    def act(self, view: View) -> Move:
        self.check_rules(view.rules)
        return super().act(view)

    def _choose(self, views: Views) -> Array:
        pairs = zip(views.states, self.prior.evaluate(views)[0], strict=True)
        return np.array([self._think(view, probabilities) for view, probabilities in pairs])

    def _think(self, view: Row, probabilities: Array) -> int:
        actions = np.array(sorted(legal_ids(view), key=lambda action: -probabilities[action]))
        if len(actions) > 1 and is_endgame(view):
            solver, state = Solver(self.nodes), open_cards(view)
            values = np.array([solver.move_value(state, action) for action in actions])
            if (
                "win" in values
            ):  # at random, since a fixed choice among wins could go round for ever
                weights = probabilities[actions[values == "win"]].astype(np.float64) + 0.05
                return self._random.choice(actions[values == "win"], p=weights / weights.sum())
            actions = actions if (values == "loss").all() else actions[values != "loss"]

        actions = actions[probabilities[actions] >= _PLAUSIBLE * probabilities[actions[0]]][
            :_MOST_MOVES
        ]
        if len(actions) == 1:
            return actions[0]
        worlds = self.rollouts // len(actions)
        payoffs = rollout_payoffs(self.prior, view, actions, worlds, self.depth, self._next_key())
        gains = payoffs - payoffs[0]
        trust = _USUAL_GAIN**2 / (_USUAL_GAIN**2 + (gains.var(1) + _USUAL_GAIN**2) / worlds)
        logits = np.log(probabilities[actions] + 1e-30) + _STEP * trust * gains.mean(1)
        return actions[logits.argmax()]
