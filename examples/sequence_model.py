"""A training loop of your own on BatchEnv: actor-critic self-play with a GRU over the history."""

import argparse

import numpy as np
import torch
from torch import Tensor, nn

import durak_agents
from durak_env import BatchEnv, Move, Rules, View, Views

RULES = Rules()
ACTIONS, HISTORY, GAMES, ROLLOUT = len(RULES.moves), 6, 256, 8


class Model(nn.Module):
    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.seats, self.actions = nn.Embedding(1 + 6, 16), nn.Embedding(1 + ACTIONS, 16)
        self.memory = nn.GRU(16, 32, batch_first=True)
        self.head = nn.Sequential(
            nn.Linear(inputs + 32, 128), nn.ReLU(), nn.Linear(128, ACTIONS + 1)
        )

    def forward(self, *arrays: np.ndarray) -> tuple[Tensor, Tensor]:
        observation, mask, history = map(torch.from_numpy, arrays)
        seats, actions = (history + 1).unbind(2)  # the padding of -1 becomes token 0
        _, (summary,) = self.memory(self.seats(seats) + self.actions(actions))
        out = self.head(torch.cat([observation, summary], 1))
        return out[:, 1:].masked_fill(mask == 0, -1e9), out[:, 0]

    def act_batch(self, views: Views) -> np.ndarray:
        logits, _ = self(views.observation(), views.action_mask(), views.history(HISTORY))
        return logits.argmax(1).numpy()

    def act(self, view: View) -> Move:
        return RULES.moves[self.act_batch(Views.of([view]))[0]]


def main(steps: int, deals: int) -> None:
    torch.manual_seed(0)
    batch = BatchEnv(RULES, GAMES, seed=0, skip_forced=True, history=HISTORY)
    step = batch.reset()
    model = Model(step.observation.shape[1])
    optimizer = torch.optim.Adam(model.parameters(), 3e-3)
    for _ in range(max(steps // (GAMES * ROLLOUT), 1)):
        turns = []
        for _ in range(ROLLOUT + 1):
            logits, value = model(step.observation, step.action_mask, step.history)
            policy = torch.distributions.Categorical(logits=logits)
            action, sign = policy.sample(), torch.from_numpy(1 - 2 * step.seat)
            step = batch.step(action.numpy())
            turns.append((policy, action, value, sign, step))

        # With two players, seat 1's payoff is minus seat 0's, so one return serves both. The sign
        # follows the seat, not the ply: a seat often moves twice running.
        *turns, (_, _, value, sign, _) = turns
        seat_0_return, loss = sign * value.detach(), torch.zeros(())
        for policy, action, value, sign, after in reversed(turns):
            ended = torch.from_numpy(after.terminated | after.truncated)
            seat_0_return = torch.where(ended, torch.from_numpy(after.rewards[:, 0]), seat_0_return)
            advantage = sign * seat_0_return - value
            gain = policy.log_prob(action) * advantage.detach() + 0.005 * policy.entropy()
            loss = loss + (0.5 * advantage.square() - gain).mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    print(durak_agents.match(model, "random", deals=deals))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=1_000_000)
    parser.add_argument("--deals", type=int, default=1000)
    main(**vars(parser.parse_args()))
