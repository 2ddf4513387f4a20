"""What a run leaves behind."""

import dataclasses
import functools
import shlex
import signal
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from durak_agents.model.policy import Policy
from durak_agents.runs.ingredients import users_own
from durak_agents.runs.log import read_curves
from durak_agents.util.folders import LATEST
from durak_agents.util.options import split
from durak_env.core.jit import Array
from durak_env.notation.mixes import commonest
from durak_env.notation.rules import as_flags
from durak_env.util.checks import known_keys
from durak_env.util.text import printable

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclasses.dataclass(frozen=True)
class Run:
    """What `train` returns. It also unpacks as `agent, metrics`.

    Attributes:
        agent: the trained policy
        folder: where its checkpoints and its log are
        steps: decisions in all, also from before a resume
        seconds: training time in all
        stopped_by: the signal that ended it, if one did
        stopped_early: whether the callback ended it
        trusted_edits: the files that changed while it went on, with `trust_edits`
    """

    agent: Policy
    folder: Path
    steps: int
    seconds: float
    stopped_by: signal.Signals | None
    stopped_early: bool = False
    trusted_edits: tuple[str, ...] = ()

    @functools.cached_property
    def metrics(self) -> dict[str, tuple[Array, Array]]:
        """Each TensorBoard tag's steps and values."""
        return read_curves(self.folder)

    def raise_if_stopped(self) -> None:
        """Pass on the signal that ended the run, for a caller that had more to do."""
        if self.stopped_by == signal.SIGINT:
            raise KeyboardInterrupt(f"saved; go on with --resume --out {self.folder}")
        if self.stopped_by:
            raise SystemExit(128 + self.stopped_by)

    def plot(self, tag: str = "durak_rate/lowest") -> "Figure":
        """One curve of the run.

        Args:
            tag: a curve of the log, such as "losses/entropy"
        """
        from durak_agents.arena.plots import Curve, plot_curves

        known_keys([tag], self.metrics, "tag")
        return plot_curves({"": Curve(*self.metrics[tag])}, tag, str(self.folder))

    def advice(self, durak: str = "durak", tensorboard: str = "tensorboard") -> str:
        """Where the bot is, and what to type next.

        Args:
            durak: how to type that command
            tensorboard: likewise
        """
        config, folder = self.agent.config, shlex.quote(str(self.folder))
        lines = [f"{self.steps:,} steps in {self.seconds:.0f} s; the bot is {self.folder / LATEST}"]
        for tag, (steps, rates) in self.metrics.items():
            if tag.startswith("durak_rate/"):
                opponent = tag.removeprefix("durak_rate/").replace("_", ", ", 1).replace("_", " ")
                first = f" ({rates[0]:.1%} at step 0)" if steps[0] == 0 < steps[-1] else ""
                lines.append(f"  latest durak rate against {opponent}: {rates[-1]:.1%}{first}")
        if self.trusted_edits:
            lines.append(f"  trusted edits: {', '.join(self.trusted_edits)}")
        if self.stopped_by:
            own = users_own(config.replace(init=None))
            again = "".join(f" --{name} {shlex.join(specs)}" for name, specs in own.items())
            lines.append(f"go on:       {durak} train --resume --out {folder}{again}")
        network = split(config.network or "")[0]
        spec = folder + (f",network={shlex.quote(network)}" if network else "")
        flags = "".join(f" {each}" for each in as_flags(commonest(config.tables)))
        lines.append(f"measure it:  {durak} match {spec} lowest{flags}")
        lines.append(f"its curves:  {tensorboard} --logdir {folder}")
        return printable("\n".join(lines))

    def __iter__(self) -> Iterator[Any]:
        return iter((self.agent, self.metrics))
