"""How a trained network plays, whichever library runs it. Nothing here needs torch."""

import abc
import math
import re
import warnings
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

import numpy as np

from durak_agents.model.arrays import Shape, reads_history
from durak_agents.model.sampling import most_likely, probabilities_of, sample
from durak_env.batch.batched import BatchedAgent, Traits, to_move
from durak_env.batch.views import Views
from durak_env.core.jit import Array
from durak_env.game.view import View
from durak_env.notation.mixes import decks_in, is_among
from durak_env.notation.moves import Move
from durak_env.notation.rules import Rules, as_flags
from durak_env.util.text import printable

_FITS_PAYOFFS = re.compile(r"(ppo|mmd|durak_agents[\w.]*:(ppo|mmd))\s*(,|$)", re.IGNORECASE)


def fits_payoffs(settings: Mapping[str, Any]) -> bool:
    """Whether a run's values are surely the expected payoffs of its own play.

    Imitation fits them to other players' games, and a user's algorithm to anything at all.
    """
    is_ours = _FITS_PAYOFFS.match(settings.get("algorithm", ""))
    return bool(is_ours and settings["value_weight"] and not settings.get("reward"))


class PolicyOutput(NamedTuple):
    counts: Array  # (decisions,) how many legal moves each has
    actions: Array  # (moves,)
    logits: Array  # (moves,)
    values: Array  # (decisions,)


class TrainedAgent(BatchedAgent):
    """Plays the network's most likely move or, with a `temperature` above 0, samples one."""

    has_policy = True
    samples_after = 200  # bouts, by when greedy play must be going round in circles

    def __init__(
        self,
        shape: Shape,
        reads: Collection[str],
        settings: dict[str, Any],
        name: str,
        temperature: float,
        seed: int | None,
    ) -> None:
        if type(temperature) not in (int, float) or not 0 <= temperature < math.inf:
            raise ValueError(f"temperature must be a number of 0 or more, not {temperature!r}")
        super().__init__(seed)
        self.settings, self.name, self.temperature = settings, name, temperature
        self._shape, self._reads = shape, reads
        self._decks, self._met = decks_in(settings["rules"]), set[Rules]()

    @abc.abstractmethod
    def _forward(self, views: Views) -> PolicyOutput:
        """Run the network."""

    @property
    def reads_history(self) -> bool:
        return reads_history(self._shape, self._reads)

    @property
    def traits(self) -> Traits:
        """The built-in features use the history only to guess at hidden cards."""
        return Traits(
            f"sampled at temperature {self.temperature:g}" if self.temperature else "greedy",
            self.samples_after,
            reads_layout=False,
            reads_history_in_endgames="history" in self._reads,
        )

    def check_rules(self, rules: Rules) -> None:
        """Refuse another deck, and warn once of other rules that it was not trained on.

        Args:
            rules: of the table at which it is to play
        """
        self.check_deck(rules.deck_size, rules)
        if rules not in self._met and not is_among(rules, self.settings["rules"]):
            name = printable(self.name)
            warnings.warn(f"{name} was not trained on this table ({rules})", stacklevel=2)
        self._met.add(rules)

    def act(self, view: View) -> Move:
        """Choose a move.

        Args:
            view: what the seat to move knows
        """
        self.check_rules(view.rules)
        return super().act(view)

    def policy(self, view: View) -> Array:
        """The network's probability for each action id, at `temperature` if that is above 0.

        Args:
            view: what the seat to move knows
        """
        self.check_rules(view.rules)
        return self.evaluate([view])[0][0]

    def evaluate(self, views: Views | list[View]) -> tuple[Array, Array]:
        """`policy` for many views (views, actions), and the movers' expected payoffs (views,).

        Args:
            views: a `Views` or a list of views, each of a seat that is to move
        """
        views = to_move(views)
        (counts, actions, _, values), probabilities = self._run(views)
        spread = np.zeros((len(views), 3 * views.deck_size + 3), np.float32)
        spread[np.arange(len(views)).repeat(counts), actions] = probabilities
        return spread, values

    def _choose(self, views: Views) -> Array:
        return self.decide(views)[0]

    def decide(self, views: Views) -> tuple[Array, Array]:
        """An action id and the mover's expected payoff for each view, all of which are to move."""
        (counts, actions, _, values), probabilities = self._run(views)
        moves = np.empty(len(counts), np.int64)
        bouts = most_likely(probabilities, counts, views.states, moves)
        if self.temperature or bouts >= self.samples_after:
            (key, draws), drawn = self._draws(views), np.empty_like(moves)
            sample(probabilities, counts, key, draws, drawn)
            stuck = views.states["bouts_played"] >= self.samples_after
            moves = drawn if self.temperature else np.where(stuck, drawn, moves)
        return actions[moves], values

    def _run(self, views: Views) -> tuple[PolicyOutput, Array]:
        """The network's output, and each legal move's probability."""
        self.check_deck(views.deck_size)
        output, temperature = self._forward(views), self.temperature or 1
        return output, probabilities_of(self.name, output.logits, output.counts, temperature)

    def check_deck(self, deck_size: int, rules: Rules | None = None) -> None:
        if deck_size not in self._decks:
            known = " or ".join(map(str, self._decks))
            others = (each for each in as_flags(rules or Rules()) if "--deck-size" not in each)
            flags = " ".join([f"--deck-size {deck_size}", *others])
            raise ValueError(
                f"it was trained with {known} cards and cannot play with "
                f"{deck_size}; train one that can: durak train {flags}"
            )
