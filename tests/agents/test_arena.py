import json

import numpy as np
import pytest

from durak_agents import exploit, league, match, style
from durak_agents.arena.ratings import fit, rate
from durak_agents.arena.stats import ratio_interval
from durak_env import Rules

PAIRS = np.array([(0, 1), (0, 2), (1, 2)])
ELOS = np.array([200, 0, -200])


def true_rates(players):
    weakness = 10 ** (-ELOS / 400)
    return weakness[PAIRS[:, 0]] / (weakness[PAIRS[:, 0]] + (players - 1) * weakness[PAIRS[:, 1]])


@pytest.mark.parametrize("players", [2, 5])
def test_ratings_recover_the_model(players):
    assert fit(PAIRS, true_rates(players), players) == pytest.approx(ELOS, abs=0.01)


def test_a_clean_sweep_has_a_finite_rating_and_a_wide_interval():
    ratings, ci95 = rate(np.array([(0, 1)]), np.zeros((1, 20)), 2, anchor=1, seed=0)
    assert ratings == pytest.approx([400 * np.log10(41), 0])
    assert ci95[0, 0] < ratings[0] - 200 < ratings[0] + 200 < ci95[0, 1]


def test_rating_intervals_match_the_spread_of_ratings():
    random = np.random.default_rng(0)
    samples = random.random((300, 3, 400, 2)) < true_rates(2)[:, None, None]
    spread = np.std([fit(PAIRS, each.mean((1, 2)), 2) for each in samples], axis=0)
    _, ci95 = rate(PAIRS, samples[0].mean(2), samples[0].shape[2], None, seed=0)
    assert np.diff(ci95)[:, 0] == pytest.approx(2 * 1.96 * spread, rel=0.2)


@pytest.mark.parametrize("players", [2, 3])
def test_a_league_ranks_agents_whatever_their_order(players):
    options = {"rules": Rules(players), "deals": 400, "seed": 1}
    result = league("random", "lowest", "tactician", **options)
    assert (result.agents, result.ratings[1]) == (("tactician", "lowest", "random"), 0)
    assert result.cross_table[1, 2] == match("lowest", "random", **options).durak_rate
    assert league(result.agents, **options).ratings == pytest.approx(result.ratings)


def test_a_league_of_a_runs_snapshots_is_saved_so_that_it_can_be_repeated(durak, here, trained):
    status, out, _ = durak("league", trained.folder, "--deals", 4, "--json")
    saved = json.loads((here / "runs/league-1/league.json").read_text())
    assert (status, json.loads(out), len(saved["agents"]), len(saved["checksums"])) == (
        0,
        saved,
        4,
        4,
    )
    assert {"rules", "seed", "deals", "versions"} <= saved.keys()
    for plot in ("ratings", "cross-table"):
        assert (here / f"runs/league-1/{plot}.png").read_bytes().startswith(b"\x89PNG")


def test_names_are_drawn_as_text(here):
    class Odd:
        name = r"$\broken{$ [red]"

        def act(self, view):
            return view.legal_moves()[0]

    result = league(Odd(), Odd(), deals=2)
    result.save(here)
    assert f"{Odd.name} (2)" in str(result)


def test_the_style_of_lowest_follows_from_its_definition():
    habits = style("lowest", deals=60).habits
    assert habits["take"].times == 0 < habits["take"].chances
    assert 0 < habits["trump_transfer"].rate < habits["transfer"].rate < 1
    assert 0 < habits["blunder"].rate < 0.3
    assert habits["solved"].times == habits["blunder"].chances
    assert style("lowest", rules=Rules(transfers=False), deals=2).habits["transfer"].rate is None


def test_a_habits_interval_allows_for_chances_that_cluster_in_deals():
    random, covered = np.random.default_rng(0), 0
    for _ in range(500):
        chances = random.integers(0, 20, 100)
        low, high = ratio_interval(random.binomial(chances, random.beta(1, 3, 100)), chances)
        covered += low <= 0.25 <= high
    assert covered > 0.92 * 500


def test_exploit_learns_against_the_agent_and_calls_its_result_a_lower_bound(here):
    result = exploit(
        "random", steps=300_000, games=512, eval_deals=0, deals=300, local=False, progress=False
    )
    assert result.match.opponents == ("random",)
    assert result.lower_bound == 0.5 - result.match.ci95[1] > 0.4
    assert "lower bound" in str(result)


def test_a_users_agent_enters_every_command(durak, here):
    (here / "mine.py").write_text(
        "class First:\n"
        "    def act(self, view): return view.legal_moves()[0]\n"
        "    def act_batch(self, views): return views.action_mask().argmax(1)\n"
    )
    (here / "small.toml").write_text("games = 16\nsteps = 256\neval_deals = 0\n")
    for words in ("match lowest", "league lowest", "style", "exploit --config small.toml"):
        command, *more = words.split()
        status, out, _ = durak(command, "mine:First", *more, "--deals", 2, "--json")
        assert (status, "mine:First" in json.dumps(json.loads(out))) == (0, True)


def test_exploit_does_not_take_over_another_run(durak, trained):
    status, _, err = durak(
        "exploit", "lowest", "--resume", "--out", trained.folder, "--steps", 9999
    )
    assert (status, "not a response to lowest" in err) == (2, True)
