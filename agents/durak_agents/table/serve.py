"""Starting the server."""

import gc
import ipaddress
import socket
import sys
from collections.abc import Sequence

import torch
import uvicorn
from fastapi import FastAPI

from durak_agents.table import limits, review
from durak_agents.table.bots import Bots
from durak_agents.table.server import make_app
from durak_env.util.checks import whole_number


def serve(
    specs: Sequence[str],
    host: str,
    port: int,
    pace: float,
    sites: Sequence[str],
    proxies: Sequence[str] = (),
) -> None:
    if not 0 <= pace <= 60:
        raise ValueError(f"pace must be from 0 to 60 seconds, not {pace}")
    for proxy in proxies:
        try:
            ipaddress.ip_network(proxy)
        except ValueError:
            raise ValueError(f"--proxy takes an address such as 127.0.0.1, not {proxy!r}") from None
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, whole_number("port", port, 0, 65535)), family=family)
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]
        raise ValueError(f"cannot listen on {host}, port {port}: {cause}; try another") from None
    with listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        print("waking the bots, which takes up to a minute the first time", file=sys.stderr)
        torch.set_num_threads(1)  # rooms think side by side
        bots = Bots(specs)
        bots.warm_up()
        review.warm_up(bots)
        app = make_app(bots, pace, [host, socket.gethostname()], sites)
        gc.freeze()  # or each full collection would stop all rooms to walk through torch and Numba
        bound, port = listener.getsockname()[:2]
        shown = socket.gethostname() if ipaddress.ip_address(bound).is_unspecified else host
        print(f"play at http://{f'[{shown}]' if ':' in shown else shown}:{port}/", flush=True)
        web_server(app, proxies).run([listener])


def web_server(app: FastAPI, proxies: Sequence[str]) -> uvicorn.Server:
    """Only `proxies` are believed about whom a request comes from."""
    config = uvicorn.Config(
        app,
        log_level="warning",
        ws_max_size=limits.MESSAGE_BYTES,
        ws_per_message_deflate=False,  # a message fits one packet as it is
        proxy_headers=bool(proxies),
        forwarded_allow_ips=list(proxies),
        timeout_graceful_shutdown=2,  # a request for a seat may wait far longer
    )
    return uvicorn.Server(config)
