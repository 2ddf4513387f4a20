"""Self-play PPO."""

SHIPPED = {"ppo": "ppo-v1.pt", "ppo-v1": "ppo-v1.pt"}  # `ppo` may move on; a version never does
