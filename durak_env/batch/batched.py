"""The one interface through which every tool uses an agent, and the agent that plays at random."""

import abc
import collections
import copy
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

import numpy as np

from durak_env.batch.views import Views
from durak_env.core.chance import below
from durak_env.core.jit import Array, kernel
from durak_env.core.legal import legal_actions
from durak_env.core.state import States
from durak_env.game.states import scratch
from durak_env.game.view import View
from durak_env.notation.moves import Move
from durak_env.notation.rules import Rules
from durak_env.util.seeds import stream


class Failure(ValueError):
    """An agent gave no legal move. `row` is the view at fault, if that is known."""

    CAUSES = ("error", "illegal", "exit", "crash", "timeout")

    def __init__(self, message: str, cause: str = "error", row: int | None = None) -> None:
        super().__init__(message)
        self.cause, self.row = cause, row


class Outage(ConnectionError):
    """A service behind an agent cannot be used. That stops a match, and is nobody's loss."""


class Traits(NamedTuple):
    """What a best response may assume of an agent's play. The defaults are always safe."""

    manner: str = ""  # how it picks from `evaluate`, in words; empty if that is not how it plays
    samples_after: float = math.inf  # bouts, after which it samples at any temperature
    uniform: bool = False  # whether every legal move is equally likely
    reads_suits: bool = True  # the names of the plain suits, or which cards are known to all
    reads_layout: bool = True  # its seat's number, or the order of the table's cards
    reads_history_in_endgames: bool = True  # if it `reads_history`: also once no card is hidden


class BatchedAgent(abc.ABC):
    """An agent that decides for many views at once. `adapt` makes one of a user's object.

    A subclass writes `_choose`, and says with the attributes what else it can do.
    """

    name: str
    checksum = ""  # of the file that its play comes from, if any
    built_in = True  # if not, it runs a user's code, which need not be safe for threads
    slow = False  # whether a move takes so long that work should be shared out in small pieces
    at_once = 0  # if it waits for a server: about how many games it should be asked at a time
    has_policy = False  # whether `evaluate` weighs the moves, and does not merely name one
    has_values = False  # whether the values from `evaluate` and `decide` are expected payoffs
    temperature = 0.0  # above 0 if it draws its moves from `evaluate`

    def __init__(self, seed: int | None = 0) -> None:
        self.counts: collections.Counter[str] = collections.Counter()  # for a match to report
        self.fallbacks: set[int] = set()  # the `turns` at which a random move stood in for its own
        self.reset(seed)

    @property
    def reads_history(self) -> bool:
        """Whether equal states may get different answers, for the moves that led to them."""
        return True

    @property
    def traits(self) -> Traits:
        return Traits()

    @property
    def members(self) -> Sequence[tuple["BatchedAgent", float]]:
        """The agents of which it draws one for each game, with their chances."""
        return [(self, 1.0)]

    @property
    def prior(self) -> "BatchedAgent":
        """The quick policy under a search. Any other agent is its own."""
        return self

    def check_rules(self, rules: Rules) -> None:  # noqa: B027 (most play at any table)
        """Raise ValueError for a table at which it cannot play.

        Args:
            rules: of that table
        """

    def reset(self, seed: int | None) -> None:
        """Forget all games, and start its random stream afresh.

        Args:
            seed: of the stream
        """
        self._random = np.random.default_rng(stream(seed, "agent"))
        self._unused = self._random.bit_generator.state
        self._turns_key = stream(seed, "turns")

    def reseed(self, seed: int) -> None:
        """As `reset`, but in the middle of games, which it goes on remembering."""
        self.reset(seed)

    def used_randomness(self) -> bool:
        """Whether its moves since `reset` may have depended on the seed."""
        return self._random.bit_generator.state != self._unused

    def copy(self) -> Self:
        """A copy to `reset` and use elsewhere. If `built_in`, that may be in another thread."""
        copied = copy.copy(self)
        copied.counts, copied.fallbacks = collections.Counter(), set()
        return copied

    def deep_copy(self) -> Self:
        """A copy that shares not even a user's object with it, as a team-mate must not."""
        return self.copy()

    def as_policy(self) -> "BatchedAgent":
        """A copy that plays as `evaluate` says, for hints and rollouts."""
        if not self.has_policy:
            advice = "use ppo, a run, or an agent with one"
            raise ValueError(f"{self.name} has no method policy(view); {advice}")
        return self.copy()

    def act(self, view: View) -> Move:
        """Choose a move.

        Args:
            view: what the seat to move knows
        """
        return view.rules.moves[self.act_batch([view])[0]]

    def act_batch(self, views: Views | list[View]) -> Array:
        """Choose an action id for each view.

        Args:
            views: a `Views` or a list of views, each of a seat that is to move
        """
        joined = to_move(views)
        return self._choose(joined) if len(joined) else np.zeros(0, np.int64)

    def act_in(self, views: Views, slots: Array, serials: Array) -> Array:
        """As `act_batch`, for an agent that may need to tell games apart.

        Args:
            views: of the seats to move.
            slots: the place of each view's game in its batch.
            serials: each game's number. A new one in a slot means that the old game is over.
        """
        return self.act_batch(views)

    def evaluate(self, views: Views | list[View]) -> tuple[Array, Array]:
        """How it weighs the moves (views, actions), and the movers' expected payoffs (views,)."""
        views = to_move(views)
        return certain(self._choose(views), views), np.zeros(len(views), np.float32)

    def decide(self, views: Views) -> tuple[Array, Array]:
        """An action id and the mover's expected payoff for each view."""
        return self._choose(views), np.zeros(len(views), np.float32)

    @abc.abstractmethod
    def _choose(self, views: Views) -> Array:
        """An action id for each view, all of which are to move."""

    def _next_key(self) -> int:
        """A fresh stream of random numbers for a kernel."""
        return int(self._random.integers(2**63))

    def _draws(self, views: Views) -> tuple[int, Array]:
        """A stream of random numbers, and for each view the index of its draw in that stream.

        In a match, a turn's draw does not depend on which other games are being played.
        """
        if views.turns is None:
            return self._next_key(), np.arange(len(views))
        return self._turns_key, views.turns

    def _one_by_one(self, views: Views) -> Iterator[Views]:
        """Each view as a batch of its own. In a match, the agent is `reset` by that turn's draw."""
        key = self._turns_key
        for row in range(len(views)):
            if views.turns is not None:
                self.reset(stream(key, views.turns[row]))
                self._turns_key = key
            yield views[row : row + 1]

    def __repr__(self) -> str:
        return f"<agent {self.name}>"


def to_move(views: Views | list[View]) -> Views:
    """The views as one batch, if each one's seat is to move."""
    joined = Views.of(views)
    if joined.states["viewer"].tobytes() != joined.states["to_move"].tobytes():  # quicker than !=
        raise ValueError("an agent needs the view of the seat to move, in a game that is not over")
    return joined


def certain(actions: Array, views: Views) -> Array:
    """(views, actions): a probability of 1 for each of these action ids."""
    return np.eye(3 * views.deck_size + 3)[actions]


class RandomAgent(BatchedAgent):
    """Every legal move is equally likely."""

    name, temperature, reads_history = "random", 1.0, False
    traits = Traits(
        "uniform over the legal moves", uniform=True, reads_suits=False, reads_layout=False
    )

    def evaluate(self, views: Views | list[View]) -> tuple[Array, Array]:
        legal = to_move(views).action_mask()
        return legal / legal.sum(1, keepdims=True), np.zeros(len(legal), np.float32)

    def _choose(self, views: Views) -> Array:
        actions = np.empty(len(views), np.int64)
        _choose_at_random(views.states, *self._draws(views), scratch(), actions)
        return actions


@kernel
def _choose_at_random(views: States, key: int, draws: Array, legal: Array, out: Array) -> None:
    for row in range(len(views)):
        out[row] = legal[below(legal_actions(views[row], legal), key, draws[row])]
