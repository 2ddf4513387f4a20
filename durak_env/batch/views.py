"""What the seats to move may know, in many games at once."""

import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, overload

import numpy as np

from durak_env.core import batch
from durak_env.core.devices import CPU
from durak_env.core.jit import Array
from durak_env.core.log import EMPTY, compact, continued, count_moves, joined
from durak_env.core.state import STATE
from durak_env.game.observation import observation_size, version_of_states
from durak_env.game.public import History
from durak_env.game.states import OPAQUE, blank, copy_of, from_bytes, rules_of, scratch
from durak_env.game.view import View
from durak_env.notation.rules import Rules, action_ids

_USUAL = from_bytes(blank(Rules()))


class Views:
    """A sequence of views for `act_batch`, with their observations and masks as single arrays.

    `states` is for kernels: the censored states, whose fields may change between releases.
    """

    turns: Array | None = None  # in a match: for each view, a number that no other turn has

    def __init__(
        self,
        states: Array,
        histories: Callable[[], tuple[Array, Array]],
        source: Array | None = None,
    ) -> None:
        self.states = states
        self._histories = histories  # a move log and each view's head in it, made on demand
        # An empty batch has the widths of the states that it came from, or of the usual table.
        self._like = states if len(states) else _USUAL if source is None else source

    @classmethod
    def of(cls, views: "Views | Iterable[View]") -> "Views":
        """Views as they are, or any number of single ones joined into one batch.

        Args:
            views: a batch, or single views
        """
        if isinstance(views, Views):
            return views
        if not isinstance(views, Iterable):
            raise ValueError(f"expected several views, as in [view], not a {type(views).__name__}")
        views = list(views)
        for view in views:
            if not isinstance(view, View):
                kind = type(view).__name__
                raise ValueError(f"expected a View, as from game.view(game.to_move), not a {kind}")
        if len({view.rules.deck_size for view in views}) > 1:
            raise ValueError("the views of one batch must have one deck size")
        states = from_bytes(b"".join(view.kernel_state.tobytes() for view in views))
        made: list[tuple[Array, Array]] = []  # functools.cache takes longer to set up than a move

        def histories() -> tuple[Array, Array]:
            if not made:
                made.append(_log_of(views))
            return made[0]

        return cls(states, histories)

    @classmethod
    def join(cls, parts: Sequence["Views"]) -> "Views":
        """Several batches as one, with their histories.

        Args:
            parts: the batches, in order
        """
        if len({part.deck_size for part in parts if len(part)}) > 1:
            raise ValueError("the views of one batch must have one deck size")
        histories = joined([part.log() for part in parts])
        states = from_bytes(b"".join(part.states.tobytes() for part in parts))
        return cls(states, lambda: histories, parts[0]._like if parts else None)

    @classmethod
    def without_history(cls, states: Array) -> "Views":
        return cls(states, lambda: (np.zeros(1, np.int64), np.full(len(states), EMPTY)))

    def __len__(self) -> int:
        return len(self.states)

    @overload
    def __getitem__(self, index: int) -> View: ...
    @overload
    def __getitem__(self, index: slice | Array) -> "Views": ...
    def __getitem__(self, index: int | slice | Array) -> "View | Views":
        log, heads = self._histories()
        if not isinstance(index, int | np.integer):
            states = self.states.view(OPAQUE)[index].copy().view(STATE)
            chosen = heads[index].copy()
            part = Views(states, lambda: (log, chosen), self._like)
            part.turns = None if self.turns is None else self.turns[index].copy()
            return part
        state = copy_of(self.states[index])
        rules = rules_of(state)
        history = functools.partial(read_history, rules, log, heads[index])
        return View(rules, state, history)

    def __iter__(self) -> Iterator[View]:
        return (self[index] for index in range(len(self)))

    def __reduce__(self) -> tuple[Any, ...]:
        """Without the moves of other games, which a shared log also holds."""
        log, heads = self.log()
        lengths = np.empty(len(heads), np.int64)
        count_moves(log, heads, lengths)
        if lengths.sum() < log[0]:
            shared, log, heads = log, np.zeros(1 + lengths.sum(), np.int64), heads.copy()
            compact(shared, heads, lengths, log)
        return _restored, (self._like.tobytes(), len(self), log[: log[0] + 1], heads)

    @property
    def deck_size(self) -> int:
        return int(self._like[0]["deck_size"])

    def observation(self) -> Array:
        """(views, observation size) float32."""
        size = observation_size(self.deck_size, version_of_states(self._like))
        observations = np.empty((len(self), size), np.float32)
        CPU.each(batch.write_observation, len(self), self.states, observations)
        return observations

    def action_mask(self) -> Array:
        """(views, actions) int8."""
        masks = np.empty((len(self), 3 * self.deck_size + 3), np.int8)
        batch.write_masks(self.states, scratch(), masks)
        return masks

    def history(self, length: int) -> Array:
        """(views, length, 2): the last (relative seat, action id) pairs, as in `Step.history`.

        Args:
            length: how many moves; a shorter history is padded in front with -1
        """
        histories = np.empty((len(self), length, 2), np.int64)
        CPU.each(batch.write_history, len(self), self.states, *self.log(), histories)
        return histories

    def log(self) -> tuple[Array, Array]:
        """For kernels, and as unstable as `states`: the move log, and each view's head in it."""
        return self._histories()

    def after(self, earlier: "Views") -> "Views":
        """These views, each with the history of its counterpart in `earlier` before its own."""
        if len(earlier) != len(self):
            raise ValueError(f"expected {len(self)} earlier views, not {len(earlier)}")
        histories = functools.cache(lambda: continued(*earlier.log(), *self.log()))
        return Views(self.states, histories, self._like)


def _restored(data: bytes, count: int, log: Array, heads: Array) -> Views:
    states = from_bytes(data)
    return Views(states[:count], lambda: (log, heads), states)


def _log_of(views: list[View]) -> tuple[Array, Array]:
    entries, heads = [0], []
    for view in views:
        ids, head = action_ids(view.rules.deck_size), EMPTY
        for place, (seat, move) in enumerate(view.history, len(entries)):
            entries.append(head << 16 | seat << 8 | ids[move])
            head = place
        heads.append(head)
    entries[0] = len(entries) - 1
    return np.array(entries, np.int64), np.array(heads, np.int64)


def read_history(rules: Rules, log: Array, head: int) -> History:
    """It unpacks the log itself, since a call of the kernel `read` for each move is slower."""
    history, moves = [], rules.moves
    while head != EMPTY:
        entry = log.item(head)
        head = entry >> 16
        history.append((entry >> 8 & 0xFF, moves[entry & 0xFF]))
    return tuple(reversed(history))
