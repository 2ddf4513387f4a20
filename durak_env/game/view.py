"""What a seat may know of one game."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from durak_env.core.hidden import unseen
from durak_env.core.jit import Array
from durak_env.core.observe import mask_actions, observe
from durak_env.core.state import STATE
from durak_env.game.observation import observation_size, observation_version
from durak_env.game.prompt import prompt_text
from durak_env.game.public import History, Public
from durak_env.game.states import Row, scratch
from durak_env.game.worlds import Cards, world_of
from durak_env.notation.answers import move_in
from durak_env.notation.cards import Card, from_set
from durak_env.notation.moves import IllegalMove, Move
from durak_env.notation.rules import AnyMove, Rules
from durak_env.util.seeds import stream

if TYPE_CHECKING:
    from durak_env.game.game import Game


_TABLE = STATE.fields["attacks"][1]  # type: ignore[index]  # from here on, old cards linger


class View(Public):
    """One seat's knowledge of a game at one moment. It holds nothing hidden and never changes.

    Two views are equal, and hash alike, if they have the same seat, rules, cards and history.
    """

    __slots__ = ("_history",)

    def __init__(self, rules: Rules, state: Row, history: History | Callable[[], History]) -> None:
        self._rules, self._state, self._history = rules, state, history

    @property
    def seat(self) -> int:
        """The seat whose knowledge this is."""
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
        """Empty unless it is this seat's turn."""
        return super().legal_moves() if self.seat == self.to_move else []

    def refusal(self, move: AnyMove) -> IllegalMove | None:
        """Why this seat cannot make a move now, or None if it can.

        Args:
            move: a `Move`, its text or its action id.
        """
        refusal = super().refusal(move)
        if self.to_move in (None, self.seat):
            return refusal
        return IllegalMove(f"it is seat {self.to_move}'s turn", "wrong_role")

    def action_mask(self) -> Array:
        """(actions,) int8: 1 for each legal move."""
        mask = np.empty(len(self.rules.moves), np.int8)
        mask_actions(self._state, scratch(), mask)
        return mask

    def observation(self) -> Array:
        """A float32 vector, whose parts `observation_layout` names."""
        size = observation_size(self._rules.deck_size, observation_version(self._rules))
        observation = np.empty(size, np.float32)
        observe(self._state, observation)
        return observation

    def prompt(self) -> str:
        """The rules, the play so far, the cards and the legal moves, as text for a newcomer."""
        return prompt_text(self, self.seat)

    def read_move(self, text: str) -> Move:
        """The legal move in an answer to `prompt()`.

        Args:
            text: the answer. Without its reasoning blocks and markup, it must be only a move, or
                end with a line of `Move:` or `Final answer:` and a move, a boxed move, or JSON.

        Raises:
            ValueError: for any other answer, or an illegal move. The message can be sent back.
        """
        if not isinstance(text, str):
            raise ValueError(f"an answer is text, not {text!r}")
        if self.seat != self.to_move:
            raise ValueError(
                "the game is over" if self.over else f"it is seat {self.to_move}'s turn"
            )
        move = move_in(text)
        if refusal := self.refusal(move):
            raise refusal
        return Move(str(move))

    def sample_world(
        self,
        seed: int | None = None,
        *,
        hands: Mapping[int, Cards] | None = None,
        stock: Cards | None = None,
        weights: Mapping[Any, float] | None = None,
    ) -> "Game":
        """A game that looks the same from this seat, and has its history.

        The unseen cards that are not named are dealt at random. A card that contradicts the view
        raises ValueError.

        Args:
            seed: fixes the deal. None draws a fresh one.
            hands: some or all of the cards of some seats, as in `{1: "7D 9C"}`
            stock: its first cards, from the top; if all, it ends with the face-up trump
            weights: for unseen cards, the chance that the rival holds each, as `beliefs` gives.
                The rival is the seat that answers next. Cards that are left out share the rest.
        """
        from durak_env.game.game import Game

        if self.over:
            raise ValueError("the game is over, so there is no world to play on in")
        world = world_of(self._state, self._rules, stream(seed, "world"), hands, stock, weights)
        return Game._go_on_from(self._rules, world, self.history)

    def _knowledge(self) -> tuple[object, ...]:
        state = self._state
        table = state["attacks"][: state["attack_count"]], state["beats"][: state["beat_count"]]
        return state.tobytes()[:_TABLE], *map(bytes, (*table, state["places"])), self.history

    def __eq__(self, other: object) -> bool:
        return isinstance(other, View) and self._knowledge() == other._knowledge()

    def __hash__(self) -> int:
        return hash(self._knowledge())

    def __reduce__(self) -> tuple[Any, ...]:
        return View, (self.rules, self._state, self.history)
