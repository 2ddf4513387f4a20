"""The steps of every rollout: draw a move, play it, and reset a game that is over.

Each step is a function of one game. The loops that call them hand out what the games share, which
is the buffer's rows and the numbers of the deals.
"""

import numpy as np

from durak_agents.learner.buffer import NO_TURN, RolloutBuffer, add_turn
from durak_agents.learner.late_starts import GameArrays, reset_game, save_late_start
from durak_agents.model.features.parts import stalled
from durak_agents.model.sampling import sample
from durak_env.core.actions import SHOW, TRANSFER, kind_and_card
from durak_env.core.batch import play_game
from durak_env.core.chance import subkey
from durak_env.core.jit import Array, kernel, routine
from durak_env.core.legal import may_show, transfer_cards
from durak_env.core.payoff import payoff
from durak_env.core.state import MAX_SEATS, OVER

_STALLED = 50  # bouts more than discards, which no game that gets anywhere reaches


@kernel
def play_turn(
    games: GameArrays, buffer: RolloutBuffer, game: int, action: int, turn: int, stall_cost: float
) -> None:
    """Play a move and the forced ones after it. `turn` is its row, or NO_TURN for an opponent's."""
    state, counts = games.states[game], buffer.counts[game]
    counts.stalled += stalled(state) >= _STALLED
    if turn != NO_TURN:
        add_turn(buffer, turn, MAX_SEATS * game + state.to_move, -stall_cost * stalled(state))
        counts.could_transfer += transfer_cards(state) != 0 or may_show(state)
        counts.transferred += kind_and_card(state, action)[0] in (TRANSFER, SHOW)
    play_game(games.states, game, action, True, games.log, games.heads, games.lengths)


@kernel
def end_episode(games: GameArrays, buffer: RolloutBuffer, game: int, pays: bool) -> None:
    """Count a finished game, and end each seat's last turn: with its payoff, if it `pays`."""
    state, counts = games.states[game], buffer.counts[game]
    counts.games += 1
    counts.moves += games.lengths[game]
    counts.truncated += state.truncated
    for seat in range(state.players):
        turn = buffer.latest[MAX_SEATS * game + seat]
        if turn != NO_TURN and not buffer.ended[turn]:
            buffer.rewards[turn] += np.float32(payoff(state, seat) if pays else 0)
            buffer.ended[turn] = True


@kernel
def draw_moves(
    policy: Array, counts: Array, legal: Array, key: int, choices: Array, actions: Array
) -> None:
    """Sample a move for each decision. Write its place among the legal ones, and its action id."""
    sample(policy, counts, key, choices)
    start = 0
    for row in range(len(counts)):
        actions[row], choices[row] = legal[choices[row]], choices[row] - start
        start += counts[row]


@routine
def play_turns(
    games: GameArrays, buffer: RolloutBuffer, actions: Array, is_ours: Array, stall_cost: float
) -> None:
    """Play a legal action in every game. `is_ours` marks those that the learner chose."""
    for game in range(len(games.states)):
        turn = buffer.size[0] if is_ours[game] else NO_TURN
        buffer.size[0] += is_ours[game]
        play_turn(games, buffer, game, actions[game], turn, stall_cost)


@routine
def reset_finished(
    games: GameArrays, buffer: RolloutBuffer, pays: bool, key: int, deck: Array
) -> None:
    """After `play_turns`. `deck` is working space."""
    number = max(games.serials)
    for game in range(len(games.states)):
        if games.states[game].phase == OVER:
            number += 1
            end_episode(games, buffer, game, pays)
            reset_game(games, game, number, subkey(~key, game), deck)
        save_late_start(games, game)
