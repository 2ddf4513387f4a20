"""Tianshou's PPO on the AEC environment, with one network in every seat."""

import argparse
from typing import Any

import numpy as np
import torch
from tianshou.algorithm import PPO
from tianshou.algorithm.modelfree.reinforce import ProbabilisticActorPolicy
from tianshou.algorithm.optim import AdamOptimizerFactory
from tianshou.data import Batch, Collector, VectorReplayBuffer
from tianshou.env import DummyVectorEnv, PettingZooEnv
from tianshou.trainer import OnPolicyTrainerParams
from torch import Tensor, nn

import durak_agents
import durak_env
from durak_env import Move, Rules, View

RULES = Rules(max_bouts=100)
GAMES = 32


class Head(nn.Sequential):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(nn.Linear(inputs, 128), nn.ReLU(), nn.Linear(128, outputs))

    def forward(self, seen: Batch) -> Any:
        return super().forward(torch.as_tensor(seen.obs))


class Actor(Head):
    """Tianshou's own actors ignore the mask. This one is also an agent."""

    def forward(self, seen: Batch, **_: Any) -> tuple[Tensor, None]:
        return super().forward(seen).masked_fill(torch.as_tensor(seen.mask) == 0, -1e9), None

    def act(self, view: View) -> Move:
        logits, _ = self(Batch(obs=view.observation(), mask=view.action_mask()))
        return view.rules.moves[logits.argmax()]


class SelfPlayPPO(PPO):
    """Tianshou's returns run from one seat's turn into another's. These are the mover's payoff."""

    @staticmethod
    def compute_episodic_return(
        batch: Any, _buffer: Any, _indices: Any, _next_values: Any, values: Any, **_: Any
    ) -> tuple[np.ndarray, np.ndarray]:
        ends = np.flatnonzero(batch.done)  # whole games are collected, one after another
        last_turns = ends[ends.searchsorted(np.arange(len(batch)))]
        seats = [int(name.removeprefix("player_")) for name in batch.obs.agent_id]
        payoffs = batch.rew[last_turns, seats]
        return payoffs, payoffs - values


def main(steps: int, deals: int) -> None:
    torch.manual_seed(0)
    envs = DummyVectorEnv([lambda: PettingZooEnv(durak_env.env(RULES))] * GAMES)
    envs.seed(0)
    actions, inputs = envs.action_space[0], envs.observation_space[0]["observation"].shape[0]
    actor = Actor(inputs, len(RULES.moves))
    policy = ProbabilisticActorPolicy(
        actor=actor,
        dist_fn=lambda logits: torch.distributions.Categorical(logits=logits),
        action_space=actions,
        action_scaling=False,
    )
    ppo = SelfPlayPPO(policy=policy, critic=Head(inputs, 1), optim=AdamOptimizerFactory(lr=2e-3))
    schedule = OnPolicyTrainerParams(
        training_collector=Collector(ppo, envs, VectorReplayBuffer(GAMES * 2000, GAMES)),
        max_epochs=1,
        epoch_num_steps=steps,
        collection_step_num_env_steps=None,
        collection_step_num_episodes=GAMES,
        batch_size=512,
        update_step_num_repetitions=2,
    )
    ppo.run_training(schedule)
    print(durak_agents.match(actor, "random", deals=deals))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=80_000)
    parser.add_argument("--deals", type=int, default=250)
    main(**vars(parser.parse_args()))
