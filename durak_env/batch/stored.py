"""From stored games back to views: from a record, or from the observations of a data set."""

import numpy as np

from durak_env.batch.views import Views
from durak_env.core.batch import write_observation
from durak_env.core.devices import CPU
from durak_env.core.jit import Array
from durak_env.core.log import one_game
from durak_env.core.state import MAX_SEATS, NOBODY, STATE
from durak_env.game.observation import layout_of, observation_size
from durak_env.game.record import Record, opening, play_through
from durak_env.notation.rules import DECK_SIZES, Rules, deck_of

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
_SHAPES = {observation_size(deck, n): (deck, n) for deck in DECK_SIZES for n in (1, 2)}
_ROWS = 65_536  # at a time


def views_of_observations(observations: Array) -> Views:
    """The movers' views that give these observations.

    An observation does not tell the history, the order of the cards on the table, the mover's
    seat, which becomes 0, the places, or `max_bouts`, which becomes the default.
    """
    if observations.ndim != 2 or observations.shape[1] not in _SHAPES:
        raise ValueError(f"observations of shape {observations.shape} fit no deck")
    size, version = _SHAPES[observations.shape[1]]
    layout, states = layout_of(size, version), np.zeros(len(observations), STATE)
    for start in range(0, len(states), _ROWS):
        rows = slice(start, start + _ROWS)
        _read(size, layout, observations[rows], states[rows])
        rebuilt = np.empty(observations[rows].shape, np.float32)
        CPU.each(write_observation, len(rebuilt), states[rows], rebuilt)
        errors = np.abs(rebuilt - observations[rows])
        errors[:, layout["bouts_played"]] = 0
        _refuse(~(errors.max(1) < 1e-3))
    return Views.without_history(states)


def _read(size: int, layout: dict[str, slice], observations: Array, out: Array) -> None:
    part = {name: np.nan_to_num(observations[:, at]).clip(0, 1) for name, at in layout.items()}
    numbers = np.array([card.number for card in deck_of(size)])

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
    out["attack_limit"] = whole("attack_limit", 52)
    out["first_bout_limit"] = whole("first_bout_limit", 6)
    out["hand_size"] = whole("hand_size", 12) if "hand_size" in part else Rules.hand_size
    out["teams"] = whole("teams", 1) if "teams" in part else Rules.teams
    out["max_bouts"], out["durak"] = Rules.max_bouts, NOBODY
    out["bouts_played"] = np.maximum(
        whole("bouts_played", Rules.max_bouts), 1 - whole("first_bout", 1)
    )
    out["passed"] = (part["passed"] > 0) @ (1 << np.arange(MAX_SEATS))

    out["hands"] = cards(part["known"].reshape(len(out), MAX_SEATS, size))
    out["known"] = np.bitwise_or.reduce(out["hands"], axis=1)
    out["hands"][:, 0], out["hand_sizes"] = cards(part["hand"]), whole("hand_sizes", size)
    out["trump"] = numbers[part["trumps"].argmax(1)] // 13
    out["stock_size"] = whole("stock_size", size)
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
    sound &= (out["hand_size"] > 0) & (out["hand_size"] * out["players"] <= size)
    sound &= ~out["teams"] | np.isin(out["players"], (4, 6))
    _refuse(~sound)


def _refuse(faulty: Array) -> None:
    if faulty.any():
        raise ValueError("this holds an observation that no seat to move can have")


def replayed(record: Record) -> tuple[Views, Array, Array]:
    """The mover's view before every move, the action ids, and the final payoffs by seat.

    Forced moves are included. The views share one move log, so their histories take linear time.
    """
    game = opening(record)
    earlier = [(seat, record.rules.action_id(move)) for seat, move in game.history]
    lead_in = np.array(earlier, np.int64).reshape(-1, 2)  # the moves of a starting position
    states, actions = play_through(record, game.kernel_state)
    moves = np.concatenate([lead_in, np.stack([states["viewer"], actions], axis=1)])
    log, heads = one_game(moves[:, 0], moves[:, 1]), np.arange(len(lead_in), len(moves))
    return Views(states, lambda: (log, heads)), actions, np.array(game.payoffs, np.float32)
