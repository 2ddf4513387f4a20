"""The policy and value network: the built-in one, or a user's behind the same interface."""

import abc
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from durak_agents.model.decisions import Decisions
from durak_agents.model.features import MOVE_SIZE, ONE, describe, list_actions, situation_size
from durak_agents.model.sampling import to_probabilities
from durak_env.batch.views import Views
from durak_env.core.actions import MAX_ACTIONS
from durak_env.core.jit import Array
from durak_env.game.observation import observation_size


class Network(nn.Module, abc.ABC):
    deck_size: int

    @abc.abstractmethod
    def encode(self, views: Views) -> Decisions:
        """What `forward` reads, on the CPU."""

    @abc.abstractmethod
    def forward(self, decisions: Decisions) -> tuple[Tensor, Tensor]:
        """A logit for each legal move, and the mover's expected payoff for each decision."""

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    @torch.no_grad()
    def predict(self, decisions: Decisions, temperature: float = 1) -> tuple[Array, Array]:
        """Each legal move's probability and each decision's value, on the CPU."""
        probabilities, values = (each.cpu().numpy() for each in self(decisions))
        to_probabilities(probabilities, decisions.counts.cpu().numpy(), float(temperature))
        return probabilities, values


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
        situations = np.empty((len(views), self.situation.in_features), np.uint8)
        moves = np.empty((len(actions), MOVE_SIZE), np.uint8)
        describe(views.states, counts, actions, situations, moves)
        return Decisions(*map(torch.from_numpy, (situations, counts, moves, actions)))

    def forward(self, decisions: Decisions) -> tuple[Tensor, Tensor]:
        trunk = _read(self.situation, decisions.situations).relu_()
        for block in self.blocks:
            trunk = trunk + block(trunk).relu_()
        context = self.context(trunk).index_select(0, _padded(decisions.owners, torch.int64))
        moves = context.add_(_read(self.move, decisions.moves)).relu_()
        logits = self.score(self.mix(moves).relu_())
        return logits[: len(decisions.moves), 0].float(), self.value(trunk)[
            : len(decisions), 0
        ].float()


class UserNetwork(Network):
    """Wraps a module that maps (observation, action_mask) to (logits for all actions, value)."""

    def __init__(self, deck_size: int, module_class: Any) -> None:
        super().__init__()
        self.deck_size, self.action_count = deck_size, 3 * deck_size + 3
        try:
            self.module = module_class(observation_size(deck_size), self.action_count)
        except Exception as error:
            call = f"{getattr(module_class, '__name__', 'network')}(observation_size, action_count)"
            raise ValueError(f"{call} failed: {type(error).__name__}: {error}") from error
        if not isinstance(self.module, nn.Module) or not list(self.module.parameters()):
            raise ValueError("a network must be a torch.nn.Module with parameters")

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
                return logits[legal].float(), value.flatten().float()
        raise ValueError(
            f"{type(self.module).__name__}.forward must return logits of shape "
            f"(batch, {self.action_count}) and values of shape (batch,)"
        )


def _legal_actions(views: Views) -> tuple[Array, Array]:
    counts = np.empty(len(views), np.int64)
    actions = np.empty(len(views) * MAX_ACTIONS // 3, np.int64)  # a hand's worth for each
    return counts, actions[: list_actions(views.states, counts, actions)]


def _read(layer: nn.Linear, features: Tensor) -> Tensor:
    """Apply a layer to features in bytes. Scaling its weights is cheaper than scaling them."""
    low_precision = torch.is_autocast_enabled(features.device.type)
    inputs = _padded(features, torch.bfloat16 if low_precision else torch.float32)
    return nn.functional.linear(inputs, layer.weight / ONE, layer.bias)


def _padded(rows: Tensor, dtype: torch.dtype) -> Tensor:
    """Add rows of zeros up to one of few sizes: torch builds a new bf16 product for each shape."""
    size = len(rows) + -len(rows) % (1 << max(len(rows).bit_length() - 5, 0))
    padded = rows.new_empty((size, *rows.shape[1:]), dtype=dtype)
    padded[: len(rows)] = rows
    padded[len(rows) :] = 0
    return padded
