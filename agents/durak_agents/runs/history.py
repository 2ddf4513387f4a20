"""How a run was made: from which files, on which machines, and at what cost."""

import dataclasses
import datetime
import hashlib
import platform
from collections.abc import Iterable, Mapping
from typing import Any, Self

import llvmlite.binding
import torch

from durak_agents.config import OTHER_PLAYERS, TrainConfig
from durak_agents.learner.learner import Learner
from durak_agents.model.checkpoint import Checkpoint
from durak_agents.model.network import name_of
from durak_agents.model.policy import Policy
from durak_agents.registry import fingerprint
from durak_agents.runs import ingredients
from durak_agents.util.fingerprints import Fingerprint, check_unedited, edited, merged, of_files
from durak_agents.util.version import versions
from durak_env.notation.mixes import spelt_out


@dataclasses.dataclass
class History:
    """A checkpoint keeps it, and `run.json` shows it.

    Attributes:
        named: the settings that the run or its study was begun with
        names: for each opponent's spec, the name under which its curve began
        fingerprints: one for each setting that names code or files
        checksums: what a checkpoint without fingerprints has for those settings
        trusted_edits: the files that have changed while the run went on
        stages: one for each time that it was started or resumed
    """

    named: list[str] = dataclasses.field(default_factory=list)
    names: dict[str, str] = dataclasses.field(default_factory=dict)
    fingerprints: dict[str, Fingerprint] = dataclasses.field(default_factory=dict)
    checksums: dict[str, str] = dataclasses.field(default_factory=dict)
    trusted_edits: list[str] = dataclasses.field(default_factory=list)
    stages: list[dict[str, Any]] = dataclasses.field(default_factory=list)

    @classmethod
    def of(cls, saved: Checkpoint | None) -> Self:
        """A snapshot has none, nor had the first release's runs."""
        return cls(**((saved and saved.training) or {}).get("history", {}))

    def begin_stage(self, learner: Learner, seconds: float) -> None:
        if not learner.steps:  # a new run has only the files of its study, and none of the cost
            self.stages = []
        elif not self.stages:
            self.stages = [{"steps": learner.steps, "seconds": seconds}]
        stage = {
            "began": datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds"),
            "hardware": _hardware(learner),
            "versions": versions(),
            "sha256": self.fingerprints,
            "settings": learner.config.to_dict(),
        }
        self.stages.append(stage)

    def count_cost(self, learner: Learner, seconds: float) -> None:
        """The present stage has what the earlier ones leave of the whole."""
        *earlier, stage = self.stages
        for name, whole in ("steps", learner.steps), ("seconds", seconds):
            stage[name] = whole - sum(each[name] for each in earlier)
        cores = learner.hardware.cores * learner.cluster.ranks
        stage["core_hours"] = cores * stage["seconds"] / 3600

    def summary(self) -> dict[str, Any]:
        """For `run.json`, in which a stage has only the settings that have changed since."""
        now, costs = self.stages[-1]["settings"], ("steps", "seconds", "core_hours")
        return {
            "sha256": self.checksums | self.fingerprints,
            "trusted_edits": self.trusted_edits,
            "settings": now,
            "cost": {name: sum(stage.get(name, 0) for stage in self.stages) for name in costs},
            "stages": [_with_changes_only(stage, now) for stage in self.stages],
        }


def carried_on(
    earlier: Mapping[Any, Checkpoint], config: TrainConfig, named: Iterable[str], trust_edits: bool
) -> History:
    """For a run that follows `earlier`: by their folders, itself or the runs of its study.

    An edit since one of those was saved is refused, or else recorded as trusted.
    """
    history, now = History.of(next(iter(earlier.values()), None)), _fingerprints(config)
    for folder, saved in earlier.items():
        edits = _edits_since(saved, config, now)
        check_unedited(edits, folder, trust_edits)
        if trust_edits:  # an object's settings are in no file
            specs = (spec for name in OTHER_PLAYERS for spec in config.to_dict()[name])
            edits += [spec for spec in specs if spec.startswith("<")]
        history.trusted_edits = sorted({*history.trusted_edits, *edits})
    history.fingerprints = history.fingerprints | now
    history.named = history.named or sorted(named)
    return history


def method_of(learner: Learner) -> dict[str, Any]:
    """What `run.json` says of the algorithm, the network and the rules."""
    network, config = learner.network, learner.config
    options = ingredients.algorithm_of(config.algorithm)[1]
    size = sum(each.numel() for each in network.parameters())
    return {
        "algorithm": {"name": config.algorithm, "options": options},
        "network": {"name": name_of(network), "reads": network.reads, "parameters": size},
        "rules": [each for mix in config.rules for each in spelt_out(mix)],
    }


def _fingerprints(config: TrainConfig) -> dict[str, Fingerprint]:
    found = {name: fingerprint(spec) for name, spec in ingredients.own_code(config).items()}
    found["init"] = fingerprint(config.init) if config.init else {}
    found |= {name: merged(map(fingerprint, getattr(config, name))) for name in OTHER_PLAYERS}
    found |= {name: of_files(paths) for name, paths in ingredients.data_files(config).items()}
    return {name: files for name, files in found.items() if files}


def _edits_since(
    saved: Checkpoint, config: TrainConfig, today: dict[str, Fingerprint]
) -> list[str]:
    past, settings, edits = History.of(saved), config.to_dict(), set[str]()
    for name, now in today.items():
        old = set(past.checksums.get(name, "").split())
        if then := past.fingerprints.get(name):
            is_replaced = settings[name] != saved.settings[name]  # and so has other files
            edits |= {f for f in edited(then, now) if not is_replaced or (f in then and f in now)}
        elif old and not old <= {*now.values(), _older_checksum(config, name)}:
            edits.add(" or ".join(file for file in now if now[file] not in old) or name)
    return sorted(edits)


def _older_checksum(config: TrainConfig, name: str) -> str:
    """Each of `checksums` is of one file, but for these two."""
    text = ""
    if name == "starts" and (starts := ingredients.starting_games(config)):
        text = "\n".join(repr(game.record().to_json()) for game in starts.games)
    elif name == "init" and isinstance(config.init, Policy):
        text = repr([each.tolist() for each in config.init.network.parameters()])
    return hashlib.sha256(text.encode()).hexdigest()


def _with_changes_only(stage: dict[str, Any], now: dict[str, Any]) -> dict[str, Any]:
    then = stage.get("settings", {})
    return stage | {"settings": {name: then[name] for name in then if then[name] != now.get(name)}}


def _hardware(learner: Learner) -> dict[str, Any]:
    hardware, device = learner.hardware, learner.hardware.device
    family = llvmlite.binding.get_host_cpu_name()
    return {
        "cpu": f"{torch.cpu.get_capabilities()['cpu_name']} ({family})",
        "gpu": torch.cuda.get_device_name(device) if device.type == "cuda" else None,
        "precision": hardware.precision,
        "threads": hardware.threads,
        "ranks": learner.cluster.ranks,
        "system": f"{platform.system()} {platform.machine()}",
    }
