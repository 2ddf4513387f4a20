"""`search`: a policy with time to think, by rollouts that share a tree and end in the solver.

The rollouts make one damped update of the policy, after Sokota et al., 2025 (arXiv 2511.07312).
"""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import softmax

from durak_agents.model.policy import Policy, with_frozen_weights
from durak_agents.search.beliefs import NO_EVIDENCE, holding_odds, sample_worlds
from durak_agents.search.rollouts import TO_THE_END, lambda_returns, rollout_payoffs
from durak_agents.search.solver import Solver, is_open, open_cards
from durak_agents.search.tree import Tree
from durak_env.batch.agent import Agent, adapt
from durak_env.batch.batched import BatchedAgent, to_move
from durak_env.batch.views import Views
from durak_env.core.jit import Array
from durak_env.core.payoff import durak_chance, sides
from durak_env.game.states import Row, from_bytes, legal_ids
from durak_env.game.view import View
from durak_env.notation.moves import Move
from durak_env.notation.rules import Rules
from durak_env.util.checks import whole_number
from durak_env.util.seeds import stream

_DEPTH_PER_SEAT, _WITHOUT_VALUES = 6, 100  # decisions in a rollout; the second nearly always ends
_MOST_MOVES, _PLAUSIBLE = 8, 3.0  # how far below the best logit each doubling of the budget reaches
_FULL_BUDGET, _HALVING = 6, 2.5  # up to this stock, and how many more cards halve the budget
_LEAST_BUDGET, _FIRST_ROLLOUTS = 300, 48
_STEP = 50.0  # logits for a unit of payoff in one world
_KEPT = 0.7  # of a round's weight, at each later round, whose rollouts play better
_DRIFT = 0.15  # the payoff by which a move may yet gain on the best, with all the budget left
_MOST_PASTS = 1024  # imagined games, for judging who holds what
# Among moves of equal proven value, plain rollouts look for traps: where the policy goes wrong.
_TRAP_STEP, _TRAP_DEPTH, _TRAP_DEPTH_PER_SEAT = 2.5, 24, 8


class _Verdict(NamedTuple):
    actions: Array
    logits: Array  # a move that is not listed has no weight
    sampled: bool = False  # whether to draw a move, in place of taking the best


class Search(BatchedAgent):
    """Improves on a policy by looking ahead.

    Args:
        policy: a trained agent, or any with `policy(view)`. It is not changed.
        budget: about the most positions that the policy is asked about for a move.
        seed: for the imagined deals and the rollouts.
    """

    name = "search"
    slow = has_policy = True

    def __init__(self, policy: Agent, budget: int = 6400, seed: int | None = 0) -> None:
        self.budget = whole_number("budget", budget, 100, 100_000)
        self.nodes = 16 * self.budget  # for the solver
        self._prior = prior = adapt(policy).as_policy()
        prior.temperature = prior.temperature or 1.0  # or all rollouts of a world would agree
        self.checksum, self.built_in = prior.checksum, prior.built_in
        super().__init__(seed)

    @property
    def prior(self) -> BatchedAgent:
        return self._prior

    def reset(self, seed: int | None) -> None:
        super().reset(seed)
        self.prior.reset(stream(seed, "prior"))

    def copy(self) -> Self:
        copied = super().copy()
        copied._prior = self.prior.copy()  # noqa: SLF001
        return copied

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
        return self.evaluate([view])[0][0]

    def evaluate(self, views: Views | list[View]) -> tuple[Array, Array]:
        views = to_move(views)
        weights = np.zeros((len(views), 3 * views.deck_size + 3))
        for row, (actions, logits, _) in enumerate(map(self._think, self._one_by_one(views))):
            weights[row, actions] = softmax(logits)
        return weights, np.zeros(len(views), np.float32)

    def _choose(self, views: Views) -> Array:
        chosen = [
            self._random.choice(actions, p=softmax(logits)) if sampled else actions[logits.argmax()]
            for actions, logits, sampled in map(self._think, self._one_by_one(views))
        ]
        return np.array(chosen)

    def _think(self, single: Views) -> _Verdict:
        view, (chances, values) = single[0], self.prior.evaluate(single)
        logits = np.log(chances[0].astype(np.float64) + 1e-30)
        actions = np.array(sorted(legal_ids(view.kernel_state), key=lambda action: -logits[action]))
        budget = self.budget * _share_of_budget(view, values * self.prior.has_values)
        if len(actions) > 1 and is_open(view.kernel_state):
            return self._finish(view, actions, logits, budget)
        return _Verdict(actions, self._improved(view, actions, logits[actions], budget))

    def _improved(self, view: View, actions: Array, logits: Array, budget: float) -> Array:
        """The logits of these moves, the likeliest first, with what rollouts show each to gain.

        The moves are played out in ever more worlds, and each is dropped as it falls behind.
        """
        reach = _PLAUSIBLE * np.log2(1 + budget / 50)
        tried = np.flatnonzero(logits >= logits[0] - reach)[:_MOST_MOVES]
        if len(tried) == 1 or budget < min(_LEAST_BUDGET, self.budget / 4):
            return logits
        depth = view.rules.players * (_DEPTH_PER_SEAT if self.prior.has_values else _WITHOUT_VALUES)
        tree = Tree(with_frozen_weights(self.prior), view, depth, int(budget))
        odds = self._holding_odds(view)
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

    def _holding_odds(self, view: View) -> Array:
        if is_open(view.kernel_state):
            return NO_EVIDENCE
        if isinstance(self.prior, Policy) and self.prior.has_critic:
            return self.prior.rival_odds(view)
        pasts = min(max(self.budget // 40, 4), _MOST_PASTS)
        return holding_odds(self.prior, view, pasts, self._next_key())

    def _finish(self, view: View, actions: Array, logits: Array, budget: float) -> _Verdict:
        """Proven wins, or else what fares best against the policy without being a proven loss."""
        state = open_cards(view.kernel_state)
        values = self._proven_values(state, actions)
        if "win" in values:  # at random, since a fixed choice among wins could go round and round
            wins = actions[values == "win"]
            return _Verdict(wins, np.log(np.exp(logits[wins]) + 0.05), sampled=True)
        if "unknown" in values:  # one hard move may have used up the nodes before an easy win
            solver = Solver(self.nodes)
            if solver.value(state, state["to_move"]) == "win":
                return _Verdict(np.array([solver.best_action(state)]), np.zeros(1))
        actions = actions if (values == "loss").all() else actions[values != "loss"]
        if len(actions) == 1:
            return _Verdict(actions, np.zeros(1))
        if "unknown" in values:
            return _Verdict(actions, self._improved(view, actions, logits[actions], budget))
        return _Verdict(actions, logits[actions] + self._traps(view, state, actions))

    def _proven_values(self, state: Row, actions: Array) -> Array:
        """With a short look of its own at each move that a harder one has left no nodes for."""
        solver, short_look = Solver(self.nodes), max(self.nodes // (4 * len(actions)), 1)
        values = np.array([solver.move_value(state, action) for action in actions])
        for index in np.flatnonzero(values == "unknown")[1:]:
            values[index] = Solver(short_look).move_value(state, actions[index])
        return values

    def _traps(self, view: View, state: Row, actions: Array) -> Array:
        """In logits, what each move gains over the others if the policy plays on."""
        worlds = from_bytes(state.tobytes() * max(self.budget // 160 // len(actions), 1))
        depth = max(_TRAP_DEPTH, _TRAP_DEPTH_PER_SEAT * view.rules.players)
        policy = with_frozen_weights(self.prior)
        if policy.has_values:
            totals = lambda_returns(policy, view, worlds, actions, depth).sum(1)
        else:
            totals = rollout_payoffs(policy, view, worlds, actions, TO_THE_END).sum(1)
        return _TRAP_STEP * (totals - totals.mean())


def _share_of_budget(view: View, values: Array) -> float:
    """Less far from the end, and less in a game that the mover's value shows nearly decided."""
    chance = float(durak_chance(view.kernel_state, values)[0])
    # The odds of losing, scaled so that an even game gives 1:1.
    lose, escape = chance * (sides(view.kernel_state) - 1), 1 - chance
    doubt = 2 * (lose * escape) ** 0.5 / (lose + escape)
    return 0.5 ** (max(view.stock_size - _FULL_BUDGET, 0) / _HALVING) * doubt


def _margins(differences: Array, weights: Array, left: float) -> Array:
    """The logits that each move may lie behind by luck, or make up as the tree learns."""
    luck = np.sqrt(differences.var(1) * (weights @ weights) + 0.5)  # a few worlds may all agree
    return _STEP * (luck + _DRIFT * weights.sum() * left**2)
