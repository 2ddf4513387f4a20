import shutil
import subprocess

import pytest

from tests.helpers import ROOT


@pytest.fixture
def make(here, monkeypatch):
    """Runs make in a folder of its own."""
    for name in ("MAKEFLAGS", "ARGS", "TORCH_INDEX"):  # of a make that runs these tests
        monkeypatch.delenv(name, raising=False)
    for name in ("Makefile", "pyproject.toml", "constraints.txt"):
        shutil.copy(ROOT / name, here)
    return lambda *words: subprocess.run(["make", *words], capture_output=True, text=True)


def program(path, script):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)


def test_an_old_python_is_refused_before_anything_is_made(make, here):
    program(here / "old", '[ "$1" = --version ] && echo Python 3.9.2')
    result = make("train", "PYTHON=./old")
    assert result.returncode
    assert "Python 3.9.2" in result.stderr
    assert "make train PYTHON=python3.13" in result.stderr
    assert not (here / ".venv").exists()


def test_torch_comes_from_its_index_and_pytest_gets_the_arguments(make, here):
    for name in ("python", "pip", "pytest"):
        program(here / ".venv/bin" / name, 'echo "$*" >> calls; ! echo "$*" | grep -q no-index')
    assert make("test", "ARGS=-k teams", "TORCH_INDEX=mirror").returncode == 0
    *_, torch, project, tests = (here / "calls").read_text().splitlines()
    assert torch.endswith("--no-deps --index-url mirror torch")
    assert project.endswith("--editable .[test]")
    assert tests == "-k teams"
