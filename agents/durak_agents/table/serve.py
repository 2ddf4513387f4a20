"""Starting the server."""

import ipaddress
import socket
import sys
from collections.abc import Sequence

import torch
import uvicorn

from durak_agents.table import limits
from durak_agents.table.bots import Bots
from durak_agents.table.server import make_app
from durak_env.util.checks import whole_number


def serve(specs: Sequence[str], host: str, port: int, pace: float, names: Sequence[str]) -> None:
    if not 0 <= pace <= 60:
        raise ValueError(f"pace must be from 0 to 60 seconds, not {pace}")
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
        app = make_app(bots, pace, [host, socket.gethostname(), *names])
        bound, port = listener.getsockname()[:2]
        shown = socket.gethostname() if ipaddress.ip_address(bound).is_unspecified else host
        print(f"play at http://{f'[{shown}]' if ':' in shown else shown}:{port}/", flush=True)
        config = uvicorn.Config(
            app, log_level="warning", ws_max_size=limits.MESSAGE_BYTES, proxy_headers=False
        )
        uvicorn.Server(config).run([listener])
