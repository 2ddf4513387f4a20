"""Advice on one position."""

import dataclasses
from typing import Any

import numpy as np

from durak_agents.bots.tactician import Tactician
from durak_agents.registry import AgentLike, agent_for, built_in
from durak_agents.search.beliefs import sample_worlds
from durak_agents.search.rollouts import TO_THE_END, rollout_payoffs
from durak_agents.search.solver import (
    WORTH,
    Solver,
    best_first,
    check_unfinished,
    is_endgame,
    open_cards,
)
from durak_env.batch.batched import BatchedAgent
from durak_env.core.jit import Array
from durak_env.core.payoff import durak_chance, escape_payoff
from durak_env.game.game import Game
from durak_env.game.view import View
from durak_env.notation.moves import Move
from durak_env.notation.rules import Rules
from durak_env.util.seeds import stream

_WORLDS = 400
_PLAIN_WORLDS = 100  # for a user's policy, which is asked one view at a time
_NODES = 2_000_000
_CLEAR = 2.5  # standard errors


@dataclasses.dataclass(frozen=True, repr=False)
class Hint:
    """What `hint` returns: the mover's legal moves, ranked."""

    seat: int
    moves: dict[Move, float | None]  #: the policy's probabilities, or None if there is no policy
    durak_chance: dict[Move, float]  #: after each move, if the policy plays all seats from there
    solved: dict[Move, str]  #: in a two-player endgame: the exact values
    best: Move  #: the first of `moves`, unless the rollouts clearly favour another as sound

    def to_dict(self) -> dict[str, Any]:
        return dataclasses.asdict(self)

    def __repr__(self) -> str:
        has_policy = None not in self.moves.values()
        rows = [(f"seat {self.seat} to move", "probability", "chance of durak", "best play")]
        for move, probability in self.moves.items():
            chance, value = self.durak_chance[move], self.solved.get(move, "")
            rows.append((f"  {move}", f"{probability or 0:.1%}", f"{chance:.0%}", value))
        form = "{0:14}" + ("  {1:>11}" if has_policy else "") + "  {2:>15}"
        form += "  {3}" if self.solved else ""
        lines = [form.format(*row).rstrip() for row in rows]
        if self.best != (first := next(iter(self.moves))):
            lines.append(f"Play {self.best}: it does clearly better than {first} in the rollouts.")
        if not has_policy:
            exact = all(self.solved.get(move) in WORTH for move in self.moves)
            source = "best play" if exact else "tactician playing all seats"
            lines.append(f"No shipped policy plays these rules; the chances are from {source}.")
        return "\n".join(lines)


def hint(position: Game | View, agent: AgentLike | None = None, seed: int = 0) -> Hint:
    """Rank the moves of the seat to move, from what that seat knows.

    Args:
        position: a game or a view, as from `load_position`.
        agent: any agent with `policy(view)`, or its spec. The default is `ppo` where it can play.
            Elsewhere there are no probabilities, and the solver and `tactician` rank the moves.
        seed: fixes the sampled deals of the unseen cards.
    """
    check_unfinished(position)
    view = position.view(position.to_move or 0) if isinstance(position, Game) else position
    policy = _adviser(agent, view.rules)
    if policy is None:
        return _without_policy(view, seed)
    probabilities = policy.evaluate([view])[0][0]
    likely = {move: probabilities[view.rules.action_id(move)].item() for move in view.legal_moves()}
    moves = sorted(likely, key=lambda move: -likely[move])
    solved = _solved(view, moves)
    moves = best_first(solved) or moves

    policy = policy.prior.copy()
    # Greedy play would make every rollout of an endgame the same.
    policy.temperature = policy.temperature or 1.0
    payoffs = _payoffs(policy, view, moves, seed)
    gains = payoffs - payoffs[0]
    sure_gains = gains.mean(1) - _CLEAR * gains.std(1) / payoffs.shape[1] ** 0.5
    sound = [solved.get(move) == solved.get(moves[0]) for move in moves]
    chances = durak_chance(view.kernel_state, payoffs.mean(1))
    return Hint(
        view.seat,
        {move: likely[move] for move in moves},
        dict(zip(moves, chances.tolist(), strict=True)),
        solved,
        best=moves[np.where(sound, sure_gains, 0).argmax()],
    )


def _adviser(agent: AgentLike | None, rules: Rules) -> BatchedAgent | None:
    if agent is not None:
        return agent_for(agent, rules).as_policy()
    shipped = built_in("ppo")
    try:
        shipped.check_rules(rules)
    except ValueError:
        return None
    return shipped


def _without_policy(view: View, seed: int) -> Hint:
    moves, state = view.legal_moves(), view.kernel_state
    solved = _solved(view, moves)
    exact = {"loss": -1.0, "draw": 0.0, "win": escape_payoff(state)}
    payoffs = {move: exact[value] for move, value in solved.items() if value in exact}
    if unsettled := [move for move in moves if move not in payoffs]:
        payoffs |= zip(unsettled, _payoffs(Tactician(), view, unsettled, seed).mean(1), strict=True)
    moves.sort(key=lambda move: -payoffs[move])
    moves = best_first({move: solved[move] for move in moves}) if solved else moves
    chances = durak_chance(state, np.array([payoffs[move] for move in moves]))
    by_move = dict(zip(moves, chances.tolist(), strict=True))
    return Hint(view.seat, dict.fromkeys(moves), by_move, solved, best=moves[0])


def _solved(view: View, moves: list[Move]) -> dict[Move, str]:
    """Each move's exact value, in an endgame."""
    if not is_endgame(view.kernel_state):
        return {}
    solver, state = Solver(_NODES), open_cards(view.kernel_state)
    return {move: solver.move_value(state, view.rules.action_id(move)) for move in moves}


def _payoffs(policy: BatchedAgent, view: View, moves: list[Move], seed: int) -> Array:
    """(moves, worlds), when `policy` plays all seats to the end."""
    policy.reset(seed)
    count = _PLAIN_WORLDS if policy.slow else _WORLDS
    worlds = sample_worlds(view.kernel_state, count, stream(seed, "hint"))
    actions = np.array([view.rules.action_id(move) for move in moves])
    return rollout_payoffs(policy, view, worlds, actions, TO_THE_END)
