"""The routes of the browser table. They are for the page alone."""

import asyncio
import dataclasses
import io
import mimetypes
from collections.abc import Awaitable, Collection
from pathlib import Path
from typing import Any, ClassVar, Self

from fastapi import FastAPI, HTTPException, Request
from fastapi.responses import JSONResponse, Response
from fastapi.staticfiles import StaticFiles
from pydantic import BaseModel, ValidationError

from durak_agents.table import limits, wording
from durak_agents.table.bots import Bots
from durak_agents.table.guard import Guard
from durak_agents.table.review_store import ReviewStore
from durak_agents.table.room import PERSON, Room, Rooms
from durak_agents.table.sockets import attend
from durak_env.game.record import records_in
from durak_env.notation.rules import DECK_SIZES, PRESETS, Rules, read_rules
from durak_env.util.files import decode, plain_quotes

# Python asks the system for these, and Windows' registry often calls a script plain text.
_TYPES = {
    ".html": "text/html",
    ".js": "text/javascript",
    ".css": "text/css",
    ".svg": "image/svg+xml",
}


class Body(BaseModel):
    """Not a route's parameter: FastAPI would read any size, and only if it is labelled as JSON."""

    expected: ClassVar[str]
    browser: str = ""  # a secret that the page makes once, and all its tabs share

    @classmethod
    async def read(cls, request: Request) -> Self:
        try:
            return cls.model_validate_json(plain_quotes(await _text_of(request)))
        except ValidationError as error:
            fault = error.errors()[0]
            cause = ": ".join([*map(str, fault["loc"][:1]), fault["msg"]])
            raise ValueError(f"{cls.expected} ({cause})") from None


class NewRoom(Body):
    expected = "a room needs rules, seats and your name"

    rules: Any  # a preset or options, which `read_rules` checks
    seats: list[str | None]  # None for the default bot
    name: str
    durak_defends: bool = False


class Guest(Body):
    expected = "this should be a JSON object with your name or token"

    name: Any = ""
    token: Any = ""
    seat: int | None = None


class Claim(Body):
    expected = "this should be a JSON object with the number of your seat"

    seat: int
    newcomer: str | None = None  # a name, unless the seat is the asker's own


def make_app(
    bots: Bots, pace: float, host_names: Collection[str] = (), sites: Collection[str] = ()
) -> FastAPI:
    app = FastAPI(openapi_url=None)
    app.state.rooms = rooms = Rooms()
    app.add_middleware(Guard, names=host_names, sites=sites)
    app.add_exception_handler(ValueError, _refusal)
    app.add_exception_handler(HTTPException, _refusal)
    _add_lobby(app, rooms, bots, pace)
    _add_rooms(app, rooms)
    _add_reviews(app, ReviewStore(bots))
    for suffix, kind in _TYPES.items():
        mimetypes.add_type(kind, suffix)
    app.mount("/", StaticFiles(directory=Path(__file__).with_name("page"), html=True))
    return app


async def _refusal(_: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return JSONResponse({"error": error.detail}, error.status_code)
    return JSONResponse({"error": str(error)}, 400)


async def _text_of(request: Request) -> str:
    body = b""
    async for chunk in request.stream():
        body += chunk
        if len(body) > limits.BODY_BYTES:
            raise ValueError(f"an upload is limited to {limits.BODY_BYTES >> 10} KiB")
    return decode(body)


async def _while_wanted(request: Request, work: Awaitable[str]) -> str:
    """Wait for `work`, and cancel it if whoever asked for it hangs up."""

    async def watch() -> None:
        while (await request.receive())["type"] != "http.disconnect":
            pass

    answer, watcher = asyncio.ensure_future(work), asyncio.create_task(watch())
    try:
        done, _ = await asyncio.wait([answer, watcher], return_when=asyncio.FIRST_COMPLETED)
    finally:
        answer.cancel()
        watcher.cancel()
    if answer not in done:
        raise ValueError("the request was withdrawn")
    return answer.result()


def _add_lobby(app: FastAPI, rooms: Rooms, bots: Bots, pace: float) -> None:
    @app.get("/api/setup")
    async def setup() -> Any:
        return {
            "bots": bots.names,
            "default": bots.default(Rules()),
            "presets": {name: vars(Rules.preset(name)) for name in PRESETS},
            "options": {each.name: each.metadata["help"] for each in dataclasses.fields(Rules)},
            "labels": wording.LABELS,
            "choices": {"deck_size": list(DECK_SIZES), "throw_in": ["all", "neighbours"]},
            "about_presets": wording.ABOUT_PRESETS,
            "about_bots": wording.ABOUT_BOTS,
        }

    @app.post("/api/rooms")
    async def create(request: Request) -> Any:
        asked = await NewRoom.read(request)
        rules = read_rules(asked.rules, players=len(asked.seats))
        if rules.players != len(asked.seats):
            raise ValueError(f"name a bot, or {PERSON!r}, for each of {rules.players} seats")
        players = [bots.default(rules) if who is None else who for who in asked.seats]
        room = Room(rules, players, bots, pace)
        room.durak_defends = asked.durak_defends
        return {"code": rooms.add(room), "token": room.join(asked.name, browser=asked.browser)}


def _add_rooms(app: FastAPI, rooms: Rooms) -> None:
    @app.get("/api/rooms/{code:path}")  # whatever was typed for a code
    async def door(code: str) -> Any:
        return rooms[code].door()

    @app.post("/api/rooms/{code}/join")
    async def join(code: str, request: Request) -> Any:
        room, guest = rooms[code], await Guest.read(request)
        return {"token": room.join(str(guest.name), guest.seat, guest.browser)}

    @app.post("/api/rooms/{code}/claim")
    async def claim(code: str, request: Request) -> Any:
        room, asked = rooms[code], await Claim.read(request)
        try:
            async with asyncio.timeout(limits.CLAIM_SECONDS):
                token = room.claim(asked.seat, asked.browser, asked.newcomer)
                return {"token": await _while_wanted(request, token)}
        except TimeoutError:
            raise ValueError("nobody at the table has answered; tell them, and ask again") from None

    @app.post("/api/rooms/{code}/glance")
    async def glance(code: str, request: Request) -> Any:
        room, guest = rooms[code], await Guest.read(request)
        return room.glance(room.seats.held_by(guest.token))

    @app.post("/api/rooms/{code}/leave")
    async def leave(code: str, request: Request) -> Any:
        room, guest = rooms[code], await Guest.read(request)
        room.leave(room.seats.held_by(guest.token))
        return {}

    @app.post("/api/rooms/{code}/record")
    async def record(code: str, request: Request) -> Any:
        room = rooms[code]
        room.seats.held_by((await Guest.read(request)).token).is_back = True
        if room.finished is None:
            raise ValueError("the record is given out when the game is over")
        return {"record": room.finished.to_json()}

    app.add_api_websocket_route("/api/rooms/{code}", attend)


def _add_reviews(app: FastAPI, store: ReviewStore) -> None:
    @app.post("/api/records")
    async def keep(request: Request) -> Any:
        records = records_in(io.StringIO(await _text_of(request)))
        return {"key": store.add(await asyncio.to_thread(next, records))}

    @app.get("/api/reviews/{key}")
    async def look_back(key: str, request: Request) -> Response:
        text = await _while_wanted(request, store.review(key))
        return Response(text, media_type="application/json")
