"""What plays, searches and learns is the network that the user made, whatever they did to it."""

import contextlib
import copy
import weakref

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn.modules import module as all_modules
from torch.nn.utils import parametrize

from durak_agents import CardNet, MoveScorer, Policy, Shape, load, match, train
from durak_agents.model.compiled.network import compile_if_possible, kept_compiled
from durak_agents.model.network import build
from durak_agents.model.policy import with_frozen_weights
from durak_agents.model.scorer import AllSeeing
from durak_env import Rules
from tests.agents.test_cardnet import network_for, views_under

pytestmark = pytest.mark.compiled


class Negated(nn.Linear):
    def forward(self, inputs):
        return -super().forward(inputs)


class Doubling(nn.Module):
    def forward(self, weight):
        return 2 * weight


class Tanh(torch.overrides.TorchFunctionMode):
    def __torch_function__(self, function, types, args=(), kwargs=None):
        return (torch.tanh if function is torch.Tensor.relu else function)(*args, **kwargs or {})


def negated_input(layer, inputs):
    return (-inputs[0],) if type(layer) is nn.Linear else None


def negated_output(layer, inputs, output):
    return -output if isinstance(output, torch.Tensor) else None


def transposed(weight):
    weight.data = weight.data.T


def tanh_forward(layer, inputs):
    return nn.functional.linear(inputs, layer.weight, layer.bias).tanh()


OF_WEIGHTS = {
    "in place": lambda net, _: net.value.weight.detach()[0, 5:].neg_(),
    "a part through data": lambda net, _: net.value.weight.data[0, 5:].neg_(),
    "a part through NumPy": lambda net, _: net.value.weight.detach().numpy()[0, 5:].fill(0),
    "new data": lambda net, _: setattr(net.value.weight, "data", -net.value.weight.data),
    "a new parameter": lambda net, _: setattr(net.value, "bias", nn.Parameter(torch.ones(1))),
    "a layer of the same kind": lambda net, _: setattr(net, "value", nn.Linear(40, 1)),
    "a shared layer": lambda net, _: net.trunk.layers.__setitem__(1, net.trunk.layers[0]),
}
OF_CODE = {
    "a subclass": lambda net, _: setattr(net, "value", Negated(40, 1)),
    "another module": lambda net, _: net.trunk.blocks.__setitem__(0, nn.Identity()),
    "another class": lambda net, _: setattr(net.value, "__class__", Negated),
    "no bias": lambda net, _: setattr(net.trunk.card, "bias", None),
    "fewer layers": lambda net, _: [net.trunk.blocks.pop(1), net.trunk.layers.pop(1)],
    "a transposed view": lambda net, _: transposed(net.trunk.blocks[0].weight),
    "a buffer": lambda net, _: net.trunk.relations.data[1:].zero_(),
    "a pre-hook": lambda net, _: net.value.register_forward_pre_hook(negated_input),
    "a hook on the trunk": lambda net, _: net.trunk.register_forward_hook(negated_output),
    "a hook on the cards": lambda net, _: net.trunk.layers[0].register_forward_hook(
        lambda _, __, output: (output[0], -output[1])
    ),
    "a global hook": lambda _, __: all_modules.register_module_forward_hook(negated_output),
    "a global pre-hook": lambda _, __: all_modules.register_module_forward_pre_hook(negated_input),
    "an object's forward": lambda net, _: setattr(net.trunk.blocks[0], "forward", torch.neg),
    "a layer's class": lambda _, patch: patch.setattr(nn.Linear, "forward", tanh_forward),
    "the network's class": lambda _, patch: patch.setattr(CardNet, "forward", MoveScorer.forward),
    "torch's function": lambda _, patch: patch.setattr(torch.Tensor, "relu", torch.Tensor.tanh),
    "a mode": lambda _, __: Tanh(),
    "a parametrization": lambda net, _: parametrize.register_parametrization(
        net.value, "weight", Doubling()
    ),
}


@pytest.fixture(scope="module")
def views():
    return views_under(Rules(), turns=13)


def in_torch(network, views):
    """Each view's highest probability, and its value."""
    seen = network.inputs(views)
    with torch.no_grad():
        output = network(seen)
    return np.c_[seen.by_decision(output.logits).softmax(0).amax(0), output.values]


def as_played(policy, views):
    probabilities, values = policy.evaluate(views)
    return np.c_[probabilities.max(1), values]


@pytest.mark.parametrize("change", OF_WEIGHTS | OF_CODE)
def test_a_changed_network_is_the_one_that_plays(change, views, monkeypatch):
    policy = Policy.of(network := network_for(36))
    before = as_played(policy, views)
    made = (OF_WEIGHTS | OF_CODE)[change](network, monkeypatch)
    with made if hasattr(made, "__exit__") else contextlib.nullcontext():
        exact = in_torch(network, views)
        assert before != pytest.approx(exact, abs=0.004)
        for agent in policy, with_frozen_weights(policy), copy.deepcopy(policy):
            assert as_played(agent, views) == pytest.approx(exact, abs=0.002)
        assert (compile_if_possible(network) is None) == (change in OF_CODE)


def test_a_match_plays_the_network_as_it_is_now():
    edited = load("ppo")
    assert match(edited, "lowest", deals=10).durak_rate < 0.5
    edited.network.score.register_forward_pre_hook(negated_input)
    assert match(edited, "lowest", deals=10).durak_rate > 0.5


def test_a_network_of_another_dtype_plays_in_it(views):
    policy = Policy.of(network := network_for(36))
    before = as_played(policy, views)
    network.double()
    assert kept_compiled(network) is None
    assert as_played(policy, views) == pytest.approx(before, abs=0.005)


@pytest.mark.parametrize(
    "change",
    [
        lambda net, _: net.mix.register_full_backward_hook(print),
        lambda net, _: net.mix.register_full_backward_pre_hook(print),
        lambda _, __: all_modules.register_module_full_backward_hook(print),
        lambda net, _: net.all_seeing.correction.register_forward_hook(negated_output),
        lambda net, _: setattr(net, "critic", lambda output, hidden: output.values),
        lambda _, patch: patch.setattr(MoveScorer, "critic", lambda _, output, __: output.values),
        lambda _, patch: patch.setattr(AllSeeing, "forward", lambda _, trunk, __: trunk[:, 0]),
    ],
)
def test_a_changed_gradient_or_critic_is_trained_in_torch(change, monkeypatch):
    monkeypatch.setattr(all_modules, "_global_is_full_backward_hook", None)  # it is never reset
    network = network_for(36)
    assert compile_if_possible(network)
    with change(network, monkeypatch) or contextlib.nullcontext():
        assert compile_if_possible(network) is None


def test_the_kernels_are_kept_while_nothing_changes_and_return_once_a_hook_has_gone():
    network = network_for(36)
    kept_compiled(copy.deepcopy(network))
    assert kept_compiled(network) is kept_compiled(network) is not None
    with network.score.register_forward_hook(negated_output):
        assert kept_compiled(network) is None
    assert kept_compiled(network)
    with torch.inference_mode():
        assert kept_compiled(copy.deepcopy(network))
    alive = weakref.ref(network)
    del network
    assert alive() is None


@pytest.mark.parametrize("layer", ["mix", "trunk.blocks.0"])
def test_the_flat_network_calls_its_layers_hooks(layer, views):
    network = build(MoveScorer, Shape(36, 8, 1, 8))
    nn.init.ones_(network.score.weight)
    before = in_torch(network, views)
    network.get_submodule(layer).register_forward_hook(negated_output)
    assert in_torch(network, views) != pytest.approx(before, abs=1e-4)


@pytest.mark.parametrize(
    "ablate",
    [
        lambda net: net.trunk.relations.zero_(),
        lambda net: net.score.register_forward_pre_hook(negated_input),
        lambda net: setattr(net, "mix", nn.Identity()),
    ],
)
def test_an_ablation_that_a_checkpoint_would_lose_is_refused(here, ablate):
    policy = load("ppo")
    policy.network.score.register_forward_hook(lambda *_: None)  # as one that only looks
    policy.save("watched.pt")
    ablate(policy.network)
    for keep in (lambda: policy.save("ablated.pt")), (lambda: train(init=policy, steps=1)):
        with pytest.raises(ValueError, match=r"only its weights|do not fit"):
            keep()
    assert [path.name for path in here.iterdir()] == ["watched.pt"]
