import errno
import importlib
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numba.core.codegen import JITCPUCodegen

from durak_env.core import cache

START = """import enum, typing
import numpy as np
from numba import int64
from numba.extending import intrinsic
from durak_env.core.jit import kernel
"""
DOUBLE = "@kernel\ndef f(x): return 2 * x"
INTRINSIC = "@intrinsic\ndef g(_): return int64(), lambda c, *_: c.get_constant(int64, N)"


@pytest.fixture
def fresh(here, monkeypatch):
    """Writes modules and imports the last one, as a new process would, with a cache in `here`."""
    monkeypatch.setattr(cache, "FOLDER", here / "cache")
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    sys.path.insert(0, str(here))

    def load(**sources):
        for name, source in sources.items():
            (here / f"{name}.py").write_text(f"{START}{source}\n")
            sys.modules.pop(name, None)
        importlib.invalidate_caches()
        return importlib.import_module(name)

    return load


@pytest.mark.parametrize(
    ("inner", "imports", "result"),
    [
        ("@kernel\ndef g(): return {}", "from inner import g", "g()"),
        ("@kernel\ndef g(): return {}", "import inner", "inner.g()"),
        ("N = {}", "import inner", "inner.N"),
        ("N = (0, {})", "from inner import N", "N[1]"),
        ("N = np.zeros(2000, int); N[1000] = {}", "import inner", "inner.N[1000]"),
        ("class N(enum.IntEnum): A = {}", "from inner import N", "N.A.value"),
        ("@kernel\ndef g(x={}): return x", "import inner", "inner.g()"),
        ("g = (lambda n: kernel(lambda: n))({})", "import inner", "inner.g()"),
        ("N = {}\n" + INTRINSIC, "import inner", "inner.g()"),
    ],
)
def test_an_edit_reaches_the_kernels_that_use_it(fresh, inner, imports, result):
    outer = f"{imports}\n@kernel\ndef f(): return {result}"
    for number, hits in [(1, 0), (2, 0), (1, 1)]:
        f = fresh(inner=inner.format(number), outer=outer).f
        assert (f(), len(f.stats.cache_hits)) == (number, hits)


def test_a_named_tuple_whose_fields_trade_places_is_another_type(fresh):
    for fields in ("a: int; b: int", "b: int; a: int"):
        inner = f"class Pair(typing.NamedTuple): {fields}"
        outer = fresh(inner=inner, outer="import inner\n@kernel\ndef f(pair): return pair.a")
        assert outer.f(outer.inner.Pair(a=1, b=2)) == 1


def test_an_edit_beside_a_kernel_compiles_nothing(fresh):
    fresh(outer=DOUBLE).f(1)
    f = fresh(outer=f"# A comment\nUNUSED = 3\ndef plain(): pass\n{DOUBLE}").f
    assert (f(21), len(f.stats.cache_hits)) == (42, 1)


def test_a_constant_patched_in_one_process_does_not_reach_the_next(fresh):
    source = "N = 1\n@kernel\ndef g(): return N\n@kernel\ndef f(): return g()"
    outer = fresh(outer=source)
    outer.N = 2
    assert outer.g() == 2
    outer.N = 1
    outer.f()
    assert fresh(outer=source).f() == 1


@pytest.mark.parametrize(
    "damage",
    [
        lambda own, other: b"",
        lambda own, other: own[:-40],
        lambda own, other: own[:900] + bytes([own[900] ^ 1]) + own[901:],
        lambda own, other: other,
    ],
)
def test_a_damaged_file_is_compiled_again_and_replaced(here, fresh, damage):
    f = fresh(outer=DOUBLE).f
    f(np.int8(1)), f(1.5)
    files = {path: path.read_bytes() for path in here.glob("cache/*")}
    for path, other in zip(files, reversed(files), strict=True):
        path.write_bytes(damage(files[path], files[other]))
    for hits in (0, 2):
        f = fresh(outer=DOUBLE).f
        assert (f(np.int8(21)), f(0.25), len(f.stats.cache_hits)) == (42, 0.5, hits)


def test_unlike_processors_share_no_file(here, fresh, monkeypatch):
    for features in ("+avx2", "-avx2"):
        monkeypatch.setattr(JITCPUCodegen, "magic_tuple", lambda _, f=features: ("x86", "zen", f))
        fresh(outer=DOUBLE).f(1)
    assert len(list(here.glob("cache/*"))) == 2


def test_a_full_disk_leaves_kernels_uncached(here, fresh, monkeypatch):
    def full(path, _):
        path.touch()
        raise OSError(errno.ENOSPC, "No space left on device")

    f = fresh(outer=DOUBLE).f
    monkeypatch.setattr(Path, "write_bytes", full)
    assert f(21) == 42
    assert not list(here.glob("cache/*"))


def test_kernels_run_without_a_writable_cache(here, fresh):
    (here / "cache").touch()
    assert fresh(outer=DOUBLE).f(21) == 42


@pytest.mark.parametrize(
    ("setup", "cause"),
    [
        ("os.environ['NUMBA_DISABLE_JIT'] = '1'", "unset NUMBA_DISABLE_JIT"),
        ("import numba; del numba.core.compiler.CompileResult._rebuild", "lacks `_rebuild`"),
    ],
)
def test_a_numba_that_will_not_do_is_named(setup, cause):
    command = [sys.executable, "-c", f"import os; {setup}; from durak_env import Game"]
    error = subprocess.run(command, capture_output=True, text=True).stderr
    assert cause in error.splitlines()[-1]
