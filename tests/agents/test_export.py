import json
import pickle
import re
import subprocess
import sys
from importlib import metadata

import numpy as np
import onnx
import pytest
import torch
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from torch import nn

import durak_agents
from durak_agents import MoveScorer, Output, Shape, export
from durak_agents.model.exports import agreement, self_play
from durak_agents.model.features.cards import CARD
from durak_agents.model.features.moves import MOVE
from durak_agents.model.features.parts import sizes_of
from durak_agents.model.features.situation import RANK, SITUATION
from durak_agents.model.network import build
from durak_agents.model.onnx_policy import KEY, load_onnx
from durak_agents.model.policy import Policy
from durak_env import Game, Rules
from examples.hand_reader import HandReader
from tests.helpers import ROOT, position

PAGE = (ROOT / "docs/export.md").read_text()
FEATURES_PAGE = (ROOT / "docs/features.md").read_text()


class Plain(nn.Module):
    def __init__(self, observation_size, action_count):
        super().__init__()
        self.layer = nn.Linear(observation_size, action_count)

    def forward(self, observation, action_mask):
        logits = self.layer(observation)
        return logits, (logits * action_mask).sum(1)


class Pooling(HandReader):
    """Reads the history, and compares a decision's moves."""

    def forward(self, seen):
        output = super().forward(seen)
        return Output(output.logits, output.values + seen.by_decision(output.logits).max(0).values)


class Gossiping(Plain):
    def forward(self, observation, action_mask):
        return super().forward(observation - observation.mean(0), action_mask)


class Branching(Plain):
    def forward(self, observation, action_mask):
        return super().forward(observation if observation.sum() > 0 else -observation, action_mask)


def policy_of(kind, deck_size=36, observation_version=1, **mix):
    network = build(kind, Shape(deck_size, 16, 1, 8, 2, 8, observation_version))
    random = torch.Generator().manual_seed(0)
    for weights in network.parameters():
        nn.init.normal_(weights, std=0.1, generator=random)
    return Policy(network, {"rules": [{"deck_size": deck_size} | mix]}, kind.__name__)


def opening(rules=None):
    game = Game(rules or Rules(), seed=1)
    return game.view(game.to_move)


def with_header(source, target, change):
    model = onnx.load(source)
    header = change(json.loads(model.metadata_props.pop().value))
    if header:
        onnx.helper.set_model_props(model, {KEY: json.dumps(header)})
    onnx.save(model, target)
    return target


@pytest.fixture(scope="module")
def bot(tmp_path_factory):
    export("ppo-v1", path := tmp_path_factory.mktemp("export") / "bot.onnx")
    return path


def test_the_file_plays_as_its_checkpoint_in_batches_of_any_size(bot):
    policy = durak_agents.load("ppo-v1")
    found = agreement(policy, load_onnx(bot), self_play(policy, 300, 8, seed=5), [1, 299])
    assert found.decisions == 2400
    assert found.same_move >= 0.999 * found.decisions
    assert found.largest_difference < 1e-4


@pytest.mark.parametrize(
    ("kind", "options", "inputs"),
    [
        (Plain, {"observation_version": 2, "players": 4, "teams": True}, {"observation"}),
        (Pooling, {}, {"situations", "moves", "history", "counts"}),
    ],
)
def test_a_users_network_exports_with_only_the_inputs_that_it_uses(tmp_path, kind, options, inputs):
    policy, path = policy_of(kind, **options), tmp_path / "bot.onnx"
    export(policy, path)
    exported, views = load_onnx(path), list(self_play(policy, 5, 30, seed=5))[-1]
    assert set(exported.inputs(views)) - {"owners", "actions"} == inputs
    assert exported.reads_history == ("history" in inputs)
    assert exported.traits.reads_history_in_endgames == ("history" in inputs)
    assert not exported.has_values  # nobody has vouched for them
    for theirs, ours in zip(exported.evaluate(views), policy.evaluate(views), strict=True):
        assert theirs == pytest.approx(ours, abs=1e-5)


def test_one_file_plays_several_decks_and_holds_neither_critic_nor_paths(tmp_path):
    policy, path = policy_of(MoveScorer, 52), tmp_path / "bot.onnx"
    policy = Policy(policy.network, {"rules": [{"deck_size": [24, 52]}]}, "two decks")
    export(policy, path)
    exported = load_onnx(path)
    for view in (opening(Rules(deck_size=24)), opening(Rules(deck_size=52))):
        assert exported.policy(view) == pytest.approx(policy.policy(view), abs=1e-5)
    with pytest.raises(ValueError, match="trained with 24 or 52 cards"):
        exported.act(opening())
    with pytest.warns(UserWarning, match="was not trained on"):
        exported.act(opening(Rules(3, deck_size=24)))
    onnx.checker.check_model(path, full_check=True)
    assert re.findall(rb"all_seeing|scorer\.py", path.read_bytes()) == []


@pytest.mark.parametrize(
    ("kind", "fault"),
    [(Gossiping, "does not export faithfully"), (Branching, r"failed at test_export.py:\d+")],
)
def test_a_network_that_cannot_be_exported_leaves_the_old_file(tmp_path, capfd, kind, fault):
    (path := tmp_path / "bot.onnx").write_text("the old one")
    with pytest.raises(ValueError, match=fault) as refusal:
        export(policy_of(kind), path)
    assert len(str(refusal.value).splitlines()) == 2
    assert path.read_text() == "the old one"
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("lowest bot.onnx", "lowest cannot be exported"),
        ("ppo-v1 bot.pt", "must end in .onnx"),
        ("ppo-v1 nowhere/bot.onnx", "its folder is missing"),
        ("ppo-v1,temperature=1 bot.onnx", "play bot.onnx,temperature=1"),
    ],
)
def test_the_command_refuses_at_once(durak, here, words, cause):
    status, _, error = durak("export", *words.split())
    assert (status, list(here.iterdir())) == (2, [])
    assert cause in error


def test_the_command_exports_a_run(durak, trained):
    status, output, error = durak("export", trained.folder, "Bot.ONNX", "--json")
    assert (status, error) == (0, "")
    assert json.loads(output)["decisions"] > 9000
    exported = durak_agents.load("Bot.ONNX")
    assert exported.act(opening()) == trained.agent.act(opening())
    assert exported.has_values


def test_the_file_is_a_spec_for_matches_hints_and_search(bot):
    ours, theirs = (durak_agents.match(each, "lowest", deals=20) for each in (bot, "ppo-v1"))
    assert ours.outcomes.tolist() == theirs.outcomes.tolist()
    warm, reference = (durak_agents.load(f"{each},temperature=2") for each in (bot, "ppo-v1"))
    assert warm.policy(opening()) == pytest.approx(reference.policy(opening()), abs=1e-5)
    ours, theirs = (durak_agents.load(f"search,policy={each}") for each in (bot, "ppo-v1"))
    late = position("7D 7C 9H", "9D TD 6H", stock="AC KC 6S").view(0)
    assert ours.policy(late) == pytest.approx(theirs.policy(late), abs=0.05)
    assert ours.policy(late) != pytest.approx(ours.prior.policy(late), abs=0.05)
    ours, theirs = (durak_agents.hint(opening(), each) for each in (bot, "ppo-v1"))
    assert ours.moves == pytest.approx(theirs.moves, abs=1e-5)


def test_the_agent_can_be_sent_to_another_process(bot):
    agent = load_onnx(bot)
    assert np.array_equal(
        pickle.loads(pickle.dumps(agent)).policy(opening()), agent.policy(opening())
    )


def test_a_file_that_cannot_be_played_is_named_with_the_cause(bot, tmp_path):
    (cut := tmp_path / "cut.onnx").write_bytes(bot.read_bytes()[:5000])
    causes = {
        cut: "damaged",
        with_header(bot, tmp_path / "foreign.onnx", lambda _: None): "not written by durak export",
        with_header(bot, tmp_path / "new.onnx", lambda h: h | {"features_version": 99}): "upgrade",
        with_header(bot, tmp_path / "bare.onnx", lambda _: {"version": 1}): "header is damaged",
    }
    for path, cause in causes.items():
        with pytest.raises(ValueError, match=f"{path.name}.*{cause}"):
            load_onnx(path)


def test_the_chat_bot_plays_with_only_the_packages_of_the_slim_install(bot):
    wanted, slim = re.search(r"pip install (.*onnxruntime.*)", PAGE)[1].split(), {"durak-rl"}
    while wanted:
        slim.add(name := canonicalize_name(wanted.pop()))
        needs = map(Requirement, metadata.requires(name) or [])
        wanted += [n.name for n in needs if not n.marker or n.marker.evaluate({"extra": ""})]
    owners = metadata.packages_distributions().items()
    absent = [module for module, names in owners if slim.isdisjoint(map(canonicalize_name, names))]
    assert "torch" in absent
    example = re.search(r"```python\n([^`]*load\(\"bot.onnx[^`]*)```", PAGE)[1]
    script = f"import sys\nsys.modules.update(dict.fromkeys({absent}))\n{example}print(game.over)"
    done = subprocess.run([sys.executable, "-c", script], cwd=bot.parent, capture_output=True)
    assert (done.stdout.strip(), done.stderr) == (b"True", b"")


def parts_under(heading):
    """The page's table as (name, size) pairs."""
    section = FEATURES_PAGE.partition(f"\n## {heading}\n")[2].partition("\n#")[0]
    rows = re.findall(r"^\| (`.*?) \| (\d+) \|", section, re.M)
    return [(name, int(size)) for names, size in rows for name in re.findall(r"\w+", names)]


def test_the_page_has_every_feature_in_its_place():
    records = {
        "The position": SITUATION,
        "Each rank": RANK,
        "The move": MOVE,
        "Cards in play": CARD,
    }
    for heading, record in records.items():
        assert parts_under(heading) == list(sizes_of(record).items())


def test_the_page_has_the_graphs_inputs_and_header(bot):
    agent = load_onnx(bot)
    for name, array in agent.inputs([opening()]).items():
        assert f"| `{name}` | {array.dtype} |" in PAGE
    assert [name for name in vars(agent.graph.header) if f"| `{name}` |" not in PAGE] == []


def test_a_file_with_a_damaged_block_is_refused(bot, tmp_path):
    data = bytearray(bot.read_bytes())
    data[len(data) // 2 : len(data) // 2 + 64] = bytes(64)
    (tmp_path / "damaged.onnx").write_bytes(data)
    with pytest.raises(ValueError, match=r"damaged\.onnx: this is damaged"):
        load_onnx(tmp_path / "damaged.onnx")
