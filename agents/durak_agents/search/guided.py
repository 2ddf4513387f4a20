"""`search`: the policy with thinking time, and the exact solver for two-player endgames.

The search is one damped policy update from rollouts, after Sokota et al., 2025 (arXiv 2511.07312).
"""

import math
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import softmax

from durak_agents.exact.solver import MAX_NODES, Solver, is_endgame, open_cards
from durak_agents.model import SHIPPED
from durak_agents.model.checkpoint import load_policy
from durak_agents.model.shipped import shipped_policy
from durak_agents.search.beliefs import holding_odds, sample_worlds
from durak_agents.search.rollouts import TO_THE_END, has_critic, rollout_payoffs
from durak_env.batch.batched import BatchedAgent, to_move
from durak_env.batch.guide import Guide, PlainPolicy, guide_of
from durak_env.batch.views import Views
from durak_env.core.jit import Array
from durak_env.game.states import from_bytes, legal_ids
from durak_env.game.view import View
from durak_env.notation.moves import Move
from durak_env.notation.rules import Rules
from durak_env.util.checks import whole_number
from durak_env.util.files import user_path
from durak_env.util.seeds import stream

_ROLLOUTS, _DEPTH = 128, 32
_WITH_CRITIC = 96, 8  # which values a world well enough to make long rollouts needless
_PLAUSIBLE = 5.3  # with that budget, a move earns rollouts if its logit is this near the best
_MOST_MOVES = 4
_MOST_PASTS = 1024  # imagined games, for judging who holds what
_FAR = 26  # with more cards than this in the game, its end is far off
_STEP = 0.8  # logits for a unit of payoff, for each rollout behind it
_CAUTION = 0.5  # standard errors taken off each gain


class _Verdict(NamedTuple):
    actions: Array
    scores: Array  # logits; a move that is not listed has no weight
    drawn: bool = False  # whether to draw a move, in place of taking the best


class Search(BatchedAgent):
    """`rollouts` are shared among the policy's plausible moves; `nodes` is the solver's budget."""

    name = "search"
    slow = True

    def __init__(
        self,
        policy: Any = "ppo",
        rollouts: int | None = None,
        depth: int | None = None,
        nodes: int = 100_000,
        network: str | None = None,
        seed: int | None = 0,
    ) -> None:
        self.nodes = whole_number("nodes", nodes, 1, MAX_NODES)
        self.prior = _prior(policy, network)
        usual = _WITH_CRITIC if has_critic(self.prior) else (_ROLLOUTS, _DEPTH)
        rollouts = usual[0] if rollouts is None else rollouts
        self.rollouts = whole_number("rollouts", rollouts, 2 * _MOST_MOVES, 100_000)
        self.depth = whole_number("depth", usual[1] if depth is None else depth, 1, 1000)
        if isinstance(self.prior, PlainPolicy):
            if depth is not None:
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

    def policy(self, view: View) -> Array:
        """A weight for each action id, adding up to 1: the policy after thinking.

        `act` plays the heaviest move, or else draws one of an endgame's proven wins by weight.
        """
        self.check_rules(view.rules)
        views, weights = to_move([view]), np.zeros(len(view.rules.moves))
        actions, scores, _ = self._think(view, self._logits(views)[0])
        weights[actions] = softmax(scores)
        return weights

    def _choose(self, views: Views) -> Array:
        chosen = []
        for view, logits in zip(views, self._logits(views), strict=True):
            actions, scores, drawn = self._think(view, logits)
            best = (
                self._random.choice(actions, p=softmax(scores))
                if drawn
                else actions[scores.argmax()]
            )
            chosen.append(best)
        return np.array(chosen)

    def _logits(self, views: Views) -> Array:
        return np.log(self.prior.evaluate(views)[0].astype(np.float64) + 1e-30)

    def _think(self, view: View, logits: Array) -> _Verdict:
        actions = np.array(sorted(legal_ids(view.kernel_state), key=lambda action: -logits[action]))
        if len(actions) > 1 and is_endgame(view.kernel_state):
            return self._finish(view, actions, logits)
        scores, reach = logits[actions], _PLAUSIBLE + math.log(self.rollouts / _ROLLOUTS)
        plausible = min(int((scores >= scores[0] - reach).sum()), _MOST_MOVES)
        if plausible > 1:
            scores[:plausible] += _STEP * self.rollouts * self._gains(view, actions[:plausible])
        return _Verdict(actions, scores)

    def _gains(self, view: View, actions: Array) -> Array:
        """What the rollouts show each move to gain over the first, less a margin for luck."""
        if has_critic(self.prior):
            odds = self.prior.rival_odds(view)
        else:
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
        return gains.mean(1) - _CAUTION * errors

    def _finish(self, view: View, actions: Array, logits: Array) -> _Verdict:
        """Proven wins, or else what fares best against the policy without being a proven loss."""
        state, solver = open_cards(view.kernel_state), Solver(self.nodes)
        values = np.array([solver.move_value(state, action) for action in actions])
        if "win" in values:  # at random, since a fixed choice among wins could go round for ever
            wins = actions[values == "win"]
            return _Verdict(wins, np.log(np.exp(logits[wins]) + 0.05), drawn=True)
        if "unknown" in values:  # one hard move may have used up the budget before an easy win
            solver = Solver(self.nodes)
            if solver.value(state, state["to_move"]) == "win":
                return _Verdict(np.array([solver.winning_action(state)]), np.zeros(1))
        actions = actions if (values == "loss").all() else actions[values != "loss"]
        if len(actions) == 1:
            return _Verdict(actions, np.zeros(1))
        world = from_bytes(state.tobytes())
        depth = 4 * self.depth if has_critic(self.prior) else self.depth  # one world is cheap
        payoffs = rollout_payoffs(self.prior, view, world, actions, depth)[:, 0]
        return _Verdict(actions, _STEP * self.rollouts * payoffs.astype(np.float64))


class SearchV1(Search):
    """`search` over `ppo-v1`, as first released. It is a yardstick, and its play never changes."""

    name = "search-v1"

    def __init__(
        self, rollouts: int = 128, depth: int = 32, nodes: int = 100_000, seed: int | None = 0
    ) -> None:
        super().__init__("ppo-v1", rollouts, depth, nodes, seed=seed)


def _prior(policy: Any, network: str | None) -> Guide:
    word, path = str(policy).lower(), user_path(str(policy))
    is_agent = hasattr(policy, "act")
    if is_agent or word in SHIPPED:
        if network:
            raise ValueError("network= goes with a policy= that names your own checkpoint")
        return guide_of(policy) if is_agent else shipped_policy(word)
    if not path.exists():
        raise ValueError(f"policy must be ppo, a checkpoint or a run's folder, not {policy}")
    return load_policy(path, network=network)
