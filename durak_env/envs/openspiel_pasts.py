"""Who may have drawn which card when, for all that one seat knows."""

import random
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from durak_env.core.cards import RANKS
from durak_env.core.deal import deal
from durak_env.core.play import play, start_bout
from durak_env.game.states import blank, from_bytes
from durak_env.game.view import View


class Draw(NamedTuple):
    moves: int  # made before it
    seat: int
    card: int


class Past:
    """A view, and what else its seat remembers.

    That may be the face-up card, its `own_draws`, or the number of moves by which it `held` cards.
    """

    def __init__(
        self,
        view: View,
        last_card: int | None,
        own_draws: Sequence[Draw] = (),
        held: Mapping[int, int] | None = None,
    ) -> None:
        self.view, self._own = view, list(own_draws)
        self._deck = [card.number for card in view.rules.cards]
        trumps = [card for card in self._deck if card // RANKS == view.kernel_state["trump"]]
        self._last_cards = trumps if last_card is None else [last_card]
        self._slots: list[tuple[int, int]] = []  # the moves before each draw, and its seat
        self._due = {card: (moves, view.seat) for card, moves in (held or {}).items()}
        self._follow_history()
        for card in view.hand:
            self._due.setdefault(card.number, (len(view.history), view.seat))

    def _follow_history(self) -> None:
        """Replay the moves on any deal, in which only the numbers of cards then mean anything."""
        rules, history = self.view.rules, self.view.history
        state = from_bytes(blank(rules))[0]
        deal(state, np.array(self._deck))
        self._slots += [(0, seat) for seat in range(rules.players) for _ in range(rules.hand_size)]
        if history:
            start_bout(state, history[0][0])
        for index, (seat, move) in enumerate(history):
            if seat != state["to_move"]:
                raise ValueError("OpenSpiel needs a game that began with a deal, not a position")
            sizes, table = state["hand_sizes"].tolist(), int(state["table"]).bit_count()
            card = move.card.number if move.card else None
            if move == "show":
                card = int(RANKS * self.view.kernel_state["trump"] + state["attacks"][0] % RANKS)
            if card is not None:
                self._due[card] = min(self._due.get(card, (index, seat)), (index, seat))
            sizes[seat] -= bool(move.card)
            opener, defender, bouts = (
                int(state[n]) for n in ("opener", "defender", "bouts_played")
            )
            if state["taking"] or move == "take":
                sizes[defender] += table + bool(move.card)
            play(state, rules.action_id(move))
            if state["bouts_played"] > bouts:
                seats = np.roll(range(rules.players), -opener).tolist()
                for each in sorted(seats, key=lambda other: other == defender):
                    self._slots += [(index + 1, each)] * int(
                        state["hand_sizes"][each] - sizes[each]
                    )

    def imagine(self, chance: random.Random) -> tuple[int, list[Draw]] | None:
        """A face-up card and all other draws in order, or None if that card turns out not to fit.

        A card that a seat has shown takes any of that seat's free draws that came in time.
        """
        last_card = chance.choice(self._last_cards)
        slots, draws = list(self._slots[: len(self._deck)]), list(self._own)
        due = {card: when for card, when in self._due.items() if card != last_card}
        last_slot = slots.pop() if len(slots) == len(self._deck) else None
        shown = self._due.get(last_card)
        if shown and not (last_slot and last_slot[1] == shown[1] and last_slot[0] <= shown[0]):
            return None
        for draw in draws:
            slots.remove(draw[:2])
            due.pop(draw.card, None)
        for card in sorted(due, key=due.__getitem__):
            moves, seat = due[card]
            free = [slot for slot in slots if slot[1] == seat and slot[0] <= moves]
            if not free:
                return None
            slots.remove(slot := chance.choice(free))
            draws.append(Draw(*slot, card))
        others = sorted(set(self._deck) - {last_card, *(draw.card for draw in draws)})
        cards = chance.sample(others, len(slots))
        draws += [Draw(*slot, card) for slot, card in zip(slots, cards, strict=True)]
        return last_card, sorted(draws)
