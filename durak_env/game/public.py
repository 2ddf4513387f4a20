"""What everyone at the table can see: the part that a Game and a View share."""

import abc
import io
import itertools
from collections.abc import Sequence
from typing import TYPE_CHECKING, TypeAlias

from durak_env.core.payoff import payoff
from durak_env.core.state import OVER
from durak_env.game.refusals import cards_text, legal_action
from durak_env.game.states import Row, legal_ids, seat_or_none
from durak_env.notation.cards import CARDS, SUIT_NAMES, SUITS, Card, from_set
from durak_env.notation.moves import IllegalMove, Move
from durak_env.notation.rules import AnyMove, Rules
from durak_env.util.checks import whole_number

if TYPE_CHECKING:
    from PIL.Image import Image

History: TypeAlias = tuple[tuple[int, Move], ...]
TEAM_NAMES = "team A", "team B"  # of the even and the odd seats


class Public(abc.ABC):
    __slots__ = ("_rules", "_state")
    _rules: Rules
    _state: Row

    @property
    @abc.abstractmethod
    def history(self) -> History:
        """Every (seat, move) so far."""

    @property
    def rules(self) -> Rules:
        return self._rules

    @property
    def kernel_state(self) -> Row:
        """The state that kernels read, not a copy. Unstable: any release may change its fields."""
        return self._state

    @property
    def trump(self) -> str:
        """The trump suit: C, D, H or S."""
        return SUITS[self._state["trump"]]

    @property
    def face_up(self) -> Card | None:
        """The trump under the stock; None once it is in a hand."""
        return CARDS[self._state["stock"][0]] if self.stock_size else None

    @property
    def stock_size(self) -> int:
        return int(self._state["stock_size"])

    @property
    def hand_sizes(self) -> tuple[int, ...]:
        """By seat."""
        return tuple(self._state["hand_sizes"][: self.rules.players].tolist())

    @property
    def attacks(self) -> tuple[Card, ...]:
        """The bout's attack cards, oldest first."""
        return tuple(CARDS[card] for card in self._state["attacks"][: self._state["attack_count"]])

    @property
    def beats(self) -> tuple[Card, ...]:
        """`beats[i]` lies on `attacks[i]`; the attack cards beyond are unbeaten."""
        return tuple(CARDS[card] for card in self._state["beats"][: self._state["beat_count"]])

    @property
    def discards(self) -> tuple[Card, ...]:
        """The cards that have left the game."""
        return from_set(self._state["discards"])

    def known(self, seat: int) -> tuple[Card, ...]:
        """The cards that everyone knows `seat` to hold: taken, shown, or the face-up trump.

        Args:
            seat: its number, from 0
        """
        return from_set(self._state["hands"][self._seat(seat)] & self._state["known"])

    @property
    def to_move(self) -> int | None:
        """None once the game is over, as are the opener, the attacker and the defender."""
        return seat_or_none(self._state["to_move"])

    @property
    def opener(self) -> int | None:
        """The seat that leads this bout."""
        return seat_or_none(self._state["opener"])

    @property
    def attacker(self) -> int | None:
        return seat_or_none(self._state["attacker"])

    @property
    def defender(self) -> int | None:
        return seat_or_none(self._state["defender"])

    @property
    def taking(self) -> bool:
        """Whether the defender has given up this bout."""
        return bool(self._state["taking"])

    @property
    def passed(self) -> tuple[int, ...]:
        """The seats that have declined to throw in since the last beat or the take."""
        return tuple(s for s in range(self.rules.players) if self._state["passed"] >> s & 1)

    @property
    def bouts_played(self) -> int:
        return int(self._state["bouts_played"])

    @property
    def over(self) -> bool:
        """True after a truncation too."""
        return bool(self._state["phase"] == OVER)

    @property
    def truncated(self) -> bool:
        """Whether the game was cut off at `max_bouts`."""
        return bool(self._state["truncated"])

    @property
    def durak(self) -> int | None:
        """The seat that has lost, if one has. Of a team, its lowest seat that holds cards."""
        return seat_or_none(self._state["durak"])

    @property
    def losers(self) -> tuple[int, ...]:
        """The durak and any team-mates; none until somebody has lost."""
        return () if self.durak is None else self.side(self.durak)

    @property
    def places(self) -> tuple[int, ...] | None:
        """By seat, how many seats went out in earlier bouts. None until the game is over."""
        return tuple(self._state["places"][: self.rules.players].tolist()) if self.over else None

    def side(self, seat: int) -> tuple[int, ...]:
        """The seats that win or lose with `seat`: its team, or itself alone.

        Args:
            seat: its number, from 0
        """
        seat = self._seat(seat)
        return tuple(range(seat % 2, self.rules.players, 2)) if self.rules.teams else (seat,)

    @property
    def payoffs(self) -> tuple[float, ...]:
        """By seat: -1 for losers and 1/(players - 1), in teams 1, for the rest; or else all 0."""
        return tuple(payoff(self._state, seat) for seat in range(self.rules.players))

    def legal_moves(self) -> list[Move]:
        """In the order of their action ids."""
        moves = self.rules.moves
        return [moves[action] for action in legal_ids(self._state)]

    def refusal(self, move: AnyMove) -> IllegalMove | None:
        """Why a move is illegal, or None if it is legal. What is no move raises ValueError.

        Args:
            move: a `Move`, its text or its action id
        """
        try:
            legal_action(self._state, self._rules, move)
        except IllegalMove as refusal:
            return refusal
        return None

    def is_legal(self, move: AnyMove) -> bool:
        """Whether a move may be played now.

        Args:
            move: a `Move`, its text or its action id
        """
        return self.refusal(move) is None

    def last_bout(self) -> tuple[tuple[Card, ...], tuple[Card, ...]]:
        """Between bouts, the attacks and beats that have just left the table; otherwise none."""
        lead = self._state["attacks"][0]  # it stays in the state until the next lead
        laid: list[Move] = []
        for _, move in () if self.attacks or lead < 0 else reversed(self.history):
            laid.insert(0, move)
            if move.card == CARDS[lead]:
                break
        return (
            tuple(move.card for move in laid if move.card and move.kind != "beat"),
            tuple(move.card for move in laid if move.card and move.kind == "beat"),
        )

    def visible_hand(self, seat: int) -> list[Card | None]:
        """A hand as a player would sort it, trumps last, then None for each hidden card.

        Args:
            seat: its number, from 0
        """
        cards = from_set(self._state["hands"][self._seat(seat)])
        ordered = sorted(cards, key=lambda card: (card.suit == self.trump, card))
        return [*ordered, *[None] * (self.hand_sizes[seat] - len(cards))]

    def role(self, seat: int) -> str:
        """One word for a seat's part in the bout, or "" if it has none.

        Args:
            seat: its number, from 0
        """
        roles = {
            "durak": seat == self.durak,
            "lost": seat in self.losers,
            "taking": seat == self.defender and self.taking,
            "defender": seat == self.defender,
            "attacker": seat == self.attacker,
            "passed": seat in self.passed,
            "out": not self.hand_sizes[self._seat(seat)] and not self.stock_size,
        }
        return next((role for role, applies in roles.items() if applies), "")

    def ending(self) -> str:
        """How the game ended, in words, or "" if it goes on."""
        if self.durak is not None and self.rules.teams:
            *others, last = map(str, self.losers)
            return f"seats {', '.join(others)} and {last} lose; seat {self.durak} is the durak"
        if self.durak is not None:
            return f"seat {self.durak} is the durak"
        return "truncated: nobody has lost" if self.truncated else "a draw" if self.over else ""

    def __str__(self) -> str:
        stock = cards_text(self.stock_size) + (f", {self.face_up} face up" if self.face_up else "")
        pairs = itertools.zip_longest(self.attacks, self.beats)
        table = "  ".join(f"{attack}/{beat}" if beat else attack for attack, beat in pairs)
        lines = [
            f"trump: {SUIT_NAMES[self.trump]}   stock: {stock}   "
            f"discards: {len(self.discards)}   bouts played: {self.bouts_played}",
            *map(self._seat_line, range(self.rules.players)),
            f"table: {table or 'empty'}",
        ]
        return "\n".join([*lines, self.ending()] if self.over else lines)

    __repr__ = __str__

    def picture(self, names: Sequence[str] = ()) -> "Image":
        """The table as a Pillow image, 960 by 600. A view shows only what its seat knows.

        Args:
            names: what to call each seat
        """
        from durak_env.art.table import draw_table

        return draw_table(self, getattr(self, "seat", 0), names)

    def _repr_png_(self) -> bytes:
        image = io.BytesIO()
        self.picture().quantize(128).save(image, "PNG")
        return image.getvalue()

    def _seat_line(self, seat: int) -> str:
        hand = " ".join(card or "??" for card in self.visible_hand(seat))
        pointer = ">" if seat == self.to_move else " "
        team = f"{TEAM_NAMES[seat % 2]}  " if self.rules.teams else ""
        return f"{pointer} seat {seat}  {team}{self.role(seat):9} {hand}".rstrip()

    def _seat(self, seat: int) -> int:
        return whole_number("seat", seat, 0, self.rules.players - 1)
