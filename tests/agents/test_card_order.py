"""What beats what is decided by `cards_beating`. These restate it for speed, and must agree."""

import numpy as np
import pytest

from durak_agents.model.features.cards import CARD, relations
from durak_env import Game, Rules
from durak_env.core.cards import cards_beating, deck
from durak_env.core.counting import beatable
from durak_env.game.states import blank, from_bytes
from tests.agents.test_cardnet import network_for

ADVICE = "it disagrees with cards_beating; see docs/architecture.md, 'Changing the rules'"


def beats(card, other, trump):
    return bool(cards_beating(other, trump) >> card & 1)


@pytest.mark.parametrize("size", [24, 36, 52])
@pytest.mark.parametrize("trump", range(4))
def test_beatable_is_what_a_hand_beats(size, trump):
    state, cards = from_bytes(blank(Rules(deck_size=size)))[0], Rules(deck_size=size).cards
    state["trump"], numbers = trump, [card.number for card in cards]
    random = np.random.default_rng(0)
    for hand in [[n] for n in numbers] + [random.choice(numbers, 3, False) for _ in range(20)]:
        beaten = [n for n in numbers if any(beats(int(card), n, trump) for card in hand)]
        found = beatable(state, sum(1 << int(card) for card in hand)) & deck(size)
        assert found == sum(1 << n for n in beaten), ADVICE


def test_the_networks_relations_are_those_of_the_rules():
    twins, weaker, stronger = relations(52)
    cards = [13 * (place % 4) + 12 - place // 4 for place in range(52)]  # with clubs as trumps
    assert weaker.tolist() == [[beats(a, b, 0) for b in cards] for a in cards], ADVICE
    assert stronger.tolist() == [[beats(b, a, 0) for b in cards] for a in cards], ADVICE
    assert twins.tolist() == [[a != b and a % 13 == b % 13 for b in cards] for a in cards]


def test_a_cards_features_count_the_weaker_and_stronger_cards_of_the_rules():
    rules = Rules()
    hand = [card for card in rules.cards if card != "7H"]
    view = Game.from_position(rules, [hand, "7H"], trump="C").view(0)
    rows = network_for(36).inputs([view]).cards.numpy().view(CARD)[:, 0]
    numbers = [card.number for card in hand]
    for card, row in zip(numbers, rows[rows["mine"] > 0], strict=True):
        weaker = sum(beats(card, other, 0) for other in numbers)
        stronger = sum(beats(other, card, 0) for other in numbers)
        assert (row["weaker"][0], row["stronger"][0]) == (5 * weaker, 5 * stronger), ADVICE
