"""What the server will bear. docs/table.md lists the same figures."""

import time

ROOMS = 200
IDLE_SECONDS = 1800  # without a move or a visit, after which a room is closed
ABANDONED_SECONDS = 30  # without a connection, after which a bot may take a seat
SILENT_SECONDS = 120  # or on its turn without a move
CUT_SECONDS = 12  # without a heartbeat, after which either side gives a connection up
CLAIM_SECONDS = 50  # for an answer to a request for a seat; proxies tend to allow 60
HINT_SECONDS = 0.5  # for which a player's turn is held back, so that it comes with its hint
SWEEP_SECONDS = 3  # between looks at the clock
WINDOWS = 8  # open on one seat; one more closes the oldest
NAME_LENGTH = 24
MESSAGE_BYTES = 4096  # on a socket
BODY_BYTES = 256 * 1024  # of a request, such as an uploaded record
REQUEST_RATE = 10, 300  # a second and in a burst, for each address
MESSAGE_RATE = 20, 60  # the same, for each socket
REVIEWS_AT_ONCE = 2
REVIEW_MOVES = 2000
REVIEW_PLAYOUTS = 400  # from each position, for the graph
REVIEW_SECONDS = 8  # for all of them
JUDGING_SECONDS = 20  # for the playouts that find the costly moves
REVIEW_NODES = 3_000_000  # searched by the solver
RECORDS_KEPT = 500  # so that their reviews' addresses work
REVIEWS_KEPT = 20  # the others are made again


class Bucket:
    """A token bucket: `rate` events a second, and `burst` at once."""

    def __init__(self, rate: float, burst: float) -> None:
        self._rate, self._burst, self._tokens, self._used_at = rate, burst, burst, time.monotonic()

    def allows(self) -> bool:
        now = time.monotonic()
        self._tokens = min(self._tokens + (now - self._used_at) * self._rate, self._burst)
        self._used_at = now
        allowed = self._tokens >= 1
        self._tokens -= allowed
        return allowed
