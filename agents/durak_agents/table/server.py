"""The routes of the browser table. They are for the page alone."""

import asyncio
import contextlib
import dataclasses
import io
import mimetypes
from collections.abc import AsyncIterator, Collection
from concurrent.futures import Executor, ThreadPoolExecutor
from pathlib import Path
from typing import Any

from fastapi import APIRouter, FastAPI, HTTPException, Request, WebSocket
from fastapi.responses import JSONResponse, Response
from fastapi.staticfiles import StaticFiles

from durak_agents.table import limits, wording
from durak_agents.table.bodies import Claim, Guest, NewRoom, text_of
from durak_agents.table.bots import Bots
from durak_agents.table.guard import Guard
from durak_agents.table.room import Room
from durak_agents.table.rooms import Rooms
from durak_agents.table.seats import PERSON
from durak_agents.table.shelf import Shelf
from durak_agents.table.sockets import attend
from durak_env.game.record import records_in
from durak_env.notation.rules import DECK_SIZES, PRESETS, Rules, read_rules

# Python asks the system for these, and Windows' registry often calls a script plain text.
_TYPES = {
    ".html": "text/html",
    ".js": "text/javascript",
    ".css": "text/css",
    ".svg": "image/svg+xml",
}


def make_app(
    bots: Bots, pace: float, host_names: Collection[str] = (), sites: Collection[str] = ()
) -> FastAPI:
    rooms = Rooms()
    thinkers = ThreadPoolExecutor(limits.ROOMS)  # so that no bot waits for another room's

    @contextlib.asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        async def sweep() -> None:
            while True:
                await asyncio.sleep(limits.SWEEP_SECONDS)
                rooms.sweep()

        sweeper = asyncio.create_task(sweep())
        yield
        sweeper.cancel()
        thinkers.shutdown(wait=False, cancel_futures=True)

    app = FastAPI(lifespan=lifespan, openapi_url=None)
    app.state.rooms = rooms
    app.add_middleware(Guard, names=host_names, sites=sites)
    app.add_exception_handler(ValueError, _refusal)
    app.add_exception_handler(HTTPException, _refusal)
    app.include_router(_lobby_routes(rooms, bots, thinkers, pace))
    app.include_router(_room_routes(rooms))
    app.include_router(_review_routes(Shelf(bots)))
    for suffix, kind in _TYPES.items():
        mimetypes.add_type(kind, suffix)
    app.mount("/", StaticFiles(directory=Path(__file__).with_name("page"), html=True))
    return app


async def _refusal(_: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return JSONResponse({"error": error.detail}, error.status_code)
    return JSONResponse({"error": str(error)}, 400)


def _lobby_routes(rooms: Rooms, bots: Bots, thinkers: Executor, pace: float) -> APIRouter:
    routes = APIRouter(prefix="/api")

    @routes.get("/setup")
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

    @routes.post("/rooms")
    async def create(request: Request) -> Any:
        asked = await NewRoom.read(request)
        rules = read_rules(asked.rules, players=len(asked.seats))
        if rules.players != len(asked.seats):
            raise ValueError(f"name a bot, or {PERSON!r}, for each of {rules.players} seats")
        players = [bots.default(rules) if who is None else who for who in asked.seats]
        room = Room(rules, players, bots, thinkers, pace)
        room.durak_defends = asked.durak_defends
        return {"code": rooms.add(room), "token": room.join(asked.name)}

    return routes


def _room_routes(rooms: Rooms) -> APIRouter:
    routes = APIRouter(prefix="/api/rooms")

    @routes.get("/{code:path}")  # whatever was typed for a code
    async def door(code: str) -> Any:
        return rooms[code].door()

    @routes.post("/{code}/join")
    async def join(code: str, request: Request) -> Any:
        room, guest = rooms[code], await Guest.read(request)
        return {"token": room.join(str(guest.name), guest.seat)}

    @routes.post("/{code}/claim")
    async def claim(code: str, request: Request) -> Any:
        answer = rooms[code].claim((await Claim.read(request)).seat)
        hung_up = asyncio.ensure_future(request.receive())
        hung_up.add_done_callback(lambda _: answer.cancel())
        await asyncio.wait([answer], timeout=limits.CLAIM_SECONDS)
        hung_up.cancel()
        if not answer.done() or answer.cancelled():
            raise ValueError("nobody at the table has answered; tell them, and ask again")
        return {"token": answer.result()}

    @routes.post("/{code}/record")
    async def record(code: str, request: Request) -> Any:
        room = rooms[code]
        room.seats.held_by((await Guest.read(request)).token)
        if room.finished is None:
            raise ValueError("the record is given out when the game is over")
        return {"record": room.finished.to_json()}

    @routes.websocket("/{code}")
    async def sit(code: str, socket: WebSocket, heartbeat: bool = False) -> None:
        await attend(socket, rooms, code, heartbeat)

    return routes


def _review_routes(shelf: Shelf) -> APIRouter:
    routes = APIRouter(prefix="/api")

    @routes.post("/records")
    async def keep(request: Request) -> Any:
        records = records_in(io.StringIO(await text_of(request)))
        return {"key": shelf.add(await asyncio.to_thread(next, records))}

    @routes.get("/reviews/{key}")
    async def look_back(key: str) -> Response:
        return Response(await shelf.review(key), media_type="application/json")

    @routes.post("/review")
    async def keep_and_look_back(request: Request) -> Response:
        return await look_back((await keep(request))["key"])

    return routes
