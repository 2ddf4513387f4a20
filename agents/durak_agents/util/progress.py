"""A progress bar on standard error, or a line now and then where that is not a terminal."""

import time
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

from durak_env.util.text import printable


class Bar:
    def __init__(self, title: str, shown: bool = True) -> None:
        self._console = Console(
            stderr=True, quiet=not shown, markup=False, highlight=False, emoji=False
        )
        self._live = shown and self._console.is_terminal
        text = TextColumn("{task.description}", markup=False)
        self._bar = Progress(
            BarColumn(bar_width=16), text, console=self._console, transient=True, auto_refresh=False
        )
        self._task = self._bar.add_task(printable(title), total=1)
        self._title, self._drawn, self._part = title, 0.0, (0, 1)
        self._first: tuple[float, float] | None = None

    def __enter__(self) -> Self:
        if self._live:
            self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._live:
            self._bar.stop()

    def part(self, index: int, parts: int) -> "Bar":
        """This bar, for the task that fills one of its equal parts."""
        self._part = index, parts
        return self

    def say(self, line: str) -> None:
        self._console.print(printable(line), soft_wrap=True)

    def update(self, done: float, note: str = "") -> None:
        """`done` runs from 0 to 1."""
        now, done = time.monotonic(), (self._part[0] + done) / self._part[1]
        if self._first is None:  # the pace is taken from here on, so compiling does not count
            self._first, self._drawn = (now, done), now
        started, done_before = self._first
        if now - self._drawn < (0.2 if self._live else 10) or done <= done_before:
            return
        self._drawn = now
        left = int((now - started) * max(1 - done, 0) / (done - done_before))
        line = f"{self._title} {min(done, 1):.0%}, {left // 60}:{left % 60:02} left{note}"
        if self._live:
            self._bar.update(self._task, completed=done, description=printable(line), refresh=True)
        else:
            self.say(line)
