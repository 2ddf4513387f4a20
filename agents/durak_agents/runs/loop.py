"""The loop around `Learner.iterate`: the clock, signals, snapshots and checkpoints."""

import contextlib
import dataclasses
import os
import signal
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from durak_agents.learner.cluster import Cluster
from durak_agents.learner.hardware import Hardware
from durak_agents.learner.learner import Learner
from durak_agents.model.checkpoint import Checkpoint
from durak_agents.runs.history import History, method_of
from durak_agents.runs.ingredients import new_algorithm
from durak_agents.runs.monitor import Callback, Monitor
from durak_agents.runs.plan import Plan
from durak_agents.runs.run_folder import drop_snapshots_after, save_snapshot
from durak_agents.util.blame import blaming
from durak_agents.util.folders import LATEST
from durak_agents.util.progress import Bar
from durak_agents.util.reports import write_json


class Loop:
    """Every rank runs one, and all stop together. Only rank 0 has the folder."""

    def __init__(self, plan: Plan, path: Path, hardware: Hardware, cluster: Cluster) -> None:
        self.config, self.folder = plan.config.replace(out=path), path if cluster.leads else None
        self.plan, self.history, self.stopped_early = plan, plan.history, False
        steps, self.seconds = (plan.saved.steps, plan.saved.seconds) if plan.saved else (0, 0.0)
        algorithm = new_algorithm(plan.network, self.config)
        self.learner = Learner(algorithm, plan.material, hardware, cluster, steps)
        if plan.saved and plan.saved.training:
            self.learner.load_state_dict(plan.saved.training)
        self._method = method_of(self.learner)
        self.history.begin_stage(self.learner, self.seconds)

    @property
    def progress(self) -> float:
        if self.config.steps:
            return min(self.learner.steps / self.config.steps, 1)
        return min(self.seconds / (60 * self.config.minutes), 1)

    def run(self, show: bool, callback: Callback | None = None) -> signal.Signals | None:
        """Train to the end of the budget, or until the callback or a signal, which is returned."""
        learner = self.learner
        with Bar("training", show) as bar, _caught_signals() as caught:
            if self.progress >= 1:
                bar.say(f"{self.config.out} has spent its budget; more minutes or steps extend it")
                is_edited = self.history.fingerprints != History.of(self.plan.saved).fingerprints
                if is_edited and self.history.trusted_edits:  # they need not be trusted twice
                    self._save()
                return None
            self._save()
            monitor = None
            if self.folder:
                drop_snapshots_after(self.folder, learner.steps)
                monitor = Monitor(learner, self.plan, self.folder, bar, self.seconds)
            learner.warm_up()
            if not self._agreed_stop(caught) and not learner.steps:
                if monitor:
                    monitor.measure()
                if callback and (self.config.eval_deals or self.config.eval_exact):
                    self._consult(callback, monitor)

            started, stop = time.perf_counter() - self.seconds, self._agreed_stop(caught)
            while self.progress < 1 and not stop and not self.stopped_early:
                steps, progress = learner.steps, self.progress
                tallies = learner.cluster.gather(learner.iterate(progress))
                self.seconds = learner.cluster.gather(time.perf_counter() - started)[0]
                stop = self._agreed_stop(caught)
                self._keep_files(steps, progress, last=bool(stop) or self.progress >= 1)
                if monitor:
                    monitor.report(tallies, self.seconds, self.progress, stopping=bool(stop))
                if callback:
                    self._consult(callback, monitor)
        return stop if self.progress < 1 else None

    def _consult(self, callback: Callback, monitor: Monitor | None) -> None:
        """Rank 0 asks the callback. If it says so, or fails, all ranks save and stop."""
        going = False
        try:
            with blaming(f"the callback {getattr(callback, '__name__', callback)}"):
                answer = callback(monitor.progress(self.progress)) if monitor else None
            going = answer is None or bool(answer)
        finally:
            if not all(self.learner.cluster.gather(going)):
                self.stopped_early = self.progress < 1
                self._save()
        if monitor and self.stopped_early:
            monitor.finish(self.progress)

    def _agreed_stop(self, caught: list[signal.Signals]) -> signal.Signals | None:
        """A signal that any rank has caught."""
        return next((each[0] for each in self.learner.cluster.gather(list(caught)) if each), None)

    def _keep_files(self, steps_before: int, progress_before: float, last: bool) -> None:
        snapshots, period = self.config.snapshots, self.config.checkpoint_steps
        snapshot_due = int(self.progress * snapshots) > int(progress_before * snapshots)
        if snapshot_due:
            self.learner.source.add_snapshot()
            if self.folder:
                save_snapshot(self.folder, self._checkpoint(None))
        if last or snapshot_due or self.learner.steps // period > steps_before // period:
            self._save()

    def _save(self) -> None:
        self.history.count_cost(self.learner, self.seconds)
        training = self.learner.state_dict() | {"history": dataclasses.asdict(self.history)}
        if self.folder:
            self._checkpoint(training).save(self.folder / LATEST)
            summary = self._method | self.history.summary()
            write_json(self.folder / "run.json", summary, default=repr)  # for an option's object

    def _checkpoint(self, training: dict[str, Any] | None) -> Checkpoint:
        network, steps = self.learner.network, self.learner.steps
        return Checkpoint.of(network, self.config.to_dict(), steps, self.seconds, training)


@contextlib.contextmanager
def _caught_signals() -> Iterator[list[signal.Signals]]:
    """Note Ctrl-C and SIGTERM in a list, so that the run can stop between two iterations."""
    caught: list[signal.Signals] = []
    times: list[float] = []

    def note(number: int, _frame: object) -> None:
        caught.append(signal.Signals(number))
        times.append(time.monotonic())
        if len(caught) == 1:
            os.write(2, b"\nsaving after this iteration; Ctrl-C again quits without saving\n")
        elif times[-1] - times[0] > 1:  # torchrun repeats a signal at once
            raise KeyboardInterrupt("stopped; --resume goes on from the last checkpoint")

    with contextlib.ExitStack() as undo:
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                undo.callback(signal.signal, number, signal.signal(number, note))
        yield caught
