"""Why a move is illegal, in a player's words. The kernels decide whether it is."""

from durak_env.core.legal import is_legal
from durak_env.core.state import DEFEND, LEAD, NOBODY, OVER, cap, next_holder, target
from durak_env.game.states import Row
from durak_env.notation.cards import CARDS, Card, from_set
from durak_env.notation.moves import IllegalMove, Move
from durak_env.notation.rules import AnyMove, Rules


def legal_action(state: Row, rules: Rules, move: AnyMove) -> int:
    """The id of `move`. Raises IllegalMove if the rules forbid it, ValueError if it is no move."""
    try:
        action = rules.action_id(move)
    except IllegalMove:  # a card from outside the deck, which may not be its first fault
        refused = Move(str(move))
    else:
        if is_legal(state, action):
            return action
        refused = rules.moves[action]
    reason, sentence = _first_fault(state, refused)
    raise IllegalMove(f"cannot {refused}: {sentence}", reason)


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

    card = move.card or CARDS[13 * state["trump"] + target(state) % 13]
    if card not in from_set(state["hands"][seat]):
        return "card_not_held", f"seat {seat} does not hold {card}"
    if move.kind == "attack":
        return "rank_mismatch", f"no card of rank {card.rank!s} is on the table"
    if move.kind == "beat":
        return "too_weak", f"{card} does not beat {CARDS[target(state)]}"
    return _transfer_fault(state, card, laid=move.kind == "transfer")


def option_against(state: Row, move: Move) -> str | None:
    """Why these rules never allow such a move, if they do not."""
    if move.kind in ("transfer", "show") and not state["transfers"]:
        return "these rules have no transfers"
    if move.kind == "show" and not state["show_trump"]:
        return "these rules do not let a trump be shown"
    return None


def _transfer_fault(state: Row, card: Card, laid: bool) -> tuple[str, str]:
    rank, faced = CARDS[target(state)].rank, state["attack_count"] + laid
    if state["bouts_played"] == 0 and not state["first_bout_transfer"]:
        return "first_bout", "the first bout cannot be transferred"
    if state["beat_count"]:
        return "already_beaten", "a card of this bout has been beaten"
    if card.rank != rank:
        return "rank_mismatch", f"a transfer needs a card of rank {rank!s}"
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
