"""The trained weights inside the package. docs/ppo.md is their model card."""

from pathlib import Path

from durak_agents.model import SHIPPED
from durak_agents.model.checkpoint import load_policy
from durak_agents.model.policy import Policy


def shipped_policy(name: str, temperature: float = 0.0) -> Policy:
    policy = load_policy(Path(__file__).with_name(SHIPPED[name]), temperature)
    policy.name = name
    return policy
