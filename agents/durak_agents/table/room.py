"""Rooms: each has a game, and tells its seats about it. They run on the event loop."""

import asyncio
import dataclasses
import logging
import secrets
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from durak_agents.table import limits
from durak_agents.table.bots import Bots
from durak_agents.table.frames import choice, frame
from durak_agents.table.hints import Hints
from durak_agents.table.seats import Claim, Message, Outbox, Seat, Seats
from durak_agents.table.wording import describe, shown_name
from durak_env.batch.batched import BatchedAgent
from durak_env.game.game import Game
from durak_env.game.record import Record
from durak_env.game.view import View
from durak_env.notation.moves import Move
from durak_env.notation.rules import Rules

PERSON = "person"
_LOG = logging.getLogger(__name__)
_CODE_LETTERS = "BCDFGHJKLMNPQRSTVWXZ"
_THINKERS = ThreadPoolExecutor(limits.ROOMS)  # so that no bot waits for another room's


class Room:
    def __init__(self, rules: Rules, players: Sequence[str], bots: Bots, pace: float) -> None:
        self.rules, self._bots, self._pace = rules, bots, pace
        self._about = {"rules": str(rules), "table": describe(rules), "teams": rules.teams}
        self.seats = Seats([None if who == PERSON else bots.seat(who, rules) for who in players])
        self.hints = Hints(bots, self._tell)
        self.durak_defends = False
        self.turn = 0  # counts every change of the game
        self.games_played, self.team_losses = 0, [0, 0]
        self.finished: Record | None = None  # the last game that was played to its end
        self.active_at = time.monotonic()
        self._told_absences: list[tuple[bool, bool]] = []
        self._driver: asyncio.Task[None] | None = None
        self._deal(leader=None)

    def door(self) -> dict[str, Any]:
        """What anyone with the code may know."""
        free = [seat.number for seat in self.seats.free()]
        return self._about | {"seats": list(map(_seat_state, self.seats)), "free": free}

    def glance(self, seat: Seat) -> dict[str, Any]:
        """How the room stands, for its player's list of games."""
        if not self.seats.filled:
            status = "waiting"
        elif self.game.over:
            status = "over"
        else:
            status = "your move" if seat is self._mover and not seat.bot else "playing"
        return self.door() | {"status": status, "idle": time.monotonic() - self.active_at}

    def join(self, name: str, number: int | None = None, browser: str = "") -> str:
        """The token of the browser's seat. If it has none, it takes one that nobody holds."""
        if held := self.seats.held_in(browser):
            return held.token
        seat = self.seats.take(number, browser, name)
        self._changed()
        return seat.token

    def leave(self, seat: Seat, why: str = "You have given up your seat.") -> None:
        """Free the seat for a newcomer. Once the cards are dealt, a bot plays it meanwhile."""
        if not self.seats.filled:
            seat.bot = None
        elif seat.number is not None and not seat.bot:
            self._give_to_bot(seat)
        seat.vacate(why)
        self._changed()

    def claim(
        self, number: int, browser: str = "", newcomer: str | None = None
    ) -> asyncio.Future[str]:
        """Ask the table for a held seat, as its holder or under a `newcomer`'s name.

        Cancelling the answer, a new token, withdraws that.
        """
        seat, answer = self.seats[number], asyncio.Future[str]()
        if held := self.seats.held_in(browser):
            answer.set_result(held.token)
            return answer
        if not seat.token:
            raise ValueError("no person holds that seat")
        if seat.claimed:
            raise ValueError("somebody is already asking for that seat")
        self.seats.check_unseen(seat, browser)
        seat.claim = Claim(answer, browser, newcomer and shown_name(newcomer))
        answer.add_done_callback(lambda _: self._tell_all())
        self._tell_all()
        return answer

    def connect(self, seat: Seat, passive: bool) -> Outbox:
        """Open a window on the seat. That takes it back from a bot, unless it is `passive`."""
        if len(seat.windows) >= limits.WINDOWS:
            seat.windows.pop(0).close("This seat is open in too many windows.")
        seat.windows.append(window := Outbox())
        seat.is_back = True
        if not passive:
            seat.bot = None
        self._changed()
        return window

    def disconnect(self, seat: Seat, window: Outbox) -> None:
        if window in seat.windows:
            seat.windows.remove(window)
            seat.left_at = time.monotonic()
            self._changed()

    def look_around(self) -> None:
        """Act on it if, by the passing of time, a seat has become abandoned."""
        if self._absences() != self._told_absences:
            self._changed()

    def close(self) -> None:
        if self._driver:
            self._driver.cancel()
        self.hints.forget()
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
                self.hints.on = on
            case {"type": "rename", "name": str(name)}:
                seat.rename(name)
            case {"type": "durak_defends", "on": bool(on)}:
                self.durak_defends = on
            case {"type": "replace", "seat": int(number)}:
                if not self.seats[number].abandoned:
                    raise ValueError("that seat has not been abandoned")
                self._give_to_bot(self.seats[number])
            case {"type": "free", "seat": int(number)}:
                if not self.seats[number].may_be_freed:
                    raise ValueError("that seat has not been abandoned")
                self.leave(self.seats[number], "You were away, and the table has freed your seat.")
            case {"type": "grant", "seat": int(number), "on": bool(granted)}:
                if not self._may_grant(seat, self.seats[number]):
                    raise ValueError("that seat is not yours to give")
                self.seats.answer_claim(self.seats[number], granted)
            case {"type": "return"}:
                seat.bot = None
            case {"type": "again"}:
                if not self.game.over:
                    raise ValueError("this game has not ended")
                seat.wants_another, seat.bot = True, None
            case _:
                raise ValueError("that is no message that this server knows")
        seat.is_back = bool(seat.token)
        self._changed()

    @property
    def _mover(self) -> Seat | None:
        number = self.game.to_move
        return self.seats[number] if number is not None and self.seats.filled else None

    def _absences(self) -> list[tuple[bool, bool]]:
        return [(seat.abandoned, seat.is_asked) for seat in self.seats]

    def _may_grant(self, judge: Seat, seat: Seat) -> bool:
        """While its holder is at the table and playing, nobody else may give a seat away."""
        unattended = not seat.windows or bool(seat.bot) or seat.abandoned
        return seat.claimed and (judge is seat or unattended)

    def _give_to_bot(self, seat: Seat, name: str = "") -> None:
        seat.give_to(self._bots.seat(name or self._bots.default(self.rules), self.rules))

    def _deal_again(self) -> None:
        for seat in self.seats:
            if seat.bot:
                self._give_to_bot(seat, seat.bot.name)
            seat.moves.clear()
            seat.last_holder = seat.finisher = None
        for seat in self.seats.visitors:
            seat.wants_another = False
        durak = self.game.durak if self.durak_defends else None
        self._deal(leader=None if durak is None else (durak - 1) % self.rules.players)

    def _deal(self, leader: int | None) -> None:
        self.game = Game(self.rules, leader=leader)
        self.hints.used = False
        self._next_turn()

    def _play(self, move: str) -> None:
        mover = self._mover
        self.game.play(move)
        if mover:
            mover.count_move()
        self._next_turn()
        if self.game.over:
            players = self.seats.end_game()
            names = tuple(player.name for player in players)
            self.finished = dataclasses.replace(self.game.record(), players=names)
            self.games_played += 1
            for number in self.game.losers:
                players[number].losses += 1
            if self.game.durak is not None:
                self.team_losses[self.game.durak % 2] += 1

    def _next_turn(self) -> None:
        self.turn += 1
        self.active_at = time.monotonic()
        self.hints.forget()
        for seat in self.seats:
            seat.awaited_since = None

    def _changed(self) -> None:
        if self.seats.want_another():
            self._deal_again()
        if self._mover:
            self.seats.begin_game()
        self.active_at = time.monotonic()
        self._tell_all()
        if not self._driver or self._driver.done():
            self._driver = asyncio.create_task(self._drive())

    def _tell_all(self) -> None:
        self.seats.await_players(self._mover)
        self.hints.used |= self.hints.on and self._mover is not None
        self._told_absences = self._absences()
        for seat in self.seats.visitors:
            self._tell(seat)

    def _tell(self, seat: Seat) -> None:
        if not seat.windows or (game := self._game_for(seat)) is None:
            return
        state = {
            "type": "state",
            "turn": self.turn,
            "hints": self.hints.on,
            "hinted": self.hints.used,
            "can_hint": self._bots.adviser(self.rules) is not None,
            "durak_defends": self.durak_defends,
            "games_played": self.games_played,
            "team_losses": self.team_losses,
            "seats": list(map(_seat_state, self.seats)),
            "you": seat.number,
            "departed": [(each.name, each.losses) for each in self.seats.departed()],
            "claims": [
                {"seat": each.number, "newcomer": each.claim.newcomer}
                for each in self.seats
                if each.claim and self._may_grant(seat, each)
            ],
        }
        seat.send(self._about | state | game)

    def _game_for(self, seat: Seat) -> Message | None:
        """None while the seat's hint is being worked out."""
        if not self.seats.filled:
            return {}
        if seat.number is None:  # no person plays, so there is nobody to hide cards from
            view, shown = self.game.view(self.game.to_move or 0), frame(self.game)
        else:
            view = self.game.view(seat.number)
            if not self.game.over:
                self.seats.note_seen(seat)
            if seat is not self._mover or self._next_to_drive():
                return frame(view)
            shown = frame(view) | choice(view)
        advice = self.hints.advice(seat, view)
        return None if advice is None else shown | {"advice": advice}

    def _next_to_drive(self) -> Seat | None:
        """The seat to move, if the server moves for it."""
        seat = self._mover
        if not seat or not any(each.windows for each in self.seats.visitors):
            return None
        # Among people a forced pass is clicked like a chosen one, or its speed would give it away.
        alone = sum(bool(each.token) for each in self.seats) == 1
        return seat if seat.bot or (alone and self.game.legal_moves() == ["pass"]) else None

    async def _drive(self) -> None:
        while seat := self._next_to_drive():
            turn, bot, started = self.turn, seat.bot, time.monotonic()
            try:
                move = await _move_of(bot, self.game.view(seat.number or 0))
            except Exception:
                _LOG.exception("%s failed; lowest takes its seat", bot)
                if seat.bot:
                    self._give_to_bot(seat, "lowest")
                continue
            # Every pass takes the same time, forced or not.
            await asyncio.sleep(
                started + self._pace * (0.5 if move == "pass" else 1) - time.monotonic()
            )
            await self.hints.settled.wait()  # so that a watcher misses no move
            if self.turn == turn and seat.bot is bot:
                self._play(move)
                self._tell_all()


async def _move_of(bot: BatchedAgent | None, view: View) -> Move:
    """There is no bot for a person's forced pass."""
    move, *others = view.legal_moves()
    if bot and others:
        move = await asyncio.wrap_future(_THINKERS.submit(bot.act, view))
        if refusal := view.refusal(move):
            raise refusal
    return move


def _seat_state(seat: Seat) -> dict[str, Any]:
    return {
        "name": seat.name,
        "former": seat.former,
        "bot": seat.bot and seat.bot.name,
        "open": seat.open,
        "abandoned": seat.abandoned,
        "again": seat.wants_another,
        "away": bool(seat.token) and not seat.windows,
        "may_be_freed": seat.may_be_freed,
        "losses": (seat.holder or seat.house).losses,
    }


class Rooms(dict[str, Room]):
    """The server's rooms, by their codes."""

    _next_sweep: asyncio.TimerHandle | None = None

    def __missing__(self, code: str) -> Room:
        raise ValueError("no such room: there is no room with that code, or it has expired")

    def add(self, room: Room) -> str:
        self._sweep()
        if len(self) >= limits.ROOMS:
            raise ValueError(f"the server is full: it holds {limits.ROOMS} rooms")
        code = ""
        while not code or code in self:
            code = "".join(secrets.choice(_CODE_LETTERS) for _ in range(6))
        self[code] = room
        return code

    def _sweep(self) -> None:
        """Do what the passing of time asks for, now and from now on."""
        if self._next_sweep:
            self._next_sweep.cancel()
        self._next_sweep = asyncio.get_running_loop().call_later(limits.SWEEP_SECONDS, self._sweep)
        for code, room in list(self.items()):
            if time.monotonic() - room.active_at >= limits.IDLE_SECONDS:
                self.pop(code).close()
            else:
                room.look_around()
