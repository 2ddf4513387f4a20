"""A researcher's own network: the kernels that it keeps, its options, and padded cards."""

import functools
import shutil
import warnings

import numpy as np
import pytest
import torch
from torch import nn

import durak_agents
from durak_agents import PPO, CardNet, MoveScorer, Policy, Shape, TrainConfig, load, train
from durak_agents.learner.late_starts import TrainingGames
from durak_agents.learner.rollout import Actor
from durak_agents.model.compiled.network import compile_if_possible, why_in_torch
from durak_agents.model.network import build, output_of
from durak_env import Rules
from tests.agents.test_cardnet import errors_of, views_under
from tests.agents.test_guard import as_played, in_torch, negated_output
from tests.helpers import ROOT

SMALL = {"games": 16, "steps": 256, "width": 16, "move_width": 8, "critic_width": 8}
SMALL |= {"eval_deals": 0, "snapshots": 0}
SHAPE = Shape(36, 40, 2, 24, critic_width=12, card_width=32)


class Headed(CardNet):
    def __init__(self, shape, scale=1):
        super().__init__(shape)
        self.head, self.scale, self.table = nn.Linear(shape.width, 1), scale, np.zeros(3)

    def forward(self, seen):
        output = super().forward(seen)
        output.values = output.values + self.scale * self.head(output.extra["trunk"])[:, 0]
        output.logits = output.logits + self.scale * seen.actions.cos()
        return output


class Judged(CardNet):
    reads = ("features", "hidden")

    def critic(self, output, hidden):
        return hidden.hands[:, 1].sum(1).float()


class Blinded(CardNet):
    def forward(self, seen):
        seen.cards = seen.cards * 0.5
        return super().forward(seen)


class Tapped(CardNet):
    def forward(self, seen):
        with self.trunk.register_forward_hook(negated_output):
            return super().forward(seen)


class Flattened(CardNet):
    def forward(self, seen):
        return MoveScorer.forward(self, seen)


class Deeper(CardNet):
    def __init__(self, shape):
        super().__init__(shape)
        self.mix = nn.Sequential(self.mix, nn.Tanh())


class Taught(CardNet):
    def __init__(self, shape):
        super().__init__(shape)
        self.teacher = CardNet(shape)

    def forward(self, seen):
        output = super().forward(seen)
        output.values = output.values - self.teacher(seen).values
        return output


def made(kind):
    network, random = build(kind, SHAPE), torch.Generator().manual_seed(0)
    for weights in network.parameters():
        weights.data += 0.05 * torch.randn(weights.shape, generator=random)
    return network


@pytest.mark.parametrize(
    ("kind", "reason"),
    [
        (Headed, ""),
        (Judged, ""),
        (Taught, ""),
        (Blinded, "does not call super"),
        (Tapped, "does not call super"),
        (Flattened, "does not call super"),
        (Deeper, "its mix is a Sequential"),
        (MoveScorer, "not a CardNet"),
    ],
)
def test_a_subclass_plays_as_it_is_written_and_keeps_the_kernels_where_it_can(kind, reason):
    network, views = made(kind), views_under(Rules(), turns=13)
    assert reason in why_in_torch(network) if reason else not why_in_torch(network)
    exact = in_torch(network, views)
    for _ in range(2):
        assert as_played(Policy.of(network), views) == pytest.approx(exact, abs=0.004)


def test_the_gradient_reaches_the_kernels_through_a_head():
    network = made(Headed)
    seen, kernels = network.inputs(views_under(Rules())), compile_if_possible(network)
    weights = network.head.weight, network.trunk.card.weight, network.trunk.situation.weight
    losses = (output_of(network, seen, each).values.square().sum() for each in (None, kernels))
    assert max(errors_of(*(torch.autograd.grad(loss, weights) for loss in losses))) < 0.04
    assert kernels.was_used


@pytest.mark.parametrize("kind", [Headed, Judged])
def test_a_rollout_has_the_subclasss_own_values(kind):
    network, games = made(kind), TrainingGames([Rules()] * 8, 0, np.zeros(8))
    actor = Actor(PPO(network, TrainConfig(keep=1)), games)
    turns = actor.collect(compile_if_possible(network), 6, 0)[0]
    with torch.no_grad():
        assert torch.allclose(
            turns.values, network.critic(network(turns.seen), turns.hidden), atol=0.01
        )


@pytest.mark.parametrize(
    ("network", "said"),
    [
        (None, "fast path: CardNet runs as kernels"),
        (Headed, "fast path: Headed runs as kernels"),
        (Deeper, "slow path: Deeper runs in torch and not as kernels, since its mix is a Seq"),
    ],
)
def test_the_first_lines_of_a_run_say_whether_it_is_on_the_fast_path(here, capsys, network, said):
    train(network=network, **SMALL)
    assert capsys.readouterr().err.splitlines()[2].startswith(said)


NETS = """
import durak_agents
from torch import nn

class Net(durak_agents.CardNet):
    def __init__(self, shape, scale=1, mode="soft"):
        super().__init__(shape)
        self.options = scale, mode

class Other(Net):
    pass

class Wider(Net):
    def __init__(self, *arguments, **options):
        super().__init__(*arguments, **options)
        self.head = nn.Linear(1, 1)

class Plain(nn.Module):
    def __init__(self, observation_size, action_count, scale=1):
        super().__init__()
        self.layer, self.scale = nn.Linear(observation_size, action_count), scale

    def forward(self, observation, mask):
        return self.layer(observation), observation[:, 0]
"""


@pytest.fixture
def nets(here):
    (here / "nets.py").write_text(NETS)
    with warnings.catch_warnings(action="error", category=UserWarning):
        yield durak_agents.util.imports.import_named("nets:Net")


def test_a_checkpoint_keeps_a_networks_options_to_play_to_resume_and_to_go_on_from(nets):
    run = train(network=functools.partial(nets, scale=4, mode="hard"), out="run", **SMALL)
    assert run.agent.network.options == load("run,network=nets:Net").network.options == (4, "hard")
    assert "durak match run,network=nets:Net lowest" in run.advice()
    resumed = train(resume=True, out="run", network="nets:Net,scale=5", steps=512)
    assert resumed.agent.network.options == (5, "hard")
    for named, scale in (
        ({"init": "run,network=nets:Net"}, 5),
        ({"init": "run", "network": "nets:Net,scale=6"}, 6),
    ):
        assert train(**SMALL, **named).agent.network.options == (scale, "hard")
    wider = train(init="run,network=nets:Net,scale=2", network="nets:Wider", **SMALL).agent.network
    assert (type(wider).__name__, wider.options) == ("Wider", (2, "hard"))
    train(network="nets:Plain,scale=3", out="plain", **SMALL)
    assert load("plain,network=nets:Plain").network.module.scale == 3
    with pytest.raises(ValueError, match=r"unknown option 'scal'.*scale"):
        train(network="nets:Net,scal=4", **SMALL)


def test_a_network_of_ones_own_loop_is_saved_with_its_options(nets):
    Policy.of(nets(SHAPE, 7, mode="hard")).save("bot.pt")
    assert load("bot.pt,network=nets:Net").network.options == (7, "hard")
    for network in nets(SHAPE, (1, 2)), nets.__subclasses__()[-1](SHAPE, 5):
        with pytest.raises(ValueError, match=r"cannot be kept in a checkpoint: has .*=\(\d,"):
            Policy.of(network).save("other.pt")
        with pytest.raises(ValueError, match="cannot be kept in a checkpoint"):
            train(init=Policy.of(network))


@pytest.mark.parametrize(
    "look",
    [
        lambda loss, trunk, weight: torch.autograd.grad(loss, weight, create_graph=True),
        lambda loss, trunk, weight: torch.autograd.grad(loss, trunk),
        lambda loss, trunk, weight: [trunk.register_hook(torch.neg), loss.backward()],
        lambda loss, trunk, weight: [trunk.retain_grad(), loss.backward()],
    ],
)
def test_a_gradient_that_the_kernels_do_not_give_is_refused_with_the_way_out(look):
    network = made(Headed)
    seen = network.inputs(views_under(Rules(), turns=2))

    def attempt():
        output = output_of(network, seen, compile_if_possible(network))
        return look(output.values.sum(), output.extra["trunk"], network.trunk.card.weight)

    with pytest.raises(ValueError, match="use_kernels = False"):
        attempt()
    network.use_kernels = False
    assert attempt()


@pytest.mark.parametrize(("network", "was"), [("nets:Net", "nets:Net"), (None, "the built-in")])
def test_playing_a_checkpoint_with_another_class_says_so(nets, network, was):
    train(network=network, out="run", **SMALL)
    with pytest.warns(UserWarning, match=f"trained with {was}.*, and now play with nets:Other"):
        load("run,network=nets:Other")


def test_a_subclass_goes_on_from_a_built_in_networks_weights(here):
    network = train(
        init="ppo", network=Headed, games=16, steps=1, eval_deals=0, learning_rate=1e-9
    ).agent.network
    assert torch.allclose(network.mix.weight, load("ppo").network.mix.weight, atol=1e-6)
    assert isinstance(network, Headed)


def test_padded_cards_are_each_decisions_own_and_come_back():
    seen = made(CardNet).inputs(views_under(Rules()))
    padded, mask = seen.pad_cards(seen.cards)
    assert padded.shape == (len(seen), seen.card_counts.max(), 32)
    assert (mask.sum(1) == seen.card_counts).all()
    assert (padded[mask] == seen.cards).all()
    assert not padded[~mask].any()
    assert (seen.unpad_cards(padded) == seen.cards).all()
    with pytest.raises(ValueError, match='needs "cards" among'):
        made(MoveScorer).inputs(views_under(Rules())).pad_cards(seen.cards)


def test_attention_over_cards_trains_and_exports(here):
    shutil.copy(ROOT / "examples/card_attention.py", here)
    run = train(network="card_attention:CardAttention,heads=4", **SMALL | {"steps": 1024})
    assert durak_agents.export(run.agent, "bot.onnx").largest_difference < 1e-3


class Encoded(MoveScorer):
    reads = ("features", "cards")

    def __init__(self, shape):
        super().__init__(shape)
        self.attention = nn.TransformerEncoderLayer(32, 2, 16, batch_first=True)

    def forward(self, seen):
        (padded, mask), output = seen.pad_cards(seen.cards / 16), super().forward(seen)
        cards = seen.unpad_cards(self.attention(padded, src_key_padding_mask=~mask))
        output.logits = output.logits + seen.of_played_cards(cards)[:, 0]
        return output


def test_torchs_own_attention_exports(here):
    assert durak_agents.export(Policy.of(made(Encoded)), "bot.onnx").largest_difference < 1e-3


def test_a_widened_network_plays_as_before(here):
    shutil.copy(ROOT / "examples/widen.py", here)
    narrow, views = made(CardNet), views_under(Rules(), turns=13)
    wide = durak_agents.util.imports.import_named("widen:widened")(narrow)
    assert wide.shape.card_width == 64
    assert in_torch(wide, views) == pytest.approx(in_torch(narrow, views), abs=1e-5)
