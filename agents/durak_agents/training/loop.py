"""The loop around `Learner.iterate`: the clock, signals, snapshots and checkpoints."""

import contextlib
import signal
import threading
import time
from collections.abc import Iterator
from typing import Any

from durak_agents.ppo.checkpoint import Checkpoint
from durak_agents.ppo.learner import Learner
from durak_agents.ppo.log import Log
from durak_agents.ppo.run_folder import RunFolder
from durak_agents.progress import Bar
from durak_agents.training.monitor import Monitor


class Loop:
    """Every rank runs one, and all stop together. Only rank 0 has the folder."""

    def __init__(self, learner: Learner, folder: RunFolder | None, seconds: float) -> None:
        self.learner, self.config = learner, learner.config
        self.folder, self.seconds = folder, seconds

    @property
    def progress(self) -> float:
        if self.config.steps:
            return min(self.learner.steps / self.config.steps, 1)
        return min(self.seconds / (60 * self.config.minutes), 1)

    def run(self, show: bool) -> signal.Signals | None:
        """Train to the end of the budget, or until a signal, which is then returned."""
        learner = self.learner
        with Bar("training", show) as bar, _caught_signals() as caught:
            if self.progress >= 1:
                bar.say("this run has spent its budget; raise --minutes or --steps to go on")
                return None
            self._save()
            log = self.folder and Log(self.folder.path, learner.steps)
            monitor = log and Monitor(learner, log, bar, self.seconds)
            learner.warm_up()
            if monitor and not learner.steps:
                monitor.measure()

            started = time.perf_counter() - self.seconds
            while self.progress < 1:
                steps, progress = learner.steps, self.progress
                report = learner.iterate(progress), time.perf_counter() - started, caught[:1]
                tallies, clocks, signals = zip(*learner.cluster.gather(report), strict=True)
                self.seconds = clocks[0]
                stop = next((each[0] for each in signals if each), None)
                self._keep_files(steps, progress, last=bool(stop) or self.progress >= 1)
                if monitor:
                    monitor.report(tallies, self.seconds, self.progress, stopping=bool(stop))
                if stop and self.progress < 1:
                    return stop
        return None

    def _keep_files(self, steps_before: int, progress_before: float, last: bool) -> None:
        snapshots, period = self.config.snapshots, self.config.checkpoint_steps
        if int(self.progress * snapshots) > int(progress_before * snapshots):
            self.learner.remember()
            if self.folder:
                self.folder.save_snapshot(self._checkpoint(None))
        if last or self.learner.steps // period > steps_before // period:
            self._save()

    def _save(self) -> None:
        training = self.learner.state_dict()
        if self.folder:
            self.folder.save(self._checkpoint(training))

    def _checkpoint(self, training: dict[str, Any] | None) -> Checkpoint:
        learner = self.learner
        return Checkpoint(self.config, learner.weights(), learner.steps, self.seconds, training)


@contextlib.contextmanager
def _caught_signals() -> Iterator[list[signal.Signals]]:
    """Note Ctrl-C and SIGTERM in a list, so that the run can stop between two iterations."""
    caught: list[signal.Signals] = []

    def note(number: int, _frame: object) -> None:
        caught.append(signal.Signals(number))

    with contextlib.ExitStack() as undo:
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                undo.callback(signal.signal, number, signal.signal(number, note))
        yield caught
