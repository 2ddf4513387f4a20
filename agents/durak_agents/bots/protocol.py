"""Views as JSON, and back. docs/protocol.md defines the messages."""

import functools
from collections.abc import Mapping
from typing import Any

from durak_env.core.cards import NO_CARD
from durak_env.core.state import DEFEND, EXTEND_LEAD, LEAD, NOBODY, THROW_IN
from durak_env.game.position import read_distinct
from durak_env.game.states import Row, blank, from_bytes
from durak_env.game.view import View
from durak_env.notation.cards import CARDS, SUITS, Card, from_set, to_set
from durak_env.notation.rules import Rules
from durak_env.notation.spellings import read_suit
from durak_env.util.checks import one_of, whole_number

VERSION = 1
_PHASES = {LEAD: "lead", EXTEND_LEAD: "extend_lead", DEFEND: "defend", THROW_IN: "throw_in"}
_AS_IN_A_VIEW = (
    *("seat", "trump", "face_up", "stock_size", "hand_sizes", "attacks", "beats"),
    *("opener", "attacker", "defender", "taking", "passed", "bouts_played", "history"),
)
_cards = functools.lru_cache(2**13)(from_set)  # most piles are as they were at the last move


def write_view(view: View) -> dict[str, Any]:
    """All that the seat to move knows, as plain data."""
    state, seats = view.kernel_state, view.rules.players
    lead, between_bouts = state["attacks"][0], state["phase"] == LEAD and view.history
    hands, known = state["hands"][:seats].tolist(), int(state["known"])
    return {name: getattr(view, name) for name in _AS_IN_A_VIEW} | {
        "hand": _cards(hands[view.seat]),
        "known": [_cards(hand & known) for hand in hands],
        "discards": _cards(int(state["discards"])),
        "phase": _PHASES[state["phase"]],
        "shown": bool(state["shown"]),
        "places": state["places"][:seats].tolist(),
        "last_lead": CARDS[lead] if between_bouts and lead != NO_CARD else None,
        "legal": view.legal_moves(),
    }


def read_view(rules: Rules, data: Mapping[str, Any]) -> View:
    """The view that `write_view` was given. The kernels check no bounds, so this checks all."""
    state = from_bytes(blank(rules))[0]
    try:
        _read_seats(rules, data, state)
        _read_cards(rules, data, state)
        history = tuple(
            (_seat(rules, "history: a seat", seat), rules.moves[rules.action_id(move)])
            for seat, move in data["history"]
        )
        view = View(rules, state, history)
        legal = view.legal_moves()
        if not legal or set(legal) != set(data.get("legal", legal)):
            raise ValueError(f"the legal moves in this view are {', '.join(legal) or 'none'}")
    except KeyError as key:
        raise ValueError(f"the view lacks {key}") from None
    except (TypeError, OverflowError) as error:
        raise ValueError(f"the view has a value of the wrong type: {error}") from None
    return view


def _seat(rules: Rules, name: str, value: Any) -> int:
    return whole_number(name, value, 0, rules.players - 1)


def _read_seats(rules: Rules, data: Mapping[str, Any], state: Row) -> None:
    state["viewer"] = state["to_move"] = _seat(rules, "seat", data["seat"])
    for name in "opener", "attacker", "defender":
        state[name] = _seat(rules, name, data[name])
    state["passed"] = sum({1 << _seat(rules, "passed", seat) for seat in data["passed"]})
    phase = one_of("phase", data["phase"], _PHASES.values())
    state["phase"] = next(number for number, name in _PHASES.items() if name == phase)
    state["taking"], state["shown"], state["durak"] = data["taking"], data["shown"], NOBODY
    state["bouts_played"] = whole_number("bouts_played", data["bouts_played"], 0)
    for name in "hand_sizes", "known", "places":
        if len(data[name]) != rules.players:
            raise ValueError(f"{name} must have an entry for each of {rules.players} seats")
    for seat, (size, place) in enumerate(zip(data["hand_sizes"], data["places"], strict=True)):
        state["hand_sizes"][seat] = whole_number("hand_sizes", size, 0, rules.deck_size)
        state["places"][seat] = _seat(rules, "places", place)


def _read_cards(rules: Rules, data: Mapping[str, Any], state: Row) -> None:
    seat = state["viewer"]
    piles = {f"known[{n}]": cards for n, cards in enumerate(data["known"]) if n != seat}
    piles |= {
        name: data[name] or () for name in ("hand", "face_up", "discards", "attacks", "beats")
    }
    *hands, hand, face_up, discards, attacks, beats = read_distinct(rules, piles)
    (known,) = read_distinct(rules, {"known": data["known"][seat]})
    state["known"] = to_set([*known, *(card for each in hands for card in each)])
    hands.insert(seat, hand)

    stock_size = whole_number("stock_size", data["stock_size"], 0, rules.deck_size)
    sizes, table = state["hand_sizes"][: rules.players], attacks + beats
    if (
        sum(sizes) + stock_size + len(discards) + len(table) != rules.deck_size
        or any(len(cards) > size for cards, size in zip(hands, sizes, strict=True))
        or (len(hand), len(face_up)) != (sizes[seat], min(stock_size, 1))
        or not set(known) <= set(hand)
    ):
        raise ValueError("the hands, the stock, the table and the discards do not make up the deck")
    if (
        len(beats) + (state["phase"] == DEFEND) > len(attacks)
        or (state["phase"] == LEAD) == bool(attacks)
        or (state["phase"] == DEFEND) != (seat == state["defender"])
        or state["attacker"] == state["defender"]
    ):
        raise ValueError(f"the table and the roles do not fit the phase {data['phase']}")

    state["trump"], state["stock_size"] = SUITS.index(read_suit(data["trump"])), stock_size
    state["hands"][: rules.players] = [to_set(cards) for cards in hands]
    state["discards"], state["table"] = to_set(discards), to_set(table)
    state["unbeaten"] = to_set(attacks[len(beats) :])
    state["attack_count"], state["beat_count"] = len(attacks), len(beats)
    state["attacks"][0] = Card(data["last_lead"]).number if data["last_lead"] else NO_CARD
    for name, cards in ("stock", face_up), ("attacks", attacks), ("beats", beats):
        state[name][: len(cards)] = [card.number for card in cards]
