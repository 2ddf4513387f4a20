import numpy as np
import pytest
import torch

from durak_agents import PPO, Shape, TrainConfig, Turns
from durak_agents.learner.late_starts import TrainingGames
from durak_agents.learner.ledger import advantages_of, by_chance, by_size
from durak_agents.learner.rollout import SELF_PLAY, Actor
from durak_agents.model.checkpoint import new_network
from durak_env import Rules

pytestmark = pytest.mark.kernels


def test_a_worked_example_with_three_seats():
    # Seat 1 moves twice running. Seat 0 goes out early, and seat 2 ends as durak.
    # A new game then begins, in which seat 0 has moved twice when the rollout stops.
    seats = np.array([0, 1, 1, 2, 0, 2, 1, 0, 0])
    values = np.float32([0.1, 0.2, -0.2, 0.0, 0.4, -0.6, 0.3, 0.0, 0.2])
    payoffs = np.float32([0, 0, 0, 0, 0.5, -1, 0.5, 0, 0])
    advantages, waiting = advantages_of(seats, values, payoffs, payoffs != 0, gae_lambda=0.5)
    assert advantages.tolist() == pytest.approx(
        [
            (0.4 - 0.1) + 0.5 * 0.1,
            (-0.2 - 0.2) + 0.5 * 0.6,
            (0.3 + 0.2) + 0.5 * 0.2,
            (-0.6 - 0.0) + 0.5 * -0.4,
            0.5 - 0.4,
            -1 + 0.6,
            0.5 - 0.3,
            0.2 - 0.0,
            0,
        ]
    )
    assert waiting.tolist() == [False] * 8 + [True]


def test_a_reward_on_the_way_counts_and_whole_games_wait():
    seats, values = np.array([0, 0, 0, 0]), np.float32([0.5, 0.25, 0, 0])
    rewards, ended = np.float32([0.125, -1, 0, 0]), np.array([False, True, False, False])
    advantages, waiting = advantages_of(seats, values, rewards, ended, 1, whole_games=True)
    assert (values + advantages)[:2].tolist() == [-0.875, -1]
    assert waiting.tolist() == [False, False, True, True]


@pytest.mark.parametrize(("share", "kept"), [(1, [0, 1, 2, 3, 4]), (0.4, [1, 3]), (0.01, [1])])
def test_the_filter_keeps_the_advantages_furthest_from_0(share, kept):
    assert sorted(by_size(np.float32([0.1, -0.9, 0, 0.5, -0.2]), share)) == kept


def test_turns_drawn_by_chance_are_the_telling_ones_and_their_weights_undo_that():
    random = np.random.default_rng(0)
    advantages, played = np.float32(random.exponential(size=50_000)), random.random(50_000)
    kept, weights = by_chance(advantages, played, 0.3, seed=1)
    assert len(kept) == pytest.approx(15_000, rel=0.03)
    assert advantages[kept].mean() > 1.4
    assert played[kept].mean() < 0.43
    weighted = [(each[kept] * weights).mean() for each in (advantages, played)]
    assert weighted == pytest.approx([1, 0.5], rel=0.02)


def last_returns(rules, rollouts, stall_cost=0):
    """With a constant value of 7 and λ = 0, only a seat's last turn has another return."""
    sizes = {"width": 8, "move_width": 8, "critic_width": 0}
    config = TrainConfig(rules=rules, gae_lambda=0, keep=1, stall_cost=stall_cost, **sizes)
    network = new_network(config.to_dict())
    torch.nn.init.constant_(network.value.bias, 7)
    actor = Actor(
        TrainingGames([rules] * 8, 0, np.full(8, 0.5)),
        [],
        np.full(8, SELF_PLAY),
        torch.device("cpu"),
    )
    results = [actor.collect(PPO(network, config), None, 5, seed) for seed in range(rollouts)]
    turns, tallies = zip(*results, strict=True)
    returns = Turns.join(turns).returns.numpy()
    assert len(returns) + len(actor.waiting[0]) == 8 * 5 * rollouts  # no turn is lost or doubled
    return returns[returns != 7], sum(each["games"] for each in tallies), tallies


@pytest.mark.parametrize("players", [3, 6])
def test_seats_that_went_out_rollouts_ago_still_get_their_payoff(players):
    returns, games, _ = last_returns(Rules(players=players), rollouts=60)
    assert games > 10
    assert len(returns) == players * games
    assert returns.sum() == pytest.approx(0, abs=1e-3)


def test_a_truncation_pays_0_and_is_not_bootstrapped():
    returns, games, tallies = last_returns(Rules(max_bouts=3), rollouts=10)
    assert sum(each["truncated"] for each in tallies) == games > 10
    assert set(returns) == {0}


@pytest.mark.parametrize(
    ("deck", "asked", "cost"), [(36, 0.25, 0.25), (36, None, 1e-3), (52, None, 1e-3), (52, 0, 0)]
)
def test_a_turn_costs_as_much_as_the_bouts_outnumber_the_discards(deck, asked, cost):
    rules, shape = Rules(deck_size=deck), Shape(deck, 8, 2, 8, features=2)
    config = TrainConfig(rules=rules, width=8, move_width=8, critic_width=0, gae_lambda=0, keep=1)
    network = new_network(config.to_dict())
    torch.nn.init.zeros_(network.value.bias)
    actor = Actor(
        TrainingGames([rules] * 64, 0, np.zeros(64)),
        [],
        np.full(64, SELF_PLAY),
        torch.device("cpu"),
    )
    turns, _ = actor.collect(PPO(network, config.replace(stall_cost=asked)), None, 12, seed=0)
    stalled = turns.seen.situations[:, shape.situation_layout["stalled"]][:, 0] / 2
    assert stalled.max() > 2
    assert turns.returns.tolist() == pytest.approx((-cost * stalled).tolist())
