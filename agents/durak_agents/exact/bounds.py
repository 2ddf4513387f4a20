"""The least and the most that a seat can get from an endgame, whoever the other player is.

Unlike the solver's values, these count the bouts that are left before `max_bouts`.
"""

from typing import Any, TypeAlias

import numpy as np

from durak_agents.exact.memo import CEILING, LARGEST_DECK, Memo, find
from durak_env.core.jit import kernel
from durak_env.core.legal import NO_ACTION, forced_action, legal_actions
from durak_env.core.payoff import points
from durak_env.core.play import play
from durak_env.core.state import OVER, State, States

Frames: TypeAlias = Any  # an array of FRAME: one for each position on a depth-first search's path
FRAME = np.dtype(
    [
        *((name, np.int64) for name in ("slot", "check", "options", "tried", "head", "moves")),
        *((name, np.float64) for name in ("value", "ceiling")),
        ("actions", np.int16, LARGEST_DECK),
        ("chances", np.float64, LARGEST_DECK),
    ]
)


@kernel
def bound(
    state: State, seat: int, question: int, memo: Memo, path: States, frames: Frames
) -> tuple[float, int]:
    """The seat's payoff if the other plays perfectly (FLOOR) or to lose (CEILING), and the work."""
    path[0] = state
    depth, work = 0, 0
    while True:
        node, frame, work = path[depth], frames[depth], work + 1
        if node.phase == OVER:
            value = float(points(node, seat, node.durak))
        else:
            frame.slot, frame.check = find(memo, node, seat, question)
            value = memo[frame.slot].value
            if memo[frame.slot].check != frame.check:
                frame.options, frame.tried = legal_actions(node, frame.actions), 0
                frame.ceiling = 1 if node.to_move == seat or question == CEILING else -1
                value = frame.value = -frame.ceiling
                depth += 1

        # Hand the value up, until a position has a move left that could improve on it.
        while True:
            depth -= 1
            if depth < 0:
                return value, work
            frame = frames[depth]
            if value * frame.ceiling > frame.value * frame.ceiling:
                frame.value = value
            if frame.value != frame.ceiling and frame.tried < frame.options:
                break
            value = frame.value
            memo[frame.slot].check, memo[frame.slot].value = frame.check, value

        helps = question == CEILING and path[depth].to_move != seat  # by taking or passing first
        action = frame.actions[frame.options - 1 - frame.tried if helps else frame.tried]
        frame.tried += 1
        path[depth + 1] = path[depth]
        depth += 1
        move: Any = np.int64(action)
        while move != NO_ACTION:
            play(path[depth], move)
            move = forced_action(path[depth])
