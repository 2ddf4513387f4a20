"""Who sits where: joining, leaving, and getting a seat back."""

import asyncio
import collections
import dataclasses
import secrets
import time
from collections.abc import Iterator, Sequence
from typing import Any

from durak_agents.table import limits
from durak_agents.table.wording import shown_name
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
class Player:
    """A person, in whichever seat and on whichever device; or the bots of one seat."""

    name: str = ""
    losses: int = 0
    has_seen: int | None = None  # the seat whose cards of this deal it has been shown


@dataclasses.dataclass(eq=False)
class Seat:
    number: int | None  # None for the watcher of a table of bots
    holder: Player | None = None  # a person
    token: str = ""  # of that person
    browser: str = ""  # a secret of that person's browser, which has one seat however often it asks
    bot: BatchedAgent | None = None  # who plays it, if no person does
    house: Player = dataclasses.field(default_factory=Player)  # for games that are no person's
    windows: list[Outbox] = dataclasses.field(default_factory=list)  # all show the same
    claim: asyncio.Future[str] | None = None  # the new token, for a browser that has asked for it
    claimant: str = ""  # that browser
    # Of this game. A bot's moves count for the last person who held the seat.
    moves: collections.Counter[Player] = dataclasses.field(default_factory=collections.Counter)
    last_holder: Player | None = None
    finisher: Player | None = None  # whose game it was, once that is over
    wants_another: bool = False
    is_back: bool = False  # whether its holder has been heard from since a bot took it
    left_at: float = dataclasses.field(default_factory=time.monotonic)
    awaited_since: float | None = None  # for a move, or for a word on another game

    @property
    def name(self) -> str:
        return self.holder.name if self.holder else ""

    @property
    def former(self) -> str:
        """Whose the finished game was, if the seat is now another's."""
        is_anothers = self.finisher and self.finisher is not (self.holder or self.house)
        return self.finisher.name if self.finisher and is_anothers else ""

    @property
    def is_asked(self) -> bool:
        """Whether another game waits for its holder's word."""
        return (not self.bot or self.is_back) and not self.gone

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
        return silent or (not self.bot and (self.open or self.gone))

    @property
    def may_be_freed(self) -> bool:
        """Whether the others may take it from its holder, for a newcomer."""
        return bool(self.token) and (self.abandoned or not self.is_asked)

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

    def count_move(self) -> None:
        """The first is the deal, so that a tie goes to whoever was dealt the cards."""
        self.last_holder = self.holder or self.last_holder
        self.moves[self.last_holder or self.house] += 1

    def finish(self) -> Player:
        """The game belongs to whoever has made the most of this seat's moves."""
        ((self.finisher, _),) = self.moves.most_common(1)
        return self.finisher

    def give_to(self, bot: BatchedAgent) -> None:
        self.bot, self.house.name, self.is_back, self.awaited_since = bot, bot.name, False, None

    def rename(self, name: str) -> None:
        assert self.holder
        self.holder.name = shown_name(name) or f"Player {(self.number or 0) + 1}"

    def hand_to(self, player: Player, browser: str) -> None:
        self.dismiss("This seat has moved to another device.", no_seat=True)
        self.holder, self.browser = player, browser
        self.token, self.awaited_since = secrets.token_urlsafe(24), None

    def vacate(self, why: str) -> None:
        self.dismiss(why, no_seat=True, left=True)
        self.holder, self.token, self.browser, self.is_back = None, "", "", False
        self.wants_another = False
        if self.claim and self.claimed:
            self.claim.set_exception(ValueError("that seat has been given up; take it if you like"))


class Seats:
    """A room's seats in order. `visitors` are those for people, or else the one for a watcher."""

    def __init__(self, bots: Sequence[BatchedAgent | None]) -> None:
        self._all = [Seat(number) for number in range(len(bots))]
        for seat, bot in zip(self._all, bots, strict=True):
            if bot:
                seat.give_to(bot)
        self._people: dict[str, Player] = {}  # by browser, also after they have left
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

    def take(self, number: int | None, browser: str) -> Seat:
        """For a browser that has no seat: this one, or any that is free."""
        if not (free := self.free()):
            raise ValueError("this room has no open seat")
        player = self._people.get(browser) or Player()
        usual = next((seat for seat in free if seat.number == player.has_seen), free[0])
        if (seat := usual if number is None else self[number]) not in free:
            raise ValueError("that seat is taken")
        self.check_unseen(seat, browser)
        self._hand_over(seat, player, browser)
        return seat

    def check_unseen(self, seat: Seat, browser: str) -> None:
        seen = self._people.get(browser, Player()).has_seen
        if seen is not None and seen != seat.number:
            raise ValueError(
                f"you have seen seat {seen + 1}'s cards, so in this game you can sit only there"
            )

    def forget_cards(self) -> None:
        for player in self._people.values():
            player.has_seen = None

    def _hand_over(self, seat: Seat, player: Player, browser: str) -> None:
        seat.hand_to(player, browser)
        if browser:
            self._people[browser] = player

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
            assert seat.holder
            self.check_unseen(seat, seat.claimant)
            self._hand_over(seat, seat.holder, seat.claimant)
            seat.claim.set_result(seat.token)

    def await_players(self, mover: Seat | None) -> None:
        """A person's clock runs from the moment at which the table begins to wait for them."""
        asked = any(seat.wants_another for seat in self.visitors)
        for seat in self.visitors:
            is_silent = asked and not seat.wants_another and (not seat.bot or seat.is_back)
            if not (is_silent or (seat is mover and not seat.bot)):
                seat.awaited_since = None
            elif seat.awaited_since is None:
                seat.awaited_since = time.monotonic()

    def want_another(self) -> bool:
        """Whether someone here asks for a new game, and nobody who plays is still to be asked."""
        asking = any(seat.wants_another and seat.windows for seat in self.visitors)
        return asking and all(seat.wants_another or not seat.is_asked for seat in self.visitors)


def _is_secret(given: object, secret: str) -> bool:
    if not secret or not isinstance(given, str):
        return False
    return secrets.compare_digest(given.encode(errors="replace"), secret.encode(errors="replace"))
