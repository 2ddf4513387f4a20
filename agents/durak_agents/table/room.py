"""One table: its game, and what each seat is told. It runs on the event loop."""

import asyncio
import dataclasses
import logging
import time
from collections.abc import Sequence
from concurrent.futures import Executor
from typing import Any

from durak_agents.table import limits
from durak_agents.table.bots import Bots
from durak_agents.table.frames import choice, frame
from durak_agents.table.seats import Outbox, Seat, Seats
from durak_agents.table.wording import describe
from durak_env.game.game import Game
from durak_env.game.record import Record
from durak_env.game.view import View
from durak_env.notation.moves import Move
from durak_env.notation.rules import Rules

_LOG = logging.getLogger(__name__)


class Room:
    def __init__(
        self, rules: Rules, players: Sequence[str], bots: Bots, thinkers: Executor, pace: float
    ) -> None:
        self.rules, self._bots, self._thinkers, self._pace = rules, bots, thinkers, pace
        self._about = {"rules": str(rules), "table": describe(rules), "teams": rules.teams}
        self.seats = Seats(players)
        self.hints = self.durak_defends = False
        self._hinted = False  # at any time in this game
        self._waiting_since = time.monotonic()  # for the mover, or for those who may want another
        self.turn = 0  # counts every change of the game
        self.games_played = 0
        self.finished: Record | None = None  # the last game that was played to its end
        self.active_at = time.monotonic()
        self._told_abandoned: list[bool] = []
        self._driver: asyncio.Task[None] | None = None
        self._deal(leader=None)

    def door(self) -> dict[str, Any]:
        """What anyone with the code may know."""
        free = [seat.number for seat in self.seats.free()]
        return self._about | {"seats": list(map(self._seat_state, self.seats)), "free": free}

    def join(self, name: str, number: int | None = None) -> str:
        """Take a person's seat that nobody holds, and return the token that holds it."""
        if not self.seats.filled:
            self._waiting_since = time.monotonic()
        seat = self.seats.take(name, number)
        if not self.rules.teams:  # a team's score is not one player's
            seat.losses = 0
        self._changed()
        return seat.token

    def claim(self, number: int) -> asyncio.Future[str]:
        """Ask the table for a held seat. Cancelling the answer, a new token, withdraws that."""
        seat = self.seats[number]
        if not seat.token:
            raise ValueError("no person holds that seat")
        if seat.claimed:
            raise ValueError("somebody is already asking for that seat")
        seat.claim = asyncio.get_running_loop().create_future()
        seat.claim.add_done_callback(lambda _: self._tell_all())
        self._tell_all()
        return seat.claim

    def connect(self, seat: Seat) -> Outbox:
        """A newer connection replaces an older one, and takes the seat back from a bot."""
        seat.dismiss("This seat was opened in another window.")
        outbox: Outbox = asyncio.Queue()
        seat.outbox, seat.bot, seat.agent = outbox, None, None
        self._changed()
        return outbox

    def disconnect(self, seat: Seat, outbox: Outbox) -> None:
        if seat.outbox is outbox:
            seat.outbox, seat.left_at = None, time.monotonic()
            self._changed()

    def look_around(self) -> None:
        """Act on it if, by the passing of time, a seat has become abandoned."""
        if list(map(self._abandoned, self.seats)) != self._told_abandoned:
            self._changed()

    def close(self) -> None:
        if self._driver:
            self._driver.cancel()
        for seat in self.seats.visitors:
            seat.dismiss("This room was idle, and has been closed.")

    def handle(self, seat: Seat, message: Any) -> None:
        """Do what a page asks. A ValueError says why not, and then nothing has changed."""
        match message:
            case {"type": "move", "move": str(move), "turn": int(turn)}:
                if turn != self.turn:
                    raise ValueError("the game has moved on since you chose that move")
                if seat.bot or seat is not self._mover:
                    raise ValueError("it is not your turn")
                self._play(move)
            case {"type": "hints", "on": bool(on)}:
                self.hints, self._hinted = on, self._hinted or on
            case {"type": "durak_defends", "on": bool(on)}:
                self.durak_defends = on
            case {"type": "replace", "seat": int(number)}:
                if not self._abandoned(self.seats[number]):
                    raise ValueError("that seat has not been abandoned")
                self._fill(self.seats[number])
            case {"type": "grant", "seat": int(number), "on": bool(granted)}:
                if not self._may_grant(seat, self.seats[number]):
                    raise ValueError("that seat is not yours to give")
                self.seats[number].answer_claim(granted)
            case {"type": "return"}:
                seat.bot = seat.agent = None
            case {"type": "again"}:
                if not self.game.over:
                    raise ValueError("this game has not ended")
                seat.wants_another, seat.bot, seat.agent = True, None, None
            case _:
                raise ValueError("that is no message that this server knows")
        self._changed()

    @property
    def _mover(self) -> Seat | None:
        number = self.game.to_move
        return self.seats[number] if number is not None and self.seats.filled else None

    def _abandoned(self, seat: Seat) -> bool:
        if seat.bot:
            return False
        asked = any(each.wants_another for each in self.seats)
        waited_for = seat is self._mover or (asked and not seat.wants_another)
        silent = waited_for and time.monotonic() - self._waiting_since >= limits.SILENT_SECONDS
        return seat.open or seat.gone or silent

    def _may_grant(self, judge: Seat, seat: Seat) -> bool:
        """While its holder is at the table and playing, nobody else may give a seat away."""
        unattended = not seat.outbox or bool(seat.bot) or self._abandoned(seat)
        return seat.claimed and (judge is seat or unattended)

    def _fill(self, seat: Seat) -> None:
        if seat.open:  # the game may begin with this
            self._waiting_since = time.monotonic()
        self._give_to_bot(seat, self._bots.default(self.rules))

    def _give_to_bot(self, seat: Seat, name: str) -> None:
        seat.bot, seat.agent = name, self._bots.seat(name, self.rules)

    def _deal(self, leader: int | None) -> None:
        for seat in self.seats:
            if seat.bot:
                self._give_to_bot(seat, seat.bot)
        for seat in self.seats.visitors:
            seat.wants_another = False
        self.game = Game(self.rules, leader=leader)
        self._hinted = self.hints
        self._next_turn()

    def _play(self, move: Any) -> None:
        self.game.play(move)
        self._next_turn()
        if self.game.over:
            names = tuple(seat.name or str(seat.bot) for seat in self.seats)
            self.finished = dataclasses.replace(self.game.record(), players=names)
            self.games_played += 1
            for number in self.game.losers:
                self.seats[number].losses += 1

    def _next_turn(self) -> None:
        self.turn += 1
        self.active_at = self._waiting_since = time.monotonic()

    def _changed(self) -> None:
        if self.seats.want_another():
            durak = self.game.durak if self.durak_defends else None
            self._deal(leader=None if durak is None else (durak - 1) % self.rules.players)
        self.active_at = time.monotonic()
        self._tell_all()
        if not self._driver or self._driver.done():
            self._driver = asyncio.create_task(self._drive())

    def _tell_all(self) -> None:
        seats = list(map(self._seat_state, self.seats))
        self._told_abandoned = [each["abandoned"] for each in seats]
        state = self._about | {
            "type": "state",
            "turn": self.turn,
            "hints": self.hints,
            "hinted": self._hinted,
            "can_hint": self._bots.adviser(self.rules) is not None,
            "durak_defends": self.durak_defends,
            "games_played": self.games_played,
            "seats": seats,
        }
        for seat in self.seats.visitors:
            if seat.outbox:
                claims = [each.number for each in self.seats if self._may_grant(seat, each)]
                seat.send(state | {"you": seat.number, "claims": claims} | self._game_for(seat))

    def _seat_state(self, seat: Seat) -> dict[str, Any]:
        return {
            "name": seat.name,
            "bot": seat.bot,
            "open": seat.open,
            "abandoned": self._abandoned(seat),
            "again": seat.wants_another,
            "away": bool(seat.token) and not seat.outbox,
            "losses": seat.losses,
        }

    def _game_for(self, seat: Seat) -> dict[str, Any]:
        if not self.seats.filled:
            return {}
        if seat.number is None:  # no person plays, so there is nobody to hide cards from
            mover = self.game.view(self.game.to_move or 0)
            return frame(self.game) | {"advice": self._advice(seat, mover)}
        view = self.game.view(seat.number)
        if seat is not self._mover or self._next_to_drive():
            return frame(view)
        return frame(view) | choice(view) | {"advice": self._advice(seat, view)}

    def _advice(self, seat: Seat, view: View) -> dict[Move, float]:
        """The hints, if they are on. When a user's policy fails, the seat is told and plays on."""
        try:
            return self._bots.advice([view])[0] if self.hints else {}
        except ValueError as error:
            _LOG.exception("there is no hint")
            seat.send({"type": "refused", "text": str(error).partition("\n")[0].rstrip(":")})
            return {}

    def _next_to_drive(self) -> Seat | None:
        """The seat to move, if the server moves for it."""
        seat = self._mover
        if not seat or not any(each.outbox for each in self.seats.visitors):
            return None
        # Among people a forced pass is clicked like a chosen one, or its speed would give it away.
        alone = sum(bool(each.token) for each in self.seats) == 1
        return seat if seat.bot or (alone and self.game.legal_moves() == ["pass"]) else None

    async def _drive(self) -> None:
        while seat := self._next_to_drive():
            turn, agent, started = self.turn, seat.agent, time.monotonic()
            try:
                move = await self._thought(agent, self.game.view(seat.number or 0))
            except Exception:
                _LOG.exception("%s failed; lowest takes its seat", seat.bot)
                if seat.bot:
                    self._give_to_bot(seat, "lowest")
                continue
            # Every pass takes the same time, forced or not.
            await asyncio.sleep(
                started + self._pace * (0.5 if move == "pass" else 1) - time.monotonic()
            )
            if self.turn == turn and seat.agent is agent:
                self._play(move)
                self._tell_all()

    async def _thought(self, agent: Any, view: View) -> Move:
        move, *others = view.legal_moves()
        if others:
            chosen = await asyncio.wrap_future(self._thinkers.submit(agent.act, view))
            if refusal := view.refusal(chosen):
                raise refusal
            move = self.rules.moves[self.rules.action_id(chosen)]
        return move
