"""Advice on one position."""

import dataclasses
from typing import Any

import numpy as np

from durak_agents.arena.lineup import Entrant
from durak_agents.exact.solver import Solver, best_first, check_unfinished, is_endgame, open_cards
from durak_agents.search.beliefs import sample_worlds
from durak_agents.search.rollouts import TO_THE_END, rollout_payoffs
from durak_env.batch.guide import PlainPolicy, guide_of
from durak_env.core.payoff import durak_chance
from durak_env.game.game import Game
from durak_env.game.view import View
from durak_env.notation.moves import Move
from durak_env.util.seeds import stream

_WORLDS = 400
_PLAIN_WORLDS = 100  # for a user's policy, which is asked one view at a time
_NODES = 2_000_000
_CLEAR = 2.5  # standard errors


@dataclasses.dataclass(frozen=True, repr=False)
class Hint:
    """What `hint` returns: the mover's legal moves, ranked."""

    seat: int
    moves: dict[Move, float]  # the policy's probabilities, the most likely first unless `solved`
    durak_chance: dict[Move, float]  # after each move, if the policy plays all seats from there
    solved: dict[Move, str]  # in a two-player endgame: the exact values
    best: Move  # the first of `moves`, unless the rollouts clearly favour another as sound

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
        if self.best != (first := next(iter(self.moves))):
            lines.append(f"Play {self.best}: it does clearly better than {first} in the rollouts.")
        return "\n".join(lines)


def hint(position: Game | View, agent: Any = "ppo", seed: int = 0) -> Hint:
    """Rank the moves of the seat to move, from what that seat knows.

    `agent` is any agent with `policy(view)`, or its spec.
    """
    check_unfinished(position)
    view = position.view(position.to_move or 0) if isinstance(position, Game) else position
    entrant, rules = Entrant.of(agent, view.rules), view.rules
    policy = guide_of(entrant.instance(), entrant.name)
    probabilities = policy.evaluate([view])[0][0]
    moves = sorted(view.legal_moves(), key=lambda move: -probabilities[rules.action_id(move)])
    solved = {}
    if is_endgame(view.kernel_state):
        solver, state = Solver(_NODES), open_cards(view.kernel_state)
        solved = {move: solver.move_value(state, rules.action_id(move)) for move in moves}
        moves = best_first(solved)
    actions = np.array([rules.action_id(move) for move in moves])

    # Greedy play would make every rollout of an endgame the same.
    policy.temperature = policy.temperature or 1.0
    policy.reset(seed)
    count = _PLAIN_WORLDS if isinstance(policy, PlainPolicy) else _WORLDS
    worlds = sample_worlds(view.kernel_state, count, stream(seed, "hint"))
    payoffs = rollout_payoffs(policy, view, worlds, actions, TO_THE_END)
    gains = payoffs - payoffs[0]
    sure_gains = gains.mean(1) - _CLEAR * gains.std(1) / count**0.5
    sound = [solved.get(move) == solved.get(moves[0]) for move in moves]
    chances = durak_chance(view.kernel_state, payoffs.mean(1))
    return Hint(
        view.seat,
        dict(zip(moves, probabilities[actions].tolist(), strict=True)),
        dict(zip(moves, chances.tolist(), strict=True)),
        solved,
        best=moves[np.where(sound, sure_gains, 0).argmax()],
    )
