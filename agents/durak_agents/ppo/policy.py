"""A trained network as an agent."""

import dataclasses
import math
import warnings
from collections.abc import Iterable

import numpy as np
import torch
from torch import Tensor

from durak_agents.ppo.decisions import Decisions
from durak_agents.ppo.network import Network
from durak_env.batched import BatchedAgent, to_move
from durak_env.core.jit import Array
from durak_env.moves import Move
from durak_env.rules import Rules
from durak_env.view import View, Views


class Policy(BatchedAgent):
    """Plays the network's most likely move or, with a `temperature` above 0, samples one."""

    def __init__(
        self,
        network: Network,
        trained_on: Iterable[Rules],
        name: str,
        temperature: float = 0.0,
        seed: int | None = 0,
    ) -> None:
        if type(temperature) not in (int, float) or not 0 <= temperature < math.inf:
            raise ValueError(f"temperature must be a number of 0 or more, not {temperature!r}")
        super().__init__(seed)
        self.network, self.name, self.temperature = network, name, temperature
        self._familiar = set(map(_table, trained_on))

    def check_rules(self, rules: Rules) -> None:
        """Refuse another deck, and warn once of other rules that it was not trained on."""
        self._check_deck(rules.deck_size)
        if _table(rules) not in self._familiar:
            self._familiar.add(_table(rules))
            warnings.warn(f"{self.name} was not trained on this table ({rules})", stacklevel=2)

    def act(self, view: View) -> Move:
        self.check_rules(view.rules)
        return super().act(view)

    def policy(self, view: View) -> Array:
        """The network's probability for each action id, at `temperature` if that is above 0."""
        self.check_rules(view.rules)
        return self.evaluate([view])[0][0]

    def evaluate(self, views: Views | list[View]) -> tuple[Array, Array]:
        """`policy` for many views (views, actions), and the movers' expected payoffs (views,)."""
        decisions, probabilities, values = self._think(to_move(views))
        legal = torch.arange(probabilities.shape[1]) < decisions.counts[:, None]
        spread = np.zeros((len(views), 3 * self.network.deck_size + 3), np.float32)
        spread[decisions.owners.numpy(), decisions.actions.numpy()] = probabilities[legal].numpy()
        return spread, values.numpy()

    def _choose(self, views: Views) -> Array:
        decisions, probabilities, _ = self._think(views)
        if self.temperature:
            draws = torch.from_numpy(self._random.random(len(views), np.float32))
            return decisions.action_ids(sample(probabilities, decisions.counts, draws)).numpy()
        return decisions.action_ids(probabilities.argmax(1)).numpy()

    @torch.no_grad()
    def _think(self, views: Views) -> tuple[Decisions, Tensor, Tensor]:
        self._check_deck(views.deck_size)
        decisions = self.network.encode(views)
        logits, values = self.network(decisions.to(next(self.network.parameters()).device))
        logits = (logits - logits.amax(1, keepdim=True)) / (self.temperature or 1)
        return decisions, logits.softmax(1).cpu(), values.cpu()

    def _check_deck(self, deck_size: int) -> None:
        if deck_size != self.network.deck_size:
            raise ValueError(
                f"it was trained with {self.network.deck_size} cards and cannot play with "
                f"{deck_size}; train one that can: durak train --deck-size {deck_size}"
            )


def sample(probabilities: Tensor, counts: Tensor, draws: Tensor) -> Tensor:
    """One of the first `counts` columns of each row, chosen by uniform `draws`."""
    return (probabilities.cumsum(1) <= draws[:, None]).sum(1).clamp(max=counts - 1)


def _table(rules: Rules) -> Rules:
    return dataclasses.replace(rules, max_bouts=1)  # the limit is no part of the play
