"""`run.json`: what a paper's appendix needs to say of a run. It is written, and never read."""

import datetime
import platform
from pathlib import Path
from typing import Any

import llvmlite.binding
import torch

from durak_agents.learner.learner import Learner
from durak_agents.model.network import name_of
from durak_agents.runs.ingredients import algorithm_of
from durak_agents.runs.plan import Plan
from durak_agents.runs.provenance import history_of
from durak_agents.util.reports import write_json
from durak_agents.util.version import versions
from durak_env.notation.mixes import spelt_out

NAME = "run.json"


class Manifest:
    """A run has a stage for each time that it was started or resumed."""

    def __init__(self, plan: Plan, learner: Learner, seconds: float) -> None:
        self._learner, self._began = learner, (learner.steps, seconds)
        spec = learner.config.algorithm
        self._algorithm = {"name": spec, "options": algorithm_of(spec)[1]}
        self._history = plan.provenance.to_dict()
        unaccounted = [{"steps": learner.steps, "seconds": seconds}] if learner.steps else []
        self._stages = history_of(plan.saved).get("stages", unaccounted)
        self._stage = {
            "began": datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds"),
            "hardware": _hardware(learner),
            "versions": versions(),
            "sha256": plan.provenance.files,
        }

    def history(self, seconds: float) -> dict[str, Any]:
        """For the checkpoint."""
        learner, (steps, since) = self._learner, self._began
        cores = learner.hardware.threads * learner.cluster.ranks
        cost = {"steps": learner.steps - steps, "seconds": seconds - since}
        cost["core_hours"] = cores * cost["seconds"] / 3600
        stage = self._stage | cost | {"settings": learner.config.to_dict()}
        return self._history | {"stages": [*self._stages, stage]}

    def write(self, folder: Path, seconds: float) -> None:
        learner, config = self._learner, self._learner.config
        network = learner.network
        stages, settings = self.history(seconds)["stages"], config.to_dict()
        content = {
            "algorithm": self._algorithm,
            "network": {
                "name": name_of(network),
                "reads": network.reads,
                "parameters": sum(each.numel() for each in network.parameters()),
            },
            "sha256": self._history.get("checksums", {}) | self._history["fingerprints"],
            "trusted_edits": self._history["trusted_edits"],
            "rules": [each for mix in config.rules for each in spelt_out(mix)],
            "settings": settings,
            "cost": {
                "steps": learner.steps,
                "seconds": seconds,
                "core_hours": sum(stage.get("core_hours", 0) for stage in stages),
            },
            "stages": [_with_changes_only(stage, settings) for stage in stages],
        }
        write_json(folder / NAME, content, default=repr)  # an option may be any object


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
