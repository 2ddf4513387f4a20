"""Make a trained network wider without changing its play (after Net2Net, arXiv 1511.05641).

New units start with fresh weights, and no old unit listens to them until training says so.

    python examples/widen.py ppo-v3 wide.pt && durak train --init wide.pt
"""

import dataclasses
import sys

import torch

import durak_agents

PARTS = {"up": 4, "gather": 3}  # these layers read several cards' vectors, side by side


@torch.no_grad()
def widened(narrow, factor=2):
    names = "width", "card_width", "move_width", "critic_width"
    sizes = {name: factor * getattr(narrow.shape, name) for name in names}
    wide = durak_agents.CardNet(dataclasses.replace(narrow.shape, **sizes))
    for name, old in narrow.named_parameters():
        parts = PARTS.get(name.split(".")[-2], 1) if old.ndim == 2 else 1
        old = old.view(len(old), parts, -1)
        old_units = wide.get_parameter(name)[: len(old)].view(len(old), parts, -1)
        old_units.zero_()[:, :, : old.shape[2]] = old
    return wide


if __name__ == "__main__":
    torch.manual_seed(0)
    agent = durak_agents.load(sys.argv[1])
    rules = max(agent.config.tables, key=lambda rules: (rules.deck_size, rules.teams))
    durak_agents.Policy.of(widened(agent.network), rules).save(sys.argv[2])
