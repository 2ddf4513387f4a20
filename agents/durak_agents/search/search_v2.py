"""`search-v2`: a policy with thinking time, and the solver for endgames. Its play never changes.

The search is one damped policy update from rollouts, after Sokota et al., 2025 (arXiv 2511.07312).
"""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import softmax

from durak_agents.model import SHIPPED
from durak_agents.model.checkpoint import load_policy, shipped_policy
from durak_agents.model.policy import Policy
from durak_agents.search.beliefs import holding_odds, sample_worlds
from durak_agents.search.rollouts import TO_THE_END, lambda_returns, rollout_payoffs
from durak_agents.search.solver import MAX_NODES, Solver, is_endgame, open_cards
from durak_env.batch.agent import Agent, adapt
from durak_env.batch.batched import BatchedAgent, to_move
from durak_env.batch.views import Views
from durak_env.core.jit import Array
from durak_env.core.state import States
from durak_env.game.states import Row, from_bytes, legal_ids
from durak_env.game.view import View
from durak_env.notation.moves import Move
from durak_env.notation.rules import Rules
from durak_env.util.checks import whole_number
from durak_env.util.files import user_path
from durak_env.util.seeds import stream

_LEAST_DEPTH, _DEPTH_PER_SEAT = 24, 8  # at a large table, a seat's own values lie further apart
_MOST_MOVES, _PLAUSIBLE = 5, 7.0  # a move earns rollouts if its logit is this near the best
_FULL_BUDGET, _HALVING = 6, 2  # up to this stock, and how many more cards halve the budget
_STEP = 2.5  # logits for a unit of payoff in one world
_CLOSE = 0.75  # times the budget's root: about the logits that luck in a second round is worth
_MOST_PASTS = 1024  # imagined games, for judging who holds what


class _Verdict(NamedTuple):
    actions: Array
    scores: Array  # logits; a move that is not listed has no weight
    drawn: bool = False  # whether to draw a move, in place of taking the best


class SearchV2(BatchedAgent):
    """`rollouts` are shared among the policy's plausible moves; `nodes` is the solver's budget."""

    name = "search-v2"
    slow = has_policy = True
    manner = ""  # its policy(view) is itself the outcome of chance
    _is_solvable = staticmethod(is_endgame)

    def __init__(
        self,
        policy: Agent | str = "ppo-v2",
        rollouts: int = 192,
        depth: int | None = None,
        nodes: int = 100_000,
        network: str | None = None,
        seed: int | None = 0,
    ) -> None:
        self.nodes = whole_number("nodes", nodes, 1, MAX_NODES)
        self.rollouts = whole_number("rollouts", rollouts, 8, 100_000)
        self.depth = None if depth is None else whole_number("depth", depth, 1, 1000)
        self.under = _prior(policy, network)
        if not self.prior.has_values:
            if depth is not None:
                raise ValueError("depth= needs a trained policy, whose value head ends a rollout")
            self.depth = TO_THE_END
        self.prior.temperature = self.prior.temperature or 1.0  # or all rollouts of a world agree
        self.checksum, self.built_in = self.prior.checksum, self.prior.built_in
        super().__init__(seed)

    @property
    def prior(self) -> BatchedAgent:
        return self.under

    def reset(self, seed: int | None) -> None:
        super().reset(seed)
        self.prior.reset(stream(seed, "prior"))

    def copy(self) -> Self:
        copied = super().copy()
        copied.under = self.prior.copy()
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
        for view, logits, row in zip(views, self._logits(views), weights, strict=True):
            actions, scores, _ = self._think(view, logits)
            row[actions] = softmax(scores)
        return weights, np.zeros(len(views), np.float32)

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
        if len(actions) > 1 and self._is_solvable(view.kernel_state):
            return self._finish(view, actions, logits)
        return _Verdict(actions, self._improved(view, actions, logits[actions]))

    def _improved(self, view: View, actions: Array, logits: Array) -> Array:
        """The logits of these moves, the likeliest first, with what rollouts show each to gain."""
        # Far from the end, moves differ by less than a few rollouts can measure.
        budget = self.rollouts * 0.5 ** (max(view.stock_size - _FULL_BUDGET, 0) / _HALVING)
        tried = np.flatnonzero(logits >= logits[0] - _PLAUSIBLE)[:_MOST_MOVES]
        if len(tried) == 1 or budget < min(self.rollouts / 4, 64):
            return logits
        odds = self._odds(view)
        for _ in range(2):  # the second half of the budget goes to the moves that are still close
            count = max(int(budget / 2 / len(tried)), 1)
            worlds = sample_worlds(view.kernel_state, count, self._next_key(), odds)
            logits[tried] += self._evidence(view, worlds, actions[tried])
            tried = tried[logits[tried] >= logits.max() - _CLOSE * budget**0.5]
            if len(tried) == 1:
                break
        return logits

    def _odds(self, view: View) -> Array:
        if isinstance(self.prior, Policy) and self.prior.has_critic:
            return self.prior.rival_odds(view)
        pasts = min(self.rollouts // 2, _MOST_PASTS)
        return holding_odds(self.prior, view, pasts, self._next_key())

    def _evidence(self, view: View, worlds: States, actions: Array) -> Array:
        """In logits, with a mean of 0, so that no move that was left out can overtake the best."""
        returns = lambda_returns if self.prior.has_values else rollout_payoffs
        totals = returns(self.prior, view, worlds, actions, self._depth(view)).sum(1)
        return _STEP * (totals - totals.mean())

    def _depth(self, view: View) -> int:
        return self.depth or max(_LEAST_DEPTH, _DEPTH_PER_SEAT * view.rules.players)

    def _finish(self, view: View, actions: Array, logits: Array) -> _Verdict:
        """Proven wins, or else what fares best against the policy without being a proven loss."""
        state = open_cards(view.kernel_state)
        values = self._values(state, actions)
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
        scores = self._unsolved if "unknown" in values else self._tied
        return _Verdict(actions, scores(view, actions, logits[actions]))

    def _values(self, state: Row, actions: Array) -> Array:
        solver = Solver(self.nodes)
        return np.array([solver.move_value(state, action) for action in actions])

    def _unsolved(self, view: View, actions: Array, logits: Array) -> Array:
        """Scores for moves of an endgame that is too large for the solver."""
        return self._tied(view, actions, logits)

    def _tied(self, view: View, actions: Array, logits: Array) -> Array:
        """Scores for moves of an endgame that the solver does not tell apart."""
        count = max(self.rollouts // 8 // len(actions), 1)
        worlds = from_bytes(open_cards(view.kernel_state).tobytes() * count)
        return logits + self._evidence(view, worlds, actions)


def _prior(policy: Agent | str, network: str | None) -> BatchedAgent:
    word, path = str(policy).lower(), user_path(str(policy))
    is_agent = not isinstance(policy, str | int | float)
    if is_agent or word in SHIPPED:
        if network:
            raise ValueError("network= goes with a policy= that names your own checkpoint")
        return adapt(policy).as_policy() if is_agent else shipped_policy(word)
    if not path.exists():
        kinds = "ppo, a checkpoint, a run's folder, an .onnx file or module:Name"
        raise ValueError(f"policy must be {kinds}, not {policy}")
    return load_policy(path, network=network)
