"""Checks on what users pass in, with messages that name the cause."""

import contextlib
import difflib
import operator
from collections.abc import Collection, Iterable, Iterator
from typing import Any


def whole_number(name: str, value: Any, low: int, high: int | None = None) -> int:
    """`value` as an int, if it is an integer of any type from `low` to `high`."""
    try:
        number = operator.index(value)
        if not isinstance(value, bool) and low <= number and (high is None or number <= high):
            return number
    except TypeError:
        pass
    span = f"of {low} or more" if high is None else f"from {low} to {high:,}"
    raise ValueError(f"{name} must be a whole number {span}, not {value!r}")


def one_of(what: str, value: Any, choices: Collection[str]) -> str:
    """The choice that `value` names, in any letter case."""
    name = str(value).strip().lower()
    if name not in choices:
        raise unknown(what, value, choices)
    return name


def known_keys(given: Iterable[str], keys: Collection[str], what: str = "key") -> None:
    for key in given:
        if key not in keys:
            raise unknown(what, key, keys)


def unknown(what: str, value: Any, choices: Collection[str]) -> ValueError:
    """The error for a name that is not among `choices`, with the nearest one that is."""
    few = len(choices) <= 12
    nearest = difflib.get_close_matches(str(value).lower(), choices, 1, cutoff=0.6 if few else 0)
    advice = f"did you mean {nearest[0]!r}?" if nearest else f"choose from {', '.join(choices)}"
    return ValueError(f"unknown {what} {value!r}; {advice}")


@contextlib.contextmanager
def located(place: object) -> Iterator[None]:
    """Put `place` in front of the message of a ValueError raised inside."""
    try:
        yield
    except UnicodeError as error:  # its message does not come from its arguments
        raise ValueError(f"{place}: {error}") from None
    except ValueError as error:
        error.args = (f"{place}: {error}", *error.args[1:])
        raise
