"""A researcher's own algorithm, network, callback, reward, positions and data."""

import copy
import functools
import json

import numpy as np
import optuna
import pytest
import torch

import durak_agents
from durak_agents import PPO, MoveScorer, Output, train
from durak_agents.model.checkpoint import Checkpoint
from durak_agents.util.imports import import_named
from durak_env import Game, Rules, observation_layout
from examples import optuna_sweep
from examples.deep_monte_carlo import DeepMonteCarlo
from examples.hand_reader import HandReader
from tests.helpers import DATA, SMALL, midgame, position

pytestmark = pytest.mark.usefixtures("here")


def weights(run):
    return torch.nn.utils.parameters_to_vector(run.agent.network.parameters())


class Lagging(PPO):
    """With a frozen network and a trained one of its own."""

    def __init__(self, network, config):
        super().__init__(network, config)
        self.slow = copy.deepcopy(network).requires_grad_(False)
        self.baseline = torch.nn.Linear(1, 1)

    def prepare(self, rollouts, random):
        for slow, fast in zip(self.slow.parameters(), self.network.parameters(), strict=True):
            slow.lerp_(fast.detach(), 0.5)
        return super().prepare(rollouts, random)

    def loss(self, batch, output):
        loss, measures = super().loss(batch, output)
        gap = (output.logits - self.slow(batch.seen).logits).square().mean()
        own = self.baseline(output.values[:, None]).square().mean()
        return loss + gap + own, measures | {"bias": self.baseline.bias[0]}


def thrift(moves):
    size = observation_layout(Rules())["hand_sizes"].start
    return moves.payoffs + moves.before.observation()[:, size] - moves.after.observation()[:, size]


@pytest.mark.parametrize(
    "own",
    [
        {"algorithm": DeepMonteCarlo},
        {"algorithm": Lagging},
        {"algorithm": "mmd,kl=0.5"},
        {"network": HandReader},
        {"reward": thrift, "starts": DATA / "view-v1.toml", "start_share": 0.5},
    ],
    ids=["buffer", "networks", "mmd", "history", "reward"],
)
def test_a_stopped_run_resumes_to_the_weights_of_an_unbroken_one(own):
    settings = SMALL | own | {"steps": 5120, "snapshots": 2}
    stopped = train(out="broken", callback=lambda now: now.steps < 3072, **settings)
    assert (stopped.steps, stopped.stopped_early) == (3072, True)
    resumed, whole = train(out="broken", resume=True, **settings), train(out="whole", **settings)
    assert torch.equal(weights(resumed), weights(whole))
    assert not torch.equal(weights(stopped), weights(whole))


def test_an_algorithms_own_modules_are_trained_and_its_measures_logged():
    first, last = train(algorithm=Lagging, steps=2048, **SMALL).metrics["losses/bias"][1]
    assert abs(last) < abs(first)


def test_a_users_algorithm_plays_unnamed_and_resumes_only_when_named(durak):
    spec = "examples.deep_monte_carlo:DeepMonteCarlo,epsilon=0.2"
    train(out="run", algorithm=spec, steps=1024, **SMALL)
    assert durak("match", "run", "random", "--deals", 1)[0] == 0
    assert f"name it again with --algorithm {spec}" in durak("train", "--resume", "--out", "run")[2]
    assert "cannot change" in durak("train", "--resume", "--out", "run", "--algorithm", "ppo")[2]


def test_whole_games_give_their_payoffs_as_returns():
    class Watching(DeepMonteCarlo):
        def prepare(self, rollouts, random):
            returns.extend(rollouts[0].returns.tolist())
            return rollouts

    returns = []
    train(algorithm=Watching, steps=8192, precision="fp32", stall_cost=0, **SMALL)
    assert {-1, 1} <= set(np.round(returns, 3)) <= {-1, 0, 1}


def test_hidden_cards_train_a_network_and_never_reach_its_policy():
    run = train(network=HandReader, steps=4096, **SMALL)
    losses = run.metrics["losses/hand"][1]
    assert losses[-1] < losses[0]
    assert "losses/critic" in run.metrics
    game = midgame(Rules(), 3)
    view = game.view(game.to_move)
    other = view.sample_world(0).view(view.seat)
    assert np.array_equal(run.agent.policy(view), run.agent.policy(other))


class BadLoss(PPO):
    def loss(self, batch, output):
        return super().loss(batch, output) if self.progress < 0.5 else {}["missing"]


class Unreduced(PPO):
    def loss(self, batch, output):
        return output.values, {}


class Hoarder(PPO):
    def prepare(self, rollouts, random):
        self.memory["generator"] = random
        return rollouts


class Broadcasting(MoveScorer):
    def forward(self, seen):
        output = super().forward(seen)
        return Output(output.logits, output.values[:, None])


def nosy(progress):
    return progress.metrics["no such tag"]


@pytest.mark.parametrize(
    ("own", "kind", "cause", "steps"),
    [
        ({"algorithm": BadLoss}, KeyError, "^'missing'\nthis arose in BadLoss.loss", 2048),
        ({"algorithm": Unreduced}, ValueError, r"Unreduced.loss: .* shape \(\), not \(\d+,\)", 0),
        ({"algorithm": Hoarder}, ValueError, "Hoarder.memory: .*cannot hold a Generator", 0),
        ({"reward": lambda moves: 1.0}, ValueError, r"<lambda>: it must return \d+ finite", 0),
        ({"reward": lambda moves: 1 / 0}, ZeroDivisionError, "arose in the reward <lambda>", 0),
        ({"callback": nosy}, KeyError, "^'no such tag'\nthis arose in the callback nosy", 1024),
    ],
)
def test_a_fault_keeps_its_type_names_the_code_and_spares_the_checkpoint(
    here, own, kind, cause, steps
):
    with pytest.raises(kind, match=cause):
        train(out="run", steps=4096, **SMALL, **own)
    assert Checkpoint.load(here / "run").steps == steps


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"algorithm": "mdd"}, "did you mean 'mmd'"),
        ({"algorithm": "mmd,kll=1"}, "did you mean 'kl'"),
        ({"algorithm": HandReader}, "not a subclass"),
        ({"algorithm": DeepMonteCarlo, "clip": 0.1}, "clip has no effect in DeepMonteCarlo"),
        ({"algorithm": "imitation"}, "needs imitate"),
        ({"imitate": DATA / "record-v1.json", "algorithm": Lagging}, "its own games"),
        ({"imitate": DATA / "record-v1.json", "reward": thrift}, "reward has no effect"),
        ({"imitate": DATA / "record-v1.json", "deck_size": 24}, "these games have 36 cards"),
        ({"imitate": DATA / "checkpoint-v1.pt"}, "not a data set"),
        ({"starts": Game(Rules(players=3), 0), "players": 2}, "not among this run's rules"),
        ({"starts": DATA / "record-v1.json"}, "game that is over"),
        ({"start_share": 0.5}, "needs starts"),
        ({"trust_edits": True}, "add --resume"),
    ],
)
def test_a_mistake_is_refused_before_a_folder_is_made(here, settings, cause):
    with pytest.raises(ValueError, match=cause):
        train(**settings)
    assert not (here / "runs").exists()


def test_a_callback_reads_the_latest_values_and_logs_its_own():
    def watch(progress):
        seen.append((progress.steps, progress.metrics["losses/entropy"]))
        progress.log("mine/fraction", progress.fraction)

    seen = []
    metrics = train(steps=2048, callback=watch, **SMALL).metrics
    assert np.allclose(seen, np.transpose(metrics["losses/entropy"]))
    assert metrics["mine/fraction"][1].tolist() == [0.5, 1]


def test_a_sweep_prunes(monkeypatch):
    monkeypatch.setattr(optuna.Trial, "should_prune", lambda trial: trial.number == 1)
    study = optuna_sweep.main(4096, 2, games=64, width=8, eval_deals=2, threads=1, max_bouts=30)
    assert [trial.state.name for trial in study.trials] == ["COMPLETE", "PRUNED"]
    assert [list(t.intermediate_values) for t in study.trials] == [[1024, 2048, 3072, 4096], [1024]]


def test_a_reward_sees_each_choice_once_and_replaces_the_payoff():
    def reward(moves):
        assert moves.before.action_mask()[np.arange(len(moves.actions)), moves.actions].all()
        for before, after, ended in zip(moves.before, moves.after, moves.ended, strict=True):
            assert (before.seat, after.over) == (after.seat, ended)
        rewarded.append(len(moves.actions))
        return np.full(len(moves.actions), 7)

    class Watching(PPO):
        def prepare(self, rollouts, random):
            returns.extend(rollouts[0].returns.tolist())
            return rollouts

    rewarded, returns = [], []
    table = {"players": 3, "max_bouts": 2, "gae_lambda": 0, "keep": 1}
    train(algorithm=Watching, reward=reward, steps=1, **table, **SMALL)
    waiting = sum(rewarded) - len(returns)  # for the next rollout, with the value that follows
    assert 0 <= waiting <= SMALL["games"]
    assert len(returns) > 800
    assert returns == pytest.approx([7] * len(returns), abs=0.5)


def test_games_start_from_chosen_positions_with_their_rules():
    endgame = position("7D KC", "9D 6H", "AH", moves=["attack 7D"], deck_size=52)
    run = train(starts=[endgame], steps=1024, **SMALL)
    assert list(run.agent.config.tables) == [endgame.rules]
    assert 2 < run.metrics["charts/episodic_length"][1][0] < 20


@pytest.mark.parametrize("spec", ["games.npz", "games.jsonl,player=lowest"])
def test_imitation_learns_the_moves_of_the_agent(spec):
    durak_agents.dataset("lowest", "random", rules=Rules(3), games=150, out="games.npz")
    durak_agents.match("lowest", "random", rules=Rules(3), deals=50, records="games.jsonl")
    run = train(imitate=spec, steps=30_000, **SMALL | {"move_width": 16, "learning_rate": 0.02})
    assert run.metrics["losses/accuracy"][1][-1] > 0.85
    assert list(run.agent.config.tables) == [Rules(3)]
    assert (
        train(init=run.folder, steps=1, **SMALL | {"move_width": 16}).agent.config.algorithm
        == "ppo"
    )


def test_a_network_that_reads_evidence_is_warned_of_a_data_set(trained):
    durak_agents.dataset("lowest", games=2, out="games.npz")
    with pytest.warns(UserWarning, match="data set has no history"):
        train(init=trained.folder, imitate="games.npz", steps=1, games=64, progress=False)


def test_the_folder_tells_how_a_run_was_made(here, trained):
    first = train(
        out="run",
        init=trained.folder,
        algorithm="mmd",
        preset="classic",
        steps=1,
        games=64,
        eval_deals=0,
    )
    train(out="run", resume=True, steps=2048, keep=0.5)
    told = json.loads((here / "run/run.json").read_text())
    assert told["algorithm"]["options"] == {"kl": 0.1}
    assert [*told["sha256"]["init"].values()] == [durak_agents.load(trained.folder).checksum]
    assert told["rules"] == [vars(Rules.preset("classic")) | {"preset": "classic", "weight": 1}]
    assert told["settings"].keys() == first.agent.config.to_dict().keys()
    assert [stage["steps"] for stage in told["stages"]] == [1024, 1024]
    assert told["stages"][0]["settings"] == {"steps": 1, "keep": first.agent.config.keep}
    assert told["stages"][1]["versions"]["torch"] == torch.__version__
    assert (
        told["stages"][1]["hardware"]["cpu"].split()[0] in torch.cpu.get_capabilities()["cpu_name"]
    )
    assert told["cost"]["core_hours"] >= told["cost"]["seconds"] / 3601 > 0


def test_an_algorithm_keeps_its_options_and_defaults(trained):
    whole = durak_agents.TrainConfig(init=trained.folder, games=64, steps=1, eval_deals=0)
    train(whole, out="run", algorithm=functools.partial(DeepMonteCarlo, epsilon=0.5))
    config = train(whole, out="run", resume=True, algorithm=DeepMonteCarlo, steps=2048).agent.config
    assert config.algorithm.endswith("DeepMonteCarlo,epsilon=0.5")
    assert (config.keep, config.learning_rate) == (1, DeepMonteCarlo.defaults["learning_rate"])


def test_a_network_with_the_wrong_output_is_refused_before_a_folder_is_made(here):
    with pytest.raises(ValueError, match=r"Broadcasting.forward: values must be .* not \(\d+, 1\)"):
        train(out="run", steps=4096, network=Broadcasting, **SMALL)
    assert not (here / "run").exists()


def test_files_of_one_name_in_two_folders_stay_apart(here):
    for folder, number in (("a", 1), ("b", 2)):
        (here / folder).mkdir()
        (here / folder / "select.py").write_text(f"import numpy\ndef get():\n    return {number}")
    first, second = (import_named(f"{folder}/select.py:get") for folder in "ab")
    assert (second(), first()) == (2, 1)


def test_a_users_opponent_and_reward_keep_their_own_precision(here):
    (here / "mine.py").write_text(
        "import torch\n"
        "def score(seen): return torch.from_numpy(seen.observation()) @ torch.ones(563, 1)\n"
        "def reward(moves): return moves.payoffs + 0 * score(moves.after).numpy()[:, 0]\n"
        "class Bot:\n"
        "    def act(self, view): return view.legal_moves()[int(0 * score(view).numpy()[0])]\n"
    )
    own = {"opponents": "mine:Bot", "opponent_share": 0.5, "reward": "mine:reward"}
    assert train(precision="bf16", steps=1, **own, **SMALL | {"games": 4}).steps == 64
