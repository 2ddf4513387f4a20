"""The records that have an address, and their reviews. Each is made once, however many ask."""

import asyncio
import hashlib
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from fastapi import HTTPException

from durak_agents.table import limits
from durak_agents.table.bots import Bots
from durak_agents.table.review import review
from durak_agents.table.wording import failure
from durak_env.game.record import Record


class _Job:
    """A review in the making."""

    def __init__(self, record: Record, bots: Bots, workers: ThreadPoolExecutor) -> None:
        self.readers = 0  # who are waiting for it
        self.unwanted = threading.Event()
        work = workers.submit(lambda: json.dumps(review(record, bots, self.unwanted)))
        self.text = asyncio.wrap_future(work)


class ReviewStore:
    def __init__(self, bots: Bots) -> None:
        self._bots, self._workers = bots, ThreadPoolExecutor(limits.REVIEWS_AT_ONCE)
        self._records: dict[str, Record] = {}
        self._reviews: dict[str, str] = {}
        self._jobs: dict[str, _Job] = {}

    def add(self, record: Record) -> str:
        """The record's key, which only those who have the record can know."""
        if len(record.moves) > limits.REVIEW_MOVES:
            raise ValueError(f"a review is limited to {limits.REVIEW_MOVES:,} moves")
        key = hashlib.sha256(record.to_json().encode(errors="replace")).hexdigest()[:24]
        _keep(self._records, key, record, limits.RECORDS_KEPT)
        return key

    async def review(self, key: str) -> str:
        """As JSON. The work stops when all who wait for it have been cancelled."""
        if key not in self._records:
            raise ValueError("this review has expired; open its record again")
        text = self._reviews.get(key) or await self._made(key)
        _keep(self._reviews, key, text, limits.REVIEWS_KEPT)
        return text

    async def _made(self, key: str) -> str:
        if key not in self._jobs:
            if len(self._jobs) >= limits.REVIEWS_AT_ONCE:
                raise HTTPException(429, "the server is busy with reviews; try again soon")
            self._jobs[key] = _Job(self._records[key], self._bots, self._workers)
        job = self._jobs[key]
        job.readers += 1
        try:
            return await asyncio.shield(job.text)
        except Exception as error:  # such as from a user's policy
            raise ValueError(failure(error)) from error
        finally:
            job.readers -= 1
            if not job.readers:
                job.text.cancel()
                job.unwanted.set()
                del self._jobs[key]


def _keep(kept: dict[str, Any], key: str, value: Any, most: int) -> None:
    """Drop what was used longest ago."""
    kept.pop(key, None)
    kept[key] = value
    if len(kept) > most:
        del kept[next(iter(kept))]
