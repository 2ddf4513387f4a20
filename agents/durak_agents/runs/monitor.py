"""What rank 0 shows of a run: in the progress bar, in the log, and to a user's callback."""

import dataclasses
import json
import re
import time
import warnings
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TypeAlias

from durak_agents.learner.learner import Learner
from durak_agents.learner.tally import Tally
from durak_agents.model.policy import Policy
from durak_agents.runs.log import Log
from durak_agents.runs.pace import pace_of
from durak_agents.runs.plan import Plan
from durak_agents.runs.strength import Strength
from durak_agents.util.progress import Bar

_POINTS = 500  # on each curve, however long the run
_SINKING = 0.25  # the share of stalled games at which a run says so, once it is half done
_SHOWN = re.compile(r"durak_rate/lowest(_|$)")  # the tags in the progress bar
_RATIOS = {  # of two sums in a tally
    "charts/SPS": ("steps", "seconds"),
    "charts/episodic_length": ("moves", "games"),
    "charts/truncated_share": ("truncated", "games"),
    "charts/transfer_rate": ("transferred", "could_transfer"),
}


@dataclasses.dataclass(frozen=True)
class Progress:
    """What a callback gets after each iteration. If it returns False, the run saves and stops.

    It also gets the measurement at step 0, if there is one, when no loss has been logged yet.

    Attributes:
        steps: decisions so far
        seconds: training time so far
        fraction: the share of the budget that is spent
        metrics: the latest value of each logged tag
        updated: the tags that were logged in this iteration
        agent: the greedy policy with the present weights, which go on changing
        log: `log(tag, value)` adds a point to a curve of your own
    """

    steps: int
    seconds: float
    fraction: float
    metrics: dict[str, float]
    updated: frozenset[str]
    agent: Policy
    log: Callable[[str, float], None]


Callback: TypeAlias = Callable[[Progress], Any]


class Monitor:
    def __init__(
        self, learner: Learner, plan: Plan, folder: Path, bar: Bar, seconds: float
    ) -> None:
        self._learner, self._config, self._bar = learner, learner.config, bar
        self._log, self._tally, self._seconds = Log(folder, learner.steps), Tally(), seconds
        self._logged_at, self._measured_steps = -1.0, -1
        self._has_warned = False
        self._latest: dict[str, float] = {}
        self._updated: set[str] = set()
        self._policy = Policy(learner.network, self._config.to_dict(), "policy")
        self._measure_at = seconds + self._config.eval_seconds
        self._strength = Strength(
            self._config, plan.opponents, plan.partners, learner.hardware.threads
        )
        ranks = learner.cluster.ranks
        hardware = f"{learner.hardware}" + (f", on each of {ranks} ranks" if ranks > 1 else "")
        bar.say(f"training in {self._config.out} ({hardware})")
        bar.say("compiling, which takes a minute or two the first time")
        bar.say(pace := pace_of(learner))
        self._log.text(learner.steps, "hardware", f"{hardware}; {pace}")
        self._log.text(learner.steps, "config", json.dumps(self._config.to_dict(), indent=2))

    def report(
        self, tallies: Iterable[Tally], seconds: float, progress: float, stopping: bool
    ) -> None:
        """Take in one iteration, with a tally from each rank."""
        steps, self._updated = self._learner.steps, set()
        for tally in tallies:
            self._tally.add(tally)
        self._tally["seconds"] += seconds - self._seconds
        self._seconds = seconds
        if stopping or progress >= min(self._logged_at + 1 / _POINTS, 1):
            self._log_tally(progress)
        if progress >= 1 or self._measurement_due(stopping):
            started = time.perf_counter()
            self.measure()
            cost = time.perf_counter() - started  # which may take a tenth of the run at most
            self._measure_at = seconds + max(self._config.eval_seconds, 10 * cost)
        rates = [f"{rate:.1%}" for tag, rate in self._latest.items() if _SHOWN.match(tag)]
        note = f", durak rate {' / '.join(rates)} against lowest" if rates else ""
        self._bar.update(progress, f", {steps / 1e6:.1f}M steps{note}")

    def finish(self, progress: float) -> None:
        """Bring the log up to the step at which a callback has ended the run."""
        if self._tally["steps"]:
            self._log_tally(progress)
        if self._measured_steps != self._learner.steps:
            self.measure()

    def progress(self, fraction: float) -> Progress:
        def log(tag: str, value: float) -> None:
            self._record({str(tag): float(value)})

        steps, logged = self._learner.steps, (dict(self._latest), frozenset(self._updated))
        return Progress(steps, self._seconds, fraction, *logged, self._policy, log)

    def _measurement_due(self, stopping: bool) -> bool:
        config, steps = self._config, self._learner.steps
        if not config.eval_steps:
            return self._seconds >= self._measure_at and not stopping
        return steps % config.eval_steps < config.games * config.rollout_steps

    def _log_tally(self, progress: float) -> None:
        tally = self._tally
        charts = {tag: tally[a] / tally[b] for tag, (a, b) in _RATIOS.items() if tally[b]}
        learning_rate, entropy_weight = self._config.schedule(progress)
        charts |= {"charts/learning_rate": learning_rate, "charts/seconds": self._seconds}
        if "entropy" not in self._learner.algorithm.ignores:
            charts["charts/entropy_weight"] = entropy_weight
        self._record(tally.means() | charts)
        is_sinking = progress >= 0.5 and self._latest.get("charts/stalled_share", 0) > _SINKING
        if is_sinking and not self._has_warned:
            self._has_warned = True
            warnings.warn(
                f"this run is sinking: {self._latest['charts/stalled_share']:.0%} of its games "
                "only pass cards back and forth, and it learns little from them; "
                f"raise stall_cost, which is {self._config.stall_cost:g}",
                stacklevel=1,
            )
        self._tally, self._logged_at = Tally(), progress

    def _record(self, values: dict[str, float]) -> None:
        self._log.scalars(self._learner.steps, values)
        self._latest |= values
        self._updated |= values.keys()

    def measure(self) -> None:
        self._measured_steps = self._learner.steps
        self._record(self._strength.measure(self._learner.network))
