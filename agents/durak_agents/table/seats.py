"""Who sits where: joining, leaving, and getting a seat back."""

import asyncio
import dataclasses
import secrets
import time
from collections.abc import Iterator, Sequence
from typing import Any

from durak_agents.table import limits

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
    claim: asyncio.Future[str] | None = None  # the new token, for a browser that has asked for it
    wants_another: bool = False
    losses: int = 0
    left_at: float = dataclasses.field(default_factory=time.monotonic)

    @property
    def open(self) -> bool:
        return not self.token and not self.bot

    @property
    def gone(self) -> bool:
        """Away for longer than a reload or a tunnel takes."""
        return not self.outbox and time.monotonic() - self.left_at >= limits.ABANDONED_SECONDS

    @property
    def claimed(self) -> bool:
        return self.claim is not None and not self.claim.done()

    def send(self, message: dict[str, Any] | None) -> None:
        if self.outbox and self.outbox.qsize() <= _BACKLOG:
            self.outbox.put_nowait(message if self.outbox.qsize() < _BACKLOG else None)

    def dismiss(self, why: str, **more: Any) -> None:
        """Close the seat's connection, if it has one."""
        self.send({"type": "closed", "text": why} | more)
        self.send(None)
        self.outbox, self.left_at = None, time.monotonic()

    def answer_claim(self, granted: bool) -> None:
        assert self.claim
        if granted:
            self.dismiss("This seat has moved to another device.", no_seat=True)
            self.claim.set_result(self.renew_token())
        else:
            self.claim.set_exception(ValueError("the table said no"))

    def renew_token(self) -> str:
        self.token, self.left_at = secrets.token_urlsafe(24), time.monotonic()
        return self.token


class Seats:
    """A room's seats in order. `visitors` are those for people, or else the one for a watcher."""

    def __init__(self, players: Sequence[str]) -> None:
        self._all = [Seat(n, bot=None if who == PERSON else who) for n, who in enumerate(players)]
        self.visitors = [seat for seat in self._all if not seat.bot] or [Seat(None)]

    def __iter__(self) -> Iterator[Seat]:
        return iter(self._all)

    def __getitem__(self, number: int) -> Seat:
        if not 0 <= number < len(self._all):
            raise ValueError("this table has no such seat")
        return self._all[number]

    @property
    def filled(self) -> bool:
        return not any(seat.open for seat in self._all)

    def free(self) -> list[Seat]:
        """The seats that a newcomer may take: the open ones, or else those kept warm by a bot."""
        unheld = [seat for seat in self.visitors if not seat.token]
        return [seat for seat in unheld if seat.open] or unheld

    def take(self, name: str, number: int | None) -> Seat:
        if not self.free():
            raise ValueError("this room has no open seat")
        seat = self.free()[0] if number is None else self[number]
        if seat not in self.free():
            raise ValueError("that seat is taken")
        printable = "".join(filter(str.isprintable, name)).strip()[: limits.NAME_LENGTH]
        seat.name = printable or f"Player {(seat.number or 0) + 1}"
        seat.renew_token()
        return seat

    def held_by(self, token: object) -> Seat:
        given = token.encode(errors="replace") if isinstance(token, str) else b""
        for seat in self.visitors:
            if seat.token and secrets.compare_digest(seat.token.encode(), given):
                return seat
        raise ValueError("you have no seat in this room")

    def want_another(self) -> bool:
        """Whether someone here asks for a new game, and nobody who plays is still to be asked."""
        asking = any(seat.wants_another and seat.outbox for seat in self.visitors)
        return asking and all(seat.wants_another or seat.bot or seat.gone for seat in self.visitors)
