"""A trained torch network as an agent."""

from typing import TYPE_CHECKING, Any

import torch

from durak_agents.model.network import Network, encode, output_of, probabilities_of
from durak_agents.model.trained import Thoughts, TrainedAgent
from durak_env.batch.views import Views

if TYPE_CHECKING:
    from durak_agents.learning.config import TrainConfig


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
        self.network = network

    @property
    def config(self) -> "TrainConfig":
        """The settings of the run that trained it."""
        from durak_agents.learning.config import TrainConfig

        return TrainConfig.from_dict(self.settings)

    @torch.no_grad()
    def _think(self, views: Views, heat: float) -> Thoughts:
        network = self.network
        seen = encode(network, views)
        output = output_of(network, seen.to(next(network.parameters()).device))
        counts, values = seen.counts.numpy(), output.values.cpu().numpy()
        probabilities = probabilities_of(network, output.logits, counts, heat)
        return Thoughts(counts, seen.actions.numpy(), probabilities, values)
