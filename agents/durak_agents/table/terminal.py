"""A game against bots in the terminal."""

import contextlib
import dataclasses
import sys
import time
from collections.abc import Sequence

from durak_agents.arena.entrants import Entrant
from durak_agents.arena.lineup import check_opponents
from durak_agents.registry import built_in
from durak_agents.table.bots import Bots
from durak_agents.table.frames import objection
from durak_agents.table.wording import describe, failure, refusal
from durak_env.game.game import Game
from durak_env.game.record import Record
from durak_env.game.view import View
from durak_env.notation.cards import Card
from durak_env.notation.moves import BARE_KINDS, CARD_KINDS, Move
from durak_env.notation.rules import Rules
from durak_env.util.seeds import stream
from durak_env.util.text import printable

YOU = 0
_NO_HINTS = "No trained policy knows these rules, so there are no hints."
_HELP = "Type a move's number, a move (beat 9D), a card (9D), hint or quit."


def play(opponents: Sequence[str], rules: Rules, seed: int | None, hints: bool) -> Record:
    """Play from seat 0 until the game ends or the player leaves."""
    named = [Entrant.of(spec, rules) for spec in opponents]
    bots = Bots(named)
    others = named or [Entrant.of(built_in(bots.default(rules)), rules)]
    check_opponents(len(others), rules)
    others = others * ((rules.players - 1) // len(others))
    agents = {seat: each.player(stream(seed, "seat", seat)) for seat, each in enumerate(others, 1)}
    names, game = ("you", *(each.name for each in others)), Game(rules, seed)
    partners = "".join(f", with seat {seat} ({names[seat]})" for seat in game.side(YOU)[1:])
    print(printable(f"{describe(rules)}. You are seat {YOU}{partners}.\n{_HELP}"))
    if hints:
        adviser = bots.adviser(rules)
        print(f"Hints come from {printable(adviser.name)}." if adviser else _NO_HINTS)
    with contextlib.suppress(KeyboardInterrupt, EOFError):  # leaving keeps the record
        while game.to_move is not None:
            seat, view = game.to_move, game.view(game.to_move)
            if seat != YOU:
                time.sleep(0.5 if sys.stdout.isatty() else 0)
                game.play(agents[seat].act(view))
            else:
                game.play("pass" if view.legal_moves() == ["pass"] else _ask(view, bots, hints))
            print(f"seat {seat} ({printable(names[seat])}): {game.history[-1][1]}")
        print(f"\n{game}")
    return dataclasses.replace(game.record(), players=names)


def _ask(view: View, bots: Bots, hints: bool) -> Move:
    print(f"\n{view}")
    _list_moves(view, _advice(view, bots) if hints else {})
    while True:
        try:
            answer = input("> ").strip()
            if answer.lower() in ("q", "quit"):
                raise EOFError
            if answer.lower() not in ("h", "hint"):
                return _meant(view, answer)
            if not bots.adviser(view.rules):
                raise ValueError(_NO_HINTS)
            _list_moves(view, _advice(view, bots))
        except ValueError as error:
            print(printable(error))


def _advice(view: View, bots: Bots) -> dict[Move, float]:
    try:
        return bots.advice([view])[0]
    except Exception as error:  # a faulty policy(view) must not cost the game
        print(printable(failure(error)))
        return {}


def _list_moves(view: View, advice: dict[Move, float]) -> None:
    for number, move in enumerate(view.legal_moves(), 1):
        print(f"{number:3}) {move:12}{f'{advice[move]:5.0%}' if advice else ''}".rstrip())


def _meant(view: View, answer: str) -> Move:
    legal = view.legal_moves()
    if answer.isdecimal() and 1 <= int(answer) <= len(legal):
        return legal[int(answer) - 1]
    try:
        card = Card(answer)
    except ValueError as error:
        if answer.lower().partition(" ")[0] not in (*CARD_KINDS, *BARE_KINDS):
            raise ValueError(str(error) if "is unclear" in str(error) else _HELP) from None
        if illegal := view.refusal(answer):
            raise ValueError(refusal(illegal)) from None
        return Move(answer)
    moves = [move for move in legal if move.card == card]
    if why := objection(view, card, legal):
        raise ValueError(f"{why}; to beat with it, type {moves[0]}" if moves else why)
    if len(moves) > 1:
        raise ValueError(f"which: {' or '.join(moves)}?")
    return moves[0]
