"""Why a move is illegal, in a player's words. The kernels decide whether it is."""

from durak_env.core.cards import cards_beating, holds
from durak_env.core.legal import NO_ACTION, is_legal
from durak_env.core.payoff import same_side
from durak_env.core.state import (
    DEFEND,
    LEAD,
    NOBODY,
    OVER,
    cap,
    has_passed,
    next_holder,
    room,
    target,
)
from durak_env.game.states import Row
from durak_env.notation.cards import CARDS, SUITS, Card, from_set
from durak_env.notation.moves import IllegalMove, Move
from durak_env.notation.rules import AnyMove, Rules, action_ids


def legal_action(state: Row, rules: Rules, move: AnyMove) -> int:
    """The id of `move`. Raises IllegalMove if the rules forbid it, ValueError if it is no move."""
    action = meant_action(state, rules, move)
    if not is_legal(state, action):
        raise refusal_of(state, rules, move)
    return action


def meant_action(state: Row, rules: Rules, move: AnyMove) -> int:
    """The id of `move`, legal or not. NO_ACTION if it has a card that no id could mean here."""
    if not isinstance(move, str):
        return rules.action_id(move)
    meant = Move(move)
    if meant.named and meant.named != _concerned(state, meant):
        return NO_ACTION
    return action_ids(rules.deck_size).get(meant, NO_ACTION)


def refusal_of(state: Row, rules: Rules, move: AnyMove) -> IllegalMove:
    """For a move that is known to be illegal."""
    meant = Move(move) if isinstance(move, str) else rules.moves[rules.action_id(move)]
    return refused(meant, *_first_fault(state, meant))


def refused(move: Move, reason: str, cause: str) -> IllegalMove:
    return IllegalMove(f"cannot {move.in_full}: {cause}", reason)


def unbeaten(state: Row) -> list[Card]:
    """Oldest first."""
    return [CARDS[card] for card in state["attacks"][state["beat_count"] : state["attack_count"]]]


def beats(state: Row, card: Card, other: Card) -> bool:
    return holds(cards_beating(other.number, state["trump"]), card.number)


def _concerned(state: Row, move: Move) -> Card:
    """The card that the defender would beat, or show."""
    return CARDS[target(state) if move.kind == "beat" else 13 * state["trump"] + target(state) % 13]


def _first_fault(state: Row, move: Move) -> tuple[str, str]:
    if state["phase"] == OVER:
        return "game_over", "the game is over"

    seat = state["to_move"]
    kinds: tuple[str, ...]
    if state["phase"] == DEFEND:
        kinds, duty = ("beat", "transfer", "show", "take"), "is defending"
    elif state["phase"] == LEAD:
        kinds, duty = ("attack",), "must lead a card"
    else:
        kinds, duty = ("attack", "pass"), "may only add a card or pass"
    if move.kind not in kinds:
        return "wrong_role", f"seat {seat} {duty}"

    if option := option_against(state, move):
        return "rule_off", option

    card = move.card or move.named or _concerned(state, move)
    if card not in from_set(state["hands"][seat]):
        return "card_not_held", f"seat {seat} does not hold {card}"
    if move.kind == "attack":
        return "rank_mismatch", f"no card of rank {card.rank!s} is on the table"
    if move.kind == "beat":
        return _beat_fault(state, card, move.named)
    return _transfer_fault(state, card, laid=move.kind == "transfer")


def option_against(state: Row, move: Move) -> str | None:
    """Why these rules never allow such a move, if they do not."""
    if move.kind in ("transfer", "show") and not state["transfers"]:
        return "these rules have no transfers"
    if move.kind == "show" and not state["show_trump"]:
        return "these rules do not let a trump be shown"
    return None


def throw_in_fault(state: Row, seat: int) -> tuple[str, str] | None:
    """Why `seat` may add no card at all to this bout, whoever's turn it is."""
    defender = state["defender"]
    if same_side(state, seat, defender):
        role = "defending" if seat == defender else "the defender's team-mate"
        return "wrong_role", f"seat {seat} is {role}"
    if has_passed(state, seat):
        return "wrong_role", f"seat {seat} has passed"
    neighbours = state["attacker"], next_holder(state, defender)
    if state["neighbours_only"] and seat not in neighbours and state["hand_sizes"][seat]:
        return "wrong_role", "only the attacker and the seat after the defender may throw in"
    if state["attack_count"] >= cap(state):
        return "limit_reached", f"this bout is limited to {cards_text(cap(state))} in attack"
    if room(state, defender) <= 0:
        return "receiver_short", f"seat {defender} has too few cards to face another"
    return None


def _beat_fault(state: Row, card: Card, named: Card | None) -> tuple[str, str]:
    oldest, *later = unbeaten(state)
    reason = "wrong_card" if beats(state, card, oldest) else "too_weak"
    meant = named or next((other for other in later if beats(state, card, other)), oldest)
    if meant == oldest:
        return reason, f"{card} does not beat {oldest}"
    if meant in later:
        return reason, f"cards are covered oldest first, and {oldest} comes before {meant}"
    return reason, f"{meant} is not an unbeaten card on the table; {oldest} is"


def _transfer_fault(state: Row, card: Card, laid: bool) -> tuple[str, str]:
    rank, faced = CARDS[target(state)].rank, state["attack_count"] + laid
    if state["bouts_played"] == 0 and not state["first_bout_transfer"]:
        return "first_bout", "the first bout cannot be transferred"
    if state["beat_count"]:
        return "already_beaten", "a card of this bout has been beaten"
    if card.rank != rank:
        return "rank_mismatch", f"a transfer needs a card of rank {rank!s}"
    if not laid and card.suit != SUITS[state["trump"]]:
        return "wrong_card", f"only a trump can be shown, and {card} is none"
    if not laid and state["shown"]:
        return "already_shown", f"{card} has been shown in this bout"
    if faced > cap(state):
        return "limit_reached", f"this bout is limited to {cards_text(cap(state))} in attack"
    receiver = next_holder(state, state["defender"])
    if receiver == NOBODY:
        return "receiver_short", "nobody else holds a card"
    held = cards_text(state["hand_sizes"][receiver])
    return "receiver_short", f"seat {receiver} holds {held} and would face {faced}"


def cards_text(number: int) -> str:
    return "1 card" if number == 1 else f"{number} cards"
