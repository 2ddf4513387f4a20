import numpy as np
import pytest
from hypothesis import assume, given

import durak_agents
from durak_agents.search.beliefs import NO_EVIDENCE, holding_odds, sample_worlds
from durak_agents.search.resampling import imagine_pasts
from durak_env import Game, Views
from durak_env.core.hidden import censor
from durak_env.notation.cards import CARDS
from tests.helpers import any_rules, midgame, position, seeds

pytestmark = pytest.mark.kernels


def looks_the_same(states, view):
    states = states.copy()
    for state in states:
        censor(state, view.seat)
    return (Views.without_history(states).observation() == view.observation()).all()


def held(states, seat, card):
    return states["hands"][:, seat] >> CARDS.index(card) & 1


@given(any_rules(), seeds)
def test_imagined_games_lead_to_the_view_by_legal_moves(rules, seed):
    game = midgame(rules, seed)
    view = game.view(game.to_move)
    assume(any(seat != view.seat for seat, _ in view.history))
    pasts = imagine_pasts(view, games=3, turns=5, key=seed)
    assert looks_the_same(pasts.ends, view)
    turns = zip(np.tile(pasts.seats, 3), np.tile(pasts.actions, 3), pasts.views, strict=True)
    for seat, action, seen in turns:
        assert (seen.seat, seen.action_mask()[action]) == (seat, 1)
        played = (*seen.history, (seat, rules.moves[action]))
        assert view.history[: len(played)] == played


def test_imagined_games_deal_the_unseen_cards_evenly():
    game = Game(seed=0)
    while game.bouts_played < 3:
        game.play(game.legal_moves()[0])
    view = game.view(game.to_move)
    ends, rival = imagine_pasts(view, games=4000, turns=1, key=0).ends, 1 - view.seat
    even = (view.hand_sizes[rival] - len(view.known(rival))) / len(view.unseen)
    assert even > 0
    for card in view.unseen:
        assert held(ends, rival, card).mean() == pytest.approx(even, abs=0.03)


def test_a_history_that_starts_from_a_position_is_no_evidence():
    game = position("7C 8C", "9C 6D", stock="AH KH 6S", moves=["attack 7C"])
    view = game.view(game.to_move)
    assert not holding_odds(durak_agents.load("ppo"), view, 8, 0).any()


def test_worlds_follow_the_odds():
    view = Game(seed=0).view(0)
    odds, card = NO_EVIDENCE.copy(), view.unseen[0]
    odds[1, CARDS.index(card)] = np.log(5)
    worlds = sample_worlds(view.kernel_state, 4000, 0, odds)
    assert looks_the_same(worlds[:20], view)
    assert held(worlds, 1, card).mean() == pytest.approx(5 * 6 / (5 * 6 + 23), abs=0.03)


def test_the_policys_moves_give_its_cards_away():
    policy, gaps = durak_agents.load("ppo"), []
    for seed in range(12):
        game = Game(seed=seed)
        while game.stock_size > 12 and not game.over:
            game.play(policy.act(game.view(game.to_move)))
        view = game.view(0)
        odds = holding_odds(policy, view, 128, seed)[1, [CARDS.index(c) for c in view.unseen]]
        holds = np.array([card in game.hand(1) for card in view.unseen])
        gaps += list(odds[holds] - odds.mean())
    assert np.mean(gaps) > 0.2
