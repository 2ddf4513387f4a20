"""From observations back to views, so that any network can learn from a data set."""

import numpy as np

from durak_env.batch.views import Views
from durak_env.core.jit import Array
from durak_env.core.state import MAX_SEATS, NOBODY, STATE
from durak_env.game.observation import observation_layout, observation_size
from durak_env.notation.rules import Rules

_SEATS = ("to_move", "opener", "attacker", "defender", "phase")
_SWITCHES = (
    "taking",
    "shown",
    "transfers",
    "first_bout_transfer",
    "show_trump",
    "multi_card_lead",
    "neighbours_only",
)
_ROWS = 65_536  # at a time


def views_of_observations(observations: Array) -> Views:
    """The movers' views that give these observations.

    An observation does not tell the history, the order of the cards on the table, the mover's
    seat, which becomes 0, or `max_bouts`, which becomes the default.
    """
    decks = {observation_size(size): size for size in (24, 36, 52)}
    if observations.ndim != 2 or observations.shape[1] not in decks:
        raise ValueError(f"observations of shape {observations.shape} fit no deck")
    rules, states = (
        Rules(deck_size=decks[observations.shape[1]]),
        np.zeros(len(observations), STATE),
    )
    for start in range(0, len(states), _ROWS):
        rows = slice(start, start + _ROWS)
        _read(rules, observations[rows], states[rows])
        errors = np.abs(Views.without_history(states[rows]).observation() - observations[rows])
        errors[:, observation_layout(rules)["bouts_played"]] = 0
        _refuse(~(errors.max(1) < 1e-3))
    return Views.without_history(states)


def _read(rules: Rules, observations: Array, out: Array) -> None:
    size = rules.deck_size
    part = {
        name: np.nan_to_num(observations[:, at]).clip(0, 1)
        for name, at in observation_layout(rules).items()
    }
    numbers = np.array([card.number for card in rules.cards])

    def cards(planes: Array) -> Array:
        return (planes > 0) @ (1 << numbers)

    def whole(name: str, scale: int) -> Array:
        return np.rint(part[name] * scale).astype(np.int64).squeeze()

    for name in _SEATS:
        out[name] = part[name].argmax(1)
    for name in _SWITCHES:
        out[name] = whole(name, 1)
    for name in ("table", "unbeaten", "discards"):
        out[name] = cards(part[name])
    out["players"], out["deck_size"] = np.count_nonzero(part["seated"], axis=1), size
    out["attack_limit"], out["first_bout_limit"] = (
        whole("attack_limit", 52),
        whole("first_bout_limit", 6),
    )
    out["max_bouts"], out["durak"] = rules.max_bouts, NOBODY
    out["bouts_played"] = np.maximum(
        whole("bouts_played", rules.max_bouts), 1 - whole("first_bout", 1)
    )
    out["passed"] = (part["passed"] > 0) @ (1 << np.arange(MAX_SEATS))

    out["hands"] = cards(part["known"].reshape(len(out), MAX_SEATS, size))
    out["known"] = np.bitwise_or.reduce(out["hands"], axis=1)
    out["hands"][:, 0], out["hand_sizes"] = cards(part["hand"]), whole("hand_sizes", size)
    out["trump"], out["stock_size"] = (
        numbers[part["trumps"].argmax(1)] // 13,
        whole("stock_size", size),
    )
    out["stock"][:, 0] = numbers[part["face_up"].argmax(1)] * (out["stock_size"] > 0)

    unbeaten = np.bitwise_count(out["unbeaten"]).astype(np.int64)
    out["beat_count"] = np.maximum(np.bitwise_count(out["table"]) - unbeaten, 0) // 2
    out["attack_count"] = out["beat_count"] + unbeaten
    out["attacks"][np.arange(len(out)), out["beat_count"]] = numbers[part["target"].argmax(1)]

    # The kernels check no bounds.
    held = (
        out["hand_sizes"].sum(1)
        + out["stock_size"]
        + np.bitwise_count(out["table"] | out["discards"])
    )
    sound = (
        (held == size) & (out["to_move"] == 0) & (out["players"] > np.maximum(out["defender"], 1))
    )
    sound &= (np.bitwise_count(out["hands"]) <= out["hand_sizes"]).all(1) & (out["hands"][:, 0] > 0)
    _refuse(~sound)


def _refuse(faulty: Array) -> None:
    if faulty.any():
        raise ValueError("this holds an observation that no seat to move can have")
