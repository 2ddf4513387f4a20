"""What every request passes first: its host, its origin and its rate."""

import functools
import ipaddress
from collections.abc import Collection
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from durak_agents.table import limits

_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'; base-uri 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-cache",
}


class Guard:
    """`names` are this computer's. `sites` are public ones, perhaps a proxy's with its own port."""

    def __init__(self, app: ASGIApp, names: Collection[str], sites: Collection[str]) -> None:
        self._sites = {_name_in(site if "//" in site else f"//{site}") for site in sites} - {""}
        self._app, self._names = app, {"localhost", *map(str.lower, names), *self._sites}
        # One for each address. When there are too many, the one unused for longest is dropped.
        self._bucket = functools.lru_cache(10_000)(lambda _: limits.Bucket(*limits.REQUEST_RATE))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        app = self._app
        if scope["type"] != "lifespan" and (refusal := self._refusal(scope)):
            response = JSONResponse({"error": refusal[1]}, refusal[0])
            app = response if scope["type"] == "http" else WebSocketClose(1008)
        await app(scope, receive, send_with_headers)

    def _refusal(self, scope: Scope) -> tuple[int, str] | None:
        headers = Headers(scope=scope)
        host = headers.get("host", "")
        if not self._is_ours(host):
            return 403, "this server does not answer to that name; see --allow-host"
        origin, own = headers.get("origin"), (f"http://{host}", f"https://{host}")
        if origin is not None and origin not in own and _name_in(origin) not in self._sites:
            return 403, "requests from other sites are refused; for a proxy, see --allow-host"
        is_page = not scope["path"].startswith("/api/")  # without a script it could say nothing
        if not is_page and not self._bucket((scope.get("client") or [""])[0]).allows():
            return 429, "too many requests; wait a moment"
        return None

    def _is_ours(self, host: str) -> bool:
        """Another site could point a name of its own at this server, but not a bare address."""
        name = _name_in(f"//{host}")
        try:
            return name in self._names or bool(ipaddress.ip_address(name))
        except ValueError:
            return False


def _name_in(address: str) -> str:
    try:
        return urlsplit(address).hostname or ""
    except ValueError:
        return ""
