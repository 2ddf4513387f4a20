"""`search`: the policy with thinking time, and the exact solver for two-player endgames.

The search is one damped policy update from rollouts, after Sokota et al., 2025 (arXiv 2511.07312).
"""

import math
from pathlib import Path
from typing import Any, Self

import numpy as np

from durak_agents.exact.solver import MAX_NODES, Solver, is_endgame, open_cards
from durak_agents.model import SHIPPED
from durak_agents.model.checkpoint import load_policy
from durak_agents.model.shipped import shipped_policy
from durak_agents.search.beliefs import holding_odds, sample_worlds
from durak_agents.search.rollouts import TO_THE_END, rollout_payoffs
from durak_env.batch.batched import BatchedAgent
from durak_env.batch.guide import Guide, PlainPolicy, guide_of
from durak_env.batch.views import Views
from durak_env.core.jit import Array
from durak_env.game.states import from_bytes, legal_ids
from durak_env.game.view import View
from durak_env.notation.moves import Move
from durak_env.notation.rules import Rules
from durak_env.util.checks import whole_number
from durak_env.util.seeds import stream

_ROLLOUTS = 128
_DEPTH = 32
_PLAUSIBLE = 5.3  # with that budget, a move earns rollouts if its logit is this near the best
_MOST_MOVES = 4
_MOST_PASTS = 1024  # imagined games, for judging who holds what
_FAR = 26  # with more cards than this in the game, its end is far off
_STEP = 0.8  # logits for a unit of payoff, for each rollout behind it
_CAUTION = 0.5  # standard errors taken off each gain


class Search(BatchedAgent):
    """`rollouts` are shared among the policy's plausible moves; `nodes` is the solver's budget."""

    name = "search"
    slow = True

    def __init__(
        self,
        policy: Any = "ppo",
        rollouts: int = _ROLLOUTS,
        depth: int = _DEPTH,
        nodes: int = 100_000,
        network: str | None = None,
        seed: int | None = 0,
    ) -> None:
        self.rollouts = whole_number("rollouts", rollouts, 2 * _MOST_MOVES, 100_000)
        self.depth = whole_number("depth", depth, 1, 1000)
        self.nodes = whole_number("nodes", nodes, 1, MAX_NODES)
        self.prior = _prior(policy, network)
        if isinstance(self.prior, PlainPolicy):
            if depth != _DEPTH:
                raise ValueError("depth= needs a trained policy, whose value head ends a rollout")
            self.depth = TO_THE_END
        self.checksum = self.prior.checksum
        super().__init__(seed)

    def reset(self, seed: int | None) -> None:
        super().reset(seed)
        self.prior.reset(stream(seed, "prior"))

    def twin(self) -> Self:
        twin = super().twin()
        twin.prior = self.prior.twin()
        return twin

    def check_rules(self, rules: Rules) -> None:
        self.prior.check_rules(rules)

    def act(self, view: View) -> Move:
        self.check_rules(view.rules)
        return super().act(view)

    def _choose(self, views: Views) -> Array:
        logits = np.log(self.prior.evaluate(views)[0].astype(np.float64) + 1e-30)
        return np.array([self._think(*pair) for pair in zip(views, logits, strict=True)])

    def _think(self, view: View, logits: Array) -> int:
        actions = np.array(sorted(legal_ids(view.kernel_state), key=lambda action: -logits[action]))
        if len(actions) > 1 and is_endgame(view.kernel_state):
            return self._finish(view, actions, logits)
        reach = _PLAUSIBLE + math.log(self.rollouts / _ROLLOUTS)
        actions = actions[logits[actions] >= logits[actions[0]] - reach][:_MOST_MOVES]
        return actions[0] if len(actions) == 1 else self._weigh(view, actions, logits)

    def _weigh(self, view: View, actions: Array, logits: Array) -> int:
        """Add to each move's logit what the rollouts show it to gain over the policy's choice."""
        pasts = min(self.rollouts // 2, _MOST_PASTS)
        odds = holding_odds(self.prior, view, pasts, self._next_key())
        worlds = sample_worlds(
            view.kernel_state, self.rollouts // len(actions), self._next_key(), odds
        )
        # Far from the end, a long rollout tells no more than a short one, and is noisier.
        far = view.rules.deck_size - len(view.discards) > _FAR
        payoffs = rollout_payoffs(
            self.prior, view, worlds, actions, self.depth // (4 if far else 1)
        )
        gains = payoffs - payoffs[0]
        errors = np.sqrt((gains.var(1) + 0.1 / len(worlds)) / len(worlds))  # a few may just agree
        errors[0] = 0
        steps = _STEP * self.rollouts * (gains.mean(1) - _CAUTION * errors)
        return actions[np.argmax(logits[actions] + steps)]

    def _finish(self, view: View, actions: Array, logits: Array) -> int:
        """A proven win, or else what fares best against the policy without being a proven loss."""
        state, solver = open_cards(view.kernel_state), Solver(self.nodes)
        values = np.array([solver.move_value(state, action) for action in actions])
        if "win" in values:  # at random, since a fixed choice among wins could go round for ever
            weights = np.exp(logits[actions[values == "win"]]) + 0.05
            return self._random.choice(actions[values == "win"], p=weights / weights.sum())
        if "unknown" in values:  # one hard move may have used up the budget before an easy win
            solver = Solver(self.nodes)
            if solver.value(state, state["to_move"]) == "win":
                return solver.winning_action(state)
        actions = actions if (values == "loss").all() else actions[values != "loss"]
        if len(actions) == 1:
            return actions[0]
        world = from_bytes(state.tobytes())
        return actions[rollout_payoffs(self.prior, view, world, actions, self.depth).argmax()]


def _prior(policy: Any, network: str | None) -> Guide:
    word, path = str(policy).lower(), Path(str(policy)).expanduser()
    is_agent = hasattr(policy, "act")
    if is_agent or word in SHIPPED:
        if network:
            raise ValueError("network= goes with a policy= that names your own checkpoint")
        return guide_of(policy) if is_agent else shipped_policy(word)
    if not path.exists():
        raise ValueError(f"policy must be ppo, a checkpoint or a run's folder, not {policy}")
    return load_policy(path, network=network)
