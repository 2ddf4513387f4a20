"""A GPU plays, describes and learns as the CPU does. Without one, its code runs in an emulator."""

import copy
import dataclasses

import numpy as np
import pytest
import torch

import durak_agents
from durak_agents import CardNet, TrainConfig
from durak_agents.learner import hardware
from durak_agents.learner.gpu_check import check_gpu
from durak_agents.model.checkpoint import Checkpoint
from durak_agents.model.gpu_kernels import GpuKernels
from durak_agents.model.network import output_of
from durak_env import BatchEnv, Game, Rules
from durak_env.gpu.device import Gpu
from tests.agents.test_cardnet import TABLES, network_for, views_under

pytestmark = pytest.mark.gpu
SMALL = {"games": 32, "width": 16, "move_width": 8, "critic_width": 8, "eval_deals": 0}


class Curious(CardNet):
    reads = ("features", "observation", "history", "hidden")

    def losses(self, seen, output, hidden):
        assert hidden.hands.device == seen.history.device == output.values.device
        return {"stock": (output.values - hidden.stock.amax(1) / 36).square().mean()}


@pytest.fixture(params=["emulated", "cuda"])
def gpu(request, monkeypatch):
    pytest.importorskip("numba_cuda")
    if request.param == "cuda":
        if not torch.cuda.is_available():
            pytest.skip("needs a GPU")
        return Gpu.current()
    from tests import emulator

    monkeypatch.setattr("durak_env.gpu.launch.launch", emulator.launch)
    monkeypatch.setattr(Gpu, "current", lambda: Gpu(torch.device("cpu")))
    monkeypatch.setattr(hardware, "_device", lambda _: torch.device("cpu"))
    return Gpu.current()


def assert_alike(on_cpu, on_gpu):
    for name, array in vars(on_cpu).items():
        np.testing.assert_array_equal(getattr(on_gpu, name).cpu().numpy(), array, name, strict=True)


@pytest.mark.parametrize(
    "options",
    [
        {"rules": [Rules(), TABLES[1], Rules(6, max_bouts=5)], "skip_forced": True, "history": 5},
        {"rules": Rules(3, 52), "starts": [Game(Rules(3, 52), seed=n) for n in range(3)]},
    ],
)
def test_a_batch_plays_the_same_games(gpu, options):
    ours, theirs = (BatchEnv(num_games=70, seed=3, device=d, **options) for d in ("cpu", "cuda"))
    step, other, random, ended = ours.reset(), theirs.reset(), np.random.default_rng(0), 0
    for _ in range(400):
        assert_alike(step, other)
        actions = (step.action_mask * (1 + random.random(step.action_mask.shape))).argmax(1)
        step, other = ours.step(actions), theirs.step(gpu.put(actions, np.int32), out=other)
        ended += step.terminated.sum()
    assert ended > 20
    assert (gpu.get(theirs.state()) == ours.state()).all()
    for view, same in zip(ours.views(), theirs.views(), strict=True):
        assert (view.history, view.hand) == (same.history, same.hand)


def test_a_batch_goes_on_from_a_game_refuses_bad_actions_and_is_copied(gpu):
    game = Game(seed=1)
    game.play(game.view(game.to_move).legal_moves()[0])
    env = BatchEnv(num_games=4, seed=0, history=2, device="cuda")
    step = env.reset(options={"game": game})
    assert env.views()[3].history == game.history
    legal = step.action_mask.argmax(1)
    with pytest.raises(ValueError, match="game 2: action ids run"):
        env.step([*legal[:2].tolist(), 10**6, -1])
    with pytest.raises(ValueError, match="integer action ids"):
        env.step(legal.float())
    with pytest.raises(ValueError, match="earlier step"):
        env.step(legal, out=BatchEnv(num_games=4, history=2).reset())
    assert (copy.deepcopy(env).step(legal).history == env.step(legal).history).all()
    loss = (step.observation * torch.ones(1, device=gpu.place, requires_grad=True)).sum()
    env.step(env.views().action_mask().argmax(1), out=step)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()
    assert torch.from_dlpack(step.observation).data_ptr() == step.observation.data_ptr()


def test_rollouts_are_the_cpus_at_every_kind_of_table_and_with_every_input(gpu):
    network = Curious(durak_agents.Shape(52, 8, 1, 8, 2, 8, 2, 32))
    config = TrainConfig(rules=[dataclasses.replace(each, deck_size=52) for each in TABLES])
    check_gpu(gpu, gpu, network, config)


def test_a_gpu_that_plays_otherwise_stops_the_run_before_it_learns(gpu, here, monkeypatch):
    each = Gpu.each

    def faulty(self, step, count, *arguments):
        each(self, step, count - (step.__name__ == "describe_hidden"), *arguments)

    monkeypatch.setattr(Gpu, "each", faulty)
    with pytest.raises(RuntimeError, match="disagree on a rollout's features"):
        durak_agents.train(device="cuda", steps=1, out="run", **SMALL)
    assert Checkpoint.load(here / "run").steps == 0


@pytest.mark.parametrize(("rules", "card_width"), [(TABLES[1], 32), (TABLES[2], 64)])
def test_the_network_with_its_kernels_is_cardnet_and_has_its_gradient(gpu, rules, card_width):
    network = network_for(52, 2, card_width)
    network.trunk.relations[0] *= -1  # the kernels follow an ablation
    seen, results = network.inputs(views_under(rules)), []
    for place, kernels in (torch.device("cpu"), None), (gpu.place, GpuKernels(gpu)):
        with torch.autocast(place.type, torch.bfloat16, enabled=bool(kernels)):
            output = output_of(network.to(place), seen.to(place), kernels)
        weights = [each for name, each in network.named_parameters() if "all_seeing" not in name]
        gradients = torch.autograd.grad(output.logits.square().sum() + output.values.sum(), weights)
        results.append([each.cpu() for each in (output.logits, output.values, *gradients)])
    errors = [((a - b).norm() / a.norm()).item() for a, b in zip(*results, strict=True)]
    assert max(errors[:2]) < 0.02
    assert max(errors) < 0.1


def test_the_kernels_keep_a_nan(gpu):
    seen = network_for(36).inputs(views_under(Rules(), turns=2)).to(gpu.place)
    rows = torch.full((len(seen), 32), torch.nan, dtype=torch.bfloat16, device=gpu.place)
    assert GpuKernels(gpu).spread(rows, seen).isnan().all()


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({}, "fast path: the games and CardNet are on the GPU\n"),
        ({"network": Curious, "algorithm": "mmd", "keep_by": "chance"}, "the games and Curious"),
        ({"starts": [Game(seed=0)]}, "GPU, but each step waits for the starts"),
        ({"snapshot_share": 0.5}, "slow path: CardNet is on the GPU, but the games are on the CPU"),
    ],
)
def test_a_run_says_where_it_is_and_moves_between_the_devices(
    gpu, here, capsys, monkeypatch, settings, said
):
    monkeypatch.setattr("durak_agents.learner.gpu_check._STEPS", 6)  # it has its own tests
    run = durak_agents.train(device="cuda", steps=1024, out="run", **SMALL | settings)
    assert said in capsys.readouterr().err
    assert run.agent.config.optimizer == "muon"
    for steps, device in (2048, "cpu"), (4096, "cuda"):
        run = durak_agents.train(resume=True, out="run", steps=steps, device=device, **settings)
    assert run.steps == 4096
    assert np.isfinite(run.metrics["losses/policy_loss"][1]).all()
    assert len(run.metrics["charts/episodic_length"][1]) > 1


def test_without_the_extra_the_games_stay_on_the_cpu_and_the_run_says_so(
    gpu, here, capsys, monkeypatch
):
    monkeypatch.setattr(hardware, "has_extra", lambda: False)
    monkeypatch.delattr(Gpu, "each")
    assert durak_agents.train(device="cuda", steps=512, **SMALL).steps == 512
    assert 'pip install "durak-rl[gpu]"' in capsys.readouterr().err
