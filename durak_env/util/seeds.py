"""Separate random streams from one seed."""

import hashlib
import secrets

from durak_env.util.checks import whole_number
from durak_env.util.text import utf8


def stream(seed: int | None, *purpose: object) -> int:
    """A 63-bit seed that depends on `seed` and `purpose` alone. None draws a fresh one."""
    if seed is None:
        return secrets.randbits(63)
    label = "/".join(map(str, (whole_number("seed", seed, 0), *purpose)))
    return int.from_bytes(hashlib.sha256(utf8(label)).digest()[:8]) >> 1
