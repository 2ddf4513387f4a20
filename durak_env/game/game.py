"""One game, with all its cards."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Self, TypeAlias

from durak_env.core.deal import shuffled_deck
from durak_env.core.hidden import censor
from durak_env.core.jit import kernel
from durak_env.core.legal import is_legal
from durak_env.core.play import play
from durak_env.core.state import NOBODY, State
from durak_env.game.position import Position, dealt_state, read_deck, read_leader
from durak_env.game.public import History, Public
from durak_env.game.refusals import meant_action, refusal_of
from durak_env.game.states import Row, copy_of, scratch
from durak_env.game.view import View
from durak_env.game.worlds import position_of
from durak_env.notation.cards import CARDS, Card, from_set
from durak_env.notation.moves import Move
from durak_env.notation.rules import AnyMove, Rules, checked_rules
from durak_env.util.checks import located
from durak_env.util.seeds import stream

if TYPE_CHECKING:
    from durak_env.game.record import Record

Start: TypeAlias = tuple[Card, ...] | Position  # a deck, front card first, or a position


class Game(Public):
    """One game, with all its cards open. Without `seed` or `deck` it is dealt at random.

    Args:
        rules: the table's rules; by default `Rules()`
        seed: fixes the deal
        deck: all the cards in the order of dealing, front card first
        leader: the seat that leads first, in place of the holder of the lowest trump
    """

    __slots__ = ("_first_state", "_history", "_leader", "_start", "_start_length")
    _start: Start | None
    _history: list[tuple[int, Move]]
    _leader: int | None

    def __init__(
        self,
        rules: Rules | None = None,
        seed: int | None = None,
        *,
        deck: str | Iterable[str] | None = None,
        leader: int | None = None,
    ) -> None:
        rules = checked_rules(rules)
        if deck is None:
            cards = numbered_deck(rules, stream(seed, "deals"), 0)
        elif seed is None:
            cards = read_deck(rules, deck)
        else:
            raise ValueError("give a seed or a deck, not both")
        self._set_up(rules, cards, read_leader(rules, leader))

    @classmethod
    def from_position(
        cls,
        rules: Rules,
        hands: Sequence[str | Iterable[str]],
        stock: str | Iterable[str] = (),
        trump: str | None = None,
        leader: int = 0,
        bouts_played: int = 1,
    ) -> Self:
        """A game at the beginning of a bout. Cards that are not listed are discarded.

        Args:
            rules: the table's rules
            hands: the cards of each seat, such as `["7D KC", "9D 6S"]`
            stock: its cards from the top, ending with the face-up trump
            trump: the trump suit, needed when there is no stock
            leader: the seat that leads
            bouts_played: 0 turns on the rules of the first bout
        """
        given = {"hands": hands, "stock": stock, "trump": trump, "leader": leader}
        rules = checked_rules(rules)
        position = Position.read(rules, given | {"bouts_played": bouts_played})
        return cls._begin(rules, position)

    @classmethod
    def _begin(cls, rules: Rules, start: Start, leader: int | None = None) -> Self:
        """A game from a start that is known to be valid."""
        game = cls.__new__(cls)
        game._set_up(rules, start, leader)
        return game

    @classmethod
    def _go_on_from(cls, rules: Rules, state: Row, earlier: History) -> Self:
        """A game in this state. Its start is worked out only if a record needs it."""
        game = cls.__new__(cls)
        game._rules, game._start, game._leader, game._history = rules, None, None, list(earlier)
        game._state, game._first_state, game._start_length = state, copy_of(state), len(earlier)
        return game

    def _set_up(self, rules: Rules, start: Start, leader: int | None) -> None:
        self._rules, self._start, self._leader, self._history = rules, start, leader, []
        if isinstance(start, Position):
            self._state = start.state(rules)
            play_all(self, start.moves)
        else:
            self._state = dealt_state(rules, start, leader)
        self._first_state, self._start_length = copy_of(self._state), len(self._history)

    @property
    def history(self) -> History:
        return tuple(self._history)

    @property
    def stock(self) -> tuple[Card, ...]:
        """The top first, the face-up trump last."""
        return tuple(CARDS[card] for card in self._state["stock"][: self.stock_size][::-1])

    def hand(self, seat: int) -> tuple[Card, ...]:
        """The cards that a seat holds.

        Args:
            seat: its number, from 0
        """
        return from_set(self._state["hands"][self._seat(seat)])

    def view(self, seat: int) -> View:
        """What `seat` may know now.

        Args:
            seat: its number, from 0
        """
        state = copy_of(self._state)
        censor(state, self._seat(seat))
        history, length = self._history, len(self._history)  # the list may grow
        return View(self._rules, state, lambda: tuple(history[:length]))

    def play(self, move: AnyMove) -> None:
        """Play a move. An illegal one raises IllegalMove, and changes nothing.

        Args:
            move: a `Move`, its text or its action id
        """
        action = meant_action(self._state, self._rules, move)
        seat = _play_if_legal(self._state, action)
        if seat == NOBODY:
            raise refusal_of(self._state, self._rules, move)
        self._history.append((seat, self._rules.moves[action]))

    def undo(self) -> None:
        """Take back the last move."""
        moves = self._moves_played()
        if not moves:
            raise ValueError("there is no move to undo")
        self._state = copy_of(self._first_state)
        self._history = self._history[: self._start_length]  # a new list: views share the old one
        for move in moves[:-1]:
            self.play(move)

    def copy(self) -> Self:
        """An independent game, with the same history."""
        copy = type(self).__new__(type(self))
        copy._rules, copy._start, copy._start_length = self._rules, self._start, self._start_length
        copy._state, copy._history = copy_of(self._state), list(self._history)
        copy._first_state, copy._leader = self._first_state, self._leader
        return copy

    __copy__ = copy

    def record(self) -> "Record":
        """The start and the moves so far, to save or replay."""
        from durak_env.game.record import Record

        start = self._start or position_of(self._first_state, self.history[: self._start_length])
        return Record(self._rules, start, self._moves_played(), leader=self._leader)

    def _moves_played(self) -> tuple[Move, ...]:
        return tuple(move for _, move in self._history[self._start_length :])


@kernel
def _play_if_legal(state: State, action: int) -> int:
    """The seat that moved, or NOBODY. It is one kernel, since a call costs more than a move."""
    if not is_legal(state, action):
        return NOBODY
    seat = state.to_move
    play(state, action)
    return seat


def numbered_deck(rules: Rules, key: int, number: int) -> tuple[Card, ...]:
    """Deal `number` of the stream `key`."""
    cards = scratch()
    shuffled_deck(rules.deck_size, key, number, cards)
    return tuple(CARDS[card] for card in cards[: rules.deck_size].tolist())


def play_all(game: Game, moves: Iterable[AnyMove]) -> None:
    """Play moves from a file, naming the one that is refused."""
    for number, move in enumerate(moves, 1):
        with located(f"move {number}"):
            game.play(move)
