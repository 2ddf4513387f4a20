"""The records that have an address, and their reviews. Each is made once, however many ask."""

import asyncio
import hashlib
import json
from typing import Any

from fastapi import HTTPException

from durak_agents.table import limits
from durak_agents.table.bots import Bots
from durak_agents.table.review import review
from durak_env.game.record import Record


class Shelf:
    def __init__(self, bots: Bots) -> None:
        self._bots = bots
        self._records: dict[str, Record] = {}
        self._reviews: dict[str, asyncio.Task[str]] = {}
        self._running: set[asyncio.Task[str]] = set()

    def add(self, record: Record) -> str:
        """The record's key, which only those who have the record can know."""
        if len(record.moves) > limits.REVIEW_MOVES:
            raise ValueError(f"a review is limited to {limits.REVIEW_MOVES:,} moves")
        key = hashlib.sha256(record.to_json().encode(errors="replace")).hexdigest()[:24]
        _keep(self._records, key, record, limits.RECORDS_KEPT)
        return key

    async def review(self, key: str) -> str:
        """As JSON."""
        if key not in self._records:
            raise ValueError("this review has expired; open its record again")
        task = self._reviews.get(key)
        if task is None or (task.done() and task.exception()):
            task = self._start(self._records[key])
        _keep(self._reviews, key, task, limits.REVIEWS_KEPT)
        return await asyncio.shield(task)

    def _start(self, record: Record) -> asyncio.Task[str]:
        if len(self._running) >= limits.REVIEWS_AT_ONCE:
            raise HTTPException(429, "the server is busy with reviews; try again soon")
        work = asyncio.to_thread(lambda: json.dumps(review(record, self._bots)))
        task = asyncio.create_task(work)
        self._running.add(task)
        task.add_done_callback(self._running.discard)
        return task


def _keep(kept: dict[str, Any], key: str, value: Any, most: int) -> None:
    """Drop what was used longest ago."""
    kept.pop(key, None)
    kept[key] = value
    if len(kept) > most:
        del kept[next(iter(kept))]
