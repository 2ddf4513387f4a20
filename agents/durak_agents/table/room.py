"""One table: its seats, its game, and what each seat is told. It runs on the event loop."""

import asyncio
import dataclasses
import logging
import secrets
import time
from collections.abc import Sequence
from concurrent.futures import Executor
from typing import Any

from durak_agents.table import limits
from durak_agents.table.bots import Bots
from durak_agents.table.frames import card_refusals, frame
from durak_env.game.game import Game
from durak_env.game.record import Record
from durak_env.game.view import View
from durak_env.notation.moves import Move
from durak_env.notation.rules import Rules

PERSON = "person"
Outbox = asyncio.Queue[dict[str, Any] | None]  # None closes the connection
_BACKLOG = 256  # messages for a page that has stopped reading


@dataclasses.dataclass(eq=False)
class Seat:
    number: int | None  # None for the watcher of a table of bots
    name: str = ""
    token: str = ""  # of the person who holds it
    bot: str | None = None  # who plays it, if no person does
    agent: Any = None
    outbox: Outbox | None = None
    wants_another: bool = False
    left_at: float = dataclasses.field(default_factory=time.monotonic)

    @property
    def open(self) -> bool:
        return not self.token and not self.bot

    def send(self, message: dict[str, Any] | None) -> None:
        if self.outbox and self.outbox.qsize() <= _BACKLOG:
            self.outbox.put_nowait(message if self.outbox.qsize() < _BACKLOG else None)


class Room:
    def __init__(
        self, rules: Rules, players: Sequence[str], bots: Bots, thinkers: Executor, pace: float
    ) -> None:
        self.rules, self._bots, self._thinkers, self._pace = rules, bots, thinkers, pace
        self.seats = [Seat(n, bot=None if who == PERSON else who) for n, who in enumerate(players)]
        self._visitors = [seat for seat in self.seats if not seat.bot] or [Seat(None)]
        self._told_abandoned: list[bool] = []
        self._hinted = False  # at any time in this game
        self.hints, self.turn = False, 0  # `turn` counts every change of the game
        self.active_at = time.monotonic()
        self.finished: Record | None = None  # the last game that was played to its end
        self._driver: asyncio.Task[None] | None = None
        self._deal()

    def join(self, name: str) -> str:
        """Take a person's seat that nobody has claimed, and return the token that holds it."""
        seat = next((seat for seat in self._visitors if not seat.token), None)
        if seat is None:
            raise ValueError("this room has no open seat")
        printable = "".join(filter(str.isprintable, name)).strip()[: limits.NAME_LENGTH]
        seat.name = printable or f"Player {(seat.number or 0) + 1}"
        seat.token, seat.left_at = secrets.token_urlsafe(24), time.monotonic()
        self._changed()
        return seat.token

    def seat_of(self, token: object) -> Seat:
        given = token.encode(errors="replace") if isinstance(token, str) else b""
        for seat in self._visitors:
            if seat.token and secrets.compare_digest(seat.token.encode(), given):
                return seat
        raise ValueError("you have no seat in this room")

    def connect(self, seat: Seat) -> Outbox:
        """A newer connection replaces an older one, and takes the seat back from a bot."""
        seat.send({"type": "closed", "text": "This seat was opened in another window."})
        seat.send(None)
        outbox: Outbox = asyncio.Queue()
        seat.outbox, seat.bot, seat.agent = outbox, None, None
        self._changed()
        return outbox

    def disconnect(self, seat: Seat, outbox: Outbox) -> None:
        if seat.outbox is outbox:
            seat.outbox, seat.left_at = None, time.monotonic()
            self._changed()

    def look_around(self) -> None:
        """Tell the table if, by the passing of time, a seat has become abandoned."""
        if list(map(self._abandoned, self.seats)) != self._told_abandoned:
            self._tell_all()

    def _abandoned(self, seat: Seat) -> bool:
        now = time.monotonic()
        away = not seat.outbox and now - seat.left_at >= limits.ABANDONED_SECONDS
        waited_for = self._started and seat.number == self.game.to_move
        silent = waited_for and now - self.active_at >= limits.SILENT_SECONDS
        return not seat.bot and (seat.open or away or silent)

    def close(self) -> None:
        if self._driver:
            self._driver.cancel()
        for seat in self._visitors:
            seat.send({"type": "closed", "text": "This room was idle, and has been closed."})
            seat.send(None)

    def handle(self, seat: Seat, message: Any) -> None:
        """Do what a page asks. A ValueError says why not, and then nothing has changed."""
        match message:
            case {"type": "move", "move": str(move), "turn": int(turn)}:
                if turn != self.turn:
                    raise ValueError("the game has moved on since you chose that move")
                if (
                    not self._started
                    or seat.bot
                    or seat.number is None
                    or seat.number != self.game.to_move
                ):
                    raise ValueError("it is not your turn")
                self._play(move)
            case {"type": "hints", "on": bool(on)}:
                self.hints, self._hinted = on, self._hinted or on
            case {"type": "replace", "seat": int(number)} if 0 <= number < len(self.seats):
                if not self._abandoned(self.seats[number]):
                    raise ValueError("that seat has not been abandoned")
                self._give_to_bot(self.seats[number], self._bots.default(self.rules))
            case {"type": "again"}:
                if not self.game.over:
                    raise ValueError("this game has not ended")
                seat.wants_another = True
            case _:
                raise ValueError("that is no message that this server knows")
        self._changed()

    @property
    def _started(self) -> bool:
        return not any(seat.open for seat in self.seats)

    def _deal(self) -> None:
        for seat in self.seats:
            if seat.bot:
                self._give_to_bot(seat, seat.bot)
        for seat in self._visitors:
            seat.wants_another = False
        self.game = Game(self.rules)
        self._hinted = self.hints
        self.turn += 1

    def _give_to_bot(self, seat: Seat, name: str) -> None:
        seat.bot, seat.agent = name, self._bots.seat(name, self.rules)

    def _play(self, move: Any) -> None:
        self.game.play(move)
        self.turn += 1
        if self.game.over:
            names = tuple(seat.name or str(seat.bot) for seat in self.seats)
            self.finished = dataclasses.replace(self.game.record(), players=names)

    def _changed(self) -> None:
        present = [seat for seat in self._visitors if seat.outbox]
        if present and all(seat.wants_another for seat in present):
            self._deal()
        self.active_at = time.monotonic()
        self._tell_all()
        if not self._driver or self._driver.done():
            self._driver = asyncio.create_task(self._drive())

    def _tell_all(self) -> None:
        self._told_abandoned = list(map(self._abandoned, self.seats))
        for seat in self._visitors:
            if seat.outbox:
                seat.send(self._state_for(seat))

    def _state_for(self, seat: Seat) -> dict[str, Any]:
        state = {
            "type": "state",
            "you": seat.number,
            "turn": self.turn,
            "rules": str(self.rules),
            "hints": self.hints,
            "hinted": self._hinted,
            "can_hint": self._bots.adviser(self.rules) is not None,
            "seats": [
                {
                    "name": each.name,
                    "bot": each.bot,
                    "open": each.open,
                    "abandoned": self._abandoned(each),
                    "again": each.wants_another,
                    "away": bool(each.token) and not each.outbox,
                }
                for each in self.seats
            ],
        }
        if not self._started:
            return state
        if seat.number is None:  # no person plays, so there is nobody to hide cards from
            mover = self.game.view(self.game.to_move or 0)
            return state | frame(self.game) | {"advice": self._advice(seat, mover)}
        view = self.game.view(seat.number)
        if view.to_move != seat.number or self._next_to_drive():
            return state | frame(view)
        advice = self._advice(seat, view)
        choice = {"legal": view.legal_moves(), "refusals": card_refusals(view), "advice": advice}
        return state | frame(view) | choice

    def _advice(self, seat: Seat, view: View) -> dict[Move, float]:
        """The hints, if they are on. When a user's policy fails, the seat is told and plays on."""
        try:
            return self._bots.advice(view) if self.hints else {}
        except ValueError as error:
            logging.getLogger(__name__).exception("there is no hint")
            seat.send({"type": "refused", "text": str(error).partition("\n")[0].rstrip(":")})
            return {}

    def _next_to_drive(self) -> Seat | None:
        """The seat to move, if the server moves for it."""
        if (
            self.game.to_move is None
            or not self._started
            or not any(s.outbox for s in self._visitors)
        ):
            return None
        seat = self.seats[self.game.to_move]
        # Among people a forced pass is clicked like a chosen one, or its speed would give it away.
        alone = sum(bool(each.token) for each in self.seats) == 1
        return seat if seat.bot or (alone and self.game.legal_moves() == ["pass"]) else None

    async def _drive(self) -> None:
        while seat := self._next_to_drive():
            turn, agent, started = self.turn, seat.agent, time.monotonic()
            view = self.game.view(seat.number or 0)
            try:
                move, *others = view.legal_moves()
                if others:
                    thought = self._thinkers.submit(agent.act, view)
                    move = self.rules.moves[
                        self.rules.action_id(await asyncio.wrap_future(thought))
                    ]
                    if refusal := view.refusal(move):
                        raise refusal
            except Exception:
                logging.getLogger(__name__).exception("%s failed; lowest takes its seat", seat.bot)
                if seat.bot:
                    self._give_to_bot(seat, "lowest")
                continue
            # Every pass takes the same time, forced or not.
            await asyncio.sleep(
                started + self._pace * (0.5 if move == "pass" else 1) - time.monotonic()
            )
            if self.turn == turn and seat.agent is agent:
                self._play(move)
                self.active_at = time.monotonic()
                self._tell_all()
