"""Rollouts that remember each position that they pass, and so play better as they go on.

A node is a position as its mover sees it, so the policy is asked about it once. A rival who cannot
see all the cards moves as the policy would. The searching seat, and both seats once nothing is
hidden, choose by PUCT (Silver et al., 2017) from what earlier rollouts found. A rollout ends where
the solver knows the result, and the solver tries harder at a position each time that it recurs.
"""

import math
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from durak_agents.search import proof
from durak_agents.search.rollouts import LEFT_AT_THE_END
from durak_agents.search.solver import is_open
from durak_env.batch.batched import BatchedAgent
from durak_env.batch.views import Views
from durak_env.core.cards import holds, only
from durak_env.core.chance import subkey, uniform
from durak_env.core.hidden import censor
from durak_env.core.jit import Array, kernel, routine
from durak_env.core.legal import NO_ACTION, forced_action
from durak_env.core.log import append, space_left
from durak_env.core.payoff import (
    escape_payoff,
    has_escaped,
    payoff,
    payoff_given,
    payoff_if,
    same_side,
    sides,
)
from durak_env.core.play import play
from durak_env.core.state import LEAD, OVER, STATE, State, States
from durak_env.game.states import from_bytes
from durak_env.game.view import View

Record: TypeAlias = Any  # an element of one of the arrays below

_SOLVED_FOR_ONE = 40  # positions that the solver searches in the time of one for the network
_EFFORT = 500  # positions for the solver, for each arrival at a node
C_PUCT, _LEAST_PRIOR = 1.5, 0.1  # the weight of exploration, and what it adds to each move's prior
_TRUST = 6.0  # logits for a unit of payoff in one rollout, within the tree
_NEW, _ASKED, _EXPANDED, _SOLVED = range(4)

_NODE = np.dtype(
    [(name, np.int64) for name in ("key", "status", "edges", "end", "arrivals", "visits")]
    + [("total", np.float64)]  # of the policy's value and each visit's return, as one visit more
)
_EDGE = np.dtype(
    [(name, np.int64) for name in ("action", "chosen", "visits")]
    + [(name, np.float64) for name in ("prior", "total")]
)
# `side` is 1 where we choose, -1 where a rival does, and 0 where the move is drawn. A value is
# `telling` if it gives our payoff, which that of one rival among several does not.
_STEP = np.dtype([(name, np.int32) for name in ("node", "edge", "side", "telling")])
_LANE = np.dtype(  # one rollout
    [(name, np.int64) for name in ("key", "head", "steps", "node", "done")]
    + [(name, np.float64) for name in ("latest", "result")]
)
_TOTALS = np.dtype(
    [(name, np.int64) for name in ("seat", "depth", "room", "edges", "nodes", "solved")]
    + [("lambda_", np.float64)]
)


class _Memory(NamedTuple):
    """All values are payoffs of the searching seat."""

    nodes: Array  # a hash table with open addressing
    edges: Array
    totals: Array
    ours: proof.Search  # for wins of the searching side
    theirs: proof.Search


class _Rollouts(NamedTuple):
    seat: int
    states: States
    lanes: Array
    paths: Array  # (rollouts, steps)
    log: Array
    # The positions that wait for the policy
    views: States
    words: Array  # the same bytes, to be hashed
    heads: Array
    asked: Array  # their nodes


class Tree:
    """What has been learnt for one decision. `work` counts positions, as a budget does."""

    def __init__(self, policy: BatchedAgent, view: View, depth: int, budget: int) -> None:
        self._policy, self._view, self._depth = policy, view, depth
        self._past, self._played = Views.of([view]).log(), 0
        gap = 1 if sides(view.kernel_state) == 2 else view.rules.players  # between telling values
        lambda_ = LEFT_AT_THE_END ** (gap / depth) if policy.has_values else 1
        room = 2 * budget + 16 * depth  # nodes: twice the budget, and a long rollout for 8 moves
        most_moves = view.rules.deck_size + 4  # a defender may play a few cards in two ways
        self._memory = _Memory(
            np.zeros(1 << (3 * room // 2).bit_length(), _NODE),
            np.empty(room * most_moves, _EDGE),  # of which few are ever touched
            np.array([(view.seat, depth, room, 0, 0, 0, lambda_)], _TOTALS),
            *(proof.new_search(1 << (4 * budget).bit_length(), depth=128) for _ in range(2)),
        )

    @property
    def work(self) -> float:
        totals = self._memory.totals[0]
        return float(totals["nodes"] + totals["solved"] / _SOLVED_FOR_ONE + self._played)

    def returns(self, worlds: States, actions: Array, key: int) -> Array:
        """(actions, worlds): what a rollout finds each action to be worth in each world."""
        size, (log, heads) = len(worlds) * len(actions), self._past
        lanes, views = np.zeros(size, _LANE), np.empty(size, STATE)
        lanes["key"], lanes["head"] = key + np.arange(size) % len(worlds), heads[0]
        rollouts = _Rollouts(
            self._view.seat,
            from_bytes(worlds.tobytes() * len(actions)),
            lanes,
            np.empty((size, 2 * self._depth), _STEP),
            np.concatenate([log, np.empty(8 * size * self._depth, np.int64)]),  # grows no more
            views,
            views.view(np.int64).reshape(size, -1),
            *np.empty((2, size), np.int64),
        )
        _begin(rollouts, np.repeat(actions, len(worlds)))
        answers = np.empty((0, 0), np.float32), np.empty(0, np.float32)
        while waiting := _advance(self._memory, rollouts, *answers):
            asked = Views(views[:waiting], lambda: (rollouts.log, rollouts.heads[:waiting]))
            priors, values = self._policy.evaluate(asked)
            answers = priors.astype(np.float32, copy=False), values * self._policy.has_values
        self._played += size
        return lanes["result"].reshape(len(actions), -1)


@kernel
def _begin(rollouts: _Rollouts, actions: Array) -> None:
    for index in range(len(actions)):
        _play(rollouts, index, actions[index])


@routine
def _play(rollouts: _Rollouts, index: int, action: int) -> None:
    """With the forced moves after it."""
    state, lane = rollouts.states[index], rollouts.lanes[index]
    lane.node = -1
    while action != NO_ACTION:
        if space_left(rollouts.log):
            lane.head = append(rollouts.log, lane.head, state.to_move, action)
        before = state.stock_size
        play(state, action)
        _draw_from_below(state, rollouts.seat, before)
        action = forced_action(state)


@kernel
def _draw_from_below(state: State, seat: int, before: int) -> None:
    """Give this seat the lowest hidden cards of the stock, in place of those it has just drawn.

    Their order is random, so no chance changes. But in one world each side then gets the same
    cards after any move, however many the other draws, which takes luck out of a comparison.
    """
    stock = state.stock
    for place in range(before - 1, max(state.stock_size - 1, 0), -1):
        for low in range(1, place if holds(state.hands[seat], stock[place]) else 1):
            one, other = stock[low], stock[low + 1]
            stock[low], stock[low + 1] = other, one
            for holder in range(state.players):
                if holds(state.hands[holder], one) != holds(state.hands[holder], other):
                    state.hands[holder] ^= only(one) | only(other)


@kernel
def _advance(memory: _Memory, rollouts: _Rollouts, priors: Array, values: Array) -> int:
    """Note the policy's answers, and play on until it is needed again. Returns for how many."""
    totals, waiting = memory.totals[0], 0
    for row in range(len(values)):
        node, view = memory.nodes[rollouts.asked[row]], rollouts.views[row]
        node.status, node.edges = max(node.status, _EXPANDED), totals.edges
        if node.status == _EXPANDED:
            node.total = payoff_given(view, totals.seat, view.to_move, values[row])
        for action in range(priors.shape[1]):
            if priors[row, action] > 0:
                edge = memory.edges[totals.edges]
                edge.action, edge.prior = action, priors[row, action]
                edge.chosen = edge.visits = edge.total = 0
                totals.edges += 1
        node.end = totals.edges
    for index in range(len(rollouts.lanes)):
        if not rollouts.lanes[index].done:
            waiting += _go_on(memory, rollouts, index, waiting)
    return waiting


@kernel
def _go_on(memory: _Memory, rollouts: _Rollouts, index: int, row: int) -> bool:
    """Until the rollout ends or must wait. Returns whether it has put a question in this row."""
    state, lane, totals = rollouts.states[index], rollouts.lanes[index], memory.totals[0]
    while state.phase != OVER and not has_escaped(state, totals.seat):
        if lane.node < 0:
            if totals.nodes == totals.room:  # only far beyond the budget
                break
            rollouts.views[row] = state
            censor(rollouts.views[row], state.to_move)
            lane.node = _find(memory.nodes, rollouts.words[row])
            _arrive(memory, memory.nodes[lane.node], state, lane.latest)
        node = memory.nodes[lane.node]
        if node.status == _NEW:
            node.status, rollouts.heads[row], rollouts.asked[row] = _ASKED, lane.head, lane.node
            return True
        if node.status == _ASKED:
            return False
        chooses = state.to_move == totals.seat or is_open(state)
        telling = chooses or sides(state) == 2
        if telling:
            lane.latest = _mean(node)
        if node.status == _SOLVED or lane.steps >= totals.depth * (1 if telling else 2):
            break
        step = rollouts.paths[index, lane.steps]
        step.node, step.telling, step.side = lane.node, telling, 0
        if chooses:
            step.side = 1 if same_side(state, totals.seat, state.to_move) else -1
            step.edge = _select(memory.edges, node, step.side)
        else:
            step.edge = _sample(memory.edges, node, uniform(subkey(lane.key, 0), lane.steps))
        lane.steps += 1
        _play(rollouts, index, memory.edges[step.edge].action)
    if state.phase == OVER:
        lane.latest = payoff(state, totals.seat)
    elif has_escaped(state, totals.seat):
        lane.latest = escape_payoff(state)
    _back_up(memory, lane, rollouts.paths[index])
    return False


@kernel
def _arrive(memory: _Memory, node: Record, state: State, expected: float) -> None:
    """Try the solver at the first arrival, the second, the fourth and so on."""
    totals = memory.totals[0]
    totals.nodes += not node.arrivals
    node.arrivals += 1
    if node.status == _SOLVED or node.arrivals & (node.arrivals - 1):
        return
    if state.phase != LEAD or not is_open(state):
        return
    effort = min(_EFFORT * node.arrivals, len(memory.ours.table) // 2)
    cards = state.hand_sizes[state.attacker] + state.hand_sizes[state.defender] + state.stock_size
    if effort < 3.0 ** (cards - 5):  # about what half of such positions take
        return
    result = 0.0
    for turn in range(2):  # the likelier win first, since its proof settles the other question
        we_win = expected > 0 if turn == 0 else expected <= 0
        leads = same_side(state, totals.seat, state.attacker) == we_win
        winner = state.attacker if leads else state.defender
        verdict = _prove(memory.ours if we_win else memory.theirs, state, winner, effort, totals)
        if verdict == proof.WIN:
            result = payoff_if(state, totals.seat, state.attacker + state.defender - winner)
            break
        if verdict != proof.NO_WIN:
            return
    node.status, node.total, node.visits = _SOLVED, result, 0


@routine
def _prove(search: proof.Search, state: State, winner: int, effort: int, totals: Record) -> int:
    counts = search.totals[0]
    if 4 * (counts.entries + effort + 1) >= 3 * len(search.table):
        for slot in range(len(search.table)):
            search.table[slot].key[3] = search.table[slot].verdict = proof.UNSEARCHED
        counts.entries = 0
    before = counts.nodes
    proof.begin(search, state)
    verdict = proof.advance(search, winner, before + effort)
    proof.abandon(search)
    totals.solved += counts.nodes - before
    return verdict


@kernel
def _mean(node: Record) -> float:
    return node.total / (node.visits + 1)


@kernel
def _q_value(edge: Record, node: Record) -> float:
    return edge.total / edge.visits if edge.visits else _mean(node)


@kernel
def _select(edges: Array, node: Record, side: int) -> int:
    """The edge to try: that with the best mean, plus a bonus that fades as it is chosen."""
    best, most, chosen = node.edges, -math.inf, 1
    for index in range(node.edges, node.end):
        chosen += edges[index].chosen
    for index in range(node.edges, node.end):
        edge = edges[index]
        bonus = C_PUCT * (edge.prior + _LEAST_PRIOR) * math.sqrt(chosen) / (edge.chosen + 1)
        score = side * _q_value(edge, node) + bonus
        if score > most:
            best, most = index, score
    edges[best].chosen += 1
    return best


@kernel
def _trusted(edges: Array, node: Record, side: int) -> int:
    """The edge to count on: the policy's favourite, until rollouts outweigh it."""
    best, most = node.edges, -math.inf
    for index in range(node.edges, node.end):
        edge = edges[index]
        gain = side * (edge.total - edge.visits * _mean(node))
        score = math.log(edge.prior) + _TRUST * gain
        if score > most:
            best, most = index, score
    return best


@kernel
def _sample(edges: Array, node: Record, left: float) -> int:
    for index in range(node.edges, node.end - 1):
        left -= edges[index].prior
        if left < 0:
            return index
    return node.end - 1


@routine
def _back_up(memory: _Memory, lane: Record, path: Array) -> None:
    """A λ-return: on the way back, the result is blended with each node's mean."""
    result = lane.latest
    for step in path[: lane.steps][::-1]:
        node, edge = memory.nodes[step.node], memory.edges[step.edge]
        edge.visits, edge.total, mean = edge.visits + 1, edge.total + result, _mean(node)
        if node.status == _SOLVED:  # since this rollout passed it
            result = mean
            continue
        best = _trusted(memory.edges, node, step.side) if step.side else step.edge
        if best != step.edge:
            result = _q_value(memory.edges[best], node)  # a move that was only tried costs nothing
        node.visits, node.total = node.visits + 1, node.total + result
        if step.telling:
            result += (1 - memory.totals[0].lambda_) * (mean - result)
    lane.done, lane.result = True, result


@kernel
def _find(nodes: Array, words: Array) -> int:
    """The slot of the node for the view with these bytes, which is made if there is none."""
    key = 0
    for index in range(len(words)):
        key += subkey(words[index], index)
    key |= 1  # 0 marks a free slot
    slot = (key >> 1) & (len(nodes) - 1)
    while nodes[slot].key and nodes[slot].key != key:
        slot = (slot + 1) & (len(nodes) - 1)
    nodes[slot].key = key
    return slot
