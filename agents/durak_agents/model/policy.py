"""A trained torch network as an agent."""

import contextlib
import dataclasses
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from scipy.special import expit

from durak_agents.model.arrays import SHAPE
from durak_agents.model.cardnet import CardNet
from durak_agents.model.compiled.network import Compiled, kept_compiled
from durak_agents.model.decisions import Decisions
from durak_agents.model.features.parts import suit_places
from durak_agents.model.network import Network, Output, class_of, encode, output_of, spec_of
from durak_agents.model.scorer import MoveScorer
from durak_agents.model.trained import PolicyOutput, TrainedAgent, fits_payoffs
from durak_agents.util.imports import name_for
from durak_env.batch.batched import BatchedAgent, to_move
from durak_env.batch.views import Views
from durak_env.core.cards import SUITS
from durak_env.core.counting import rival_of, rival_seat
from durak_env.core.jit import Array
from durak_env.core.state import MAX_SEATS, NOBODY
from durak_env.game.observation import observation_version
from durak_env.game.view import View
from durak_env.notation.cards import Card
from durak_env.notation.rules import Rules
from durak_env.util.files import AnyPath, user_path

if TYPE_CHECKING:  # pydantic is slow to import, and playing does not need it
    from durak_agents.config import TrainConfig


class Policy(TrainedAgent):
    """Plays the network's most likely move or, with a `temperature` above 0, samples one."""

    def __init__(
        self,
        network: Network,
        settings: dict[str, Any],
        name: str,
        temperature: float = 0.0,
        seed: int | None = 0,
    ) -> None:
        super().__init__(network.shape, network.reads, settings, name, temperature, seed)
        self.network, self.has_values = network, fits_payoffs(settings)
        self._kernels_of: Callable[[Network], Compiled | None] = kept_compiled

    @classmethod
    def of(cls, network: Network, rules: Rules | None = None, name: str = "policy") -> "Policy":
        """A network that you have trained yourself, as an agent. It is not copied.

        Search and hints use its values only if you then set `has_values` to True.

        Args:
            network: any `Network`
            rules: the table that it was trained for; by default the usual one, with its deck
            name: what results call it
        """
        from durak_agents.config import TrainConfig

        if not isinstance(network, Network):
            raise ValueError(f"expected a durak_agents.Network, not a {type(network).__name__}")
        kind = class_of(network)
        settings: dict[str, Any] = {each: getattr(network.shape, each) for each in SHAPE}
        if kind in (MoveScorer, CardNet):
            settings["card_width"] *= kind is CardNet
        else:
            settings["network"] = name_for(kind)
            with contextlib.suppress(ValueError):  # it plays all the same, and `save` refuses it
                settings["network"] = spec_of(network)
        config = TrainConfig().replace(
            rules=rules or Rules(deck_size=network.deck_size), **settings
        )
        if config.deck_size != network.deck_size:
            raise ValueError(
                f"the network is for {network.deck_size} cards, not {config.deck_size}"
            )
        if (needed := observation_version(*config.tables)) != network.shape.observation_version:
            raise ValueError(
                f"these rules need a network whose Shape has observation_version={needed}"
            )
        policy = cls(network.eval(), config.to_dict(), name)
        policy.has_values = False
        return policy

    def save(self, path: AnyPath) -> None:
        """Write the weights as a checkpoint, which is an agent spec and can be given as `init`.

        Args:
            path: the file, such as "bot.pt"
        """
        from durak_agents.model.checkpoint import Checkpoint, check_rebuilds

        if user_path(path).suffix.lower() == ".onnx":
            raise ValueError(f"save writes a checkpoint; for {path}, use durak_agents.export")
        check_rebuilds(self.network)
        checkpoint = Checkpoint.of(self.network, self.settings)
        dataclasses.replace(checkpoint, has_values=self.has_values).save(user_path(path))

    @property
    def config(self) -> "TrainConfig":
        """The settings of the run that trained it."""
        from durak_agents.config import TrainConfig

        return TrainConfig.from_dict(self.settings)

    @property
    def has_critic(self) -> bool:
        """Whether it was trained with the built-in critic, and so has `rival_odds`."""
        return "hidden_features" in self.network.reads and isinstance(self.network, MoveScorer)

    def beliefs(self, view: View) -> dict[Card, float]:
        """For each card that the mover has not seen, the chance that the rival holds it.

        The rival is the seat that answers next: the defender or, for the defender, the next holder.
        The chances add up to the number of its cards that the mover does not know.

        Args:
            view: of the seat to move
        """
        from scipy.optimize import brentq  # slow to import

        self.check_rules(view.rules)
        seat, odds = rival_seat(to_move([view]).states[0]), self.rival_odds(view)
        missing = 0 if seat == NOBODY else view.hand_sizes[seat] - len(view.known(seat))
        if missing in (0, len(view.unseen)):  # there is nothing to guess
            return dict.fromkeys(view.unseen, float(missing > 0))
        logits = odds[seat, [card.number for card in view.unseen]]
        reach = np.abs(logits).max() + 10
        shift = brentq(lambda shift: expit(logits + shift).sum() - missing, -reach, reach)
        return dict(zip(view.unseen, expit(logits + shift).tolist(), strict=True))

    @torch.no_grad()
    def rival_odds(self, view: View) -> Array:
        """(seats, 52): the rival's row has the log odds behind `beliefs`, by `card.number`."""
        network, state, odds = self.network, view.kernel_state, np.zeros((MAX_SEATS, 52))
        if not (self.has_critic and isinstance(network, MoveScorer)):
            raise ValueError(
                f"{self.name} has no beliefs: they are learnt with the built-in critic"
            )
        trunk = self._output(encode(network, Views.of([view]))).extra["trunk"]
        by_place = network.all_seeing.beliefs(trunk)[0].cpu().numpy()[::-1].T  # (suits, ranks)
        places = suit_places(state, rival_of(state)) >> 2 * np.arange(SUITS) & 3
        if (seat := rival_seat(state)) != NOBODY:
            logits = by_place[places].ravel()
            unseen = [card.number for card in view.unseen]
            odds[seat, unseen] = logits[unseen]
        return odds

    def _forward(self, views: Views) -> PolicyOutput:
        compiled = self._kernels_of(self.network)
        if compiled and compiled.can_play:
            return compiled.evaluate(views)
        with torch.no_grad():
            output = self._output(seen := encode(self.network, views))
        tensors = seen.counts, seen.actions, output.logits, output.values
        return PolicyOutput(*(each.cpu().numpy() for each in tensors))

    def _output(self, seen: Decisions) -> Output:
        seen = seen.to(next(self.network.parameters()).device)
        return output_of(self.network, seen, self._kernels_of(self.network))


def with_frozen_weights(agent: BatchedAgent) -> BatchedAgent:
    """For many calls between which the network stays as it is: a policy then stops checking."""
    return _playing_by(kept_compiled(agent.network), agent) if isinstance(agent, Policy) else agent


def in_torch(policy: Policy) -> Policy:
    """The same, played by its network's definition, and so without the kernels' rounding."""
    return _playing_by(None, policy)


def _playing_by(kernels: Compiled | None, policy: Policy) -> Policy:
    copied = policy.copy()
    copied._kernels_of = lambda _: kernels  # noqa: SLF001
    return copied
