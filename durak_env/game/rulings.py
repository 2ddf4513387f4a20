"""Settling an argument: whether a seat may make a move in a typed position, and if not, why."""

import dataclasses
from typing import Any, TypeAlias

from durak_env.core.state import EXTEND_LEAD, THROW_IN, cap
from durak_env.game.game import Game
from durak_env.game.position_file import Sketch, bout_ended
from durak_env.game.refusals import cards_text, option_against, refused, throw_in_fault
from durak_env.notation.moves import IllegalMove, Move
from durak_env.util.checks import located, whole_number
from durak_env.util.files import AnyPath, read_toml

_Verdict: TypeAlias = tuple[IllegalMove | None, list[str]]  # and notes


@dataclasses.dataclass(frozen=True, repr=False)
class Ruling:
    move: Move
    legal: bool
    reason: str | None  # as in IllegalMove
    sentence: str
    notes: list[str]  # on what the user may have meant instead

    def to_dict(self) -> dict[str, Any]:
        return dataclasses.asdict(self) | {"move": self.move.in_full}

    def __repr__(self) -> str:
        return "\n".join([self.sentence, *self.notes])


def rule_on(path: AnyPath, move: Move, seat: int | None = None) -> Ruling:
    """On a move by `seat`, or else by the seat to move. Its card may be one of that seat's `?`."""
    data = read_toml(path)
    with located(path):
        sketch = Sketch(data)
        if seat is not None:
            whole_number("seat", seat, 0, sketch.rules.players - 1)
        game = sketch.world(sketch.moves)
        judge = _after_the_bout if sketch.moves and not game.attacks else _in_the_bout
        refusal, notes = judge(sketch, game, move, seat)
        start = sketch.world(())

    short = start.stock_size and min(start.hand_sizes) < start.rules.hand_size
    if short and refusal and refusal.reason == "receiver_short":
        full = "six cards" if start.rules.hand_size == 6 else cards_text(start.rules.hand_size)
        notes.append(f"Check the hands: a bout begins with {full} or more while there is a stock.")
    if game.history and game.rules.players > 2:  # a forgotten pass shifts a card to another seat
        notes.append(
            f"The moves were read as: {'; '.join(f'seat {s} {m}' for s, m in game.history)}."
        )
    if refusal:
        return Ruling(move, False, refusal.reason, f"{refusal} ({refusal.reason})", notes)
    return Ruling(move, True, None, f"{move.in_full} is legal", notes)


def _in_the_bout(sketch: Sketch, game: Game, move: Move, seat: int | None) -> _Verdict:
    sketch.reveal(game, (game.to_move or 0) if seat is None else seat, move)
    game = sketch.world(sketch.moves)
    if seat is None or seat == game.to_move:
        refusal = game.refusal(move)
        if seat is None and refusal and refusal.reason in ("wrong_role", "card_not_held"):
            return refusal, [f"Seat {game.to_move} is to move; for another's move, add --seat."]
        return refusal, []
    if game.attacks and move.kind == "attack":
        return _throw_in(game, move, seat)
    if game.attacks and move.kind != "pass" and seat == game.defender:
        return _defence(game, move)
    return _out_of_turn(game, move), []


def _defence(game: Game, move: Move) -> _Verdict:
    """By the defender, while another seat is to move."""
    if game._state["phase"] == EXTEND_LEAD:
        note = f"Seat {game.to_move} may first lead more cards, and is taken to pass."
        game.play("pass")
        return game.refusal(move), [note]
    if game.taking:
        return refused(move, "wrong_role", f"seat {game.defender} has taken"), []
    if option := option_against(game._state, move):
        return refused(move, "rule_off", option), []
    if move.kind in ("transfer", "show"):
        return refused(move, "already_beaten", "a card of this bout has been beaten"), []
    return refused(move, "wrong_role", "every card has been beaten"), []


def _throw_in(game: Game, move: Move, seat: int) -> _Verdict:
    """By a seat that is not the first to be asked."""
    if game._state["phase"] != THROW_IN and game.defender not in game.side(seat):
        cause = "a throw-in waits until every card is beaten, or they are taken"
        return refused(move, "wrong_role", cause), []
    if fault := throw_in_fault(game._state, seat):
        return refused(move, *fault), []
    if not game.hand_sizes[seat]:
        return refused(move, "card_not_held", f"seat {seat} does not hold {move.card}"), []
    note = f"Seat {game.to_move} is asked first, and is taken to pass, like any other seat ahead."
    while game.to_move != seat:
        game.play("pass")
    return game.refusal(move), [note]


def _after_the_bout(sketch: Sketch, game: Game, move: Move, seat: int | None) -> _Verdict:
    """The file's last move has ended a bout, which the user may not have expected."""
    before = sketch.world(sketch.moves[:-1])
    reason, cause = _why_it_ends(before, sketch.moves[-1])
    if game.over:
        return game.refusal(move), [f"No card can join the last bout, since {cause}."]
    if seat is None and not sketch.partial:
        holders = (each for each in range(game.rules.players) if move.card in game.hand(each))
        seat = next(holders, game.to_move)
    leads = seat == game.to_move
    # Only a seat that was defending, or has let the bout go, must mean to lead the next one.
    if move.kind == "attack" and not (
        leads and (seat == before.defender or sketch.moves[-1] == "pass")
    ):
        notes = [f"Seat {seat} leads the next bout, with any card."] * leads
        return refused(move, reason, f"the bout is over, since {cause}"), notes
    if sketch.partial:  # who draws which cards is unknown
        raise bout_ended(len(sketch.moves))
    refusal = game.refusal(move) if leads else _out_of_turn(game, move)
    return refusal, [f"This is judged in a new bout: no card can join the last, since {cause}."]


def _why_it_ends(before: Game, last: Move) -> tuple[str, str]:
    attacks, limit = len(before.attacks) + (last.kind == "attack"), cap(before._state)
    defender = before.defender or 0
    if attacks >= limit:
        return "limit_reached", f"it is limited to {cards_text(limit)} in attack"
    if attacks >= before.hand_sizes[defender] + len(before.beats):
        return "receiver_short", f"seat {defender} has too few cards to face another"
    return "wrong_role", "nobody is left to throw in"


def _out_of_turn(game: Game, move: Move) -> IllegalMove:
    return refused(move, "wrong_role", f"it is seat {game.to_move}'s turn")
