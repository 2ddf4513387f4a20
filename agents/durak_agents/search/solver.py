"""Exact values for endgames in which two seats hold cards and the stock is empty."""

import dataclasses
from typing import Any

import numpy as np

from durak_agents.search import proof
from durak_env.core.hidden import redeal
from durak_env.core.jit import kernel
from durak_env.core.play import play
from durak_env.core.state import NOBODY, OVER, State
from durak_env.game.game import Game
from durak_env.game.states import Row, copy_of, from_bytes, legal_ids, scratch
from durak_env.game.view import View
from durak_env.notation.moves import Move
from durak_env.util.checks import whole_number

DEFAULT_NODES = 10_000_000
MAX_NODES = 200_000_000
WORTH = {"loss": -1, "draw": 0, "win": 1}
_SLICE = 500_000  # nodes between returns to Python, where Ctrl-C is heard


@dataclasses.dataclass(frozen=True, repr=False)
class Solution:
    """Values are "win", "draw" or "loss" for the mover, or "unknown" past the budget."""

    seat: int
    value: str
    moves: dict[Move, str]
    line: tuple[Move, ...]  #: best play by both; a drawn one stops where it repeats
    nodes: int

    def to_dict(self) -> dict[str, Any]:
        return dataclasses.asdict(self)

    def __repr__(self) -> str:
        lines = [f"seat {self.seat} to move: {self.value} ({self.nodes:,} positions searched)"]
        lines += [f"  {move:12} {self.moves[move]}" for move in best_first(self.moves)]
        return "\n".join(lines + [f"best line: {', '.join(self.line)}"] * bool(self.line))


def solve(position: Game | View, nodes: int = DEFAULT_NODES) -> Solution:
    """Each legal move's value, and a best line. A game that reaches `max_bouts` is a draw.

    Args:
        position: a game or a view with no stock and two seats left, as from `load_position`.
        nodes: how many positions to search before answering "unknown".
    """
    check_unfinished(position)
    if not is_endgame(position.kernel_state):
        raise ValueError("the solver needs an empty stock and only two seats left in the game")
    state = (
        open_cards(position.kernel_state) if isinstance(position, View) else position.kernel_state
    )
    solver, moves = Solver(nodes), position.rules.moves
    value = solver.value(state, state["to_move"])  # first, while the whole budget is there
    line = [moves[action] for action in solver.best_line(state)]
    values = {moves[action]: solver.move_value(state, action) for action in legal_ids(state)}
    if "win" in values.values():
        value = "win"
    return Solution(int(state["to_move"]), value, values, tuple(line), solver.nodes)


def check_unfinished(position: Game | View) -> None:
    if not isinstance(position, Game | View):
        raise ValueError(f"expected a Game or a View, as from load_position, not {position!r}")
    if position.over:
        raise ValueError(f"the game is over: {position.ending()}")


def best_first(values: dict[Move, str]) -> list[Move]:
    """Wins, draws, the unknown, losses; otherwise in the order given."""
    return sorted(values, key=lambda move: -WORTH.get(values[move], -0.5))


@kernel
def is_open(state: State) -> bool:
    """Whether two seats are left, and each can tell what the other holds and will draw."""
    others = -state.hand_sizes[state.attacker] - state.hand_sizes[state.defender]
    for seat in range(state.players):
        others += state.hand_sizes[seat]
    return not others and state.stock_size <= (1 if state.players == 2 else 0)


def is_endgame(state: Row) -> bool:
    """Whether a running game is open, and has no stock."""
    return state["phase"] != OVER and not state["stock_size"] and is_open(state)


def open_cards(view: Row) -> Row:
    """The one state that an endgame's view can be of."""
    state = copy_of(view)
    if state["viewer"] not in (state["attacker"], state["defender"]):
        raise ValueError("this seat is out, and cannot tell who holds which cards")
    redeal(state, 0, scratch())
    return state


class Solver:
    """Answers questions on one endgame from one budget of nodes, remembering what it has proved."""

    def __init__(self, nodes: int = DEFAULT_NODES) -> None:
        self._budget = whole_number("nodes", nodes, 1, MAX_NODES)
        self._searches: dict[int, proof.Search] = {}  # by the seat whose win is in question
        self.nodes = 0

    def value(self, state: Row, seat: int, most: int = MAX_NODES) -> str:
        """It takes two searches, each of at `most` so many of the budget's nodes."""
        if state["phase"] == OVER:
            return (
                "draw" if state["durak"] == NOBODY else "loss" if state["durak"] == seat else "win"
            )
        other = state["attacker"] + state["defender"] - seat
        wins = self._wins(state, seat, most)
        loses = not wins and self._wins(state, other, most)
        if wins or loses:
            return "win" if wins else "loss"
        return "unknown" if wins is None or loses is None else "draw"

    def move_value(self, state: Row, action: int, most: int = MAX_NODES) -> str:
        """The value of a legal action for the mover."""
        after = copy_of(state)
        proof.play_on(after, action)
        return self.value(after, state["to_move"], most)

    def best_line(self, state: Row) -> list[int]:
        """Best play by both seats, until the game ends, a draw repeats or the budget runs out."""
        line, seen, state = [], set(), copy_of(state)
        drawn = self.value(state, state["to_move"]) == "draw"
        while state["phase"] != OVER and not (drawn and proof.position_of(state) in seen):
            seen.add(proof.position_of(state))
            if (action := self.best_action(state)) is None:
                break
            line.append(action)
            play(state, action)
        return line

    def best_action(self, state: Row) -> int | None:
        """A move that keeps the position's value, unless that is unknown."""
        seat, legal = state["to_move"], legal_ids(state)
        value = self.value(state, seat)
        if value == "unknown":
            return None
        if value == "win":  # the proof's own, since other winning moves could go round and round
            search = self._searches[seat]
            slot = proof.find(search.table, proof.key_of(search.states[0]))
            return int(search.table[slot]["move"])
        legal.sort(key=lambda action: proof.move_cost(state, action))
        return next((a for a in legal if self.move_value(state, a) == value), None)

    def _wins(self, state: Row, seat: int, most: int) -> bool | None:
        search = self._searches.get(seat) or proof.new_search(slots=1 << 10, depth=128)
        proof.begin(search, state)
        limit = min(self._budget, self.nodes + most)
        while True:
            done = int(search.totals[0]["nodes"])
            status = proof.advance(search, seat, done + min(limit - self.nodes, _SLICE))
            self.nodes += int(search.totals[0]["nodes"]) - done
            if status in (proof.TABLE_FULL, proof.STACK_FULL):
                search = _enlarged(search, status)
            self._searches[seat] = search
            if status in (proof.WIN, proof.NO_WIN):
                return status == proof.WIN
            if self.nodes >= limit:
                proof.abandon(search)
                return None


def _enlarged(search: proof.Search, status: int) -> proof.Search:
    if status == proof.STACK_FULL:
        states = from_bytes(search.states.tobytes() * 2)
        return search._replace(states=states, frames=np.tile(search.frames, 2))
    slots = len(search.table) * (4 if len(search.table) < 1 << 22 else 2)
    larger = search._replace(table=np.zeros(slots, proof.ENTRY), trail=np.zeros(slots, np.int64))
    proof.move_entries(search, larger)
    return larger
