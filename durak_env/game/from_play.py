"""From play at a real table to strict turns.

People leave out their passes, add cards at any moment and cover them in any order. Their moves are
first played on a *loose* state, whose turn goes to whoever moves: that checks each move, and finds
where the bouts end. Each bout is then put in an order that the *strict* state allows. Where a move
can be read in two ways, the likelier is followed until a later move rules it out.
"""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from durak_env.core.legal import may_pass
from durak_env.core.play import play
from durak_env.core.state import DEFEND, EXTEND_LEAD, LEAD, OVER, THROW_IN
from durak_env.game.game import Game
from durak_env.game.refusals import beats, legal_action, refused, throw_in_fault, unbeaten
from durak_env.game.reorder_bout import Turn, strict_order
from durak_env.game.states import Row, copy_of
from durak_env.notation.cards import Card, split_cards
from durak_env.notation.moves import IllegalMove, Move
from durak_env.notation.rules import Rules
from durak_env.util.checks import located, whole_number


class _Reading(NamedTuple):
    done: int  # how many turns have been read
    loose: Row
    strict: Row  # before `bout`
    bout: tuple[Turn, ...]
    earlier: tuple[Move, ...]  # the strict moves of the bouts before


def in_strict_turns(game: Game, moves: Iterable[tuple[int, str]]) -> tuple[Move, ...]:
    """The moves that play `game` on as people did. IllegalMove names the first that cannot fit."""
    rules, state = game.rules, game.kernel_state
    turns = list(_turns(rules, moves))
    readings = [_Reading(0, state, state, (), ())]
    seen: set[tuple[Any, ...]] = set()
    faults: dict[int, IllegalMove] = {}  # by how far their reading had come
    while readings and not (faults and len(seen) > 10 * len(turns) + 10_000):
        reading = readings.pop()
        if _key(reading) in seen:
            continue
        seen.add(_key(reading))
        try:
            if reading.bout and not reading.loose["attack_count"]:  # the bout is over
                readings.append(_settled(rules, reading))
            elif reading.done == len(turns):
                return _all_moves(rules, reading)
            else:
                turn = turns[reading.done]
                readings += _as_next_lead(rules, reading, turn)
                with located(turn.place):
                    readings += reversed(list(_after(rules, reading, turn)))
        except IllegalMove as fault:
            faults[reading.done] = fault
    raise faults[max(faults)]


def _turns(rules: Rules, moves: Iterable[tuple[int, str]]) -> Iterator[Turn]:
    """One for each card. All but the first card of a lead or a transfer join the attack."""
    for number, pair in enumerate(moves, 1):
        with located(f"move {number}"):
            if not isinstance(pair, tuple | list) or len(pair) != 2:
                raise ValueError(f'expected a seat and a move, as in (0, "take"), not {pair!r}')
            seat = whole_number("seat", pair[0], 0, rules.players - 1)
            kind, *words = str(pair[1]).split() or [""]
            cards = split_cards(" ".join(words)) if kind.lower() in ("attack", "transfer") else []
            played = [Move(kind, cards[0]) if cards else Move(pair[1])]
            played += [Move("attack", card) for card in cards[1:]]
        yield from (Turn(seat, move, f"move {number}, by seat {seat}") for move in played)


def _key(reading: _Reading) -> tuple[Any, ...]:
    """What the rest of the game depends on: readings that agree in it fare alike."""
    fields = "table", "unbeaten", "stock_size", "bouts_played", "defender", "attacker", "passed"
    state = reading.loose
    return reading.done, bool(reading.bout), state["hands"].tobytes(), *(state[f] for f in fields)


def _as_next_lead(rules: Rules, reading: _Reading, turn: Turn) -> list[_Reading]:
    """The reading in which all have passed before this attack, if its seat then leads."""
    if turn.move.kind != "attack" or reading.loose["phase"] != THROW_IN:
        return []
    ended = _passed_out(rules, reading)
    return [ended] if ended.loose["to_move"] == turn.seat else []


def _passed_out(rules: Rules, reading: _Reading) -> _Reading:
    state, passes = copy_of(reading.loose), []
    while state["phase"] == THROW_IN:
        passes.append(Turn(int(state["to_move"]), Move("pass"), ""))
        play(state, rules.action_id("pass"))
    return reading._replace(loose=state, bout=(*reading.bout, *passes))


def _after(rules: Rules, reading: _Reading, turn: Turn) -> Iterator[_Reading]:
    """Each way in which `turn` goes on with the bout, the likeliest first."""
    if _is_idle_pass(reading.loose, turn):
        yield reading._replace(done=reading.done + 1)
        return
    for move in _meanings(reading.loose, turn.move):
        state = copy_of(reading.loose)
        _give_turn(state, turn.seat, move)
        play(state, legal_action(state, rules, move))
        bout = (*reading.bout, turn._replace(move=move))
        yield reading._replace(done=reading.done + 1, loose=state, bout=bout)


def _is_idle_pass(state: Row, turn: Turn) -> bool:
    """People also pass where the rules do not ask them. Only a defender must answer."""
    if turn.move != "pass" or (turn.seat == state["to_move"] and state["phase"] != LEAD):
        return False
    if turn.seat == state["defender"] and state["phase"] == EXTEND_LEAD:
        return False
    return state["phase"] != THROW_IN or throw_in_fault(state, turn.seat) is not None


def _meanings(state: Row, move: Move) -> list[Move]:
    """A beat that names no card may be meant for any that it beats."""
    if move.kind != "beat" or move.named or not move.card:
        return [move]
    covered = [card for card in unbeaten(state) if beats(state, move.card, card)]
    return [Move(f"beat {card} with {move.card}") for card in covered] or [move]


def _give_turn(state: Row, seat: int, move: Move) -> None:
    """Let `seat` make this move now, if a real table would."""
    defending = seat == state["defender"] and state["unbeaten"] and not state["taking"]
    if defending and move.kind != "attack":
        state["phase"], state["to_move"] = DEFEND, seat
        if move.kind == "beat" and move.named in unbeaten(state):
            _put_first(state, move.named)
    elif move.kind in ("attack", "pass") and state["attack_count"]:
        if fault := throw_in_fault(state, seat):
            raise refused(move, *fault)
        if seat != state["to_move"] or not may_pass(state):
            state["phase"], state["to_move"] = THROW_IN, seat
    elif seat != state["to_move"] and state["phase"] != OVER:
        raise refused(move, "wrong_role", _whose_turn(state, seat))


def _put_first(state: Row, card: Card) -> None:
    order = sorted(unbeaten(state), key=lambda other: other != card)
    state["attacks"][state["beat_count"] : state["attack_count"]] = [each.number for each in order]


def _whose_turn(state: Row, seat: int) -> str:
    if state["phase"] == LEAD:
        return f"no bout is under way, and seat {state['to_move']} leads the next"
    if seat != state["defender"]:
        return f"seat {state['defender']} is the defender"
    return f"seat {seat} has taken" if state["taking"] else "every card has been beaten"


def _settled(rules: Rules, reading: _Reading) -> _Reading:
    """With the strict state brought up to the loose one."""
    moves, state = strict_order(rules, reading.strict, reading.bout, reading.loose)
    return _Reading(reading.done, state, state, (), reading.earlier + moves)


def _all_moves(rules: Rules, reading: _Reading) -> tuple[Move, ...]:
    """The last bout is left open, unless passing would end the game."""
    ended = _passed_out(rules, reading)
    return _settled(rules, ended if ended.loose["phase"] == OVER else reading).earlier
