import errno
import runpy
import sys

import pytest
from numba.core.caching import IndexDataCacheFile

from durak_env.core import jit

SOURCE = "from durak_env.core.jit import kernel\n@kernel\ndef double(x):\n    return 2 * x\n"


@pytest.fixture
def fresh_kernel(here, monkeypatch):
    """Makes the kernel as a new process would, with a cache in `here`."""
    monkeypatch.setattr(jit, "_cache_folder", lambda _: str(here / "cache"))
    (here / "doubling.py").write_text(SOURCE)
    sys.path.insert(0, str(here))
    __import__("doubling")
    return lambda: runpy.run_path(here / "doubling.py", run_name="doubling")["double"]


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize("kept", [0, 40])
def test_a_truncated_file_is_compiled_again_and_replaced(here, fresh_kernel, suffix, kept):
    fresh_kernel()(1)
    (path,) = here.glob(f"cache/**/*.{suffix}")
    path.write_bytes(path.read_bytes()[:kept])
    for hits in (0, 1):
        double = fresh_kernel()
        assert (double(21), len(double.stats.cache_hits)) == (42, hits)


def test_a_full_disk_leaves_kernels_uncached(here, fresh_kernel, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(IndexDataCacheFile, "_save_data", full)
    assert fresh_kernel()(21) == 42
    assert not list(here.glob("cache/**/*.nb?"))
