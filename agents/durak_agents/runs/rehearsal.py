"""Whether a user's code still does what it did when a study began, judged by running it."""

import dataclasses
import json
import re
import warnings
from pathlib import Path
from typing import Self

import numpy as np
import torch
from torch.nn.utils import parameters_to_vector

from durak_agents.arena.referee import keeping_evidence
from durak_agents.learner.cluster import Cluster
from durak_agents.learner.hardware import Hardware
from durak_agents.learner.learner import Learner
from durak_agents.model.checkpoint import new_network
from durak_agents.registry import BUILT_IN
from durak_agents.runs.ingredients import new_algorithm, own_code
from durak_agents.runs.log import summarise
from durak_agents.runs.plan import Plan
from durak_agents.util.isolation import seeded_globals
from durak_agents.util.reports import write_json
from durak_agents.util.version import __version__
from durak_env.util.checks import located

NAME = "rehearsal.json"
_GAMES, _MOST_RULE_SETS = 16, 128
_SETTINGS = {
    "rollout_steps": 256,  # long enough for games to end, since most rewards come only then
    **{"seed": 0, "snapshot_share": 0, "epochs": 1, "minibatches": 4, "optimizer": "adam"},
    **{"device": "cpu", "threads": 1, "precision": "fp32"},
}
_ROUNDING = 1e-3  # by which another CPU's numbers may differ


@dataclasses.dataclass(frozen=True)
class Rehearsal:
    """What one small iteration of a plan logs, and how it moves the weights."""

    numbers: dict[str, float]
    code: str  # the settings that it vouches for

    @classmethod
    def of(cls, plan: Plan) -> Self | None:
        """None if the plan has nothing that could change: no code or opponent of the user's."""
        code = list(own_code(plan.config))
        if any(re.sub(r"-v\d+$", "", spec) not in BUILT_IN for spec in plan.config.opponents):
            code.append("pool of opponents")
        if not code:
            return None
        # Rule sets and opponents get even shares, so that a rare one is met too.
        rule_sets, opponents = list(plan.config.tables), len(plan.opponents)
        config = plan.config.replace(
            rules=rule_sets,
            games=max(_GAMES, 2 * opponents, min(len(rule_sets), _MOST_RULE_SETS)),
            opponent_share=0.5 if opponents else 0,
            **_SETTINGS,
        )
        network = plan.network if config.init else new_network(config.to_dict())
        alone = Cluster()
        alone.rank, alone.ranks = 0, 1  # even under torchrun
        with Hardware(config) as hardware, seeded_globals(0), keeping_evidence():
            learner = Learner(new_algorithm(network, config), plan.material, hardware, alone)
            before = parameters_to_vector(learner.parameters).detach()
            tally = learner.iterate(0.5)
            change = parameters_to_vector(learner.parameters).detach() - before
        signs = torch.from_numpy(np.random.default_rng(0).choice([-1, 1], len(change)))
        moved = {"change": change.norm(), "direction": (change * signs).sum() / change.norm()}
        numbers = summarise(tally) | {name: each.item() for name, each in moved.items()}
        return cls(numbers, " or ".join(code))

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        write_json(folder / NAME, {"durak-rl": __version__, "numbers": self.numbers})

    def check(self, folder: Path) -> None:
        """Refuse a study whose own rehearsal came out otherwise."""
        with located(path := folder / NAME):
            saved = json.loads(path.read_bytes()) if path.exists() else {}
        if saved.get("durak-rl") != __version__:
            warnings.warn(
                f"{folder} was not rehearsed with this release, so a change since then "
                f"in its {self.code} would go unnoticed",
                stacklevel=1,
            )
        elif not all(
            np.isclose(self.numbers[name], then, _ROUNDING, _ROUNDING**2, equal_nan=True)
            for name, then in saved["numbers"].items()
            if name in self.numbers
        ):
            raise ValueError(
                f"{folder} holds runs with an earlier version of this {self.code}: a first "
                "iteration now comes out otherwise; choose another out. Code that draws unseeded "
                f"random numbers does so too; if nothing has changed, delete {path}"
            )
