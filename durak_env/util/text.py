"""Users' text on its way to a terminal or a file."""

import re

# Control characters but tab and newline, marks that reverse the text, and a path's stray bytes.
_UNPRINTABLE = re.compile(r"[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(value: object) -> str:
    r"""`str(value)`, with whatever a terminal would obey spelt out, as in `\x1b`."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], str(value))


def utf8(text: str) -> bytes:
    r"""A stray byte of a path is spelt out, as in `\udcff`, which JSON reads back as it was."""
    return text.encode(errors="backslashreplace")
