"""What a seat may know: of one game, or of many at once."""

import functools
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, overload

import numpy as np

from durak_env.core import batch
from durak_env.core.hidden import redeal, unseen
from durak_env.core.jit import Array
from durak_env.core.log import EMPTY, append, read
from durak_env.core.observe import mask_actions, observe
from durak_env.core.state import STATE
from durak_env.game.observation import observation_size
from durak_env.game.position import Position
from durak_env.game.public import History, Public
from durak_env.game.states import Row, copy_of, from_bytes, rules_of, scratch
from durak_env.notation.cards import CARDS, Card, from_set
from durak_env.notation.moves import IllegalMove, Move
from durak_env.notation.rules import AnyMove, Rules
from durak_env.util.seeds import stream

if TYPE_CHECKING:
    from durak_env.game.game import Game


class View(Public):
    """One seat's knowledge of a game at one moment. It holds nothing hidden and never changes."""

    __slots__ = ("_history",)

    def __init__(self, rules: Rules, state: Row, history: History | Callable[[], History]) -> None:
        self._rules, self._state, self._history = rules, state, history

    @property
    def seat(self) -> int:
        return int(self._state["viewer"])

    @property
    def hand(self) -> tuple[Card, ...]:
        return from_set(self._state["hands"][self.seat])

    @property
    def unseen(self) -> tuple[Card, ...]:
        """The cards that may be in the stock or in other hands."""
        return from_set(unseen(self._state))

    @property
    def history(self) -> History:
        if callable(self._history):
            self._history = self._history()
        return self._history

    def legal_moves(self) -> list[Move]:
        """None unless it is this seat's turn."""
        return super().legal_moves() if self.seat == self.to_move else []

    def refusal(self, move: AnyMove) -> IllegalMove | None:
        refusal = super().refusal(move)
        if self.to_move in (None, self.seat):
            return refusal
        return IllegalMove(f"it is seat {self.to_move}'s turn", "wrong_role")

    def action_mask(self) -> Array:
        mask = np.empty(len(self.rules.moves), np.int8)
        mask_actions(self._state, scratch(), mask)
        return mask

    def observation(self) -> Array:
        observation = np.empty(observation_size(self.rules.deck_size), np.float32)
        observe(self._state, observation)
        return observation

    def sample_world(self, seed: int | None = None) -> "Game":
        """A game that looks the same from this seat, with the unseen cards dealt uniformly."""
        from durak_env.game.game import Game

        if self.over:
            raise ValueError("the game is over, so there is no world to play on in")
        world = copy_of(self._state)
        redeal(world, stream(seed, "world"), scratch())

        # Cards laid in this bout go back to their hands, to be laid again by the position's moves.
        hands = [list(from_set(hand)) for hand in world["hands"][: self.rules.players]]
        earlier, laid = len(self.history), 0
        while laid < len(self.attacks) + len(self.beats):
            earlier -= 1
            seat, move = self.history[earlier]
            if move.card:
                hands[seat].append(move.card)
                laid += 1
        position = Position(
            hands=tuple(map(tuple, hands)),
            stock=tuple(CARDS[card] for card in world["stock"][: self.stock_size][::-1]),
            trump=self.trump,
            leader=int(world["opener"]),
            bouts_played=self.bouts_played,
            known=from_set(world["known"]),
            moves=tuple(move for _, move in self.history[earlier:]),
        )
        return Game._begin(self.rules, position, self.history[:earlier])

    def __reduce__(self) -> tuple[Any, ...]:
        return View, (self.rules, self._state, self.history)


class Views:
    """A sequence of views for `act_batch`, with their observations and masks as single arrays.

    `states` is for kernels: the censored states, whose fields may change between releases.
    """

    def __init__(self, states: Array, histories: Callable[[], tuple[Array, Array]]) -> None:
        self.states = states
        self._histories = histories  # a move log and each view's head in it, made on demand

    @classmethod
    def of(cls, views: "Views | list[View]") -> "Views":
        """Views as they are, or a list of them joined into one batch."""
        if isinstance(views, Views):
            return views
        for view in views:
            if not isinstance(view, View):
                kind = type(view).__name__
                raise ValueError(f"expected a View, as from game.view(game.to_move), not a {kind}")
        if len({view.rules.deck_size for view in views}) > 1:
            raise ValueError("the views of one batch must have one deck size")
        states = from_bytes(b"".join(view._state.tobytes() for view in views))
        return cls(states, functools.cache(functools.partial(_log_of, list(views))))

    @classmethod
    def without_history(cls, states: Array) -> "Views":
        return cls(states, lambda: (np.zeros(1, np.int64), np.full(len(states), EMPTY)))

    def __len__(self) -> int:
        return len(self.states)

    @overload
    def __getitem__(self, index: int) -> View: ...
    @overload
    def __getitem__(self, index: slice | Array) -> "Views": ...
    def __getitem__(self, index: int | slice | Array) -> "View | Views":
        log, heads = self._histories()
        if not isinstance(index, int | np.integer):
            states = self.states.view(f"V{STATE.itemsize}")[index].copy().view(STATE)
            chosen = heads[index].copy()
            return Views(states, lambda: (log, chosen))
        state = copy_of(self.states[index])
        rules = rules_of(state)
        history = functools.partial(read_history, rules, log, heads[index])
        return View(rules, state, history)

    def __iter__(self) -> Iterator[View]:
        return (self[index] for index in range(len(self)))

    @property
    def deck_size(self) -> int:
        return int(self.states[0]["deck_size"]) if len(self) else 0

    def observation(self) -> Array:
        """(views, observation size) float32."""
        observations = np.empty((len(self), observation_size(self.deck_size)), np.float32)
        batch.write_observations(self.states, observations)
        return observations

    def action_mask(self) -> Array:
        """(views, actions) int8."""
        masks = np.empty((len(self), 3 * self.deck_size + 3), np.int8)
        batch.write_masks(self.states, scratch(), masks)
        return masks

    def history(self, length: int) -> Array:
        """(views, length, 2): the last (relative seat, action id) pairs, as in `Step.history`."""
        histories = np.empty((len(self), length, 2), np.int64)
        batch.write_histories(self.states, *self._histories(), histories)
        return histories


def _log_of(views: list[View]) -> tuple[Array, Array]:
    log = np.zeros(1 + sum(len(view.history) for view in views), np.int64)
    heads = np.full(len(views), EMPTY)
    for row, view in enumerate(views):
        for seat, move in view.history:
            heads[row] = append(log, heads[row], seat, view.rules.action_id(move))
    return log, heads


def read_history(rules: Rules, log: Array, head: int) -> History:
    moves = []
    while head != EMPTY:
        head, seat, action = read(log, head)
        moves.append((seat, rules.moves[action]))
    return tuple(reversed(moves))
