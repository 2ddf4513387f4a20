"""Where results go, and what a run's folder holds."""

import contextlib
import errno
import warnings
from collections.abc import Iterator
from pathlib import Path

from durak_env.util.files import AnyPath, user_path
from durak_env.util.text import printable

LATEST = "checkpoint.pt"
_NO_LOCKS = (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP, 524)  # the last is Linux's ENOTSUPP


@contextlib.contextmanager
def locked(out: AnyPath) -> Iterator[Path]:
    """Make the folder, and be its one writer. The system frees the lock if the process dies."""
    import filelock  # which an install that only plays may lack

    folder = user_path(out)
    folder.mkdir(parents=True, exist_ok=True)
    # A soft lock would outlive a killed job, and block its resumption.
    lock = filelock.FileLock(folder / ".lock", blocking=False, fallback_to_soft=False)
    with contextlib.ExitStack() as held:
        try:
            held.enter_context(lock)
        except filelock.Timeout:
            raise ValueError(f"another process is writing to {out}") from None
        except OSError as error:
            if error.errno not in _NO_LOCKS:
                raise
            advice = "is on a mount without locks, so let no other process write to it"
            warnings.warn(f"{printable(out)} {advice}", stacklevel=3)
        yield folder


def snapshot_path(folder: Path, steps: int) -> Path:
    return folder / "snapshots" / f"step-{steps:012}.pt"


def snapshots_in(folder: Path) -> dict[int, Path]:
    """A run's snapshots by their step, oldest first."""
    paths = (path for path in folder.glob("snapshots/step-*.pt") if path.stem[5:].isdecimal())
    return dict(sorted((int(path.stem[5:]), path) for path in paths))


def free_folder(kind: str) -> Path:
    """Make and return the first runs/KIND-N that does not exist."""
    Path("runs").mkdir(exist_ok=True)
    number = 1
    while True:
        with contextlib.suppress(FileExistsError):
            (folder := Path("runs", f"{kind}-{number}")).mkdir()
            return folder
        number += 1
