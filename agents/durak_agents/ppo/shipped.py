"""`ppo`: the trained weights inside the package. docs/ppo.md is their model card."""

from pathlib import Path

from durak_agents.ppo.checkpoint import load_policy
from durak_agents.ppo.policy import Policy

WEIGHTS = Path(__file__).with_name("ppo-v1.pt")


def shipped_policy(temperature: float = 0.0) -> Policy:
    policy = load_policy(WEIGHTS, temperature)
    policy.name = "ppo"
    return policy
