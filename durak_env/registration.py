"""The ids under which the environments can be made by name."""

import pettingzoo


def register() -> None:
    pettingzoo.register("aec", "durak-v0", entry_point="durak_env.aec:env")
