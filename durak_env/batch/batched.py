"""The base of the built-in agents, and the one that plays at random."""

import abc
import copy
from typing import Self

import numpy as np

from durak_env.batch.views import Views
from durak_env.core.chance import below
from durak_env.core.jit import Array, kernel
from durak_env.core.legal import legal_actions
from durak_env.core.state import States
from durak_env.game.states import scratch
from durak_env.game.view import View
from durak_env.notation.moves import Move
from durak_env.util.seeds import stream


class BatchedAgent(abc.ABC):
    """An agent that decides for many views at once, and whose only memory is a random stream."""

    name: str
    checksum = ""  # of the file that its play comes from, if any
    slow = False  # whether a move takes so long that work should be shared out in small pieces

    def __init__(self, seed: int | None = 0) -> None:
        self.reset(seed)

    @abc.abstractmethod
    def _choose(self, views: Views) -> Array:
        """An action id for each view, all of which are to move."""

    def reset(self, seed: int | None) -> None:
        self._random = np.random.default_rng(stream(seed, "agent"))
        self._unused = self._random.bit_generator.state

    def has_drawn(self) -> bool:
        """Whether it has used its random stream since `reset`."""
        return self._random.bit_generator.state != self._unused

    def act(self, view: View) -> Move:
        return view.rules.moves[self.act_batch([view])[0]]

    def act_batch(self, views: Views | list[View]) -> Array:
        joined = to_move(views)
        return self._choose(joined) if len(joined) else np.zeros(0, np.int64)

    def twin(self) -> Self:
        """A copy that another thread can `reset` and use."""
        return copy.copy(self)

    def _next_key(self) -> int:
        """A fresh stream of random numbers for a kernel."""
        return int(self._random.integers(2**63))

    def __repr__(self) -> str:
        return f"<agent {self.name}>"


def to_move(views: Views | list[View]) -> Views:
    """The views as one batch, if each one's seat is to move."""
    joined = Views.of(views)
    if (joined.states["viewer"] != joined.states["to_move"]).any():
        raise ValueError("an agent needs the view of the seat to move, in a game that is not over")
    return joined


class RandomAgent(BatchedAgent):
    """Every legal move is equally likely."""

    name = "random"

    def _choose(self, views: Views) -> Array:
        actions = np.empty(len(views), np.int64)
        _choose_at_random(views.states, self._next_key(), scratch(), actions)
        return actions


@kernel
def _choose_at_random(views: States, key: int, legal: Array, out: Array) -> None:
    for row in range(len(views)):
        out[row] = legal[below(legal_actions(views[row], legal), key, row)]
