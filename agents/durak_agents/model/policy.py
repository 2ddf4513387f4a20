"""A trained network as an agent."""

import math
import warnings
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
import torch

from durak_agents.model.decisions import Decisions
from durak_agents.model.features import FEATURES
from durak_agents.model.network import Network, encode, output_of, probabilities_of
from durak_agents.model.sampling import most_likely, sample
from durak_agents.model.tables import decks_in, is_among
from durak_env.batch.batched import BatchedAgent, to_move
from durak_env.batch.views import Views
from durak_env.core.jit import Array
from durak_env.game.view import View
from durak_env.notation.moves import Move
from durak_env.notation.rules import Rules

if TYPE_CHECKING:
    from durak_agents.learning.config import TrainConfig


class Policy(BatchedAgent):
    """Plays the network's most likely move or, with a `temperature` above 0, samples one."""

    samples_after = 200  # bouts, by when greedy play must be going round in circles

    def __init__(
        self,
        network: Network,
        settings: dict[str, Any],
        name: str,
        temperature: float = 0.0,
        seed: int | None = 0,
    ) -> None:
        if type(temperature) not in (int, float) or not 0 <= temperature < math.inf:
            raise ValueError(f"temperature must be a number of 0 or more, not {temperature!r}")
        super().__init__(seed)
        self.network, self.settings = network, settings
        self.name, self.temperature = name, temperature
        self._decks, self._met = decks_in(settings["rules"]), set[Rules]()

    @property
    def reads_history(self) -> bool:
        reads, features = self.network.reads, FEATURES[self.network.shape.features]
        return "history" in reads or ("features" in reads and features.history)

    @property
    def reads_history_in_endgames(self) -> bool:
        """The built-in features use it only to guess at hidden cards."""
        return "history" in self.network.reads

    @property
    def config(self) -> "TrainConfig":
        """The settings of the run that trained it."""
        from durak_agents.learning.config import TrainConfig

        return TrainConfig.from_dict(self.settings)

    def check_rules(self, rules: Rules) -> None:
        """Refuse another deck, and warn once of other rules that it was not trained on."""
        self.check_deck(rules.deck_size, rules)
        if rules not in self._met and not is_among(rules, self.settings["rules"]):
            warnings.warn(f"{self.name} was not trained on this table ({rules})", stacklevel=2)
        self._met.add(rules)

    def act(self, view: View) -> Move:
        self.check_rules(view.rules)
        return super().act(view)

    def policy(self, view: View) -> Array:
        """The network's probability for each action id, at `temperature` if that is above 0."""
        self.check_rules(view.rules)
        return self.evaluate([view])[0][0]

    def evaluate(self, views: Views | list[View]) -> tuple[Array, Array]:
        """`policy` for many views (views, actions), and the movers' expected payoffs (views,)."""
        views = to_move(views)
        decisions, probabilities, values = self._think(views)
        spread = np.zeros((len(views), 3 * views.deck_size + 3), np.float32)
        spread[decisions.owners.numpy(), decisions.actions.numpy()] = probabilities
        return spread, values

    def _choose(self, views: Views) -> Array:
        return self.decide(views)[0]

    def decide(self, views: Views) -> tuple[Array, Array]:
        """An action id and the mover's expected payoff for each view, all of which are to move."""
        decisions, probabilities, values = self._think(views)
        counts, moves = decisions.counts.numpy(), np.empty(len(views), np.int64)
        if self.temperature:
            sample(probabilities, counts, self._next_key(), moves)
        else:
            most_likely(probabilities, counts, moves)
            if (stuck := views.states["bouts_played"] >= self.samples_after).any():
                drawn = np.empty_like(moves)
                sample(probabilities, counts, self._next_key(), drawn)
                moves[stuck] = drawn[stuck]
        return decisions.actions.numpy()[moves], values

    @torch.no_grad()
    def _think(self, views: Views) -> tuple[Decisions, Array, Array]:
        self.check_deck(views.deck_size)
        network, heat = self.network, self.temperature or 1
        seen = encode(network, views)
        output = output_of(network, seen.to(next(network.parameters()).device))
        probabilities = probabilities_of(network, output.logits, seen.counts.numpy(), heat)
        return seen, probabilities, output.values.cpu().numpy()

    def check_deck(self, deck_size: int, rules: Rules | None = None) -> None:
        if deck_size not in self._decks:
            known = " or ".join(map(str, self._decks))
            flags = " ".join([f"--deck-size {deck_size}", *_flags(rules or Rules())])
            raise ValueError(
                f"it was trained with {known} cards and cannot play with "
                f"{deck_size}; train one that can: durak train {flags}"
            )


def _flags(rules: Rules) -> Iterator[str]:
    """For the options, other than the deck, that are not at their defaults."""
    for name, value in vars(rules).items():
        if name != "deck_size" and value != getattr(Rules(), name):
            word = name.replace("_", "-")
            yield f"--{word}" if value is True else f"--{word} {value}" if value else f"--no-{word}"
