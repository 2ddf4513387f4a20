"""Where results go, and what a run's folder holds."""

import itertools
from pathlib import Path

LATEST = "checkpoint.pt"


def snapshot_path(folder: Path, steps: int) -> Path:
    return folder / "snapshots" / f"step-{steps:012}.pt"


def snapshots_in(folder: Path) -> dict[int, Path]:
    """A run's snapshots by their step, oldest first."""
    paths = (path for path in folder.glob("snapshots/step-*.pt") if path.stem[5:].isdecimal())
    return dict(sorted((int(path.stem[5:]), path) for path in paths))


def free_folder(kind: str) -> Path:
    """Make and return the first runs/KIND-N that does not exist."""
    Path("runs").mkdir(exist_ok=True)
    for number in itertools.count(1):
        folder = Path("runs", f"{kind}-{number}")
        try:
            folder.mkdir()
        except FileExistsError:
            continue
        return folder
    raise AssertionError
