"""A run's TensorBoard log: writing it and reading it back."""

import os
import shutil
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter
from torch.utils.tensorboard.summary import text

from durak_env.core.jit import Array
from durak_env.util.files import naming


class Log:
    """Writes in the caller's thread, unlike SummaryWriter, so a full disk is an ordinary error."""

    def __init__(self, folder: Path, steps: int) -> None:
        self._path = folder / f"events.out.tfevents.{time.time():.6f}.{os.getpid()}"
        self._write(0, file_version="brain.Event:2")
        # Hides what a killed run logged after its last checkpoint.
        self._write(steps and steps + 1, session_log=SessionLog(status=SessionLog.START))

    def scalars(self, steps: int, values: Mapping[str, float]) -> None:
        entries = [Summary.Value(tag=tag, simple_value=value) for tag, value in values.items()]
        self._write(steps, summary=Summary(value=entries))

    def text(self, steps: int, tag: str, content: str) -> None:
        """Logged as a code block, so that TensorBoard shows it as it is."""
        self._write(steps, summary=text(tag, "".join(f"    {s}\n" for s in content.splitlines())))

    def _write(self, steps: int, **content: Any) -> None:
        event = Event(wall_time=time.time(), step=steps, **content)
        with naming(self._path), self._path.open("ab") as file:
            RecordWriter(file).write(event.SerializeToString())


def read_curves(folder: Path) -> dict[str, tuple[Array, Array]]:
    """Each scalar tag's steps and values."""
    with tempfile.TemporaryDirectory() as copy:  # TensorBoard opens only paths that are UTF-8
        for path in folder.glob("*tfevents*"):
            shutil.copyfile(path, Path(copy, path.name))
        events = EventAccumulator(copy, size_guidance={"scalars": 0}).Reload()
    points = {tag: events.Scalars(tag) for tag in events.Tags()["scalars"]}
    return {
        tag: (np.array([point.step for point in each]), np.array([point.value for point in each]))
        for tag, each in points.items()
    }
