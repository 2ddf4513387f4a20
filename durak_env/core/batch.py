"""The rules applied to many games: mostly steps, for `Device.each`.

`which` holds indices into `states`, and a `row` is an index into `which`.
"""

from typing import NamedTuple

from durak_env.core.deal import deal, shuffled_deck
from durak_env.core.devices import own
from durak_env.core.hidden import censor
from durak_env.core.jit import Array, kernel
from durak_env.core.legal import NO_ACTION, forced_action, is_legal
from durak_env.core.log import EMPTY, append, copy_history, read, space_left
from durak_env.core.observe import mask_actions, observe, observe_all, observe_seat
from durak_env.core.payoff import payoff
from durak_env.core.play import play
from durak_env.core.state import NOBODY, OVER, State, States, relative_seat

# More than one choice and the forced moves after it. A bout without a choice has at most 7 moves,
# and its leader then draws or goes out, which can happen 52 times (with hands of one card).
LONGEST_STEP = 512


class Played(NamedTuple):
    """Games with their histories."""

    states: States
    log: Array
    heads: Array
    lengths: Array  # moves so far


@kernel
def deal_game(
    row: int, which: Array, states: States, key: int, numbers: Array, work: Array
) -> None:
    state, deck = states[which[row]], work[own(work, row)]
    shuffled_deck(state.deck_size, key, numbers[row], deck)
    deal(state, deck)


@kernel
def copy_game(row: int, which: Array, games: Played, picks: Array, others: Played) -> None:
    """The log must have room for the other game's history."""
    game, pick = which[row], picks[row]
    games.states[game], games.lengths[game] = others.states[pick], others.lengths[pick]
    games.heads[game] = copy_history(others.log, others.heads[pick], games.lengths[game], games.log)


@kernel
def first_illegal(states: States, which: Array, actions: Array) -> int:
    """The first row whose action is illegal, or -1."""
    for row in range(len(which)):
        if not is_legal(states[which[row]], actions[row]):
            return row
    return -1


@kernel
def mark_illegal(row: int, which: Array, states: States, actions: Array, out: Array) -> None:
    out[row] = not is_legal(states[which[row]], actions[row])


@kernel
def play_game(games: Played, game: int, action: int, skip_forced: bool) -> None:
    """Play and log a legal action in one game. The log must have room for LONGEST_STEP moves."""
    state = games.states[game]
    while action != NO_ACTION:
        games.heads[game] = append(games.log, games.heads[game], state.to_move, action)
        games.lengths[game] += 1
        play(state, action)
        action = forced_action(state) if skip_forced else NO_ACTION


@kernel
def play_row(row: int, which: Array, games: Played, actions: Array, skip_forced: bool) -> None:
    play_game(games, which[row], actions[row], skip_forced)


@kernel
def play_rows(which: Array, games: Played, actions: Array, skip_forced: bool) -> int:
    """Play until the log is full, and return how many rows were played."""
    for row in range(len(which)):
        if space_left(games.log) < LONGEST_STEP:
            return row
        play_row(row, which, games, actions, skip_forced)
    return len(which)


@kernel
def replay_views(state: State, actions: Array, out: States) -> int:
    """Play actions in one game while they are legal, noting the mover's view before each."""
    for row in range(len(actions)):
        if not is_legal(state, actions[row]):
            return row
        out[row] = state
        censor(out[row], state.to_move)
        play(state, actions[row])
    return len(actions)


@kernel
def write_payoffs(states: States, which: Array, out: Array) -> None:
    for row in range(len(which)):
        for seat in range(out.shape[1]):
            out[row, seat] = payoff(states[which[row]], seat)


@kernel
def write_view(row: int, which: Array, states: States, seats: Array, out: States) -> None:
    out[row] = states[which[row]]
    censor(out[row], seats[row])


@kernel
def write_observation(row: int, views: States, out: Array) -> None:
    observe(views[row], out[row])


@kernel
def write_masks(views: States, scratch: Array, out: Array) -> None:
    for row in range(len(views)):
        mask_actions(views[row], scratch, out[row])


@kernel
def write_turn(
    game: int, states: States, views: States, work: Array, observations: Array, masks: Array
) -> None:
    """The observation and mask of the seat to move. `views` is working space too."""
    state, view, actions = states[game], views[own(views, game) :], work[own(work, game)]
    observe_seat(state, state.to_move, view, actions, observations[game], masks[game])


@kernel
def write_ending(
    game: int, states: States, rewards: Array, terminated: Array, truncated: Array
) -> None:
    state = states[game]
    truncated[game] = state.truncated
    terminated[game] = state.phase == OVER and not state.truncated
    for seat in range(rewards.shape[1]):
        rewards[game, seat] = 0
    if state.durak != NOBODY:  # rare, and payoffs take a division each
        for seat in range(state.players):
            rewards[game, seat] = payoff(state, seat)


@kernel
def write_full_state(game: int, states: States, out: Array) -> None:
    observe_all(states[game], out[game])


@kernel
def write_history(row: int, views: States, log: Array, heads: Array, out: Array) -> None:
    """The latest (relative seat, action id) pairs, newest last, padded with -1 at the front."""
    view, head = views[row], heads[row]
    for place in range(out.shape[1] - 1, -1, -1):
        if head == EMPTY:
            out[row, place, 0] = out[row, place, 1] = -1
        else:
            head, seat, action = read(log, head)
            out[row, place, 0] = relative_seat(view, seat, view.viewer)
            out[row, place, 1] = action
