import numpy as np
import pytest
import torch

from durak_agents import PPO, TrainConfig
from durak_agents.learner.late_starts import TrainingGames
from durak_agents.learner.rollout import Actor
from durak_agents.learner.storage import stored
from durak_agents.model.checkpoint import new_network
from durak_agents.model.compiled.network import compile_if_possible
from durak_env import Rules

pytestmark = pytest.mark.compiled

MIXED = [Rules(), Rules(players=3, deck_size=52)] * 15


def test_the_rollout_in_one_kernel_is_the_rollout_step_by_step():
    class InSteps(PPO):
        def explore(self, seen, output):
            return output.logits

    config = TrainConfig(keep=1, stall_cost=0.01, width=40, critic_width=12).replace(deck_size=52)
    network, random = new_network(config.to_dict()), torch.Generator().manual_seed(0)
    for weights in network.parameters():
        weights.data += 0.05 * torch.randn(weights.shape, generator=random)
    results = []
    for kind in PPO, InSteps:
        actor = Actor(kind(network, config), TrainingGames(MIXED, 3, np.full(30, 0.5)))
        for seed in range(4):
            turns, tally = actor.collect(compile_if_possible(network), 70, seed)
        results.append((stored(turns), tally, actor.games.state_dict()))
    (turns, tally, games), (other_turns, other_tally, other_games) = results
    assert tally["games"] > 0
    assert all((games[name] == other_games[name]).all() for name in ("counters", "log"))
    assert tally == pytest.approx(other_tally, rel=0.01, abs=1)

    def compare(one, other):
        if isinstance(one, dict):
            for pair in zip(one["content"], other["content"], strict=True):
                compare(*pair)
        elif one is not None:  # in steps, the critic runs in torch
            torch.testing.assert_close(one, other, atol=5e-3 * one.is_floating_point(), rtol=0)

    compare(turns, other_turns)
