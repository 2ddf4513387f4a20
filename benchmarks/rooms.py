"""50 rooms against `ppo` at once, on a server of this script's own: how soon the bot answers."""

import asyncio
import json
import random
import subprocess
import sys
import time
import urllib.request

import numpy as np
import psutil
from websockets.asyncio.client import connect

ROOMS, SECONDS = 50, 20
THINKING = 0.1, 0.9  # a player's pause before each move, in seconds


async def player(
    address: str, room: dict[str, str], waits: list[float], turns: dict[str, int]
) -> None:
    """Note the time from each move sent to the bot's move that follows it."""
    url = f"{address.replace('http', 'ws')}api/rooms/{room['code']}"
    async with connect(url, proxy=None) as socket, asyncio.timeout(SECONDS):
        await socket.send(json.dumps(room["token"]))
        sent = None
        async for text in socket:
            state = json.loads(text)
            turns[room["code"]] = state["turn"]
            if sent and state["recent"][-1][0] != state["you"]:
                waits.append(time.perf_counter() - sent)
                sent = None
            if state["ending"] or "legal" in state:
                await asyncio.sleep(random.uniform(*THINKING))
                move = {
                    "type": "move",
                    "move": random.choice(state.get("legal", [""])),
                    "turn": state["turn"],
                }
                sent = None if state["ending"] else time.perf_counter()
                await socket.send(json.dumps({"type": "again"} if state["ending"] else move))


async def main(address: str, server: psutil.Process) -> None:
    body = json.dumps({"rules": {}, "seats": ["person", "ppo"], "name": ""}).encode()
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    rooms = [json.load(direct.open(f"{address}api/rooms", body)) for _ in range(ROOMS)]
    waits: list[float] = []
    turns: dict[str, int] = {}
    before = sum(server.cpu_times()[:2])
    endings = await asyncio.gather(
        *(player(address, room, waits, turns) for room in rooms), return_exceptions=True
    )
    assert all(isinstance(ending, TimeoutError) for ending in endings), endings
    cost = 1000 * (sum(server.cpu_times()[:2]) - before) / sum(turns.values())
    median, slow = 1000 * np.percentile(waits, [50, 95])
    print(
        f"{len(waits):,} answers in {ROOMS} rooms: "
        f"median {median:.1f} ms, 95th percentile {slow:.1f} ms; "
        f"a move by either side costs the server {cost:.2f} ms of CPU"
    )


if __name__ == "__main__":
    command = [sys.executable, "-m", "durak_agents", "serve", "--port", "0", "--pace", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            asyncio.run(main(server.stdout.readline().split()[-1], psutil.Process(server.pid)))
        finally:
            server.terminate()
