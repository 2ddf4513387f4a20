"""What rank 0 shows and keeps of a run: the progress bar, the log and the measured strength."""

import json
import re
import time
from collections.abc import Iterable

from durak_agents.arena.lineup import Entrant
from durak_agents.arena.matches import match
from durak_agents.learning.config import TrainConfig
from durak_agents.learning.learner import Learner
from durak_agents.learning.tally import Tally
from durak_agents.model.policy import Policy
from durak_agents.training.log import Log, summarise
from durak_agents.util.progress import Bar
from durak_env.notation.rules import Rules
from durak_env.util.seeds import stream

_POINTS = 500  # on each curve, however long the run


class Monitor:
    def __init__(
        self, learner: Learner, opponents: Iterable[Entrant], log: Log, bar: Bar, seconds: float
    ) -> None:
        self._learner, self._config, self._log, self._bar = learner, learner.config, log, bar
        self._tally, self._seconds = Tally(), seconds
        self._logged_at, self._strength = 0.0, ""
        self._measure_at = seconds + self._config.eval_seconds
        yardsticks = map(Entrant.of, ("random", "lowest"))
        self._opponents = {
            re.sub(r"[\W_]+", "-", each.name): each for each in (*yardsticks, *opponents)
        }
        ranks = learner.cluster.ranks
        hardware = f"{learner.hardware}" + (f", on each of {ranks} ranks" if ranks > 1 else "")
        bar.say(f"training in {self._config.out} ({hardware})")
        bar.say("compiling, which takes half a minute the first time")
        log.text(learner.steps, "hardware", hardware)
        log.text(learner.steps, "config", json.dumps(self._config.to_dict(), indent=2))

    def report(
        self, tallies: Iterable[Tally], seconds: float, progress: float, stopping: bool
    ) -> None:
        """Take in one iteration, with a tally from each rank."""
        steps, last = self._learner.steps, stopping or progress >= 1
        for tally in tallies:
            self._tally.add(tally)
        self._tally["seconds"] += seconds - self._seconds
        self._seconds = seconds
        if last or progress >= self._logged_at + 1 / _POINTS:
            learning_rate, entropy_weight = self._config.schedule(progress)
            schedule = {
                "charts/learning_rate": learning_rate,
                "charts/entropy_weight": entropy_weight,
            }
            self._log.scalars(
                steps, summarise(self._tally) | schedule | {"charts/seconds": seconds}
            )
            self._tally, self._logged_at = Tally(), progress
        if progress >= 1 or (seconds >= self._measure_at and not last):
            started = time.perf_counter()
            self.measure()
            cost = time.perf_counter() - started  # which may take a tenth of the run at most
            self._measure_at = seconds + max(self._config.eval_seconds, 10 * cost)
        self._bar.update(progress, f", {steps / 1e6:.1f}M steps{self._strength}")

    def measure(self) -> None:
        """Log the durak rates, on deals that neither training nor a user's match will meet."""
        config, network = self._config, self._learner.network
        if not config.eval_deals:
            return
        policy, tables = Policy(network, config, "policy"), main_tables(config)
        seed, rates = stream(config.seed, "evaluation"), {}
        for rules in tables:
            suffix = f"_{rules.players}_players" if len(tables) > 1 else ""
            for name, opponent in self._opponents.items():
                result = match(
                    policy,
                    opponent,
                    rules=rules,
                    deals=config.eval_deals if opponent.quick else -(-config.eval_deals // 10),
                    seed=seed,
                    workers=self._learner.hardware.threads,
                )
                rates[f"durak_rate/{name}{suffix}"] = result.durak_rate
        self._log.scalars(self._learner.steps, rates)
        shown = " / ".join(
            f"{rate:.1%}" for tag, rate in rates.items() if re.match(r"durak_rate/lowest(_|$)", tag)
        )
        self._strength = f", durak rate {shown} against lowest"


def main_tables(config: TrainConfig) -> list[Rules]:
    """For each number of players in a run, the rules that it trains on most."""
    heaviest: dict[int, Rules] = {}
    for rules in sorted(config.tables, key=lambda rules: -config.tables[rules]):
        heaviest.setdefault(rules.players, rules)
    return [heaviest[players] for players in sorted(heaviest)]
