"""A .npz file that is larger than memory: written in pieces, and read through memory maps."""

import struct
import zipfile
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from durak_env.util.files import AnyPath, user_path, writing
from durak_env.util.memory import memory_left

_PADDING_FIELD = 0xD935  # the id of a zip entry's extra field, which readers skip


class Pieces(NamedTuple):
    """An array that comes some rows at a time."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    rows: Iterable[NDArray[Any]]


def save_in_pieces(path: AnyPath, arrays: Mapping[str, Pieces]) -> Mapping[str, NDArray[Any]]:
    """Write what `np.savez` would, and return the arrays as maps of the file."""
    offsets = {}
    with writing(path) as file, zipfile.ZipFile(file, "w") as archive:
        for name, (shape, dtype, rows) in arrays.items():
            entry = _aligned(f"{name}.npy", file.tell())
            with archive.open(entry, "w", force_zip64=True) as member:
                header = {"descr": dtype.str, "fortran_order": False, "shape": shape}
                np.lib.format.write_array_header_1_0(member, header)
                offsets[name] = file.tell()
                for piece in rows:
                    member.write(piece.data)
    target = user_path(path)
    # A system may refuse a writable map that it could not hold in memory.
    mode: Any = "c" if target.stat().st_size < memory_left() else "r"
    try:
        return {
            name: np.memmap(target, dtype, mode, offsets[name], shape)
            for name, (shape, dtype, _) in arrays.items()
        }
    except OSError:  # under a limit on addresses: this reads an array only when asked for it
        return np.load(target)


def _aligned(name: str, offset: int) -> zipfile.ZipInfo:
    """An entry at `offset`, padded so that its array is aligned, as compiled code assumes."""
    entry = zipfile.ZipInfo(name)
    entry.CRC, entry.extra = 0, struct.pack("<HH", _PADDING_FIELD, 0)
    gap = -(offset + len(entry.FileHeader(zip64=True))) % 64
    entry.extra = struct.pack("<HH", _PADDING_FIELD, gap) + bytes(gap)
    return entry
