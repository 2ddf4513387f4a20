"""Who sits where: joining, leaving, and getting a seat back."""

import asyncio
import dataclasses
import secrets
import time
from collections.abc import Iterator, Sequence
from typing import Any

from durak_agents.table import limits
from durak_env.batch.batched import BatchedAgent

Message = dict[str, Any]
_BACKLOG = 256  # messages for a page that has stopped reading


class Outbox(asyncio.Queue[Message | None]):
    """What is on its way to one window. None closes the connection."""

    def send(self, message: Message | None) -> None:
        if self.qsize() <= _BACKLOG:
            self.put_nowait(message if self.qsize() < _BACKLOG else None)

    def close(self, why: str, **more: Any) -> None:
        self.send({"type": "closed", "text": why} | more)
        self.send(None)


@dataclasses.dataclass(eq=False)
class Seat:
    number: int | None  # None for the watcher of a table of bots
    name: str = ""
    token: str = ""  # of the person who holds it
    browser: str = ""  # a secret of that person's browser, which has one seat however often it asks
    bot: BatchedAgent | None = None  # who plays it, if no person does
    windows: list[Outbox] = dataclasses.field(default_factory=list)  # all show the same
    claim: asyncio.Future[str] | None = None  # the new token, for a browser that has asked for it
    claimant: str = ""  # that browser
    former: str = ""  # who finished the game that is over, if the seat has changed hands since
    wants_another: bool = False
    losses: int = 0
    left_at: float = dataclasses.field(default_factory=time.monotonic)
    awaited_since: float | None = None  # for a move, or for a word on another game

    @property
    def occupant(self) -> str:
        return self.name or (self.bot.name if self.bot else "")

    @property
    def open(self) -> bool:
        return not self.token and not self.bot

    @property
    def gone(self) -> bool:
        """Away for longer than a reload or a tunnel takes."""
        return not self.windows and time.monotonic() - self.left_at >= limits.ABANDONED_SECONDS

    @property
    def abandoned(self) -> bool:
        """Whether the others may give it to a bot."""
        since = self.awaited_since
        silent = since is not None and time.monotonic() - since >= limits.SILENT_SECONDS
        return not self.bot and (self.open or self.gone or silent)

    @property
    def claimed(self) -> bool:
        return self.claim is not None and not self.claim.done()

    def send(self, message: Message) -> None:
        for window in self.windows:
            window.send(message)

    def dismiss(self, why: str, **more: Any) -> None:
        """Close the seat's connections."""
        for window in self.windows:
            window.close(why, **more)
        self.windows, self.left_at = [], time.monotonic()

    def rename(self, name: str) -> None:
        printable = "".join(filter(str.isprintable, name)).strip()[: limits.NAME_LENGTH]
        self.name = printable or f"Player {(self.number or 0) + 1}"

    def hand_to(self, browser: str) -> None:
        self.dismiss("This seat has moved to another device.", no_seat=True)
        self.token, self.browser, self.awaited_since = secrets.token_urlsafe(24), browser, None

    def vacate(self) -> None:
        self.dismiss("You have given up your seat.", no_seat=True, left=True)
        self.name = self.token = self.browser = ""
        self.wants_another = False
        if self.claim and self.claimed:
            self.claim.set_exception(ValueError("that seat has been given up; take it if you like"))


class Seats:
    """A room's seats in order. `visitors` are those for people, or else the one for a watcher."""

    def __init__(self, bots: Sequence[BatchedAgent | None]) -> None:
        self._all = [Seat(number, bot=bot) for number, bot in enumerate(bots)]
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

    def for_newcomer(self, number: int | None) -> Seat:
        if not self.free():
            raise ValueError("this room has no open seat")
        seat = self.free()[0] if number is None else self[number]
        if seat not in self.free():
            raise ValueError("that seat is taken")
        return seat

    def held_by(self, token: object) -> Seat:
        for seat in self.visitors:
            if _is_secret(token, seat.token):
                return seat
        raise ValueError("you have no seat in this room")

    def held_in(self, browser: str) -> Seat | None:
        return next((seat for seat in self.visitors if _is_secret(browser, seat.browser)), None)

    def answer_claim(self, seat: Seat, granted: bool) -> None:
        assert seat.claim
        if not granted:
            seat.claim.set_exception(ValueError("the table said no"))
        elif held := self.held_in(seat.claimant):  # another tab has got one meanwhile
            seat.claim.set_result(held.token)
        else:
            seat.hand_to(seat.claimant)
            seat.claim.set_result(seat.token)

    def await_players(self, mover: Seat | None) -> None:
        """A person's clock runs from the moment at which the table begins to wait for them."""
        asked = any(seat.wants_another for seat in self.visitors)
        for seat in self.visitors:
            if seat.bot or not (seat is mover or (asked and not seat.wants_another)):
                seat.awaited_since = None
            elif seat.awaited_since is None:
                seat.awaited_since = time.monotonic()

    def want_another(self) -> bool:
        """Whether someone here asks for a new game, and nobody who plays is still to be asked."""
        asking = any(seat.wants_another and seat.windows for seat in self.visitors)
        return asking and all(seat.wants_another or seat.bot or seat.gone for seat in self.visitors)


def _is_secret(given: object, secret: str) -> bool:
    if not secret or not isinstance(given, str):
        return False
    return secrets.compare_digest(given.encode(errors="replace"), secret.encode(errors="replace"))
