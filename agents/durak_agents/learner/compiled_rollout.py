"""A whole rollout of the built-in network against itself in one kernel, which holds no GIL."""

from typing import NamedTuple

import numpy as np
import torch

from durak_agents.learner.buffer import RolloutBuffer
from durak_agents.learner.late_starts import GameArrays, TrainingGames
from durak_agents.learner.steps import draw_moves, play_turns, reset_finished
from durak_agents.learner.turns import Turns
from durak_agents.model.arrays import Shape
from durak_agents.model.compiled.forward import Space, forward
from durak_agents.model.compiled.linear import Layers
from durak_agents.model.compiled.network import Compiled, most_rows, room_for, space_for
from durak_agents.model.decisions import Decisions, Hidden
from durak_agents.model.features.batch import Seen, count_rows, describe, part_of
from durak_agents.model.features.hidden import describe_hidden, hidden_size
from durak_agents.model.sampling import to_probabilities
from durak_env.core.batch import LONGEST_STEP
from durak_env.core.chance import subkey
from durak_env.core.hidden import censor
from durak_env.core.jit import Array, routine
from durak_env.core.log import space_left
from durak_env.core.state import STATE, States
from durak_env.game.states import scratch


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
    work = np.empty(len(games), STATE), games.all, games.all.copy(), games.all >= 0, scratch()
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
    work: tuple[States, Array, Array, Array, Array],
    done: tuple[int, int, int],
    stall_cost: float,
    seed: int,
) -> tuple[int, int, int]:
    """Go on after so many turns, moves and cards are `done`, and return the new numbers."""
    (layers, critic, space), (views, everyone, actions, all_ours, deck) = model, work
    room, count = out.seen, len(games.states)
    while done[0] < len(out.values) and space_left(games.log) >= LONGEST_STEP * count:
        (top, move, card), key = done, subkey(seed, done[0] // count)
        policy, hidden = out.policy[move:], out.hidden[top : top + count]
        for game in range(count):
            views[game], out.serials[top + game] = games.states[game], games.serials[game]
            censor(views[game], views[game].to_move)
        count_rows(views, room.counts[top:], room.actions[move:], room.card_counts[top:])
        seen = part_of(room, count, done)
        describe(views, games.log, games.heads, seen, space.clues)
        if len(hidden):
            describe_hidden(games.states, everyone, views, hidden)

        forward(layers, critic, seen, hidden, space, policy, out.values[top:], space.told[:0])
        to_probabilities(policy, seen.counts, 1.0)
        draw_moves(policy, seen.counts, seen.actions, key, out.choices[top:], actions)
        play_turns(games, buffer, actions, all_ours, stall_cost)
        reset_finished(games, buffer, True, key, deck)
        done = top + count, move + len(seen.moves), card + len(seen.cards)
    return done
