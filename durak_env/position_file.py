"""Positions typed as TOML: a whole game or, with `?` for unseen cards, one seat's view."""

import re
from typing import Any

from durak_env.cards import Card, split_cards
from durak_env.checks import known_keys, located
from durak_env.files import AnyPath, check_version, read_toml
from durak_env.game import Game
from durak_env.moves import IllegalMove, Move
from durak_env.position import Position, read_distinct, read_moves
from durak_env.refusals import cards_text
from durak_env.rules import Rules, read_rules
from durak_env.view import View

VERSION = 1
_POSITION_KEYS = ("hands", "stock", "trump", "leader", "bouts_played", "known", "moves")
_OTHER_KEYS = ("version", "rules", "discards", "name", "expect")


def load_position(path: AnyPath) -> Game | View:
    """The game in a position file or, if the file has `?`, the view of the seat to move."""
    return _load(path, None)


def rule_on(path: AnyPath, move: Move) -> IllegalMove | None:
    """Why `move` is illegal in a position file, or None. Its card may be one of the mover's `?`."""
    return _load(path, move).refusal(move)


def _load(path: AnyPath, claim: Move | None) -> Game | View:
    data = read_toml(path)
    with located(path):
        check_version(data, VERSION)
        known_keys(data, _POSITION_KEYS + _OTHER_KEYS)
        if not isinstance(data.get("hands"), list) or not 2 <= len(data["hands"]) <= 6:
            raise ValueError('hands must list 2 to 6 hands, as in hands = ["7D KC", "9D ?"]')
        with located("rules"):
            rules = read_rules(data.get("rules", {}), players=len(data["hands"]))
        given = {key: data[key] for key in _POSITION_KEYS if key in data}

        places = {f"hand {seat}": hand for seat, hand in enumerate(data["hands"])}
        places |= {key: data.get(key, ()) for key in ("stock", "discards")}
        named, blanks = _read_places(rules, places)
        unseen = [card for card in rules.cards if not any(card in cards for cards in named)]
        if any(blanks) and "discards" not in data and not claim:
            raise ValueError(
                'with ? for unseen cards, list the discards too (discards = "" if none)'
            )
        if len(unseen) < sum(blanks) or ("discards" in data and len(unseen) > sum(blanks)):
            raise ValueError(
                f"there are {sum(blanks)} of ?, but {cards_text(len(unseen))} of the deck "
                f"not named: {' '.join(unseen)}".rstrip(": ")
            )
        if not any(blanks):
            return Game._begin(rules, Position.read(rules, given))
        if blanks[-1]:
            raise ValueError("discards: these have all been seen, so none can be ?")
        if blanks[-2] and (len(named[-2]) != 1 or "?" in split_cards(data["stock"])[-1]):
            raise ValueError("stock: write ? for each card but the last, the face-up trump")
        return _view(rules, given, named[:-1], blanks[:-1], unseen, claim)


def _read_places(rules: Rules, places: dict[str, Any]) -> tuple[list[list[Card]], list[int]]:
    """The cards named at each place, and its number of `?`."""
    words = {}
    for place, written in places.items():
        with located(place):
            words[place] = split_cards(written)
    blanks = [sum(map(_blanks_in, each)) for each in words.values()]
    cards = {place: [w for w in each if not _blanks_in(w)] for place, each in words.items()}
    return list(map(list, read_distinct(rules, cards))), blanks


def _blanks_in(word: str) -> int:
    """`?????` and `?x5` are five unseen cards. `??` is one, since that is how a view prints it."""
    if counted := re.fullmatch(r"\?[x×*](\d{1,2})", word, re.IGNORECASE):
        return int(counted[1])
    return 1 if word == "??" else len(word) if set(word) == {"?"} else 0


def _view(
    rules: Rules,
    given: dict[str, Any],
    named: list[list[Card]],
    blanks: list[int],
    unseen: list[Card],
    claim: Move | None,
) -> Game | View:
    """Play the moves in one world that fits. A `?` takes its name when that card is played."""
    moves, had_blanks = read_moves(given.get("moves", ())), [count > 0 for count in blanks]

    def world(played: int, known: list[Card]) -> Game:
        pool = iter(unseen)
        *hands, stock = (
            [*(next(pool) for _ in range(n)), *cards]
            for cards, n in zip(named, blanks, strict=True)
        )
        filled = {"hands": hands, "stock": stock, "known": known, "moves": moves[:played]}
        return Game._begin(rules, Position.read(rules, given | filled))

    game = start = world(0, [])
    for played, move in enumerate([*moves, claim] if claim else moves):
        seat, card = game.to_move or 0, _card_revealed(game, move)
        if card and card in unseen and blanks[seat]:
            unseen.remove(card)
            named[seat].append(card)
            blanks[seat] -= 1
        game = world(played + 1, [])
        if played == len(moves):  # the claim, which is not played
            return game
        if game.bouts_played != start.bouts_played:
            raise ValueError(f"move {played + 1} ends the bout; type the position after it instead")

    viewer = game.to_move or 0
    if had_blanks[viewer]:
        raise ValueError(f"seat {viewer} is to move, so its hand cannot have ?")
    (declared,) = read_distinct(rules, {"known": given.get("known", ())})
    public = {card for seat, hand in enumerate(named[:-1]) if seat != viewer for card in hand}
    return world(len(moves), sorted(public.union(declared))).view(viewer)


def _card_revealed(game: Game, move: Move) -> Card | None:
    if move == "show" and game.attacks:
        return Card(f"{game.attacks[0].rank!s}{game.trump}")
    return move.card
