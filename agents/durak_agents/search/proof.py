"""Proof search for endgames with two holders and nothing hidden: can one seat force a win?

The search is depth-first, on a stack of its own. Endless play is no win, so a position that recurs
on the path counts as none. That verdict depends on the path, and so does any that builds on it:
such entries are *provisional*. They are erased if a position that they assumed turns out to be a
win, and become final once the search has backed out of every position that they assumed. A win
rests on wins alone, so it is always final.

`max_bouts` can only turn a win into a draw. So the search first ignores it, which makes positions
far fewer. If the win that it finds would come too late, it starts again and counts the bouts.
"""

from typing import NamedTuple

import numpy as np

from durak_env.core.actions import ATTACK, BEAT, SHOW, TAKE, TRANSFER, kind_and_card
from durak_env.core.cards import cards_of_rank, count, holds, rank_of
from durak_env.core.chance import subkey
from durak_env.core.counting import beatable
from durak_env.core.jit import Array, kernel
from durak_env.core.legal import NO_ACTION, forced_action, legal_actions
from durak_env.core.play import play
from durak_env.core.state import NOBODY, OVER, STATE, State, States, trumps

UNSEARCHED, WIN, NO_WIN, ON_PATH, PROVISIONAL = range(5)  # verdicts in the table
RUNNING, TABLE_FULL, STACK_FULL = range(5, 8)  # why `advance` returned without WIN or NO_WIN
NOTHING = 2**31 - 1  # as `relies_on`: no position on the path was assumed
_ENDLESS = 2**63 - 1  # as `max_bouts`
_FEW_BOUTS = 3  # with no more than these left, counting them makes the search smaller

Key = tuple[int, int, int, int]  # the last word is never 0, which marks a free slot

ENTRY = np.dtype(
    [
        ("key", np.int64, 4),
        ("order", np.int32),  # when it was entered; for a win, the most bouts that it takes
        ("verdict", np.int8),
        ("assumed", np.bool_),
        ("move", np.int16),
    ],
    align=True,
)
# `tried` is the latest move, with its cost in the higher bits.
# `won_by` is the last bout of the wins found below a frame, or of the win that is being handed up.
FRAME = np.dtype(
    [(name, np.int64) for name in ("slot", "tried", "order", "relies_on", "trail", "won_by")]
)
TOTALS = np.dtype(
    [(name, np.int64) for name in ("depth", "entries", "nodes", "trail", "won_by", "max_bouts")]
)


class Search(NamedTuple):
    """The memory of a search for one seat's win. It can be paused, enlarged and reused."""

    table: Array  # of ENTRY, with open addressing
    states: States  # the path
    frames: Array  # of FRAME, one for each position on the path
    trail: Array  # slots of the provisional entries, oldest first
    totals: Array  # one TOTALS
    moves: Array  # working space


def new_search(slots: int, depth: int) -> Search:
    return Search(
        np.zeros(slots, ENTRY),
        np.zeros(depth, STATE),
        np.zeros(depth, FRAME),
        np.zeros(slots, np.int64),
        np.zeros(1, TOTALS),
        np.zeros(160, np.int64),
    )


@kernel
def begin(search: Search, state: State) -> None:
    """Make this position the question."""
    search.states[0], search.totals[0].max_bouts = state, state.max_bouts
    if state.max_bouts - state.bouts_played > _FEW_BOUTS:
        search.states[0].max_bouts = _ENDLESS


@kernel
def advance(search: Search, winner: int, node_limit: int) -> int:
    """Search on until there is a verdict, or `nodes` reaches the limit."""
    totals = search.totals[0]
    while True:
        if 4 * totals.entries >= 3 * len(search.table):
            return TABLE_FULL
        if totals.depth + 1 >= len(search.frames):
            return STACK_FULL

        verdict, relies_on = _enter(search, winner, node_limit)
        if verdict == RUNNING:
            return RUNNING
        while totals.depth > 0:
            state, frame = search.states[totals.depth - 1], search.frames[totals.depth - 1]
            frame.relies_on = min(frame.relies_on, relies_on)
            if verdict == WIN:
                frame.won_by = max(frame.won_by, totals.won_by)
            decisive = WIN if state.to_move == winner else NO_WIN
            if verdict != decisive and _next_move(search):
                break
            verdict, relies_on = _leave(search, verdict)
        if totals.depth == 0:
            if verdict != WIN or totals.won_by <= totals.max_bouts:
                return verdict
            search.states[0].max_bouts = totals.max_bouts


@kernel
def _enter(search: Search, winner: int, node_limit: int) -> tuple[int, int]:
    """Look up the position at the top. If it is new, put it on the path and give no verdict."""
    totals = search.totals[0]
    state = search.states[totals.depth]
    if state.phase == OVER:
        totals.won_by = state.bouts_played
        return (NO_WIN if state.durak == winner or state.durak == NOBODY else WIN), NOTHING
    key = key_of(state)
    slot = find(search.table, key)
    entry = search.table[slot]
    if entry.verdict == WIN or entry.verdict == NO_WIN:
        totals.won_by = state.bouts_played + entry.order
        return np.int64(entry.verdict), NOTHING  # type: ignore[return-value]
    if entry.verdict != UNSEARCHED:
        entry.assumed = True
        return NO_WIN, np.int64(entry.order)  # type: ignore[return-value]
    if totals.nodes >= node_limit:
        return RUNNING, NOTHING

    totals.entries += entry.key[3] == 0
    totals.nodes += 1
    entry.key[0], entry.key[1], entry.key[2], entry.key[3] = key
    entry.verdict, entry.assumed, entry.order = ON_PATH, False, totals.nodes
    frame = search.frames[totals.depth]
    frame.slot, frame.order, frame.trail = slot, totals.nodes, totals.trail
    frame.tried, frame.relies_on, frame.won_by = 0, NOTHING, 0
    totals.depth += 1
    return UNSEARCHED, NOTHING


@kernel
def _next_move(search: Search) -> bool:
    """Put the position after the cheapest untried move at the top, if there is such a move."""
    depth, cheapest = search.totals[0].depth, NOTHING
    state, frame = search.states[depth - 1], search.frames[depth - 1]
    for action in search.moves[: legal_actions(state, search.moves)]:
        move = move_cost(state, action) << 8 | action
        if move > frame.tried:
            cheapest = min(cheapest, move)
    if cheapest == NOTHING:
        return False
    frame.tried, action = cheapest, cheapest & 0xFF
    search.table[frame.slot].move = action
    search.states[depth] = state
    play_on(search.states[depth], action)
    return True


@kernel
def _leave(search: Search, verdict: int) -> tuple[int, int]:
    """Take the last position off the path, with the verdict of its last move."""
    totals = search.totals[0]
    totals.depth -= 1
    frame = search.frames[totals.depth]
    entry = search.table[frame.slot]
    if verdict == WIN:
        if entry.assumed:
            _settle_trail(search, frame.trail, UNSEARCHED)
        entry.verdict, totals.won_by = WIN, frame.won_by
        entry.order = frame.won_by - search.states[totals.depth].bouts_played
    elif frame.relies_on >= frame.order:
        _settle_trail(search, frame.trail, NO_WIN)
        entry.verdict = NO_WIN
    else:
        entry.verdict = PROVISIONAL
        search.trail[totals.trail] = frame.slot
        totals.trail += 1
    # Provisional entries that stay behind keep what they assumed open, even under a win.
    return verdict, frame.relies_on if totals.trail > frame.trail else NOTHING


@kernel
def _settle_trail(search: Search, start: int, verdict: int) -> None:
    totals = search.totals[0]
    for index in range(start, totals.trail):
        search.table[search.trail[index]].verdict = verdict
    totals.trail = start


@kernel
def abandon(search: Search) -> None:
    """Give up the present question, and keep only what is final."""
    _settle_trail(search, 0, UNSEARCHED)
    for depth in range(search.totals[0].depth):
        search.table[search.frames[depth].slot].verdict = UNSEARCHED
    search.totals[0].depth = 0


@kernel
def play_on(state: State, action: int) -> None:
    """Play a move and the forced ones after it."""
    while action != NO_ACTION:
        play(state, action)
        action = forced_action(state)


@kernel
def move_cost(state: State, action: int) -> int:
    """Moves that usually work come first: cheap cards, sets, and cards that cannot be beaten."""
    kind, card = kind_and_card(state, action)
    if kind == SHOW:
        return 30
    if kind > SHOW:
        return 200 if kind == TAKE else 60
    cost = 30 + rank_of(card) + 20 * holds(trumps(state), card)
    if kind == ATTACK:
        rank = cards_of_rank(rank_of(card))
        cost -= 4 * count(state.hands[state.to_move] & rank)
        cost += 3 * count(state.hands[state.defender] & rank)
        cost -= 4 * (not holds(beatable(state, state.hands[state.defender]), card))
    elif kind == BEAT:
        cost += 8 * count(state.hands[state.attacker] & cards_of_rank(rank_of(card)))
    return cost - 10 * (kind == TRANSFER)


@kernel
def position_of(state: State) -> Key:
    """All that endless play depends on. Other cards are gone, or the face-up one."""
    other = state.attacker if state.to_move == state.defender else state.defender
    mine, theirs = state.hands[state.to_move], state.hands[other]
    queue = 0  # the unbeaten cards in order; after a take only their number matters
    if not state.taking:
        for index in range(state.beat_count, state.attack_count):
            queue = queue << 6 | state.attacks[index]
    flags = (state.phase * 8 + state.to_move) * 8 + other
    flags = ((flags * 2 + state.taking) * 2 + state.shown) * 2 + (state.bouts_played == 0)
    bout = ((queue * 32 + state.attack_count) * 32 + state.beat_count) * 2 + state.stock_size
    return mine, theirs, state.table, bout << 11 | flags


@kernel
def key_of(state: State) -> Key:
    """The position, with the bouts that are left in the bits that it does not use."""
    mine, theirs, table, bout = position_of(state)
    left = 0 if state.max_bouts == _ENDLESS else state.max_bouts - state.bouts_played
    return mine, theirs, table | left << 52, bout | left >> 12 << 46


@kernel
def find(table: Array, key: Key) -> int:
    """The slot that holds this key, or the free one that would."""
    slot = subkey(subkey(subkey(key[0], key[1]), key[2]), key[3]) & len(table) - 1
    while table[slot].key[3]:
        held = table[slot].key
        if (held[0], held[1], held[2], held[3]) == key:
            break
        slot = slot + 1 & len(table) - 1
    return slot


@kernel
def move_entries(old: Search, new: Search) -> None:
    """Copy a search into one with a larger table."""
    for slot in range(len(old.table)):
        key = old.table[slot].key
        if key[3]:
            place = find(new.table, (key[0], key[1], key[2], key[3]))
            new.table[place] = old.table[slot]
            key[0] = place  # the old table now only maps slots
    for depth in range(old.totals[0].depth):
        new.frames[depth].slot = old.table[old.frames[depth].slot].key[0]
    for index in range(old.totals[0].trail):
        new.trail[index] = old.table[old.trail[index]].key[0]
