"""What a run was made by. A run or a study goes on only while those files stay as they were."""

import hashlib
from collections.abc import Iterable
from typing import Any

from durak_agents.config import TrainConfig
from durak_agents.model.checkpoint import Checkpoint
from durak_agents.model.policy import Policy
from durak_agents.registry import Spec, fingerprint
from durak_agents.runs import ingredients
from durak_agents.util import fingerprints
from durak_agents.util.fingerprints import Fingerprint


def history_of(saved: Checkpoint | None) -> dict[str, Any]:
    """A run's provenance and stages. A snapshot has none, nor had the first release's runs."""
    return ((saved and saved.training) or {}).get("history", {})


class Provenance:
    """It carries on from `earlier`: the run that is resumed, or another of the same study.

    Attributes:
        files: a fingerprint for each setting that names code or files
        edits: the files that have changed since then, and are trusted
        named: the settings that the run or its study was begun with
        names: for each opponent's spec, the name under which its curve began
    """

    def __init__(self, config: TrainConfig, named: Iterable[str], earlier: Checkpoint | None):
        self._config = config
        self._past: dict[str, Any] = {"named": sorted(named)} | history_of(earlier)
        self.files = _fingerprints(config)
        self.edits: set[str] = set()
        self.named: list[str] = self._past["named"]
        self.names: dict[str, str] = dict(self._past.get("names", {}))

    def check_against(self, saved: Checkpoint, place: object, trust_edits: bool) -> None:
        """Refuse the edits since `saved` was made, or else record them as trusted."""
        past, settings = history_of(saved), self._config.to_dict()
        edits: list[str] = []
        for name, now in self.files.items():
            old = set(past.get("checksums", {}).get(name, "").split())
            if then := past.get("fingerprints", {}).get(name):
                files = fingerprints.edited(then, now)
                is_replaced = settings[name] != saved.settings[name]  # and so has other files
                edits += [f for f in files if not is_replaced or (f in then and f in now)]
            elif old and not old <= {*now.values(), _older_checksum(self._config, name)}:
                edits.append(" or ".join(file for file in now if now[file] not in old) or name)
        fingerprints.check_unedited(sorted(set(edits)), place, trust_edits)
        self.edits.update(edits)

    def to_dict(self) -> dict[str, Any]:
        return self._past | {
            "fingerprints": self._past.get("fingerprints", {}) | self.files,
            "trusted_edits": sorted({*self._past.get("trusted_edits", ()), *self.edits}),
            "names": self.names,
        }


def _fingerprints(config: TrainConfig) -> dict[str, Fingerprint]:
    found = {
        name: fingerprint(spec) | fingerprints.of_import_path(Spec(spec).name)
        for name, spec in ingredients.own_code(config).items()
    }
    found["init"] = fingerprint(config.init) if config.init else {}
    found["opponents"] = fingerprints.merged(map(fingerprint, config.opponents))
    for name, paths in ingredients.data_files(config).items():
        found[name] = fingerprints.of_files(paths)
    return {name: files for name, files in found.items() if files}


def _older_checksum(config: TrainConfig, name: str) -> str:
    """Checkpoints without fingerprints hold checksums: of one file each, but for these two."""
    text = ""
    if name == "starts" and (starts := ingredients.starting_games(config)):
        text = "\n".join(repr(game.record().to_json()) for game in starts.games)
    elif name == "init" and isinstance(config.init, Policy):
        text = repr([each.tolist() for each in config.init.network.parameters()])
    return hashlib.sha256(text.encode()).hexdigest()
