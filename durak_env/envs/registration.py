"""The ids under which the environments can be made by name."""

import gymnasium
import pettingzoo


def register() -> None:
    pettingzoo.register("aec", "durak-v0", entry_point="durak_env.envs.aec:env")
    gymnasium.register(
        "Durak-v0",
        "durak_env.envs.gym:DurakGymEnv",
        vector_entry_point="durak_env.envs.gym:DurakVectorEnv",
    )
