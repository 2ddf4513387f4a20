"""The steps of a rollout, with opponents, rewards and starting positions."""

import numpy as np
import pytest
import torch

import durak_agents
from durak_agents import PPO, TrainConfig, Turns
from durak_agents.learner.buffer import new_buffer
from durak_agents.learner.late_starts import SHORT_STOCK, TrainingGames
from durak_agents.learner.rollout import Actor
from durak_agents.learner.shaping import RewardShaper
from durak_agents.learner.steps import reset_if_over
from durak_agents.model.checkpoint import new_network
from durak_env import Game, Rules
from durak_env.batch.agent import adapt
from durak_env.batch.starts import Starts
from durak_env.core.devices import CPU
from durak_env.game.states import scratch

pytestmark = pytest.mark.kernels

MIXED = [Rules(), Rules(players=3, deck_size=52)] * 15


def ppo(rules, value=7, **settings):
    """It plays at random, gives every position one value, and has λ = 0."""
    sizes = {"width": 8, "move_width": 8, "critic_width": 0}
    config = TrainConfig(rules=rules, gae_lambda=0, keep=1, **sizes | {"stall_cost": 0} | settings)
    network = new_network(config.to_dict())
    torch.nn.init.constant_(network.value.bias, value)
    return PPO(network, config)


def games_of(rules, count=8, late_share=0.0, starts=None):
    return TrainingGames([rules] * count, 0, np.full(count, late_share), starts)


def played(actor, rollouts):
    """The turns of some short rollouts, and the sum of each count."""
    turns, tallies = zip(*(actor.collect(None, 5, seed) for seed in range(rollouts)), strict=True)
    return Turns.join(turns), {name: sum(each[name] for each in tallies) for name in tallies[0]}


@pytest.mark.parametrize("players", [3, 6])
def test_seats_that_went_out_rollouts_ago_still_get_their_payoff(players):
    rules = Rules(players=players)
    actor = Actor(ppo(rules), games_of(rules, late_share=0.5))
    turns, counts = played(actor, 60)
    assert len(turns) + len(actor.pending[0]) == counts["steps"]  # no turn is lost or doubled
    assert turns.ended.sum() == players * counts["games"] > players * 10
    assert turns.returns[turns.ended].sum() == pytest.approx(0, abs=1e-3)
    assert (turns.returns[~turns.ended] == 7).all()


def test_a_truncation_pays_0_and_is_not_bootstrapped():
    rules = Rules(max_bouts=3)
    turns, counts = played(Actor(ppo(rules), games_of(rules)), 10)
    assert counts["truncated"] == counts["games"] > 10
    assert set(turns.returns[turns.ended].tolist()) == {0}


@pytest.mark.parametrize(("deck", "cost"), [(36, 0.25), (52, 1e-3), (52, 0)])
def test_a_turn_costs_as_much_as_the_bouts_outnumber_the_discards(deck, cost):
    rules = Rules(deck_size=deck)
    algorithm = ppo(rules, value=0, stall_cost=cost)
    turns, _ = Actor(algorithm, games_of(rules, 64)).collect(None, 12, seed=0)
    stalled = turns.seen.situations[:, algorithm.network.shape.situation_layout["stalled"]] / 2
    assert stalled.max() > 2
    assert turns.returns.tolist() == pytest.approx((-cost * stalled[:, 0]).tolist())


def test_the_explained_variance_is_that_of_the_returns_by_the_values():
    algorithm = ppo(Rules(max_bouts=8))
    torch.nn.init.normal_(algorithm.network.value.weight, generator=torch.Generator())
    turns, tally = Actor(algorithm, games_of(Rules(max_bouts=8))).collect(None, 40, seed=0)
    expected = 1 - (turns.returns - turns.values).var() / turns.returns.var()
    assert tally.means()["losses/explained_variance"] == pytest.approx(expected.item(), abs=1e-4)


def test_transfers_are_counted_where_one_is_legal():
    rules = Rules(show_trump=True)
    actor = Actor(ppo(rules), games_of(rules))
    turns, counts = played(actor, 10)
    could = did = 0
    for part in turns, actor.pending[0]:
        is_transfer = (part.seen.actions >= 2 * 36) & (part.seen.actions <= 3 * 36)
        could += len(part.seen.owners[is_transfer].unique())
        did += part.played(is_transfer).sum()
    assert counts["could_transfer"] == could > counts["transferred"] == did > 0


def test_against_an_opponent_only_the_learners_side_has_turns_and_it_changes_by_deal():
    rules = Rules(players=4, teams=True)
    games, rival = games_of(rules), adapt(durak_agents.load("lowest"), rules)
    turns, counts = played(Actor(ppo(rules), games, [(rival, games.all)]), 60)
    assert ((turns.seats - turns.games) % 2 == 0).all()
    assert turns.ended.sum() == 2 * counts["games"] > 10


def test_a_reward_takes_the_place_of_the_payoff_once_for_each_turn():
    def reward(moves):
        assert (moves.before.states["viewer"] == moves.after.states["viewer"]).all()
        assert not moves.payoffs[~moves.ended].any()
        return moves.actions + 1000 * moves.ended

    rules = Rules(players=3)
    games, rival = games_of(rules), adapt(durak_agents.load("lowest"), rules)
    actor = Actor(ppo(rules), games, [(rival, games.all[:4])], RewardShaper(reward, len(games)))
    turns, _ = played(actor, 60)
    assert turns.ended.sum() > 10
    assert (turns.rewards == turns.played(turns.seen.actions) + 1000 * turns.ended).all()


def test_every_game_begins_from_a_starting_position_and_is_paid():
    rules, endgame = Rules(), Game.from_position(Rules(), ["7D KC", "9D 6H"], trump="S")
    actor = Actor(ppo(rules), games_of(rules, starts=Starts([endgame])))
    turns, counts = played(actor, 4)
    assert counts["games"] >= counts["steps"] / 4 - 8
    assert turns.seen.card_counts.max() == 4
    assert set(turns.rewards[turns.ended].tolist()) >= {-1, 1}


def test_starting_positions_take_the_place_of_late_starts(here):
    rules, start = Rules(), Game(seed=0)
    games = games_of(rules, late_share=1.0, starts=Starts([start]))
    assert played(Actor(ppo(rules), games), 60)[1]["games"] > len(games)
    for game in games.all:
        assert games.record(game).start == start.record().start
        assert len(games.record(game).replay().history) == games.lengths[game]
    with pytest.raises(ValueError, match="late_share needs"):
        durak_agents.train(starts=[start], late_share=0.5)


def test_a_late_start_is_a_possible_game_with_another_stock():
    games, bot = TrainingGames(MIXED, 3, np.ones(30)), durak_agents.load("lowest")
    restarts, stocks = 0, set()
    for step in range(400):
        games.play(games.all, bot.act_batch(games.views(games.all)))
        over = games.finished()
        numbers = games.all + 30 * (step + 1)
        CPU.each(
            reset_if_over,
            30,
            games.arrays(),
            new_buffer(30, 0),
            numbers,
            True,
            step,
            scratch()[None],
        )
        for view in games.views(over):
            restarts += 1
            assert view.stock_size <= SHORT_STOCK
            assert view.history[-1][1].kind in ("pass", "beat", "take", "attack")
        if 0 in over:
            state, first = games.states[0], games.late_states[0]
            stock, original = (
                each["stock"][: each["stock_size"]].tolist() for each in (state, first)
            )
            assert (sorted(stock), stock[0]) == (sorted(original), original[0])
            assert (state["hands"] == first["hands"]).all()
            assert len(games.views(games.all[:1])[0].history) == games.late_lengths[0]
            stocks.add(tuple(stock))
    assert restarts > 30
    assert len(stocks) > 1
