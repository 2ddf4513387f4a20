"""The server's rooms, by their codes."""

import secrets
import time

from durak_agents.table import limits
from durak_agents.table.room import Room

_CODE_LETTERS = "BCDFGHJKLMNPQRSTVWXZ"


class Rooms(dict[str, Room]):
    def __missing__(self, code: str) -> Room:
        raise ValueError("no such room: there is no room with that code, or it has expired")

    def add(self, room: Room) -> str:
        self.sweep()
        if len(self) >= limits.ROOMS:
            raise ValueError(f"the server is full: it holds {limits.ROOMS} rooms")
        code = ""
        while not code or code in self:
            code = "".join(secrets.choice(_CODE_LETTERS) for _ in range(6))
        self[code] = room
        return code

    def sweep(self) -> None:
        """Do what the passing of time asks for."""
        for code, room in list(self.items()):
            if time.monotonic() - room.active_at >= limits.IDLE_SECONDS:
                self.pop(code).close()
            else:
                room.look_around()
