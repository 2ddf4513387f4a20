import collections

import numpy as np
import pytest
from hypothesis import given, settings

import durak_agents
from durak_agents.registry import BUILT_IN
from durak_env import Game, Rules
from durak_env.batch.games import Games
from tests.helpers import any_rules, midgame, position, random_play, seeds

pytestmark = pytest.mark.kernels


def plain_lowest(view):
    """The definition in docs/benchmarking.md, word for word."""

    def cheapest(kind, spare_only):
        moves = [move for move in view.legal_moves() if move.kind == kind]
        if spare_only and view.stock_size:
            moves = [move for move in moves if move.card.suit != view.trump]
        return min(moves, key=lambda m: (m.card.suit == view.trump, m.card), default=None)

    if view.seat == view.defender:
        return cheapest("transfer", True) or cheapest("beat", False) or "take"
    return cheapest("attack", spare_only=bool(view.attacks)) or "pass"


@given(any_rules(), seeds)
def test_lowest_is_as_defined(rules, seed):
    lowest = durak_agents.load("lowest")
    for game in random_play(Game(rules, seed), seed):
        if not game.over:
            view = game.view(game.to_move)
            assert lowest.act(view) == plain_lowest(view)


@settings(max_examples=25)
@given(any_rules(players=2, max_bouts=60), seeds)
def test_pimc_is_as_defined_where_nothing_is_hidden(rules, seed):
    games = [g.copy() for g in random_play(Game(rules, seed), seed) if not g.stock and not g.over]
    for game in games[:3]:
        view, payoffs = game.view(game.to_move), {}
        for move in game.legal_moves():
            world = game.copy()
            world.play(move)
            while not world.over:
                world.play(plain_lowest(world.view(world.to_move)))
            payoffs[move] = (world.payoffs[view.seat], move == plain_lowest(view))
        assert durak_agents.load("pimc").act(view) == max(payoffs, key=payoffs.get)
    assert all(len(game.view(0).unseen) <= game.hand_sizes[1] for game in games)


@pytest.mark.parametrize("spec", ["random", "lowest", "tactician", "pimc,worlds=5"])
@given(rules=any_rules(), seed=seeds)
def test_a_bot_plays_a_legal_move_that_hidden_cards_cannot_change(spec, rules, seed):
    game = midgame(rules, seed)
    view = game.view(game.to_move)
    move = durak_agents.load(spec, seed).act(view)
    assert game.is_legal(move)
    assert durak_agents.load(spec, seed).act(view.sample_world(seed).view(view.seat)) == move


def test_random_is_uniform():
    view = position("7D 8D 9D", "6C").view(0)
    counts = collections.Counter(durak_agents.load("random").act_batch([view] * 3000))
    assert len(counts) == 3
    assert all(900 < count < 1100 for count in counts.values())


@pytest.mark.parametrize("name", BUILT_IN)
def test_an_agent_refuses_a_view_that_is_not_to_move(name):
    with pytest.raises(ValueError, match="seat to move"):
        durak_agents.load(name).act(position("7D", "6C").view(1))


@pytest.mark.parametrize(
    ("hands", "moves", "stock", "advice"),
    [
        (["7D 8H 9H TH", "7C 9D AH"], ["attack 7D"], "KC QC JC TC 9C 8C AS", "transfer 7C"),
        (["7D 8H 9H TH", "7S 9D AH"], ["attack 7D"], "KC QC JC TC 9C 8C AS", "beat 9D"),
        (["7D 7H 9H", "7C 9D AH KH 6H"], ["attack 7D"], "", "beat 9D"),
        (["7D 7S KH", "9D TD AH"], ["attack 7D", "beat 9D"], "KC QC JC TC 9C 8C AS", "pass"),
        (["6S 8H 9H 9C", "9D TC AH"], [], "KC QC JC 8C AS", "attack 9H"),
    ],
    ids=[
        "sheds a low card",
        "keeps a trump",
        "sees it coming back",
        "throws in no trump",
        "leads a pair",
    ],
)
def test_the_tactician_follows_the_advice(hands, moves, stock, advice):
    game = position(*hands, moves=moves, stock=stock)
    assert durak_agents.load("tactician").act(game.view(game.to_move)) == advice


@pytest.mark.parametrize("players", [2, 4])
def test_the_tactician_beats_lowest(players):
    result = durak_agents.match("tactician", "lowest", rules=Rules(players), deals=1000)
    assert result.ci95[1] < 1 / players


@pytest.mark.parametrize(("spec", "deals"), [("tactician", 1000), ("pimc,worlds=10", 100)])
def test_a_team_of_them_beats_a_team_of_lowest(spec, deals):
    games, bots = Games([Rules(4, teams=True)], deals, seed=0), (spec, "lowest")
    bots = [durak_agents.load(each) for each in bots]
    games.deal(games.all)
    while len(games.finished()) < deals:
        for team, bot in enumerate(bots):
            which = np.flatnonzero((games.to_move >= 0) & (games.to_move % 2 == team))
            if len(which):
                games.play(which, bot.act_batch(games.views(which)))
    assert (games.payoffs(games.all)[:, 0] < 0).mean() < 0.45
