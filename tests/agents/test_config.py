import collections
import copy
import pickle

import pytest

from durak_agents import TrainConfig
from durak_agents.config import merged, named_in, named_settings
from durak_env import Rules
from durak_env.notation.mixes import share_out
from tests.helpers import DATA, ROOT


@pytest.mark.parametrize("path", sorted((ROOT / "configs").glob("*.toml")), ids=lambda p: p.name)
def test_the_recipes_load(path):
    assert sum(TrainConfig.load(path).tables.values()) == pytest.approx(1)


def test_the_quick_start_recipe_is_the_defaults():
    quick = TrainConfig.load(ROOT / "configs/quick-start.toml")
    assert quick.tables == TrainConfig().tables
    assert quick.replace(rules={}) == TrainConfig()


def test_version_1_opens():
    config = TrainConfig.load(DATA / "config-v1.toml")
    assert (config.steps, config.opponents, config.width) == (4096, ("lowest",), 8)
    assert config.tables == {
        Rules(players=2): 0.25,
        Rules(players=3): 0.25,
        Rules.preset("classic", players=4): 0.5,
    }


def test_tables_are_shared_out_by_weight():
    tables = TrainConfig.load(DATA / "config-v1.toml").tables
    seats = collections.Counter(rules.players for rules in share_out(tables, 100, seed=0))
    assert seats == {2: 25, 3: 25, 4: 50}


def test_an_override_replaces_the_budget_and_reaches_every_mix():
    config = TrainConfig.load(DATA / "config-v1.toml").replace(minutes="2", show_trump=True)
    assert (config.steps, config.minutes) == (None, 2)
    assert all(rules.show_trump for rules in config.tables)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("lerning_rate = 1", "did you mean 'learning_rate'"),
        ("[rules]\nplayer = 3", "did you mean 'players'"),
        ("players = [2, 9]", "players must be a whole number from 2 to 6, not 9"),
        ("deck_size = [24, 36]\nsnapshot_share = 0.5", "one deck_size"),
        ("minibatches = 1000000000", "cannot outnumber"),
        (2 * f"[[rules]]\nmax_bouts = {[*range(1, 60_000)]}\n", "limited to 100,000"),
        ("games = 0", "games should be greater than or equal to 1, not 0"),
        ("games = true", "games should be a number"),
        ("minutes = nan", "minutes should be a finite number"),
        ("minutes = 1\nsteps = 1", "not both"),
        ("opponent_share = 0.5", "together"),
        ("version = 2", "newer durak-rl"),
        ("games = ", "line 1"),
    ],
    ids=lambda text: text[:30],
)
def test_a_mistake_is_refused_before_training(durak, here, text, cause):
    (here / "recipe.toml").write_text(text + "\n")
    status, out, err = durak("train", "recipe.toml")
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert "recipe.toml" in err
    assert cause in err
    assert not (here / "runs").exists()


def test_a_recipe_reads_the_same_from_a_word_processor(tmp_path):
    (tmp_path / "r.toml").write_bytes("[rules]\r\npreset = “Classic”\r\n".encode("utf-16"))
    assert list(TrainConfig.load(tmp_path / "r.toml").tables) == [Rules.preset("classic")]


@pytest.mark.parametrize(
    ("given", "meant"),
    [
        (Rules(players=3), Rules.preset("classic", players=3)),
        (Rules.preset("podkidnoy"), Rules.preset("classic")),
        (Rules(first_bout_limit=3), Rules.preset("classic", first_bout_limit=3)),
    ],
)
def test_a_preset_acts_on_rules_that_are_given_whole(given, meant):
    assert list(TrainConfig().replace(rules=given, preset="classic").tables) == [meant]
    assert list(TrainConfig().replace(rules=given).tables) == [given]


def test_a_preset_that_could_change_nothing_is_refused():
    with pytest.raises(ValueError, match="preset has no effect"):
        TrainConfig().replace(rules=vars(Rules()), preset="classic")


def test_a_keyword_overrides_a_recipes_option(here):
    (here / "r.toml").write_text("players = 3\nminutes = 2")
    config = merged(named_settings("r.toml", {"rules": Rules(players=4), "steps": 5}))
    assert (list(config.tables), config.steps) == ([Rules(players=4)], 5)


def test_a_later_layer_overrides_an_earlier_one_and_that_the_defaults():
    config = merged({"clip": 0.8, "epochs": 8}, {"epochs": 7})
    assert (config.keep, config.clip, config.epochs) == (TrainConfig().keep, 0.8, 7)


def test_a_config_asks_for_what_it_was_given_even_at_the_default():
    config = TrainConfig(clip=0.2).replace(epochs=2)
    for each in config, copy.deepcopy(config), pickle.loads(pickle.dumps(config)):
        assert named_in(each) == {"clip": 0.2, "epochs": 2}


@pytest.mark.parametrize(("last", "halfway"), [(0.01, 0.02), (0, 0.02), (0.04, 0.04)])
def test_the_entropy_bonus_falls_gradually_even_to_0(last, halfway):
    config = TrainConfig(entropy=0.04, final_entropy=last)
    assert [config.schedule(at)[1] for at in (0, 0.5, 1)] == pytest.approx([0.04, halfway, last])


def test_a_recipes_windows_path_reads_as_typed(tmp_path):
    (tmp_path / "recipe.toml").write_text(r'out = "runs\try1"')
    assert TrainConfig.load(tmp_path / "recipe.toml").out == r"runs\try1"
