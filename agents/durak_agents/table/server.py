"""The routes of the browser table. They are for the page alone, and may change with it."""

import asyncio
import contextlib
import dataclasses
import io
import json
import secrets
import time
from collections.abc import AsyncIterator, Collection
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request, WebSocket, WebSocketDisconnect
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles

from durak_agents.table import limits
from durak_agents.table.bodies import Guest, NewRoom, text_of
from durak_agents.table.bots import Bots
from durak_agents.table.guard import Guard
from durak_agents.table.review import review
from durak_agents.table.room import PERSON, Outbox, Room, Seat
from durak_env.game.record import records_in
from durak_env.notation.rules import PRESETS, Rules, read_rules
from durak_env.util.files import parse

_CODE_LETTERS = "BCDFGHJKLMNPQRSTVWXZ"


class Rooms(dict[str, Room]):
    def __missing__(self, code: str) -> Room:
        raise ValueError("there is no room with that code; it may have expired")

    def add(self, room: Room) -> str:
        self.expire()
        if len(self) >= limits.ROOMS:
            raise ValueError(f"the server is full: it holds {limits.ROOMS} rooms")
        code = ""
        while not code or code in self:
            code = "".join(secrets.choice(_CODE_LETTERS) for _ in range(6))
        self[code] = room
        return code

    def expire(self) -> None:
        for code, room in list(self.items()):
            if time.monotonic() - room.active_at >= limits.IDLE_SECONDS:
                self.pop(code).close()


def make_app(bots: Bots, pace: float, host_names: Collection[str] = ()) -> FastAPI:
    rooms, reviews = Rooms(), asyncio.Semaphore(limits.REVIEWS_AT_ONCE)
    thinkers = ThreadPoolExecutor(limits.ROOMS)  # so that no bot waits for another room's

    @contextlib.asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        async def sweep() -> None:
            while True:
                await asyncio.sleep(3)
                rooms.expire()
                for room in rooms.values():
                    room.look_around()

        sweeper = asyncio.create_task(sweep())
        yield
        sweeper.cancel()
        thinkers.shutdown(wait=False, cancel_futures=True)

    app = FastAPI(lifespan=lifespan, openapi_url=None)
    app.state.rooms = rooms
    app.add_middleware(Guard, names=host_names)
    app.add_exception_handler(ValueError, lambda _, error: JSONResponse({"error": str(error)}, 400))

    @app.get("/api/setup")
    async def setup() -> Any:
        presets = {name: dataclasses.asdict(Rules.preset(name)) for name in PRESETS}
        meanings = {option.name: option.metadata["help"] for option in dataclasses.fields(Rules)}
        return {
            "bots": bots.names,
            "default": bots.default(Rules()),
            "presets": presets,
            "options": meanings,
        }

    @app.post("/api/rooms")
    async def create(request: Request) -> Any:
        asked = await NewRoom.read(request)
        rules = read_rules(asked.rules, players=len(asked.seats))
        if rules.players != len(asked.seats):
            raise ValueError(f"name a bot, or {PERSON!r}, for each of {rules.players} seats")
        room = Room(rules, asked.seats, bots, thinkers, pace)
        return {"code": rooms.add(room), "token": room.join(asked.name)}

    @app.post("/api/rooms/{code}/join")
    async def join(code: str, request: Request) -> Any:
        room, guest = rooms[code], await Guest.read(request)
        return {"token": room.join(str(guest.name))}

    @app.post("/api/rooms/{code}/record")
    async def record(code: str, request: Request) -> Any:
        room = rooms[code]
        room.seat_of((await Guest.read(request)).token)
        if room.finished is None:
            raise ValueError("the record is given out when the game is over")
        return {"record": room.finished.to_json()}

    @app.post("/api/review")
    async def look_back(request: Request) -> Any:
        text = await text_of(request)
        if reviews.locked():
            return JSONResponse({"error": "the server is busy with reviews; try again soon"}, 429)
        async with reviews:
            return await asyncio.to_thread(
                lambda: JSONResponse(review(next(records_in(io.StringIO(text))), bots))
            )

    @app.websocket("/api/rooms/{code}")
    async def sit(code: str, socket: WebSocket) -> None:
        await socket.accept()
        with contextlib.suppress(WebSocketDisconnect, TimeoutError):
            try:
                token = await asyncio.wait_for(_message(socket), 10)
                room = rooms[code]
                seat = room.seat_of(token)
            except ValueError as error:
                await socket.send_json({"type": "closed", "text": str(error), "no_seat": True})
                await socket.close()
            else:
                await _converse(socket, room, seat)

    app.mount("/", StaticFiles(directory=Path(__file__).with_name("page"), html=True))
    return app


async def _converse(socket: WebSocket, room: Room, seat: Seat) -> None:
    outbox, bucket = room.connect(seat), limits.Bucket(*limits.MESSAGE_RATE)
    sender = asyncio.create_task(_deliver(socket, outbox))
    try:
        while True:
            try:
                message = await _message(socket, bucket)
                if seat.outbox is not outbox:
                    return
                room.handle(seat, message)
            except ValueError as error:
                seat.send({"type": "refused", "text": str(error)})
    finally:
        sender.cancel()
        room.disconnect(seat, outbox)


async def _deliver(socket: WebSocket, outbox: Outbox) -> None:
    with contextlib.suppress(WebSocketDisconnect, RuntimeError):  # the page has gone
        while message := await outbox.get():
            await socket.send_text(json.dumps(message))
        await socket.close()


async def _message(socket: WebSocket, bucket: limits.Bucket | None = None) -> Any:
    event = await socket.receive()
    if event["type"] == "websocket.disconnect":
        raise WebSocketDisconnect
    if bucket and not bucket.allows():
        raise ValueError("too many messages; slow down")
    text = event.get("text") or ""
    if len(text) > limits.MESSAGE_BYTES:
        raise ValueError(f"a message is limited to {limits.MESSAGE_BYTES:,} bytes")
    return parse(text, json.loads)
