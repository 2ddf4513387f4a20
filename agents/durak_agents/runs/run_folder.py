"""A run's folder: one writer at a time, the latest checkpoint, and a few snapshots."""

import contextlib
import itertools
from collections.abc import Iterator
from pathlib import Path

from durak_agents.model.checkpoint import Checkpoint
from durak_agents.util.folders import LATEST, locked, snapshot_path, snapshots_in
from durak_env.util.files import AnyPath, patiently


@contextlib.contextmanager
def run_folder(out: AnyPath | None, resume: bool) -> Iterator[Path]:
    """Be the one writer of a folder, which must hold a run if and only if that is resumed."""
    if not out or (resume and not Path(out).is_dir()):
        missing = f"there is no run in {out}" if out else "name it with --out"
        raise ValueError(f"cannot resume a run: {missing}")
    with locked(out) as folder:
        if not resume and holds_a_run(folder):
            Checkpoint.load(folder)  # if it cannot be resumed, this names the way back
            raise ValueError(
                f"{folder} already holds a run; go on with --resume, or choose another --out"
            )
        for place in (folder, folder / "snapshots"):
            for draft in place.glob(".*.pt.*.tmp"):  # left by a process killed as it wrote
                patiently(draft.unlink)
        yield folder


def holds_a_run(folder: Path) -> bool:
    """One that failed before its first step does not count."""
    try:
        return bool(snapshots_in(folder) or Checkpoint.load(folder / LATEST).steps)
    except (FileNotFoundError, ValueError):
        return (folder / LATEST).exists()


def drop_snapshots_after(folder: Path, steps: int) -> None:
    """A killed run may have saved one that its last checkpoint does not lead to."""
    for later, path in snapshots_in(folder).items():
        if later > steps:
            patiently(path.unlink)


def save_snapshot(folder: Path, snapshot: Checkpoint) -> None:
    """Add a snapshot. If that makes too many, drop those closest to the one before."""
    path = snapshot_path(folder, snapshot.steps)
    path.parent.mkdir(exist_ok=True)
    snapshot.save(path)
    kept = snapshots_in(folder)
    while len(kept) > snapshot.settings["snapshots"]:
        gaps = itertools.pairwise([0, *(steps for steps in kept if steps != snapshot.steps)])
        patiently(kept.pop(min(gaps, key=lambda gap: gap[1] - gap[0])[1]).unlink)
