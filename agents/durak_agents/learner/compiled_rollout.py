"""A whole rollout of the built-in network against itself in one kernel, which holds no GIL."""

from typing import NamedTuple

import numpy as np
import torch

from durak_agents.learner.buffer import RolloutBuffer
from durak_agents.learner.late_starts import GameArrays, TrainingGames
from durak_agents.learner.steps import draw_move, play_turn, reset_if_over
from durak_agents.learner.turns import Turns
from durak_agents.model.arrays import Shape
from durak_agents.model.compiled.forward import Space, forward
from durak_agents.model.compiled.linear import Layers
from durak_agents.model.compiled.network import Compiled, most_rows, room_for, space_for
from durak_agents.model.decisions import Decisions, Hidden
from durak_agents.model.features.batch import Seen, count_rows, describe, part_of
from durak_agents.model.features.hidden import describe_hidden, hidden_size
from durak_agents.model.features.parts import erase
from durak_env.core.actions import MAX_ACTIONS
from durak_env.core.batch import LONGEST_STEP
from durak_env.core.chance import subkey
from durak_env.core.hidden import censor
from durak_env.core.jit import Array, routine
from durak_env.core.log import space_left
from durak_env.core.state import OVER, STATE, States


class TurnArrays(NamedTuple):
    """What the kernel writes of a rollout's `Turns`. Each rollout uses the arrays again."""

    seen: Seen
    hidden: Array
    policy: Array
    choices: Array
    values: Array
    serials: Array


def new_turn_arrays(shape: Shape, turns: int) -> TurnArrays:
    seen_by_critic = turns if shape.critic_width else 0
    return TurnArrays(
        seen=room_for(shape, turns),
        hidden=np.empty((seen_by_critic, hidden_size(shape.deck_size)), np.uint8),
        policy=np.empty(most_rows(shape, turns), np.float32),
        choices=np.empty(turns, np.int64),
        values=np.empty(turns, np.float32),
        serials=np.empty(turns, np.int64),
    )


def compiled_rollout(
    games: TrainingGames,
    buffer: RolloutBuffer,
    net: Compiled,
    out: TurnArrays,
    stall_cost: float,
    seed: int,
) -> Turns:
    """Play until `out` is full. The turns share its memory, and have no advantages yet."""
    model, done = (net.layers, net.critic, space_for(net.shape)), (0, 0, 0)
    rows, decks = np.empty((4, len(games)), np.int64), np.empty((1, MAX_ACTIONS), np.int64)
    work = np.empty(len(games), STATE), games.all, rows, decks
    while done[0] < len(out.values):  # more than once only if the log gets full
        done = _play(games.arrays(), buffer, model, out, work, done, stall_cost, seed)

    sizes = dict.fromkeys(Decisions.BY_MOVE, done[1]) | dict.fromkeys(Decisions.BY_CARD, done[2])
    written = {name: each[: sizes.get(name)] for name, each in out.seen._asdict().items()}
    seen = Decisions(**{name: torch.from_numpy(each) for name, each in written.items()})
    hidden = Hidden(features=torch.from_numpy(out.hidden)) if len(out.hidden) else None
    policy, choices, values, serials = map(
        torch.from_numpy, (out.policy[: done[1]], out.choices, out.values, out.serials)
    )
    return Turns(seen, hidden, policy, choices, values, values, values, games=serials)


@routine
def _play(
    games: GameArrays,
    buffer: RolloutBuffer,
    model: tuple[Layers, Layers, Space],
    out: TurnArrays,
    work: tuple[States, Array, Array, Array],
    done: tuple[int, int, int],
    stall_cost: float,
    seed: int,
) -> tuple[int, int, int]:
    """Go on after so many turns, moves and cards are `done`, and return the new numbers."""
    (layers, critic, space), (views, everyone, rows, decks) = model, work
    states, log, heads, _ = games.played
    starts, actions, turns, numbers = rows[0], rows[1], rows[2], rows[3]
    room, count, carried = out.seen, len(views), len(buffer.seats) - len(out.values)
    while done[0] < len(out.values) and space_left(log) >= LONGEST_STEP * count:
        (top, move, card), key = done, subkey(seed, done[0] // count)
        policy, hidden = out.policy[move:], out.hidden[top : top + count]
        for game in range(count):
            views[game], out.serials[top + game] = states[game], games.serials[game]
            censor(views[game], views[game].to_move)
        count_rows(views, room.counts[top:], room.actions[move:], room.card_counts[top:])
        seen = part_of(room, count, done)
        describe(views, log, heads, seen, space.clues)
        erase(hidden)
        for game in range(len(hidden)):
            describe_hidden(game, states, everyone, views, hidden)

        forward(layers, critic, seen, hidden, space, policy, out.values[top:], space.told[:0])
        moves, drawn = (starts, seen.counts, seen.actions), (out.choices[top:], actions)
        number = max(games.serials)
        for game in range(count):
            starts[game] = starts[game - 1] + seen.counts[game - 1] if game else 0
            turns[game] = carried + top + game
            draw_move(game, moves, policy, key, drawn)
            play_turn(game, games, buffer, actions, turns, stall_cost)
            numbers[game] = number = number + (states[game].phase == OVER)
            reset_if_over(game, games, buffer, numbers, True, key, decks)
        done = top + count, move + len(seen.moves), card + len(seen.cards)
    return done
