"""sb3-contrib's MaskablePPO in self-play on the Gymnasium environment, and its model as an agent.

python examples/maskable_ppo.py
durak match examples.maskable_ppo:Bot random
"""

import argparse
from pathlib import Path

import numpy as np
from sb3_contrib import MaskablePPO
from stable_baselines3.common.env_util import make_vec_env

import durak_agents
from durak_env import Move, View, Views

MODEL = "runs/maskable-ppo.zip"
ROUNDS = 5


class Bot:
    def __init__(self, path: str = MODEL) -> None:
        self.model = MaskablePPO.load(path, device="cpu")

    def act(self, view: View) -> Move:
        return view.rules.moves[self._choose(view)]

    def act_batch(self, views: Views) -> np.ndarray:
        return self._choose(views)

    def _choose(self, seen: View | Views) -> np.ndarray:
        masks = seen.action_mask()
        return self.model.predict(seen.observation(), action_masks=masks, deterministic=True)[0]


def main(steps: int, deals: int) -> None:
    pool = {durak_agents.load("random"): 1}  # each game draws its opponent by these weights
    envs = make_vec_env("durak_env:Durak-v0", n_envs=32, seed=0, env_kwargs={"opponent": pool})
    settings = {"n_steps": 64, "batch_size": 512, "n_epochs": 2, "gamma": 1, "learning_rate": 2e-3}
    model = MaskablePPO("MlpPolicy", envs, seed=0, device="cpu", **settings)
    Path(MODEL).parent.mkdir(exist_ok=True)
    for done in range(1, ROUNDS + 1):
        if (left := steps * done // ROUNDS - model.num_timesteps) > 0:
            model.learn(left, reset_num_timesteps=False).save(MODEL)
            pool[Bot()] = done  # a frozen copy; the newer, the more often it is met
            envs.env_method("set_opponent", pool)
    print(durak_agents.match(Bot(), "random", deals=deals))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=150_000)
    parser.add_argument("--deals", type=int, default=1000)
    main(**vars(parser.parse_args()))
