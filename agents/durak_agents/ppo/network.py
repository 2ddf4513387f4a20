"""The policy and value network: the built-in one, or a user's behind the same interface."""

import abc
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from durak_agents.ppo.decisions import Decisions
from durak_agents.ppo.features import MOVE_SIZE, ONE, describe, list_actions, situation_size
from durak_env.core.actions import MAX_ACTIONS
from durak_env.core.jit import Array
from durak_env.observation import observation_size
from durak_env.view import Views


class Network(nn.Module, abc.ABC):
    deck_size: int

    @abc.abstractmethod
    def encode(self, views: Views) -> Decisions:
        """What `forward` reads, on the CPU."""

    @abc.abstractmethod
    def forward(self, decisions: Decisions) -> tuple[Tensor, Tensor]:
        """Logits (decisions, most legal moves), and the movers' expected payoffs (decisions,)."""


class MoveScorer(Network):
    """A residual trunk reads the situation; one small head scores each legal move beside it."""

    def __init__(self, deck_size: int, width: int, depth: int, move_width: int) -> None:
        super().__init__()
        self.deck_size = deck_size
        self.situation = nn.Linear(situation_size(deck_size), width)
        self.blocks = nn.ModuleList(nn.Linear(width, width) for _ in range(depth))
        self.value = nn.Linear(width, 1)
        self.context = nn.Linear(width, move_width)
        self.move = nn.Linear(MOVE_SIZE, move_width, bias=False)
        self.mix = nn.Linear(move_width, move_width)
        self.score = nn.Linear(move_width, 1, bias=False)
        nn.init.zeros_(self.score.weight)  # start from uniform play
        nn.init.zeros_(self.value.weight)

    def encode(self, views: Views) -> Decisions:
        counts, actions = _legal_actions(views)
        situations = np.zeros((len(views), self.situation.in_features), np.uint8)
        moves = np.zeros((len(actions), MOVE_SIZE), np.uint8)
        describe(views.states, counts, actions, situations, moves)
        return Decisions(*map(torch.from_numpy, (situations, counts, moves, actions)))

    def forward(self, decisions: Decisions) -> tuple[Tensor, Tensor]:
        trunk = self.situation(_unpack(decisions.situations)).relu_()
        for block in self.blocks:
            trunk = trunk + block(trunk).relu_()
        moves = self.move(_unpack(decisions.moves))
        moves = (moves + self.context(trunk).index_select(0, decisions.owners)).relu_()
        logits = self.score(self.mix(moves).relu_())
        return decisions.by_decision(logits.squeeze(1)), self.value(trunk).squeeze(1).float()


class UserNetwork(Network):
    """Wraps a module that maps (observation, action_mask) to (logits for all actions, value)."""

    def __init__(self, deck_size: int, module_class: Any) -> None:
        super().__init__()
        self.deck_size, self.action_count = deck_size, 3 * deck_size + 3
        self.module = module_class(observation_size(deck_size), self.action_count)

    def encode(self, views: Views) -> Decisions:
        counts, actions = _legal_actions(views)
        no_features = np.zeros((len(actions), 0), np.uint8)
        parts = views.observation(), counts, no_features, actions
        return Decisions(*map(torch.from_numpy, parts))

    def forward(self, decisions: Decisions) -> tuple[Tensor, Tensor]:
        legal = decisions.owners, decisions.actions
        mask = decisions.actions.new_zeros((len(decisions), self.action_count), dtype=torch.bool)
        mask[legal] = True
        match self.module(decisions.situations, mask):
            case (Tensor() as logits, Tensor() as value) if (
                logits.shape == mask.shape and value.numel() == len(mask)
            ):
                return decisions.by_decision(logits[legal]), value.flatten().float()
        raise ValueError(
            f"{type(self.module).__name__}.forward must return logits of shape "
            f"(batch, {self.action_count}) and values of shape (batch,)"
        )


def _legal_actions(views: Views) -> tuple[Array, Array]:
    counts = np.empty(len(views), np.int64)
    actions = np.empty(len(views) * MAX_ACTIONS // 3, np.int64)  # a hand's worth for each
    return counts, actions[: list_actions(views.states, counts, actions)]


def _unpack(features: Tensor) -> Tensor:
    device = features.device.type
    low_precision = torch.is_autocast_enabled(device)
    return features.to(torch.bfloat16 if low_precision else torch.float32).mul_(1 / ONE)
