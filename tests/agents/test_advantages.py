import numpy as np
import pytest
import torch

from durak_agents.learner.buffer import (
    add_turn,
    largest_advantages,
    new_buffer,
    sample_by_priority,
    seat_advantages,
)
from durak_env.core.devices import CPU

pytestmark = pytest.mark.kernels


def advantages_of(seats, values, rewards, ended, gae_lambda, whole_games=False):
    buffer = new_buffer(1, len(seats))
    for turn, (seat, reward) in enumerate(zip(seats, rewards, strict=True)):
        add_turn(buffer, turn, seat, float(reward))
    buffer.ended[:] = ended
    CPU.each(seat_advantages, len(buffer.latest), buffer, values, float(gae_lambda), whole_games)
    return buffer.advantages, buffer.pending


def test_a_worked_example_with_three_seats():
    # Seat 1 moves twice running. Seat 0 goes out early, and seat 2 ends as durak.
    # A new game then begins, in which seat 0 has moved twice when the rollout stops.
    seats = np.array([0, 1, 1, 2, 0, 2, 1, 0, 0])
    values = np.float32([0.1, 0.2, -0.2, 0.0, 0.4, -0.6, 0.3, 0.0, 0.2])
    payoffs = np.float32([0, 0, 0, 0, 0.5, -1, 0.5, 0, 0])
    advantages, pending = advantages_of(seats, values, payoffs, payoffs != 0, gae_lambda=0.5)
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
    assert pending.tolist() == [False] * 8 + [True]


def test_a_reward_on_the_way_counts_and_whole_games_wait():
    seats, values = np.array([0, 0, 0, 0]), np.float32([0.5, 0.25, 0, 0])
    rewards, ended = np.float32([0.125, -1, 0, 0]), np.array([False, True, False, False])
    advantages, pending = advantages_of(seats, values, rewards, ended, 1, whole_games=True)
    assert (values + advantages)[:2].tolist() == [-0.875, -1]
    assert pending.tolist() == [False, False, True, True]


@pytest.mark.parametrize(("share", "kept"), [(1, [0, 1, 2, 3, 4]), (0.4, [1, 3]), (0.01, [1])])
def test_the_filter_keeps_the_advantages_furthest_from_0(share, kept):
    assert (
        sorted(largest_advantages(torch.tensor([0.1, -0.9, 0, 0.5, -0.2]), share).tolist()) == kept
    )


def test_turns_drawn_by_chance_are_the_telling_ones_and_their_weights_undo_that():
    random = np.random.default_rng(0)
    advantages, played = np.float32(random.exponential(size=50_000)), random.random(50_000)
    drawn = sample_by_priority(*map(torch.from_numpy, (advantages, played)), 0.3, seed=1)
    kept, weights = map(torch.Tensor.numpy, drawn)
    assert len(kept) == pytest.approx(15_000, rel=0.03)
    assert advantages[kept].mean() > 1.4
    assert played[kept].mean() < 0.43
    weighted = [(each[kept] * weights).mean() for each in (advantages, played)]
    assert weighted == pytest.approx([1, 0.5], rel=0.02)
