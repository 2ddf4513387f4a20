"""A view as the built-in network reads it. A released feature never changes its meaning."""

from types import SimpleNamespace

VERSION = 2
FEATURES = {n: SimpleNamespace(history=n > 1, any_deck=n > 1) for n in (1, 2)}
