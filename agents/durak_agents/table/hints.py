"""A room's hints. They are worked out on another thread, so no room waits for another's."""

import asyncio
import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from durak_agents.table import limits
from durak_agents.table.bots import Bots
from durak_agents.table.seats import Seat
from durak_agents.table.wording import failure
from durak_env.game.view import View
from durak_env.notation.moves import Move

_LOG = logging.getLogger(__name__)
_HINTER = ThreadPoolExecutor(1)  # all rooms share the advisers


class Hints:
    """`tell` sends a seat the room's state. It is called when the seat's hint has changed."""

    def __init__(self, bots: Bots, tell: Callable[[Seat], None]) -> None:
        self._bots, self._tell = bots, tell
        self.on = False
        self.used = False  # at any time while this game was being played
        self.settled = asyncio.Event()  # clear while a seat's news is held back for its hint
        self._advice: dict[Move, float] = {}
        self._task: asyncio.Task[None] | None = None
        self.forget()

    def advice(self, seat: Seat, view: View) -> dict[Move, float] | None:
        """This turn's hint, or None while it is worth waiting for, so that both arrive together."""
        if not self.on:
            return {}
        if not self._task:
            self.settled.clear()
            self._task = asyncio.create_task(self._work_out(seat, view))
        return self._advice if self.settled.is_set() else None

    def forget(self) -> None:
        """The turn is over."""
        if self._task:
            self._task.cancel()
        self._task, self._advice = None, {}
        self.settled.set()

    async def _work_out(self, seat: Seat, view: View) -> None:
        late = asyncio.get_running_loop().call_later(limits.HINT_SECONDS, self._settle, seat)
        try:
            (self._advice,) = await asyncio.wrap_future(_HINTER.submit(self._bots.advice, [view]))
        except Exception as error:  # when a user's policy fails, the seat is told and plays on
            _LOG.exception("there is no hint")
            seat.send({"type": "refused", "text": failure(error)})
        finally:
            late.cancel()
        self._settle(seat)

    def _settle(self, seat: Seat) -> None:
        self.settled.set()
        self._tell(seat)
