"""Checkpoint files: plain tensors and data, checked on the way in and on the way out."""

import dataclasses
import hashlib
import io
import itertools
import re
import shlex
import warnings
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

import torch
from torch import Tensor

from durak_agents.model import SHIPPED
from durak_agents.model.arrays import SHAPE, Shape
from durak_agents.model.cardnet import CardNet
from durak_agents.model.features import VERSION as FEATURES_VERSION
from durak_agents.model.migrations import VERSION, migrated, widened
from durak_agents.model.network import Network, build, spec_of
from durak_agents.model.policy import Policy
from durak_agents.model.scorer import MoveScorer
from durak_agents.model.trained import fits_payoffs
from durak_agents.util.folders import LATEST, snapshots_in
from durak_agents.util.imports import import_named, short_name
from durak_agents.util.options import split, with_options_of
from durak_agents.util.version import __version__
from durak_env.game.game import Game
from durak_env.game.observation import observation_version
from durak_env.notation.mixes import decks_in, values_of
from durak_env.notation.rules import NEWEST_FORMAT, Rules
from durak_env.util.checks import located, whole_number
from durak_env.util.files import check_version, writing
from durak_env.util.text import printable

FORMAT = "durak-checkpoint"
_CONTENT = ("weights", "steps", "seconds", "training", "features_version", "has_values")
_VERSIONS = {
    "version": VERSION,
    "observation_version": NEWEST_FORMAT,
    "features_version": FEATURES_VERSION,
}


class UnnamedNetwork(ValueError):
    """The checkpoint is of a user's class, which the caller must name."""


@dataclasses.dataclass(frozen=True)
class Checkpoint:
    settings: dict[str, Any]  # of the run, with its rules
    weights: dict[str, Tensor]
    steps: int
    seconds: float
    training: dict[str, Any] | None = None  # what resuming needs; a snapshot has none
    features_version: int = FEATURES_VERSION  # the network's `Shape.features`
    has_values: bool = False  # whether the network's values are expected payoffs
    checksum: str = ""  # SHA-256 of the bytes that it was read from

    @classmethod
    def of(
        cls,
        network: Network,
        settings: dict[str, Any],
        steps: int = 0,
        seconds: float = 0.0,
        training: dict[str, Any] | None = None,
    ) -> Self:
        weights, features = weights_of(network), network.shape.features
        return cls(settings, weights, steps, seconds, training, features, fits_payoffs(settings))

    def to_bytes(self) -> bytes:
        if not all(weight.isfinite().all() for weight in self.weights.values()):
            raise FloatingPointError("the weights are not finite")
        header = {"format": FORMAT, **_VERSIONS, "code_version": __version__}
        header["observation_version"] = shape_of(self.settings).observation_version
        data = io.BytesIO()
        content = {name: getattr(self, name) for name in _CONTENT}
        torch.save(header | content | {"config": self.settings}, data)
        return data.getvalue()

    def save(self, path: Path) -> None:
        data = self.to_bytes()  # torch would hide a full disk behind an error of its own
        with writing(path) as file:
            file.write(data)

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read a checkpoint, or the latest in a run's folder."""
        folder, path = (path, path / LATEST) if path.is_dir() else (path.parent, path)
        try:
            if path.name == LATEST and folder.is_dir() and not path.exists():
                raise ValueError(f"{folder} is not a run's folder: it holds no {LATEST}")
            with located(path):
                return cls.from_bytes(path.read_bytes())
        except ValueError as error:
            if path.name == LATEST and (snapshots := snapshots_in(folder)):
                newest = shlex.quote(str(snapshots[max(snapshots)]))
                error.args = (
                    f"{error}. Its newest snapshot, {newest}, plays as it is; to resume from "
                    f"that, copy it to {shlex.quote(str(path))}",
                )
            raise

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
            saved = migrated(saved)
            shape_of(settings := saved["config"])
            content = {name: saved[name] for name in _CONTENT}
            content["weights"] = dict(content["weights"])
            return cls(settings, **content, checksum=hashlib.sha256(data).hexdigest())
        except (KeyError, TypeError) as error:
            raise ValueError(f"this checkpoint is damaged: {error!r}") from None

    def network(self, named: str | None = None) -> Network:
        """The trained network. A user's class is imported only if the caller names it."""
        own = split(self.settings["network"] or "")[0]
        if own and not named:
            raise UnnamedNetwork(
                "it was trained with a network of your own, and a checkpoint never causes an "
                f"import; name it again, as network={own} after a comma in an "
                "agent spec, or with --network to resume"
            )
        network = new_network(self.settings_with(named), self.features_version)
        _with_weights(network, self.weights)
        if named and _class_in(own) != _class_in(name := split(named)[0]):
            was = own or "the built-in network"
            message = f"these weights were trained with {was}, and now play with {name}"
            warnings.warn(printable(message), stacklevel=1)
        return network

    def settings_with(self, named: str | None) -> dict[str, Any]:
        """With the caller's name for a user's class, which keeps its stored options."""
        stored = self.settings["network"] or ""
        return self.settings | {"network": named and with_options_of(stored, named)}


def _class_in(path: str) -> tuple[str, str]:
    """The file's name and the class's, which stay the same from folder to folder."""
    module = re.split(r"[./\\]", path.rpartition(":")[0].removesuffix(".py"))[-1]
    return module, short_name(path)


def weights_of(network: Network) -> dict[str, Tensor]:
    return {name: each.to("cpu", copy=True) for name, each in network.state_dict().items()}


def new_network(settings: Mapping[str, Any], features: int = FEATURES_VERSION) -> Network:
    """Fresh weights, which depend on the seed alone."""
    built_in = CardNet if settings["card_width"] else MoveScorer
    name, options = split(settings["network"] or "")
    shape = dataclasses.replace(shape_of(settings), features=features)
    return build(import_named(name) if name else built_in, shape, settings["seed"], **options)


def network_from(
    trained: Network, settings: Mapping[str, Any], features: int = FEATURES_VERSION
) -> Network:
    """A new run's network, which starts by playing as `trained` does.

    A built-in one gains the `features` that it lacks. A critic of another width starts afresh,
    as do the layers that a subclass adds.
    """
    check_rebuilds(trained)
    own = trained.shape.features
    network = new_network(settings, own if settings["network"] else max(own, features))
    weights, fresh = trained.state_dict(), network.state_dict()
    if trained.shape.critic_width != network.shape.critic_width:
        kept = [name for name in weights if "all_seeing." not in name or ".guess." in name]
        weights = fresh | {name: weights[name] for name in kept if name in fresh}
    if trained.shape.features < network.shape.features:
        weights = widened(weights, trained.deck_size)
    if type(network) is not type(trained) and isinstance(network, type(trained)):
        layers = {name.partition(".")[0] for name in weights}
        weights |= {name: w for name, w in fresh.items() if name.partition(".")[0] not in layers}
    return _with_weights(network, weights)


def check_rebuilds(network: Network) -> None:
    """Refuse a network that its weights and options do not give back, as after an ablation."""
    spec_of(network)
    if type(network) not in (CardNet, MoveScorer):
        return
    rebuilt = _with_weights(build(type(network), network.shape), network.state_dict())
    game, views = Game(Rules(deck_size=network.deck_size, hand_size=3, max_bouts=20), seed=0), []
    while game.to_move is not None:
        views.append(game.view(game.to_move))
        game.play(views[-1].legal_moves()[0])
    seen = network.inputs(views)
    with torch.no_grad():
        logits = network(seen.to(next(network.parameters()).device)).logits.float().cpu()
        if not torch.allclose(logits, rebuilt(seen).logits, rtol=0.01, atol=0.01, equal_nan=True):
            raise ValueError(
                "a hook or a patch changes this network's play, and only its weights would be kept"
            )


def _with_weights(network: Network, weights: Mapping[str, Tensor]) -> Network:
    try:
        network.load_state_dict(weights)
    except RuntimeError as error:
        fault = str(error).splitlines()[1].strip()
        raise ValueError(f"the weights do not fit the network: {fault}") from None
    return network


def shape_of(settings: Mapping[str, Any]) -> Shape:
    deck_size = max(decks_in(settings["rules"]))
    kinds = itertools.product(
        *(values_of(name, settings["rules"]) for name in ("hand_size", "teams"))
    )
    rule_sets = [Rules(4, 52, hand_size=hand_size, teams=teams) for hand_size, teams in kinds]
    sizes = {name: whole_number(name, settings[name], 0) for name in SHAPE}
    return Shape(deck_size, **sizes, observation_version=observation_version(*rule_sets))


def load_policy(path: Path, temperature: float = 0.0, network: str | None = None) -> Policy:
    checkpoint = Checkpoint.load(path)
    with located(path):
        settings = checkpoint.settings_with(network)
        policy = Policy(checkpoint.network(network), settings, str(path), temperature)
    policy.checksum, policy.has_values = checkpoint.checksum, checkpoint.has_values
    return policy


def shipped_policy(name: str, temperature: float = 0.0) -> Policy:
    policy = load_policy(Path(__file__).with_name(SHIPPED[name]), temperature)
    policy.name = name
    return policy
