"""TorchRL's PPO on the Gymnasium environment, with the mask read from `info`.

python examples/torchrl_ppo.py
"""

import argparse

import numpy as np
import torch
from tensordict.nn import TensorDictModule
from torchrl.data import Binary
from torchrl.envs import GymEnv, SerialEnv, default_info_dict_reader
from torchrl.modules import MLP, MaskedCategorical, ProbabilisticActor, ValueOperator
from torchrl.objectives import ClipPPOLoss
from torchrl.objectives.value import GAE

import durak_agents
from durak_env import Move, View

GAMES, TURNS, MINIBATCH = 8, 128, 256


def make_env() -> GymEnv:
    env = GymEnv("durak_env:Durak-v0", categorical_action_encoding=True)
    masks = {"action_mask": Binary(env.action_spec.space.n)}
    return env.set_info_dict_reader(default_info_dict_reader(list(masks), masks))


class Bot:
    def __init__(self, network: torch.nn.Module) -> None:
        self.network = network

    @torch.no_grad()
    def act(self, view: View) -> Move:
        logits = self.network(torch.from_numpy(view.observation())).numpy()
        return view.rules.moves[np.where(view.action_mask(), logits, -np.inf).argmax()]


def masked(logits: torch.Tensor, mask: torch.Tensor) -> MaskedCategorical:
    return MaskedCategorical(logits, mask=mask.bool())


def main(steps: int, deals: int) -> None:
    torch.manual_seed(0)
    envs = SerialEnv(GAMES, make_env)
    envs.set_seed(0)
    width, actions = envs.observation_spec["observation"].shape[-1], envs.action_spec.space.n
    network = MLP(width, actions, num_cells=[64, 64])
    actor = ProbabilisticActor(
        TensorDictModule(network, in_keys=["observation"], out_keys=["logits"]),
        in_keys={"logits": "logits", "mask": "action_mask"},
        distribution_class=masked,
        default_interaction_type="random",
        return_log_prob=True,
    )
    critic = ValueOperator(MLP(width, 1, num_cells=[64, 64]))
    advantages = GAE(gamma=1, lmbda=0.9, value_network=critic, average_gae=True)
    loss = ClipPPOLoss(actor, critic)
    optimizer = torch.optim.Adam(loss.parameters(), 2e-3)

    for _ in range(steps // (GAMES * TURNS)):
        with torch.no_grad():
            turns = advantages(envs.rollout(TURNS, actor, break_when_any_done=False)).flatten()
        for _ in range(2):
            for rows in torch.randperm(len(turns)).split(MINIBATCH):
                terms = loss(turns[rows])
                optimizer.zero_grad()
                (terms["loss_objective"] + terms["loss_critic"] + terms["loss_entropy"]).backward()
                optimizer.step()
    print(durak_agents.match(Bot(network), "random", deals=deals))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=50_000)
    parser.add_argument("--deals", type=int, default=1000)
    main(**vars(parser.parse_args()))
