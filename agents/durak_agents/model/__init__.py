"""Features, networks, policies and checkpoints. Nothing here knows of training."""

# `ppo` may move on; a version never does
SHIPPED = {"ppo": "ppo-v2.pt", "ppo-v1": "ppo-v1.pt", "ppo-v2": "ppo-v2.pt"}
