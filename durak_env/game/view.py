"""What a seat may know of one game."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from durak_env.core.hidden import redeal, unseen
from durak_env.core.jit import Array
from durak_env.core.observe import mask_actions, observe
from durak_env.game.observation import observation_size, observation_version
from durak_env.game.position import Position
from durak_env.game.prompt import prompt_text
from durak_env.game.public import History, Public
from durak_env.game.states import Row, copy_of, scratch
from durak_env.notation.answers import move_in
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

    def sample_world(self, seed: int | None = None) -> "Game":
        """A game that looks the same from this seat, with the unseen cards dealt uniformly.

        Args:
            seed: fixes the deal. None draws a fresh one.
        """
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
        game = Game._begin(self.rules, position, self.history[:earlier])
        game._state["places"] = game._first_state["places"] = world["places"]
        return game

    def __reduce__(self) -> tuple[Any, ...]:
        return View, (self.rules, self._state, self.history)
