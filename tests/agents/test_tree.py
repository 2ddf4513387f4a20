"""The tree of `search`, and its endgames."""

import collections
import itertools
import random

import numpy as np
import pytest
from hypothesis import given, settings

import durak_agents
from durak_agents.search.beliefs import sample_worlds
from durak_agents.search.search import Search, _share_of_budget
from durak_agents.search.solver import WORTH, Solver
from durak_agents.search.tree import Tree, _draw_from_below
from durak_env import Game, Rules
from durak_env.core.play import play
from durak_env.game.states import copy_of, legal_ids
from tests.helpers import DATA, any_rules, position, random_play, seeds

pytestmark = pytest.mark.filterwarnings("ignore:.* was not trained on")


class Perverse:
    """Likes best what the solver tries last, so that hopeless moves use up its budget."""

    def policy(self, view):
        weights = view.action_mask() * 1.5 ** np.arange(len(view.rules.moves))
        return weights / weights.sum()

    def act(self, view):
        return self.policy(view).argmax()


def endgames(count, cards, stock=0):
    for seed in range(count):
        dealt = random.Random(seed).sample([c for c in Rules().cards if c != "6S"], 2 * cards)
        yield position(dealt[:cards], dealt[cards:], stock="6S" * stock)


def late_view(rules, seed):
    """The first choice with at most four cards in the stock, if there is one."""
    views = [g.view(g.to_move) for g in random_play(Game(rules, seed), seed) if not g.over]
    return next((v for v in views if v.stock_size < 5 and len(v.legal_moves()) > 1), views[0])


@pytest.mark.compiled
@settings(max_examples=20)
@given(any_rules(deck_size=36), seeds)
def test_hidden_cards_cannot_change_its_weights_and_a_seed_fixes_them(rules, seed):
    view = late_view(rules, seed)
    views = view, view.sample_world(seed).view(view.seat)
    one, other = (durak_agents.load("search,budget=400", seed).policy(each) for each in views)
    assert one.tolist() == other.tolist()
    assert one[view.action_mask() == 1].sum() == pytest.approx(1)


@pytest.mark.parametrize("stock", [0, 1])
def test_it_keeps_any_win_that_the_solver_proves_within_its_budget(stock):
    search, wins = Search(Perverse(), budget=100), 0
    for game in endgames(40, 4, stock):
        if Solver(search.nodes).value(game.kernel_state, 0) == "win":
            for action in np.flatnonzero(search.policy(game.view(0))):
                assert Solver().move_value(game.kernel_state, action) == "win"
            wins += 1
    assert wins > 10


def test_it_takes_the_win_that_comes_before_max_bouts():
    hands, search = ("7D 7C", "6H 8H 9H"), Search(Perverse(), budget=100)
    view = position(*hands, moves=["attack 7D", "take"], bouts_played=1, max_bouts=2).view(0)
    assert np.flatnonzero(search.policy(view)).tolist() == [view.rules.action_id("attack 7C")]
    assert durak_agents.hint(view).solved == {"attack 7C": "win", "pass": "draw"}


def test_a_hard_move_does_not_keep_the_solver_from_an_easy_one():
    search, easy = Search(Perverse(), budget=400), collections.Counter()
    for game in endgames(60, 6):
        state, actions = game.kernel_state, np.array(legal_ids(game.kernel_state))
        for action, found in zip(actions, search._proven_values(state, actions), strict=True):
            if (value := Solver(250).move_value(state, action)) != "unknown":
                assert found == value
                easy[value] += 1
    assert min(easy["win"], easy["loss"]) > 5


def test_a_lost_endgame_gets_no_tree_but_traps_for_the_policy(monkeypatch):
    monkeypatch.delattr(Tree, "returns")
    policy, wins = durak_agents.load("ppo-v1"), []
    lost = [game for game in endgames(150, 4) if Solver().value(game.kernel_state, 0) == "loss"]
    for agent in policy, Search(policy):
        games = [game.copy() for game in lost]
        for game in games:
            while not game.over:
                game.play((policy if game.to_move else agent).act(game.view(game.to_move)))
        wins.append(sum(game.durak == 1 for game in games))
    assert wins[1] > wins[0] + 3


def test_rollouts_find_what_the_solver_knows_whatever_the_policy_likes():
    policy, errors = Search(Perverse()).prior, []
    for game in endgames(12, 3):
        view, actions = game.view(0), np.array(legal_ids(game.kernel_state))
        tree, worlds = Tree(policy, view, 50, 10_000), sample_worlds(view.kernel_state, 8, 0)
        found = np.array([tree.returns(worlds, actions, key).mean(1) for key in range(16)])
        errors.append(found - [WORTH[Solver().move_value(game.kernel_state, a)] for a in actions])
    by_round = np.abs(np.hstack(errors)).mean(1)
    assert by_round[-1] < min(0.05, by_round[0] / 2)


def test_a_full_tree_ends_its_rollouts():
    view = Game(seed=0, leader=0).view(0)
    tree = Tree(durak_agents.load("ppo"), view, depth=4, budget=10)
    returns = tree.returns(
        sample_worlds(view.kernel_state, 200, 0), legal_ids(view.kernel_state), 0
    )
    assert (np.abs(returns) < 1.5).all()
    assert tree.work == 2 * 10 + 16 * 4 + returns.size


def test_drawing_from_below_changes_no_chance():
    moves, stock = ["attack 7D", "beat 9D"], "6C 7C 8C 9C 6S"
    game = position("7D 8H TH JH QH KH", "9D 6H AH TD JD QD", moves=moves[:1], stock=stock)
    plain, shifted = collections.Counter(), collections.Counter()
    for order in itertools.permutations(range(1, 5)):
        state = copy_of(game.kernel_state)  # NumPy's copy leaves the padding bytes unset
        state["stock"][1:5] = state["stock"][list(order)]
        play(state, game.rules.action_id(moves[1]))
        while state["stock_size"] == 5:
            play(state, legal_ids(state)[-1])
        plain[state.tobytes()] += 1
        lowest = state["stock"][1]
        _draw_from_below(state, 0, 5)
        shifted[state.tobytes()] += 1
        assert int(state["hands"][0]) >> int(lowest) & 1
    assert shifted == plain


def test_the_budget_sets_how_often_the_policy_is_asked(monkeypatch):
    work = {}

    def counted(tree, *arguments, returns=Tree.returns):
        found = returns(tree, *arguments)
        work[tree] = tree.work
        return found

    monkeypatch.setattr(Tree, "returns", counted)
    views, most = [late_view(Rules(), seed) for seed in range(12)], []
    for budget in (400, 3200):
        work.clear()
        Search(durak_agents.load("ppo"), budget).act_batch(views)
        most.append(max(work.values()) / budget)
    assert 0.4 < most[0] < 2  # one round of rollouts can overrun a small budget
    assert 0.4 < most[1] < 1.2


def test_it_overrules_a_weak_policy_while_cards_are_hidden():
    weak = durak_agents.load(f"{DATA / 'checkpoint-v2.pt'}")
    search = Search(weak, budget=1000)
    search.nodes = 1
    assert durak_agents.match(search, weak, deals=12).durak_rate < 0.35


@pytest.mark.parametrize("rules", [Rules(2), Rules(6), Rules(4, teams=True)])
def test_an_even_game_gets_the_whole_budget_at_any_table(rules):
    assert _share_of_budget(late_view(rules, 0), np.zeros(1)) == pytest.approx(1)
