"""A view as the built-in network reads it. A released feature never changes its meaning."""

VERSION = 2
