"""How many threads and games a run takes by default."""

import pytest
import torch

from durak_agents import TrainConfig
from durak_agents.learner import hardware
from durak_agents.learner.hardware import Hardware
from durak_agents.runs.plan import Request, make_plan


@pytest.fixture(autouse=True)
def sixteen_cores(monkeypatch):
    monkeypatch.setattr("joblib.cpu_count", lambda: 16)
    monkeypatch.delenv("OMP_NUM_THREADS")


@pytest.mark.parametrize(
    ("settings", "workers", "torchs"),
    [({"games": 128}, 1, 1), ({"games": 4096}, 16, 1), ({"games": 256, "threads": 8}, 2, 4)],
)
def test_torchs_own_threads_take_spare_cores_only_if_threads_is_named(settings, workers, torchs):
    with Hardware(TrainConfig(**settings)) as found:
        assert found.map(lambda _: torch.get_num_threads(), range(workers)) == [torchs] * workers
        assert (found.workers, found.cores) == (workers, workers * torchs)


@pytest.mark.parametrize(("asked", "threads"), [("3", 3), ("2,1", 2), ("64", 16), ("", 16)])
def test_omp_num_threads_is_the_default(monkeypatch, asked, threads):
    monkeypatch.setenv("OMP_NUM_THREADS", asked)
    assert (found := Hardware(TrainConfig(games=4096))).threads == threads
    assert ("OMP_NUM_THREADS" in str(found)) == (threads < 16)
    assert Hardware(TrainConfig(threads=5)).threads == 5


def test_an_omp_num_threads_that_is_no_number_is_refused(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "all")
    with pytest.raises(ValueError, match="OMP_NUM_THREADS should be a whole number"):
        Hardware(TrainConfig())


@pytest.mark.parametrize(
    ("named", "threads", "games"),
    [
        ({}, [8], 1024),
        ({}, [16], 4096),
        ({}, [16, 16], 8192),
        ({}, [128], 16_384),
        ({"threads": 2}, [16], 1024),
        ({"games": 64}, [16], 64),
        ({"steps": 2_000_000}, [16], 1024),
        ({"steps": 16_000_000}, [16], 2000),
        ({"device": "cuda"}, [16], 32_768),
        ({"device": "cuda"}, [1, 1], 65_536),
        ({"device": "cuda", "steps": 2_000_000}, [16], 1024),
    ],
)
def test_the_games_grow_with_the_hardware_but_leave_enough_updates(
    monkeypatch, named, threads, games
):
    monkeypatch.setattr(hardware, "has_extra", lambda: True)
    assert make_plan(Request(named), None, threads).config.games == games
    assert make_plan(Request(named, in_study=True), None, threads).config.games == named.get(
        "games", 1024
    )
