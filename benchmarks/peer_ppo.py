"""sb3-contrib's MaskablePPO at its best: on the native vector environment, with tuned settings.

Run by itself, this compares the candidate settings, each for the same time.
"""

import argparse
import time
from collections.abc import Iterator
from typing import Any

import gymnasium
import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.vec_env import VecEnv

import durak_agents
from durak_env import View, Views

BEST: dict[str, Any] = {
    "opponent": "lowest",
    "games": 512,
    "width": 128,
    "n_steps": 16,
    "batch_size": 1024,
    "n_epochs": 1,
    "learning_rate": 3e-3,
    "ent_coef": 0.02,
    "gae_lambda": 0.8,
}
CANDIDATES: list[dict[str, Any]] = [
    {},
    {"opponent": "tactician"},
    {"opponent": "pimc,worlds=4"},
    {"opponent": "random"},
    {"n_epochs": 3, "learning_rate": 1e-3},
    {"ent_coef": 0.07},
    {"width": 64, "gae_lambda": 0.95},
    {"learning_rate": 1e-3, "batch_size": 512},
]


class NativeVecEnv(VecEnv):
    """Stable-Baselines3's own vector environments would step the games one by one."""

    def __init__(self, games: int, opponent: str) -> None:
        agent = durak_agents.load(opponent)
        self.envs = gymnasium.make_vec(
            "durak_env:Durak-v0", games, opponent=agent, autoreset_mode="SameStep"
        )
        super().__init__(games, self.envs.single_observation_space, self.envs.single_action_space)

    def reset(self) -> np.ndarray:
        return self.envs.reset(seed=0)[0]

    def step_async(self, actions: np.ndarray) -> None:
        self.actions = actions

    def step_wait(self) -> Any:
        observations, rewards, terminated, truncated, _ = self.envs.step(self.actions)
        return observations, rewards, terminated | truncated, [{}] * self.num_envs

    def env_method(self, name: str, *_: Any, **__: Any) -> Any:
        return getattr(self.envs, name)()

    def get_attr(self, name: str, indices: Any = None) -> list[Any]:
        return [getattr(self.envs, name)] * self.num_envs

    def set_attr(self, name: str, value: Any, indices: Any = None) -> None:
        setattr(self.envs, name, value)

    def env_is_wrapped(self, *_: Any, **__: Any) -> list[bool]:
        return [False] * self.num_envs

    def close(self) -> None:
        self.envs.close()


class Peer:
    name = "MaskablePPO"

    def __init__(self, opponent: str, games: int, width: int, **settings: Any) -> None:
        torch.distributions.Distribution.set_default_validate_args(False)
        shape = {"net_arch": [width, width], "activation_fn": torch.nn.ReLU}
        envs = NativeVecEnv(games, opponent)
        self.model = MaskablePPO(
            "MlpPolicy", envs, gamma=1, policy_kwargs=shape, seed=0, device="cpu", **settings
        )
        self.model.set_logger(Logger(None, []))  # or each call of `learn` would make a folder

    def learn(self, seconds: float, pauses: int) -> Iterator[float]:
        """Train, with the rate falling to 0, and yield the seconds so far at each pause."""
        model, spent, rate = self.model, 0.0, self.model.learning_rate
        for pause in range(1, pauses + 1):
            while spent < seconds * pause / pauses:
                model.lr_schedule = lambda _, spent=spent: rate * (1 - spent / seconds)
                start = time.perf_counter()
                model.learn(model.n_steps * model.n_envs, reset_num_timesteps=False)
                spent += time.perf_counter() - start
            yield spent

    def act_batch(self, views: Views) -> np.ndarray:
        masks = views.action_mask()
        return self.model.predict(views.observation(), action_masks=masks, deterministic=True)[0]

    def act(self, view: View) -> int:
        return self.act_batch(Views.of([view]))[0]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=40)
    parser.add_argument("--only", type=int, nargs="+", default=range(len(CANDIDATES)))
    args = parser.parse_args()
    for index in args.only:
        peer = Peer(**BEST | CANDIDATES[index])
        list(peer.learn(args.seconds, 1))
        result = durak_agents.match(peer, "pimc", deals=400, seed=99)
        print(
            CANDIDATES[index],
            f"{peer.model.num_timesteps:,} steps: {result.durak_rate:.1%}",
            flush=True,
        )
