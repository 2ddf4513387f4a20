"""Who sits where: joining, leaving, and getting a seat back."""

import asyncio
import collections
import dataclasses
import secrets
import time
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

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
    browser: str = ""  # a secret of their present one, which has one seat however often it asks
    losses: int = 0


class Claim(NamedTuple):
    """A request for a seat that a person holds."""

    token: asyncio.Future[str]  # the answer
    browser: str
    newcomer: str | None  # a name; None for the holder, on another device


@dataclasses.dataclass(eq=False)
class Seat:
    number: int | None  # None for the watcher of a table of bots
    holder: Player | None = None  # a person
    token: str = ""  # of that person
    bot: BatchedAgent | None = None  # who plays it, if no person does
    house: Player = dataclasses.field(default_factory=Player)  # for games that are no person's
    windows: list[Outbox] = dataclasses.field(default_factory=list)  # all show the same
    claim: Claim | None = None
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
    def browser(self) -> str:
        return self.holder.browser if self.holder else ""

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
        return bool(self.token) and self.gone

    @property
    def claimed(self) -> bool:
        return self.claim is not None and not self.claim.token.done()

    def send(self, message: Message) -> None:
        for window in self.windows:
            window.send(message)

    def dismiss(self, why: str, **more: Any) -> None:
        """Close the seat's connections."""
        for window in self.windows:
            window.close(why, **more)
        self.windows, self.left_at = [], time.monotonic()

    def count_move(self) -> None:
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

    def hand_to(self, player: Player) -> None:
        whither = "moved to another device" if player is self.holder else "gone to a newcomer"
        self.dismiss(f"This seat has {whither}.", no_seat=True)
        self.wants_another &= player is self.holder
        self.holder, self.token, self.awaited_since = player, secrets.token_urlsafe(24), None

    def vacate(self, why: str) -> None:
        self.dismiss(why, no_seat=True, left=True)
        self.holder, self.token, self.is_back, self.wants_another = None, "", False, False
        if self.claim and self.claimed:
            self.claim.token.set_exception(ValueError("that seat is now free; take it if you like"))


class Seats:
    """A room's seats in order. `visitors` are those for people, or else the one for a watcher."""

    def __init__(self, bots: Sequence[BatchedAgent | None]) -> None:
        self._all = [Seat(number) for number in range(len(bots))]
        for seat, bot in zip(self._all, bots, strict=True):
            if bot:
                seat.give_to(bot)
        self._people: list[Player] = []  # also after they have left
        self._seen: dict[str, int] = {}  # by browser, the seat whose cards it has been shown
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

    def departed(self) -> list[Player]:
        """Those who have lost a game here, and have no seat now."""
        seated = [seat.holder for seat in self._all]
        return [each for each in self._people if each.losses and each not in seated]

    def take(self, number: int | None, browser: str, name: str) -> Seat:
        """For a browser that has no seat: this one, or any that is free."""
        if not (free := self.free()):
            raise ValueError("this room has no open seat")
        usual = next((seat for seat in free if seat.number == self._seen.get(browser)), free[0])
        if (seat := usual if number is None else self[number]) not in free:
            raise ValueError("that seat is taken")
        self.check_unseen(seat, browser)
        self._seat_newcomer(seat, browser, name)
        return seat

    def _seat_newcomer(self, seat: Seat, browser: str, name: str) -> None:
        """Whoever returns in the same browser, under no other name, is the same person."""
        known = (each for each in reversed(self._people) if browser and each.browser == browser)
        if not (player := next((p for p in known if shown_name(name) in ("", p.name)), None)):
            self._people.append(player := Player(browser=browser))
        seat.hand_to(player)
        seat.rename(shown_name(name) or player.name)

    def note_seen(self, seat: Seat) -> None:
        if seat.browser and seat.number is not None:
            self._seen[seat.browser] = seat.number

    def check_unseen(self, seat: Seat, browser: str) -> None:
        seen = self._seen.get(browser)
        if seen is not None and seen != seat.number:
            raise ValueError(
                f"you have seen seat {seen + 1}'s cards, so in this game you can sit only there"
            )

    def begin_game(self) -> None:
        """The deal counts as a move, so that a tie goes to whoever was dealt the cards."""
        for seat in self._all:
            if not seat.moves:
                seat.count_move()

    def end_game(self) -> list[Player]:
        """Whose game each seat's was."""
        self._seen.clear()
        return [seat.finish() for seat in self._all]

    def held_by(self, token: object) -> Seat:
        for seat in self.visitors:
            if _is_secret(token, seat.token):
                return seat
        raise ValueError("you have no seat in this room")

    def held_in(self, browser: str) -> Seat | None:
        return next((seat for seat in self.visitors if _is_secret(browser, seat.browser)), None)

    def answer_claim(self, seat: Seat, granted: bool) -> None:
        assert seat.claim
        assert seat.holder
        token, browser, newcomer = seat.claim
        if not granted:
            token.set_exception(ValueError("the table said no"))
        elif held := self.held_in(browser):  # another tab has got one meanwhile
            token.set_result(held.token)
        else:
            self.check_unseen(seat, browser)
            if newcomer is None:
                seat.holder.browser = browser
                seat.hand_to(seat.holder)
            else:
                self._seat_newcomer(seat, browser, newcomer)
            token.set_result(seat.token)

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
