"""Kernel states from the Python side."""

import functools
from typing import Any, TypeAlias

import numpy as np

from durak_env.core.actions import MAX_ACTIONS
from durak_env.core.jit import Array
from durak_env.core.legal import legal_actions
from durak_env.core.payoff import sides
from durak_env.core.state import NOBODY, OVER, STATE
from durak_env.notation.rules import OPTIONS, Rules

Row: TypeAlias = Any  # one element of a STATE array: Python reads row["field"], kernels row.field
OPAQUE = f"V{STATE.itemsize}"  # the dtype of states as plain rows, which NumPy copies fast
_RULES_END = STATE.fields["taking"][1]  # type: ignore[index]  # a state begins with its rules


@functools.lru_cache(maxsize=4096)
def blank(rules: Rules) -> bytes:
    """A state that holds these rules and no cards."""
    state = np.zeros(1, STATE)
    for name in set(OPTIONS) - {"throw_in"}:
        state[name] = getattr(rules, name)
    state["neighbours_only"] = rules.throw_in == "neighbours"
    state["phase"], state["durak"] = OVER, NOBODY
    return state.tobytes()


def from_bytes(data: bytes) -> Array:
    """Writable states. Going through bytes copies far faster than NumPy does field by field."""
    return np.frombuffer(bytearray(data), STATE)


def copy_of(state: Row) -> Row:
    return from_bytes(state.tobytes())[0]


def side_count(rules: Rules) -> int:
    """Among equal players, the durak rate is one over this."""
    return sides(from_bytes(blank(rules))[0])


def rules_of(state: Row) -> Rules:
    return _rules(state.tobytes()[:_RULES_END])


@functools.lru_cache(maxsize=4096)
def _rules(data: bytes) -> Rules:
    state = from_bytes(data.ljust(STATE.itemsize, b"\0"))[0]
    options = {name: state[name].item() for name in OPTIONS if name != "throw_in"}
    return Rules(throw_in="neighbours" if state["neighbours_only"] else "all", **options)


def seat_or_none(seat: int) -> int | None:
    return None if seat == NOBODY else int(seat)


def scratch() -> Array:
    """Working space for a kernel: enough for a deck, or for a list of legal actions."""
    return np.empty(MAX_ACTIONS, np.int64)


def legal_ids(state: Row) -> list[int]:
    """The action ids of the seat to move, rising."""
    actions = scratch()
    return actions[: legal_actions(state, actions)].tolist()
