"""What a run's settings may be given as, and what it stores of them."""

import json
from pathlib import Path

import pytest
import torch

import durak_agents
from durak_agents import MoveScorer, TrainConfig, train
from durak_agents.registry import ALIASES
from durak_env import Rules
from tests.helpers import SMALL

pytestmark = pytest.mark.usefixtures("here")


class First:
    asked = 0

    def act(self, view):
        self.asked += 1
        return view.legal_moves()[0]


def test_opponents_may_be_objects_and_are_passed_again_to_resume(trained):
    mine, small = First(), SMALL | {"games": 6, "out": "run"}
    config = TrainConfig(opponents=[mine, trained.agent, "lowest"], opponent_share=1)
    run = train(config, steps=1, **small)
    assert mine.asked > 0
    assert run.agent.config.opponents == ("<First>", f"<{trained.folder}>", "lowest")
    with pytest.raises(ValueError, match=r"holds no objects.* --opponents <First>"):
        train(out="run", resume=True, steps=192)
    assert train(config, resume=True, steps=192, **small).steps == 192


def test_init_may_be_a_policy_which_is_left_as_it_is(trained):
    def weights(agent):
        return torch.nn.utils.parameters_to_vector(agent.network.parameters())

    before, small = weights(trained.agent), SMALL | {"width": 16, "steps": 1}
    of_object, of_spec = (train(init=each, **small) for each in (trained.agent, trained.folder))
    assert torch.equal(weights(of_object.agent), weights(of_spec.agent))
    assert torch.equal(weights(trained.agent), before)
    with pytest.raises(ValueError, match="init: <First> is not a trained network"):
        train(init=First())


def test_an_alias_is_stored_as_what_it_means_and_logged_as_it_was_typed():
    run = train(steps=1, opponents="ppo", opponent_share=1, **SMALL | {"eval_deals": 1})
    assert run.agent.config.opponents == (ALIASES["ppo"],)
    resumed = train(out=run.folder, resume=True, steps=2048, progress=False)
    assert resumed.metrics["durak_rate/ppo"][0].tolist() == [0, 1024, 2048]


def test_an_alias_that_has_moved_does_not_change_the_opponent_of_a_run(monkeypatch):
    settings = SMALL | {"opponent_share": 1, "games": 4, "out": "run"}
    with monkeypatch.context() as then:
        then.setitem(ALIASES, "ppo", "ppo-v2")
        train(steps=1, opponents=["ppo-v1", "ppo"], **settings)
    with pytest.raises(ValueError, match="in this run ppo was ppo-v2"):
        train(steps=128, resume=True, opponents=["ppo-v1", "ppo"], **settings)
    resumed = train(steps=128, resume=True, **settings)
    assert resumed.agent.config.opponents == ("ppo-v1", "ppo-v2")


@pytest.mark.parametrize("named", [{}, {"learning_rate": TrainConfig().learning_rate}])
def test_keywords_a_recipe_and_a_config_give_the_same_run(trained, named):
    named = named | {"init": str(trained.folder), "steps": 1, "games": 4, "eval_deals": 0}
    Path("recipe.toml").write_text("".join(f"{k} = {json.dumps(v)}\n" for k, v in named.items()))
    runs = [train(**named), train("recipe.toml"), train(TrainConfig(**named))]
    first, *others = (run.agent.config.replace(out=None) for run in runs)
    assert others == [first, first]
    assert first.schedule(0) == (named.get("learning_rate", 1e-3), 0.03)


def test_a_config_changes_only_what_it_names_in_a_resumed_run():
    train(out="run", steps=1, clip=0.1, keep=0.5, players=3, **SMALL)
    config = train(TrainConfig(out="run", steps=2048, keep=0.3), resume=True).agent.config
    assert (config.clip, config.keep, list(config.tables)) == (0.1, 0.3, [Rules(players=3)])


class Counting(MoveScorer):
    calls = 0

    def forward(self, seen):
        self.calls += 1
        output = super().forward(seen)
        return durak_agents.Output(output.logits, output.values + self.calls / 100, output.extra)


class Normed(MoveScorer):
    def make_trunk(self, shape):
        return torch.nn.Sequential(super().make_trunk(shape), torch.nn.BatchNorm1d(shape.width))


@pytest.mark.parametrize(
    ("network", "cause"), [(Counting, "differently each time"), (Normed, "BatchNorm never updates")]
)
def test_a_network_with_state_is_warned_of(network, cause):
    with pytest.warns(UserWarning, match=cause):
        train(network=network, steps=1, **SMALL)


def test_an_error_in_a_network_reaches_the_caller_as_itself():
    class Broken(MoveScorer):
        def forward(self, seen):
            raise error

    error = NotImplementedError("not yet")
    with pytest.raises(NotImplementedError, match=r"arose in Broken\.forward") as caught:
        train(network=Broken, steps=1, **SMALL)
    assert (caught.value, error.args) == (error, ("not yet",))


@pytest.mark.parametrize("fault", ["def reward(moves): return int('x')", "reward = int('x')"])
def test_a_failure_in_code_shows_its_traceback(durak, here, fault):
    (here / "mine.py").write_text(f"\n{fault}\n")
    status, _, err = durak("train", "--reward", "mine:reward", "--steps", 1, "--eval-deals", 0)
    assert (status, "Traceback" in err, 'mine.py", line 2' in err) == (2, True, True)


def test_a_refusal_by_a_built_in_algorithm_is_one_line(durak):
    status, _, err = durak("train", "--algorithm", "mmd,kl=x")
    assert (status, err.count("\n"), "kl must be a number" in err) == (2, 1, True)
