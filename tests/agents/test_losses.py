"""The algorithms' losses and the optimisers, against values worked by hand."""

import dataclasses
from math import log

import pytest
import torch

from durak_agents import PPO, Decisions, Output, TrainConfig, Turns
from durak_agents.algorithms.imitation import Imitation
from durak_agents.algorithms.mmd import MMD
from durak_agents.learner.hardware import Hardware
from durak_agents.learner.optimizer import Optimizer

CONFIG = TrainConfig(clip=0.2, value_weight=2, entropy=0.1, final_entropy=0.1)
# Two turns. The first move of two was played, and its probability has risen from 0.5 to 0.8. The
# last of three was played, and its probability has risen from 0.25 to 0.5.
NEW, OLD = [0.8, 0.2, 0.25, 0.25, 0.5], [0.5, 0.5, 0.5, 0.25, 0.25]
BATCH = Turns(
    Decisions(torch.tensor([2, 3]), torch.arange(5)),
    None,
    policy=torch.tensor(OLD),
    choices=torch.tensor([0, 2]),
    values=torch.zeros(2),
    advantages=torch.tensor([1.0, -0.5]),
    returns=torch.tensor([1.0, -1.0]),
)
POLICY_LOSS = -(1.2 * 1 + 2 * -0.5) / 2  # a gain is clipped, and a loss is not
VALUE_LOSS = (0.5**2 + 1**2) / 4
ENTROPY = -sum(p * log(p) for p in NEW) / 2


def loss_of(algorithm, batch=BATCH):
    output = Output(torch.tensor(NEW).log().add(3).requires_grad_(), torch.tensor([0.5, 0.0]))
    loss, measures = algorithm.loss(batch, output)
    (gradient,) = torch.autograd.grad(loss, output.logits)
    return loss.item(), {name: each.item() for name, each in measures.items()}, gradient.tolist()


def test_ppo():
    loss, measures, _ = loss_of(PPO(None, CONFIG))
    assert loss == pytest.approx(POLICY_LOSS + 2 * VALUE_LOSS - 0.1 * ENTROPY)
    assert measures == pytest.approx(
        {
            "policy_loss": POLICY_LOSS,
            "value_loss": VALUE_LOSS,
            "entropy": ENTROPY,
            "approx_kl": (0.6 - log(1.6) + 1 - log(2)) / 2,
            "clipfrac": 1,
        },
        abs=1e-6,
    )


@pytest.mark.parametrize("kind", [PPO, MMD])
def test_a_turn_with_a_weight_counts_as_that_many_turns(kind):
    logits, values = torch.tensor(NEW).log(), torch.tensor([0.5, 0.0])
    weighted, rows = dataclasses.replace(BATCH, weights=torch.tensor([0.5, 1.5])), [0, 1, 1, 1]
    repeated = Output(dataclasses.replace(BATCH, policy=logits)[rows].policy, values[rows])
    algorithm = kind(None, CONFIG)
    one, other = (algorithm.prepare([each], None)[0] for each in (weighted, BATCH[rows]))
    assert algorithm.loss(one, Output(logits, values))[0].item() == pytest.approx(
        algorithm.loss(other, repeated)[0].item()
    )


def test_a_clipped_turn_gives_no_gradient():
    gradient = loss_of(PPO(None, CONFIG.replace(entropy=0, final_entropy=0)))[2]
    assert gradient == pytest.approx([0, 0, -0.125, -0.125, 0.25], abs=1e-6)


def test_ppo_scales_advantages_without_centring_them():
    (scaled,) = PPO(None, CONFIG).prepare([BATCH], None)
    assert scaled.advantages.tolist() == pytest.approx([1 / 0.625**0.5, -0.5 / 0.625**0.5])


def test_mmd_adds_the_divergence_from_the_whole_old_policy():
    divergence = sum(p * log(p / q) for p, q in zip(NEW, OLD, strict=True)) / 2
    loss, measures, _ = loss_of(MMD(None, CONFIG, kl=3))
    assert measures["kl"] == pytest.approx(divergence, abs=1e-6)
    assert loss == pytest.approx(loss_of(PPO(None, CONFIG))[0] + 3 * divergence)


def test_imitation():
    recorded = dataclasses.replace(BATCH, policy=torch.tensor([1.0, 0, 0, 0, 1]))
    loss, measures, _ = loss_of(Imitation(None, CONFIG), recorded)
    assert loss == pytest.approx(-(log(0.8) + log(0.5)) / 2 + 2 * VALUE_LOSS)
    soft = -sum(old * log(new) for old, new in zip(OLD, NEW, strict=True)) / 2
    assert loss_of(Imitation(None, CONFIG))[0] == pytest.approx(soft + 2 * VALUE_LOSS)
    assert measures["accuracy"] == 1


def first_step(gradients, kind):
    parameters = [torch.zeros_like(each, requires_grad=True) for each in gradients]
    for parameter, gradient in zip(parameters, gradients, strict=True):
        parameter.grad = gradient
    with Hardware(TrainConfig(precision="fp32", threads=2)) as hardware:
        Optimizer(parameters, kind, hardware).step(0.01)
    return [-each.detach() for each in parameters]


def test_adams_first_step_is_the_learning_rate_along_each_sign():
    (step,) = first_step([torch.tensor([[3.0, -0.1], [0.2, -5.0]])], "adam")
    assert step.flatten().tolist() == pytest.approx([0.01, -0.01, 0.01, -0.01])


def test_muon_evens_out_the_singular_values_of_matrices_alone():
    def pushed(value):
        for _ in range(3):
            value = 3.4445 * value - 4.775 * value**3 + 2.0315 * value**5
        return value

    tall = torch.tensor([[0.0, 0.7], [-2.4, 0.0], [0.0, 0.0], [0.0, 0.0]])  # its norm is 2.5
    matrix, vector = first_step([tall, torch.tensor([4.0, -0.5])], "muon")
    size = 0.01 * 0.2 * 4**0.5
    expected = [0, size * pushed(0.28), -size * pushed(0.96), 0, 0, 0, 0, 0]
    assert matrix.flatten().tolist() == pytest.approx(expected, abs=1e-7)
    assert vector.tolist() == pytest.approx([0.01, -0.01])


def test_shampoo_divides_each_singular_value_by_its_square():
    wide = torch.tensor([[0.0, 2.0, 0.0], [-4.0, 0.0, 0.0]])
    (matrix,) = first_step([wide], "shampoo")
    size = 0.01 * 0.2 / 10 * (6 / 5) ** 0.5  # a tenth at first, and with a mean square of 1
    assert matrix.flatten().tolist() == pytest.approx([0, 2 * size, 0, -size, 0, 0], rel=0.01)


@pytest.mark.parametrize("kind", ["shampoo", "muon", "adam"])
def test_a_matrix_whose_gradient_stops_comes_to_rest(kind):
    matrix, places = torch.zeros(8, 8, requires_grad=True), []
    gradients = torch.randn(20, 8, 8, generator=torch.Generator().manual_seed(0)) / 100
    with Hardware(TrainConfig(precision="fp32", threads=1)) as hardware:
        optimizer = Optimizer([matrix], kind, hardware)
        for matrix.grad in [*gradients, *torch.zeros(600, 8, 8)]:
            optimizer.step(0.005)
            places.append(matrix.detach().clone())
    assert torch.allclose(places[300], places[-1], atol=1e-4)
    assert 0 < places[-1].abs().max() < 1
