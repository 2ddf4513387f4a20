"""The rules applied to many games in one call. `which` holds indices into `states`."""

from durak_env.core.deal import deal, shuffled_deck
from durak_env.core.hidden import censor
from durak_env.core.jit import Array, kernel
from durak_env.core.legal import NO_ACTION, forced_action, is_legal
from durak_env.core.log import EMPTY, append, read, space_left
from durak_env.core.observe import mask_actions, observe, observe_all, observe_seat
from durak_env.core.payoff import payoff
from durak_env.core.play import play
from durak_env.core.state import NOBODY, OVER, State, States, relative_seat

# More than one choice and the forced moves after it. A bout without a choice has at most 7 moves,
# and its leader then draws or goes out, which can happen 52 times (with hands of one card).
LONGEST_STEP = 512


@kernel
def deal_games(states: States, which: Array, key: int, numbers: Array, scratch: Array) -> None:
    for row in range(len(which)):
        state = states[which[row]]
        shuffled_deck(state.deck_size, key, numbers[row], scratch)
        deal(state, scratch)


@kernel
def first_illegal(states: States, which: Array, actions: Array) -> int:
    """The first row whose action is illegal, or -1."""
    for row in range(len(which)):
        if not is_legal(states[which[row]], actions[row]):
            return row
    return -1


@kernel
def play_game(
    states: States,
    game: int,
    action: int,
    skip_forced: bool,
    log: Array,
    heads: Array,
    lengths: Array,
) -> None:
    """Play and log a legal action in one game. The log must have room for LONGEST_STEP moves."""
    state = states[game]
    while action != NO_ACTION:
        heads[game] = append(log, heads[game], state.to_move, action)
        lengths[game] += 1
        play(state, action)
        action = forced_action(state) if skip_forced else NO_ACTION


@kernel
def play_games(
    states: States,
    which: Array,
    actions: Array,
    skip_forced: bool,
    log: Array,
    heads: Array,
    lengths: Array,
) -> int:
    """Play and log legal actions until the log is full; return how many rows were played."""
    for row in range(len(which)):
        if space_left(log) < LONGEST_STEP:
            return row
        play_game(states, which[row], actions[row], skip_forced, log, heads, lengths)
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
def find_finished(states: States, out: Array) -> int:
    """Write the indices of the games that are over to `out`, and return their number."""
    found = 0
    for game in range(len(states)):
        out[found] = game
        found += states[game].phase == OVER
    return found


@kernel
def write_payoffs(states: States, which: Array, out: Array) -> None:
    for row in range(len(which)):
        for seat in range(out.shape[1]):
            out[row, seat] = payoff(states[which[row]], seat)


@kernel
def write_views(states: States, which: Array, seats: Array, out: States) -> None:
    for row in range(len(which)):
        out[row] = states[which[row]]
        censor(out[row], seats[row])


@kernel
def write_observations(views: States, out: Array) -> None:
    for row in range(len(views)):
        observe(views[row], out[row])


@kernel
def write_masks(views: States, scratch: Array, out: Array) -> None:
    for row in range(len(views)):
        mask_actions(views[row], scratch, out[row])


@kernel
def write_turns(
    states: States, view: States, scratch: Array, observations: Array, masks: Array
) -> None:
    """The observation and mask of the seat to move in each game. `view` is working space."""
    for game in range(len(states)):
        state = states[game]
        observe_seat(state, state.to_move, view, scratch, observations[game], masks[game])


@kernel
def write_endings(states: States, rewards: Array, terminated: Array, truncated: Array) -> None:
    for game in range(len(states)):
        state = states[game]
        truncated[game] = state.truncated
        terminated[game] = state.phase == OVER and not state.truncated
        for seat in range(rewards.shape[1]):
            rewards[game, seat] = 0
        if state.durak != NOBODY:  # rare, and payoffs take a division each
            for seat in range(state.players):
                rewards[game, seat] = payoff(state, seat)


@kernel
def write_full_states(states: States, out: Array) -> None:
    for game in range(len(states)):
        observe_all(states[game], out[game])


@kernel
def write_histories(views: States, log: Array, heads: Array, out: Array) -> None:
    """The latest (relative seat, action id) pairs, newest last, padded with -1 at the front."""
    for row in range(len(views)):
        view, head = views[row], heads[row]
        for place in range(out.shape[1] - 1, -1, -1):
            if head == EMPTY:
                out[row, place, 0] = out[row, place, 1] = -1
            else:
                head, seat, action = read(log, head)
                out[row, place, 0] = relative_seat(view, seat, view.viewer)
                out[row, place, 1] = action
