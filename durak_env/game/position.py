"""Where a game starts: a deck, or hands at the beginning of a bout."""

import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

import numpy as np

from durak_env.core.cards import NO_CARD
from durak_env.core.deal import deal
from durak_env.core.play import start_bout, update_places
from durak_env.game.states import Row, blank, from_bytes
from durak_env.notation.cards import SUITS, Card, read_cards, to_set
from durak_env.notation.moves import Move
from durak_env.notation.rules import Rules
from durak_env.notation.spellings import read_suit
from durak_env.util.checks import known_keys, located, whole_number


@dataclasses.dataclass(frozen=True)
class Position:
    """The beginning of a bout, and the `moves` that lead from there to the position proper."""

    hands: tuple[tuple[Card, ...], ...]
    stock: tuple[Card, ...]  # the top first, the face-up trump last
    trump: str
    leader: int
    bouts_played: int
    known: tuple[Card, ...]  # cards that everyone knows to be in the hand that holds them
    moves: tuple[Move, ...]

    @classmethod
    def read(cls, rules: Rules, data: Mapping[str, Any]) -> Self:
        """A position from users' values. An impossible one raises ValueError."""
        known_keys(data, [field.name for field in dataclasses.fields(cls)])
        given = data.get("hands")
        if not isinstance(given, list | tuple) or len(given) != rules.players:
            raise ValueError(f"hands must be a list of {rules.players} hands, one for each seat")
        places = {f"hand {seat}": hand for seat, hand in enumerate(given)}
        *hands, stock = read_distinct(rules, places | {"stock": data.get("stock", ())})

        if data.get("trump") is None and not stock:
            raise ValueError("trump must be given when the stock is empty")
        trump = stock[-1].suit if data.get("trump") is None else read_suit(data["trump"])
        if stock and stock[-1].suit != trump:
            raise ValueError(f"the stock must end with a trump ({trump}), not {stock[-1]}")
        if sum(map(bool, hands)) < 2:
            raise ValueError("at least two seats must hold cards")
        if rules.teams and not (any(hands[::2]) and any(hands[1::2])):
            raise ValueError("both teams must hold cards")
        leader = whole_number("leader", data.get("leader", 0), 0, rules.players - 1)
        if not hands[leader]:
            raise ValueError(f"the leader, seat {leader}, holds no cards")
        bouts = whole_number("bouts_played", data.get("bouts_played", 1), 0, rules.max_bouts - 1)
        (known,) = read_distinct(rules, {"known": data.get("known", ())})
        for card in known:
            if not any(card in hand for hand in hands):
                raise ValueError(f"known: {card} is in no hand")
        moves = read_moves(data.get("moves", ()))
        return cls(tuple(hands), stock, trump, leader, bouts, known, moves)

    def state(self, rules: Rules) -> Row:
        """The state before `moves`."""
        state = from_bytes(blank(rules))[0]
        for seat, hand in enumerate(self.hands):
            state["hands"][seat], state["hand_sizes"][seat] = to_set(hand), len(hand)
        state["stock"][: len(self.stock)] = [card.number for card in reversed(self.stock)]
        state["stock_size"] = len(self.stock)
        state["discards"] = to_set(set(rules.cards).difference(self.stock, *self.hands))
        state["known"] = to_set(self.known)
        state["trump"] = SUITS.index(self.trump)
        state["bouts_played"] = self.bouts_played
        state["attacks"][0] = NO_CARD  # no earlier bout can be looked at
        update_places(state)
        start_bout(state, self.leader)
        return state


def read_deck(rules: Rules, cards: str | Iterable[str]) -> tuple[Card, ...]:
    (deck,) = read_distinct(rules, {"deck": cards})
    if len(deck) < rules.deck_size:
        missing = [card for card in rules.cards if card not in deck]
        raise ValueError(f"deck: it lacks {' '.join(missing)}")
    return deck


def read_leader(rules: Rules, leader: int | None) -> int | None:
    return None if leader is None else whole_number("leader", leader, 0, rules.players - 1)


def dealt_state(rules: Rules, deck: Sequence[Card], leader: int | None) -> Row:
    state = from_bytes(blank(rules))[0]
    deal(state, np.array([card.number for card in deck]))
    if leader is not None:
        start_bout(state, leader)
    return state


def read_distinct(rules: Rules, places: Mapping[str, Any]) -> list[tuple[Card, ...]]:
    """The cards at each named place. All must be in the deck, and none may occur twice."""
    found: dict[Card, str] = {}
    deck = set(rules.cards)
    piles = []
    for place, written in places.items():
        with located(place):
            piles.append(read_cards(written))
            for card in piles[-1]:
                if card not in deck:
                    raise ValueError(f"{card} is not in the {rules.deck_size}-card deck")
                if card in found:
                    raise ValueError(f"{card} occurs twice; it is already in {found[card]}")
                found[card] = place
    return piles


def read_moves(moves: Any) -> tuple[Move, ...]:
    if not isinstance(moves, list | tuple):
        raise ValueError(f'moves must be a list such as ["attack 7D", "take"], not {moves!r}')
    read = []
    try:
        for move in moves:
            read.append(Move(move))
    except ValueError as error:
        raise ValueError(f"move {len(read) + 1}: {error}") from None
    return tuple(read)
