"""A page's connection to its room."""

import asyncio
import contextlib
import json
from typing import Any

from fastapi import WebSocket, WebSocketDisconnect

from durak_agents.table import limits
from durak_agents.table.room import Room
from durak_agents.table.seats import Outbox, Seat
from durak_agents.table.wording import refusal
from durak_env.util.files import parse


async def attend(
    socket: WebSocket, code: str, heartbeat: bool = False, passive: bool = False
) -> None:
    """Serve a socket, whose first message is its token, until it closes or falls silent."""
    await socket.accept()
    with contextlib.suppress(WebSocketDisconnect, TimeoutError):
        try:
            token = await asyncio.wait_for(_message(socket), 10)
            room = socket.app.state.rooms[code]
            seat = room.seats.held_by(token)
        except ValueError as error:
            await socket.send_json({"type": "closed", "text": str(error), "no_seat": True})
            await socket.close()
        else:
            await _converse(socket, room, seat, room.connect(seat, passive), heartbeat)


async def _converse(
    socket: WebSocket, room: Room, seat: Seat, outbox: Outbox, heartbeat: bool
) -> None:
    bucket = limits.Bucket(*limits.MESSAGE_RATE)
    tasks = [asyncio.create_task(_deliver(socket, outbox))]
    if heartbeat:
        tasks.append(asyncio.create_task(_beat(outbox)))
    try:
        while True:
            try:
                async with asyncio.timeout(limits.CUT_SECONDS if heartbeat else None):
                    message = await _message(socket, bucket)
                if outbox not in seat.windows:
                    return
                if message != {"type": "pong"}:
                    room.handle(seat, message)
            except ValueError as error:
                outbox.send({"type": "refused", "text": refusal(error)})
    finally:
        for task in tasks:
            task.cancel()
        room.disconnect(seat, outbox)


async def _beat(outbox: Outbox) -> None:
    """A script cannot see the protocol's own pings, and a hidden tab's timers hardly run."""
    while True:
        outbox.send({"type": "ping", "patience": limits.CUT_SECONDS})
        await asyncio.sleep(limits.CUT_SECONDS / 3)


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
