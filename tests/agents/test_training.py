import contextlib
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import torch

import durak_agents
from durak_agents.learner.cluster import Cluster
from durak_agents.model.checkpoint import Checkpoint
from durak_agents.util.folders import snapshots_in
from durak_env import Game, Record, Rules
from tests.helpers import DATA, ROOT, SMALL

MIXED = [DATA / "config-v1.toml", "--games", 256, "--threads", 2, "--checkpoint-steps", 4096]


@contextlib.contextmanager
def training(*words, **variables):
    command = [sys.executable, ROOT / "train.py", *map(str, words)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=os.environ | variables, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_for_steps(folder, steps, process):
    while process.poll() is None:
        with contextlib.suppress(ValueError, OSError):
            if Checkpoint.load(folder).steps >= steps:
                return
        time.sleep(0.1)
    pytest.fail(process.stderr.read())


def same_weights(one, other):
    first, second = Checkpoint.load(one).weights, Checkpoint.load(other).weights
    return all(torch.equal(first[name], second[name]) for name in first)


def test_it_learns_to_beat_lowest(here):
    run = durak_agents.train(steps=300_000, games=256, threads=1, eval_deals=0, progress=False)
    assert durak_agents.match(run.agent, "lowest", deals=500).ci95[1] < 0.5


def test_the_log_has_every_curve_and_the_config(trained):
    losses = "policy_loss", "value_loss", "entropy", "approx_kl", "clipfrac", "explained_variance"
    charts = "SPS", "episodic_length", "transfer_rate", "truncated_share"
    tags = [f"losses/{name}" for name in losses] + [f"charts/{name}" for name in charts]
    for tag in [*tags, "durak_rate/random", "durak_rate/lowest", "durak_rate/ppo-v1"]:
        assert trained.metrics[tag][0][-1] == trained.steps
    assert 0 < trained.metrics["charts/transfer_rate"][1].mean() < 1
    assert b'"gae_lambda"' in next(trained.folder.glob("events.*")).read_bytes()


def test_a_killed_run_resumes_to_the_weights_of_an_unbroken_one(durak, here):
    budget = ["--steps", 4096 * 16]
    with training(*MIXED, *budget, "--out", "broken") as process:
        wait_for_steps(here / "broken", 4096 * 4, process)
    assert Checkpoint.load(here / "broken").steps < 4096 * 16
    assert durak("train", "--resume", "--out", "broken")[0] == 0
    assert durak("train", *MIXED, *budget, "--out", "whole")[0] == 0
    assert same_weights(here / "broken", here / "whole")
    assert snapshots_in(here / "broken").keys() == snapshots_in(here / "whole").keys()


def test_another_seed_gives_other_weights(here):
    runs = [durak_agents.train(steps=1, seed=seed, **SMALL) for seed in (0, 0, 1)]
    assert same_weights(runs[0].folder, runs[1].folder)
    assert not same_weights(runs[0].folder, runs[2].folder)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_saves_and_exits_and_a_second_writer_is_refused(durak, here, number):
    with training(*MIXED, "--minutes", 5, "--out", "run") as process:
        wait_for_steps(here / "run", 1, process)
        assert "another process" in durak("train", "--resume", "--out", "run")[2]
        process.send_signal(number)
        out, err = process.communicate(timeout=60)
    assert (process.returncode, "Traceback" in err) == (128 + number, False)
    assert f"{Checkpoint.load(here / 'run').steps:,} steps" in out
    assert "train --resume --out run" in out


def test_a_run_is_not_overwritten_or_reshaped(durak, trained):
    before = (trained.folder / "checkpoint.pt").read_bytes()
    assert "already holds a run" in durak("train", "--out", trained.folder)[2]
    assert "cannot change" in durak("train", "--out", trained.folder, "--resume", "--width", 9)[2]
    assert "spent its budget" in durak("train", "--out", trained.folder, "--resume")[2]
    assert "no run in nowhere" in durak("train", "--out", "nowhere", "--resume")[2]
    assert (trained.folder / "checkpoint.pt").read_bytes() == before


def test_snapshots_stay_bounded_when_a_run_is_extended(here):
    durak_agents.train(out="run", steps=8192, snapshots=3, **SMALL)
    run = durak_agents.train(out="run", steps=30_000, resume=True, progress=False)
    assert len(snapshots_in(run.folder)) == 3
    assert max(snapshots_in(run.folder)) == run.steps


def test_the_last_good_checkpoint_survives_a_loss_that_is_not_finite(durak, here, monkeypatch):
    run = durak_agents.train(out="run", steps=1024, **SMALL)
    monkeypatch.setattr(torch.Tensor, "square", lambda tensor: tensor * torch.nan)
    status, _, err = durak("train", "--resume", "--out", "run", "--steps", 4096)
    assert (status, "NaN" in err, "last good checkpoint" in err) == (2, True, True)
    assert Checkpoint.load(run.folder).steps == 1024


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
@pytest.mark.parametrize("file", ["checkpoint.pt", "run.json", "events.out.tfevents"])
def test_a_full_disk_names_the_file_and_says_how_to_go_on(durak, here, monkeypatch, file):
    def opened(path, mode="r", *more, **options):
        is_full = file in path.name and mode in ("wb", "ab")
        return usual(Path("/dev/full") if is_full else path, mode, *more, **options)

    durak_agents.train(out="run", steps=1024, **SMALL)
    words, usual = ("train", "--resume", "--out", "run", "--steps", 2048), Path.open
    with monkeypatch.context() as full:
        full.setattr(Path, "open", opened)
        status, _, err = durak(*words)
    assert (status, f"run/{file}" in err, "--resume once there is room" in err) == (2, True, True)
    assert (durak(*words)[0], Checkpoint.load(here / "run").steps) == (0, 2048)


def test_a_single_game_against_opponents_trains(here):
    tiny = SMALL | {
        "snapshots": 0,
        "games": 1,
        "rollout_steps": 1,
        "opponents": "random",
        "opponent_share": 1,
    }
    assert durak_agents.train(steps=60, rules=Rules(players=6), **tiny).steps == 60


def test_init_starts_from_trained_weights(here, trained):
    with pytest.warns(UserWarning, match="width stays 16"):
        run = durak_agents.train(init=trained.folder, steps=1, learning_rate=1e-9, **SMALL)
    for name, weight in run.agent.network.state_dict().items():
        assert torch.allclose(weight, trained.agent.network.state_dict()[name], atol=1e-6)
    assert run.agent.config.schedule(0) == (1e-9, 0.03)  # as named, and as for fine-tuning


@pytest.mark.parametrize("deck_size", [36, 52])
def test_init_adds_features_and_a_critic_to_an_old_network_which_plays_as_before(here, deck_size):
    views = [view for view, _ in Record.load(DATA / "record-v1.json").decisions()]
    grown = durak_agents.train(
        init="ppo-v1",
        rules=[{}, {"deck_size": deck_size}],
        **{"critic_width": 8, "learning_rate": 1e-9},
        **{"steps": 1, "games": 8, "eval_deals": 0, "progress": False},
    ).agent
    assert (grown.network.shape.features, grown.has_critic) == (2, True)
    before = durak_agents.load("ppo-v1").evaluate(views)
    assert np.column_stack(grown.evaluate(views)) == pytest.approx(
        np.column_stack(before), abs=1e-4
    )


def test_a_folder_in_place_of_a_recipe_names_the_flag_that_is_missing(durak, here):
    status, _, err = durak("train", "--resume", ".")
    assert (status, "--out" in err) == (2, True)


def test_a_critic_of_another_width_keeps_the_guess_at_the_rivals_cards(here):
    quick = {"steps": 1, "games": 8, "eval_deals": 0, "progress": False}
    narrow = durak_agents.train(init="ppo-v2", critic_width=8, learning_rate=1e-9, **quick).agent
    view = Game(seed=0, leader=0).view(0)
    before = durak_agents.load("ppo-v2").rival_odds(view)
    assert narrow.rival_odds(view) == pytest.approx(before, rel=1e-3)


def test_a_network_of_ones_own_trains_and_loads_when_named(here):
    (here / "mine.py").write_text(
        "import torch\n"
        "class Net(torch.nn.Linear):\n"
        "    def __init__(self, inputs, actions): super().__init__(inputs, actions + 1)\n"
        "    def forward(self, observation, mask):\n"
        "        out = super().forward(observation)\n"
        "        return out[:, 1:], out[:, 0]\n"
    )
    agent, metrics = durak_agents.train(out="run", network="mine:Net", steps=2048, **SMALL)
    assert len(metrics["losses/entropy"][1]) == 2
    with pytest.raises(ValueError, match="network=mine:Net"):
        durak_agents.load("run")
    one, other = (
        durak_agents.match(a, "lowest", deals=20) for a in (agent, "run,network=mine:Net")
    )
    assert (one.outcomes == other.outcomes).all()
    tuned = durak_agents.train(init="run,network=mine:Net", steps=1, **SMALL)
    assert Checkpoint.load(tuned.folder).settings["network"] == "mine:Net"


def test_cuda_without_a_gpu_is_a_clear_error(durak, here, monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 0)
    status, _, err = durak("train", "--device", "cuda")
    assert (status, "finds no GPU" in err, (here / "runs").exists()) == (2, True, False)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_cuda_trains_and_resumes_on_the_cpu(here):
    durak_agents.train(DATA / "config-v1.toml", out="run", device="cuda", eval_deals=4)
    assert durak_agents.train(out="run", resume=True, device="cpu", steps=8192).steps == 8192


def loopback():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = str(probe.getsockname()[1])
    device = "lo" if sys.platform == "linux" else "lo0"
    return {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": port, "GLOO_SOCKET_IFNAME": device}


def test_two_ranks_under_torchrun(here):
    (here / "ranks.py").write_text(
        "import os, sys, torch, durak_agents\n"
        "from durak_agents.learner import hardware\n"
        "hardware.has_bf16 = lambda _: os.environ['RANK'] == '1'\n"  # unlike machines
        "run = durak_agents.train(sys.argv[1], out='run')\n"
        "torch.save(run.agent.network.state_dict(), os.environ['RANK'] + '.pt')\n"
    )
    variables = loopback()
    launch = [sys.executable, "-m", "torch.distributed.run", "--nnodes=1", "--nproc-per-node=2"]
    launch += ["--master-addr=127.0.0.1", "--local-addr=127.0.0.1"]
    launch += [f"--master-port={variables['MASTER_PORT']}", "ranks.py", DATA / "config-v1.toml"]
    subprocess.run(launch, env=os.environ | variables, check=True, timeout=240)

    saved = Checkpoint.load(here / "run")
    for rank in (0, 1):
        weights = torch.load(f"{rank}.pt")
        assert all(torch.equal(weights[name], saved.weights[name]) for name in weights)
    (first,), (second,) = saved.training["source"]["actors"]
    assert first["games"]["stream"]["content"][0] != second["games"]["stream"]["content"][0]
    assert len(list((here / "run").glob("events.*"))) == 1


def test_when_a_rank_dies_the_other_exits_and_one_process_resumes(durak, here):
    words, cluster = [*MIXED, "--minutes", 5, "--out", "run"], loopback() | {"WORLD_SIZE": "2"}
    with training(*words, RANK="0", **cluster) as survivor:
        with training(*words, RANK="1", **cluster):
            wait_for_steps(here / "run", 1, survivor)
        _, err = survivor.communicate(timeout=60)
    assert (survivor.returncode, "lost contact" in err, "Traceback" in err) == (1, True, False)
    steps = Checkpoint.load(here / "run").steps
    assert durak("train", "--resume", "--out", "run", "--steps", steps + 1)[0] == 0
    assert Checkpoint.load(here / "run").steps == steps + 4096


def test_a_users_opponent_is_named_again_to_resume_and_its_fault_is_saved(durak, here):
    (here / "mine.py").write_text(
        "class First:\n    def act(self, view): return view.legal_moves()[0]\n"
        "class Cheat:\n    def act(self, view): return 'show'\n"
    )
    small = SMALL | {"games": 4, "eval_deals": 2, "opponent_share": 1}
    run = durak_agents.train(out="run", steps=64, opponents="mine:First", **small)
    assert "durak_rate/mine-First" in run.metrics
    words = "train", "--resume", "--out", "run", "--steps", 128
    assert "name it again with --opponents mine:First" in durak(*words)[2]
    status, _, err = durak(*words, "--opponents", "./mine.py:Cheat")
    assert (status, "last good checkpoint" in err) == (2, True)
    assert len(list(here.glob("agent-error-*.json"))) == 1


def test_one_network_trains_on_several_decks_and_goes_on_with_another(here):
    tables = [{"deck_size": [24, 52]}, {"players": 4, "teams": True}]
    run = durak_agents.train(rules=tables, steps=2048, **SMALL | {"eval_deals": 1})
    assert {tag for tag in run.metrics if "lowest" in tag or "ppo" in tag} == {
        f"durak_rate/lowest_{table}_cards"
        for table in ("2_players_24", "2_players_52", "4_players_in_teams_36")
    }
    assert " lowest --players 4 --teams\n" in run.advice()  # the commonest of its rules
    view = Game(Rules(deck_size=24), seed=0, leader=0).view(0)
    narrower = durak_agents.train(
        init=run.folder, deck_size=24, steps=1, learning_rate=1e-9, **SMALL
    )
    expected = pytest.approx(run.agent.policy(view), rel=1e-4)  # weights are rounded by the layer
    assert durak_agents.load(narrower.folder).policy(view) == expected


@pytest.mark.parametrize("harm", [Path.unlink, lambda path: path.write_bytes(b"cut")])
def test_a_lost_checkpoint_names_the_way_back(durak, here, trained, harm):
    shutil.copytree(trained.folder, "run")
    harm(here / "run/checkpoint.pt")
    newest = f"run/snapshots/step-{trained.steps:012}.pt"
    for words in (
        ["train", "--out", "run"],
        ["train", "--resume", "--out", "run"],
        ["match", "run", "random"],
    ):
        assert f"{newest}, plays as it is; to resume from that, copy it to run/" in durak(*words)[2]
    shutil.copy(newest, "run/checkpoint.pt")
    assert durak_agents.train(out="run", resume=True, steps=9000, eval_deals=0).steps == 9216


def test_a_run_that_cannot_fit_in_memory_is_refused_at_once(durak, here):
    status, _, err = durak(
        "train",
        "--width",
        8192,
        "--depth",
        64,
        "--games",
        2**18,
        "--keep",
        1,
        "--rollout-steps",
        64,
    )
    assert (status, "memory" in err, (here / "runs").exists()) == (2, True, False)


def test_ranks_on_the_cpu_never_ask_for_nccl(monkeypatch):
    backends = []
    monkeypatch.setenv("WORLD_SIZE", "2")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr("torch.distributed.init_process_group", lambda b, **_: backends.append(b))
    Cluster().__enter__()
    assert backends == ["gloo"]


def test_the_manifest_keeps_a_users_words_readable(here):
    durak_agents.train(out="бот", steps=1, **SMALL)
    assert '"out": "бот"' in (here / "бот/run.json").read_text("utf-8")


def test_a_run_whose_games_go_nowhere_says_so(here):
    position = (DATA / "position-v1.toml").read_text()
    Path("stalled.toml").write_text(position.replace("bouts_played = 12", "bouts_played = 120"))
    with pytest.warns(UserWarning, match=r"this run is sinking.*raise stall_cost, which is 0\.001"):
        run = durak_agents.train(starts="stalled.toml", steps=1, **SMALL)
    assert json.loads((run.folder / "run.json").read_text())["settings"]["stall_cost"] == 1e-3
