"""The steps of every rollout: draw a move, play it, and reset a game that is over.

Each is a function of one game, which a CPU's loop or a GPU's thread calls.
"""

import numpy as np

from durak_agents.learner.buffer import NO_TURN, RolloutBuffer, add_turn
from durak_agents.learner.late_starts import GameArrays, reset_game, save_late_start
from durak_agents.model.features.parts import stalled
from durak_agents.model.sampling import draw, softmax
from durak_env.core.actions import SHOW, TRANSFER, kind_and_card
from durak_env.core.batch import play_game
from durak_env.core.chance import subkey, uniform
from durak_env.core.devices import own
from durak_env.core.jit import Array, kernel, routine
from durak_env.core.legal import may_show, transfer_cards
from durak_env.core.payoff import payoff
from durak_env.core.state import MAX_SEATS, OVER

_STALLED = 50  # bouts more than discards, which no game that gets anywhere reaches


@kernel
def draw_move(
    row: int, moves: tuple[Array, Array, Array], policy: Array, key: int, out: tuple[Array, Array]
) -> None:
    """Turn a decision's logits in `policy` into probabilities, and sample from them.

    `moves` are the `starts`, `counts` and `actions` of `Decisions`. `out` gets the move's place
    among the legal ones, and its action id.
    """
    (starts, counts, legal), (choices, actions) = moves, out
    chances = policy[starts[row] : starts[row] + counts[row]]
    softmax(chances, 1.0)
    choices[row] = draw(chances, uniform(key, row))
    actions[row] = legal[starts[row] + choices[row]]


@routine
def play_turn(
    game: int, games: GameArrays, buffer: RolloutBuffer, actions: Array, turns: Array, cost: float
) -> None:
    """Play a move and the forced ones after it, at a `cost` for stalling.

    `turns` has its row in the buffer, or NO_TURN for an opponent's move.
    """
    state, counts = games.played.states[game], buffer.counts[game]
    counts.stalled += stalled(state) >= _STALLED
    if turns[game] != NO_TURN:
        add_turn(buffer, turns[game], MAX_SEATS * game + state.to_move, -cost * stalled(state))
        counts.could_transfer += transfer_cards(state) != 0 or may_show(state)
        counts.transferred += kind_and_card(state, actions[game])[0] in (TRANSFER, SHOW)
    play_game(games.played, game, actions[game], True)


@routine
def reset_if_over(
    game: int,
    games: GameArrays,
    buffer: RolloutBuffer,
    numbers: Array,
    pays: bool,
    key: int,
    decks: Array,
) -> None:
    """After `play_turn`. `numbers` has that of its next deal, and `decks` is working space."""
    if games.played.states[game].phase == OVER:
        _end_episode(games, buffer, game, pays)
        reset_game(games, game, numbers[game], subkey(~key, game), decks[own(decks, game)])
    save_late_start(games, game)


@kernel
def _end_episode(games: GameArrays, buffer: RolloutBuffer, game: int, pays: bool) -> None:
    """Count a finished game, and end each seat's last turn: with its payoff, if it `pays`."""
    state, counts = games.played.states[game], buffer.counts[game]
    counts.games += 1
    counts.moves += games.played.lengths[game]
    counts.truncated += state.truncated
    for seat in range(state.players):
        turn = buffer.latest[MAX_SEATS * game + seat]
        if turn != NO_TURN and not buffer.ended[turn]:
            buffer.rewards[turn] += np.float32(payoff(state, seat) if pays else 0)
            buffer.ended[turn] = True
