"""Advice on one position."""

import dataclasses
from typing import Any

import numpy as np

from durak_agents.arena.lineup import Entrant
from durak_agents.ppo.policy import Policy
from durak_agents.search.beliefs import sample_worlds
from durak_agents.search.rollouts import durak_chance, rollout_payoffs
from durak_agents.search.solver import Solver, best_first, is_endgame, open_cards
from durak_env.game import Game
from durak_env.moves import Move
from durak_env.seeds import stream
from durak_env.view import View

_WORLDS = 400
_DEPTH = 100  # enough to finish almost every game
_NODES = 2_000_000


@dataclasses.dataclass(frozen=True, repr=False)
class Hint:
    seat: int
    moves: dict[Move, float]  # the policy's probabilities, the most likely first unless `solved`
    durak_chance: dict[Move, float]  # after each move, if the policy plays all seats from there
    solved: dict[Move, str]  # in a two-player endgame: the exact values

    def to_dict(self) -> dict[str, Any]:
        return dataclasses.asdict(self)

    def __repr__(self) -> str:
        lines = [
            f"seat {self.seat} to move  probability  chance of durak"
            + "  best play" * bool(self.solved)
        ]
        for move, probability in self.moves.items():
            chance, value = self.durak_chance[move], self.solved.get(move, "")
            lines.append(f"  {move:12} {probability:12.1%} {chance:16.0%}  {value}".rstrip())
        return "\n".join(lines)


def hint(position: Game | View, agent: Any = "ppo", seed: int = 0) -> Hint:
    """Rank the moves of the seat to move, from what that seat knows. `agent` is a trained one."""
    if position.to_move is None:
        raise ValueError(f"the game is over: {position.ending()}")
    view = position.view(position.to_move) if isinstance(position, Game) else position
    policy, rules = Entrant.of(agent, view.rules).agent, view.rules
    if not isinstance(policy, Policy):
        raise ValueError(
            f"hints come from a trained policy, such as ppo or a run, not from {agent}"
        )
    probabilities = policy.policy(view)
    moves = sorted(view.legal_moves(), key=lambda move: -probabilities[rules.action_id(move)])
    actions = np.array([rules.action_id(move) for move in moves])

    sampler = policy.twin()  # greedy play would make every rollout of an endgame the same
    sampler.temperature = policy.temperature or 1.0
    sampler.reset(seed)
    worlds = sample_worlds(view._state, _WORLDS, stream(seed, "hint"))
    payoffs = rollout_payoffs(sampler, worlds, actions, _DEPTH)
    chances = dict(zip(moves, durak_chance(payoffs.mean(1), rules.players).tolist(), strict=True))
    solved = {}
    if is_endgame(view._state):
        solver, state = Solver(_NODES), open_cards(view._state)
        solved = {rules.moves[action]: solver.move_value(state, action) for action in actions}
        moves = best_first(solved)
    ranked = {move: float(probabilities[rules.action_id(move)]) for move in moves}
    return Hint(view.seat, ranked, chances, solved)
