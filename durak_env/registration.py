"""The ids under which the environments can be made by name."""

import gymnasium
import pettingzoo


def register() -> None:
    pettingzoo.register("aec", "durak-v0", entry_point="durak_env.aec:env")
    gymnasium.register(
        "Durak-v0", "durak_env.gym:DurakGymEnv", vector_entry_point="durak_env.gym:DurakVectorEnv"
    )
