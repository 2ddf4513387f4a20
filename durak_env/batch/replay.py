"""A record as a batch of views."""

import dataclasses

import numpy as np

from durak_env.batch.views import Views
from durak_env.core.jit import Array
from durak_env.core.log import one_game
from durak_env.game.position import Position
from durak_env.game.record import Record, play_through


def replayed(record: Record) -> tuple[Views, Array, Array]:
    """The mover's view before every move, the action ids, and the final payoffs by seat.

    Forced moves are included. The views share one move log, so their histories take linear time.
    """
    states, actions, payoffs = play_through(record)
    moves = np.concatenate([_lead_in(record), np.stack([states["viewer"], actions], axis=1)])
    log = one_game(moves[:, 0], moves[:, 1])
    heads = np.arange(len(moves) - len(actions), len(moves))
    return Views(states, lambda: (log, heads)), actions, payoffs


def _lead_in(record: Record) -> Array:
    """(moves, 2): the seat and action id of each move that belongs to a starting position."""
    in_position = isinstance(record.start, Position)
    history = dataclasses.replace(record, moves=()).replay().history if in_position else ()
    pairs = [(seat, record.rules.action_id(move)) for seat, move in history]
    return np.array(pairs, np.int64).reshape(-1, 2)
