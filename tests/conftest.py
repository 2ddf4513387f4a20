import gc
import os
import sys
from unittest.mock import Mock

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    max_examples=40,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
os.environ["MPLBACKEND"] = "agg"
os.environ["OMP_NUM_THREADS"] = "1"  # torch would spin on the core of the other pytest worker
os.environ["OMP_WAIT_POLICY"] = "PASSIVE"  # as it would where a run asks for more threads
gc.set_threshold(100_000)  # each full collection walks all of torch and Numba


@pytest.fixture
def restart(tmp_path):
    """A function after which users' modules are imported afresh, as in a new process."""

    def forget():
        for name, module in list(sys.modules.items()):
            if str(getattr(module, "__dict__", {}).get("__file__")).startswith(str(tmp_path)):
                del sys.modules[name]

    return forget


@pytest.fixture
def here(tmp_path, monkeypatch, restart):
    """An empty working folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield tmp_path
    restart()


@pytest.fixture
def durak(here, capsys):
    """Run the command in this process, and return its status, output and error output."""
    from durak_agents.cli import main

    def run(*words):
        return main(list(map(str, words))), *capsys.readouterr()

    return run


@pytest.fixture
def no_plots(monkeypatch):
    """A league's plots take longer than a small league."""
    for name in "plot_ratings", "plot_cross_table":
        monkeypatch.setattr(f"durak_agents.arena.leagues.League.{name}", lambda _: Mock())


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """A very short run at two players."""
    import durak_agents

    folder = tmp_path_factory.mktemp("trained")
    sizes = {
        "games": 64,
        "steps": 8192,
        "width": 16,
        "move_width": 8,
        "critic_width": 8,
        "eval_deals": 2,
    }
    return durak_agents.train(out=folder, snapshots=4, threads=1, progress=False, **sizes)
