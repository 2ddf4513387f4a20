"""Features, networks, policies and checkpoints. Nothing here knows of training."""

SHIPPED = {"ppo": "ppo-v1.pt", "ppo-v1": "ppo-v1.pt"}  # `ppo` may move on; a version never does
