"""Checkpoint files: plain tensors and data, checked on the way in and on the way out."""

import dataclasses
import hashlib
import io
import zipfile
from pathlib import Path
from typing import Any, Self

import torch
from torch import Tensor

from durak_agents.learning.config import TrainConfig
from durak_agents.model.features import FEATURES_VERSION
from durak_agents.model.network import MoveScorer, Network, UserNetwork
from durak_agents.model.policy import Policy
from durak_agents.util.folders import LATEST
from durak_agents.util.imports import import_named
from durak_agents.util.version import __version__
from durak_env.core.observe import OBSERVATION_VERSION
from durak_env.util.checks import located
from durak_env.util.files import check_version, writing

FORMAT = "durak-checkpoint"
_CONTENT = ("weights", "steps", "seconds", "training")
_VERSIONS = {
    "version": 1,
    "observation_version": OBSERVATION_VERSION,
    "features_version": FEATURES_VERSION,
}


@dataclasses.dataclass(frozen=True)
class Checkpoint:
    config: TrainConfig  # with the rules
    weights: dict[str, Tensor]
    steps: int
    seconds: float
    training: dict[str, Any] | None = None  # what resuming needs; a snapshot has none
    checksum: str = ""  # SHA-256 of the bytes that it was read from

    def to_bytes(self) -> bytes:
        if not all(weight.isfinite().all() for weight in self.weights.values()):
            raise FloatingPointError("the weights are not finite")
        header = {"format": FORMAT, **_VERSIONS, "code_version": __version__}
        data = io.BytesIO()
        content = {name: getattr(self, name) for name in _CONTENT}
        torch.save(header | content | {"config": self.config.to_dict()}, data)
        return data.getvalue()

    def save(self, path: Path) -> None:
        data = self.to_bytes()  # torch would hide a full disk behind an error of its own
        with writing(path) as file:
            file.write(data)

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read a checkpoint, or the latest in a run's folder."""
        if path.is_dir():
            if not (path / LATEST).exists():
                raise ValueError(f"{path} is not a run's folder: it holds no {LATEST}")
            path /= LATEST
        with located(path):
            return cls.from_bytes(path.read_bytes())

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        try:
            if zipfile.ZipFile(io.BytesIO(data)).testzip():  # torch ignores the checksums
                raise zipfile.BadZipFile
            saved = torch.load(io.BytesIO(data), map_location="cpu", weights_only=True)
        except Exception:
            raise ValueError("this is damaged, or not a durak-rl checkpoint") from None
        if not isinstance(saved, dict) or saved.get("format") != FORMAT:
            raise ValueError("this is not a durak-rl checkpoint")
        for key, newest in _VERSIONS.items():
            check_version(saved, newest, key)
        try:
            config = TrainConfig.from_dict(saved["config"])
            content = {name: saved[name] for name in _CONTENT}
            content["weights"] = dict(content["weights"])
            return cls(config, **content, checksum=hashlib.sha256(data).hexdigest())
        except (KeyError, TypeError) as error:
            raise ValueError(f"this checkpoint is damaged: {error!r}") from None

    def network(self, named: str | None = None) -> Network:
        """The trained network. A user's class is imported only if the caller names it."""
        if self.config.network and not named:
            raise ValueError(
                "it was trained with a network of your own, and a checkpoint never causes an "
                f"import; name it again, as network={self.config.network} after a comma in an "
                "agent spec, or with --network to resume"
            )
        network = new_network(self.config.replace(network=named))
        try:
            network.load_state_dict(self.weights)
        except RuntimeError as error:
            fault = str(error).splitlines()[1].strip()
            raise ValueError(f"the weights do not fit the network: {fault}") from None
        return network


def new_network(config: TrainConfig) -> Network:
    """Fresh weights, which depend on the config's seed alone."""
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(config.seed % 2**63)
        if config.network:
            return UserNetwork(config.deck_size, import_named(config.network))
        return MoveScorer(config.deck_size, config.width, config.depth, config.move_width)


def load_policy(path: Path, temperature: float = 0.0, network: str | None = None) -> Policy:
    checkpoint = Checkpoint.load(path)
    with located(path):
        config = checkpoint.config.replace(network=network)
        policy = Policy(checkpoint.network(network).eval(), config, str(path), temperature)
    policy.checksum = checkpoint.checksum
    return policy
