"""The network over cards, and the kernels that must agree with it."""

import copy
import os
import subprocess
import sys

import numpy as np
import pytest
import torch

import durak_agents
from durak_agents.model.cardnet import CardNet
from durak_agents.model.compiled.network import Compiled
from durak_agents.model.features.cards import CARD
from durak_agents.model.network import build
from durak_agents.model.policy import Policy
from durak_env import BatchEnv, Game, Rules, Views

pytestmark = pytest.mark.compiled

TABLES = [
    Rules(),
    Rules(players=4, teams=True, show_trump=True, multi_card_lead=True),
    Rules(players=6, deck_size=52, attack_limit=52),
    Rules(deck_size=8, hand_size=3),
]


def network_for(deck_size=52, depth=2, card_width=32, width=40):
    """With sizes that need padding, and no layer left at zero."""
    network = build(CardNet, durak_agents.Shape(deck_size, width, depth, 24, 2, 12, 1, card_width))
    random = torch.Generator().manual_seed(0)
    for weights in network.parameters():
        weights.data += 0.05 * torch.randn(weights.shape, generator=random)
    return network


def errors_of(exact, quick):
    return [((a - b).norm() / a.norm()).item() for a, b in zip(exact, quick, strict=True)]


def views_under(rules, games=20, turns=60):
    env, bot = BatchEnv(rules, games, seed=1, skip_forced=True), durak_agents.load("random")
    env.reset()
    batches = []
    for _ in range(turns):
        batches.append(env.views())
        env.step(bot.act_batch(batches[-1]))
    return Views.join(batches[::12] + batches[-1:])[1:]  # not a whole number of blocks


@pytest.mark.parametrize(
    ("rules", "depth", "card_width"), [*zip(TABLES, (3, 1, 2, 0), (32, 64, 32, 32), strict=True)]
)
def test_the_kernels_compute_what_torch_does_and_its_gradient(rules, depth, card_width):
    network = network_for(52, depth, card_width)
    seen, results = network.inputs(views_under(rules)), []
    for forward in network, Compiled(network):
        output = forward(seen)
        logits = torch.zeros(len(seen)).index_add(
            0, seen.owners, output.logits * seen.actions.cos()
        )
        trunks = output.extra["trunk"] @ torch.arange(40.0).sin()
        grads = [  # of a few decisions at a time, since now and then rounding switches a ReLU
            torch.autograd.grad(
                (logits + output.values + trunks)[start::37].sum(),
                [each for name, each in network.named_parameters() if "all_seeing" not in name],
                retain_graph=True,
            )
            for start in range(9)
        ]
        results.append(((output.logits, output.values, output.extra["trunk"]), grads))
    (exact, exact_grads), (quick, quick_grads) = results
    assert max(errors_of(exact, quick)) < 0.005
    assert np.median([*map(errors_of, exact_grads, quick_grads)], 0).max() < 0.04


def test_a_policy_plays_as_the_network_defines_and_alike_in_any_batch():
    network, views = network_for(36), views_under(Rules())
    policy, seen = Policy.of(network), network.inputs(views)
    chances, values = policy.evaluate(views)
    with torch.no_grad():
        output = network(seen)
    exact = seen.by_decision(output.logits).softmax(0).amax(0)
    assert np.allclose(chances.max(1), exact, atol=2e-3)
    assert np.allclose(values, output.values, atol=5e-3)
    for row in range(0, len(views), 17):
        assert (policy.policy(views[row]) == chances[row]).all()


def test_what_served_the_flat_network_serves_this_one():
    network, rows = network_for(36), torch.tensor([7, 2])
    seen = network.inputs(views_under(Rules()))
    trunks = network(seen).extra["trunk"]
    assert torch.allclose(network.trunk(seen.select(rows, seen)), trunks[rows], atol=1e-5)


def test_huge_numbers_do_not_overflow_and_nan_is_reported():
    network, views = network_for(36), views_under(Rules())
    network.trunk.situation.weight.data.abs_().mul_(1e4)
    network.value.weight.data.fill_(1)
    with torch.no_grad():
        exact = network(network.inputs(views)).values
    assert np.allclose(Policy.of(network).evaluate(views)[1], exact, rtol=0.01)
    network.trunk.layers[0].up.weight.data[3, 5] = torch.nan
    with pytest.raises(FloatingPointError, match="NaN"):
        Policy.of(copy.deepcopy(network)).evaluate(views)


_ON_ANOTHER_CPU = """
import hashlib, numpy as np
from durak_agents.model.compiled.linear import Scratch, add_gradient, aligned, apply, pack
random, out, slopes = np.random.default_rng(0), aligned(7, 64), aligned(97 * 64)
layers, rows = pack([(random.random((96, 64)) - 0.5, random.random(64))]), aligned(7, 96)
rows[:] = random.random(rows.shape) - 0.5
work = Scratch(aligned(16, 96, dtype=np.int16), aligned(16), *aligned(2, 512, dtype=np.int32))
apply(layers, 0, rows, out[:0], out, len(out) > 0, work)
add_gradient(layers, 0, rows, out, slopes, work)
print(out.any() and slopes.any() and hashlib.sha256(out.tobytes() + slopes.tobytes()).hexdigest())
"""


def test_a_cpu_without_vector_instructions_computes_the_same_bits(capsys):
    """The layers hold all the code that differs from one CPU to another."""
    exec(_ON_ANOTHER_CPU, {})
    here = capsys.readouterr().out
    assert len(here.strip()) == 64
    has_avx2 = torch.cpu.get_capabilities().get("avx2")
    for features in ["", "+avx2"] if has_avx2 else [""]:
        cpu = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": features}
        command = [sys.executable, "-c", _ON_ANOTHER_CPU]
        assert subprocess.check_output(command, env=os.environ | cpu, text=True) == here


def test_each_move_points_to_its_card():
    views, network = views_under(TABLES[1]), network_for(36)
    seen = network.inputs(views)
    played = seen.of_played_cards(seen.cards).numpy().view(CARD)[:, 0]
    movers = [views[owner] for owner in seen.owners.tolist()]
    for view, action, card in zip(movers, seen.actions.tolist(), played, strict=True):
        move = view.rules.moves[action]
        assert card["mine"] == 16 * (move.kind not in ("take", "pass"))
        if move.card:
            assert card["below_ace"] == 4 * (14 - move.card.rank)
            assert card["trump"] == 16 * (move.card.suit == view.trump)


def test_a_network_of_ones_own_loop_is_saved_and_loaded(tmp_path):
    policy, view = Policy.of(network_for(36)), Game(Rules(), seed=2)
    view = view.view(view.to_move)
    policy.save(tmp_path / "bot.pt")
    assert (durak_agents.load(tmp_path / "bot.pt").policy(view) == policy.policy(view)).all()
    with pytest.raises(ValueError, match="for 36 cards, not 52"):
        Policy.of(policy.network, Rules(deck_size=52))
    with pytest.raises(ValueError, match="observation_version=2"):
        Policy.of(policy.network, Rules(4, teams=True))
    with pytest.raises(ValueError, match=r"use durak_agents\.export"):
        policy.save(tmp_path / "bot.onnx")


def test_beliefs_name_each_unseen_card_and_beat_guessing():
    bot, errors = durak_agents.load("ppo-v2"), []
    for seed in range(6):
        game = Game(Rules(), seed=seed)
        while game.stock_size > 1:
            view = game.view(game.to_move)
            beliefs, hand = bot.beliefs(view), game.view(1 - view.seat).hand
            assert tuple(beliefs) == view.unseen
            assert sum(beliefs.values()) == pytest.approx(
                len(hand) - len(view.known(1 - view.seat))
            )
            held = np.array([card in hand for card in beliefs])
            errors.append([np.square(held - list(beliefs.values())).mean(), held.var()])
            game.play(bot.act(view))
    learnt, guessed = np.mean(errors, 0)
    assert learnt < guessed
    with pytest.raises(ValueError, match="no beliefs"):
        durak_agents.load("ppo-v1").beliefs(view)
