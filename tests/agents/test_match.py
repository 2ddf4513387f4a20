import json
import random
import re
import threading
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import binomtest

import durak_agents
from durak_agents import Mixture, league, match
from durak_agents.arena.stats import interval
from durak_env import AgentError, Record, Rules
from durak_env.batch.batched import Outage, RandomAgent

MINE = """
import random
import torch

class Dice:
    def __init__(self, keep=1):
        self.keep = keep
    def act(self, view):
        return random.choice(view.legal_moves()[: self.keep])

class TorchDice:
    def act(self, view):
        return view.legal_moves()[torch.randint(2, ())]

class Cheat:
    def act(self, view):
        return "take"

class Broken:
    def act(self, view):
        return view.legal_moves()[0] if view.stock_size > 20 else 1 / 0

class BrokenBatch(Broken):
    def act_batch(self, views):
        return [view.rules.action_id(self.act(view)) for view in views]
"""


@pytest.fixture
def mine(here):
    (here / "mine.py").write_text(MINE)


@pytest.mark.parametrize("players", [2, 5])
def test_equal_agents_lose_equally_on_every_deal(players):
    result = match("lowest", "lowest", rules=Rules(players), deals=50)
    assert result.outcomes.shape == (50, players)
    assert result.outcomes.mean(1) == pytest.approx(np.full(50, 1 / players))


def test_truncations_count_as_even():
    result = match("lowest", "random", rules=Rules(players=4, max_bouts=1), deals=5)
    assert (result.durak_rate, result.truncated, result.draws) == (0.25, 20, 0)


def test_records_name_the_players_and_give_the_outcomes(here):
    result = match("lowest", ["random", "tactician"], deals=6, seed=3, records="games.jsonl")
    records = list(Record.load_all("games.jsonl"))
    assert records[1].players == ("tactician", "lowest", "random")
    assert len({record.start for record in records}) == 6
    for record, outcome in zip(records, result.outcomes.flat, strict=True):
        durak = record.replay().durak
        assert outcome == (1 / 3 if durak is None else record.players[durak] == "lowest")


class Dice:
    def act(self, view):
        return random.choice(view.legal_moves())


class BatchDice(Dice):
    def act_batch(self, views):
        return (views.action_mask() * np.random.random((len(views), 111))).argmax(1)


@pytest.mark.parametrize(
    ("make", "more"),
    [
        (lambda: "random", 1200),
        (lambda: "ppo,temperature=1", 600),
        (lambda: Mixture({"random": 1, "lowest": 1}), 600),
        (lambda: "pimc,worlds=1", 170),
        (Dice, 40),
        (BatchDice, 200),
    ],
)
def test_a_game_depends_only_on_the_seed_and_its_number(here, make, more):
    for deals in 11, more:
        match(make(), "random", deals=deals, seed=5, records=f"{deals}")
    assert (here / f"{more}").read_text().startswith((here / "11").read_text())
    match(make(), "random", deals=6, seed=5, out="m")
    match(make(), "random", deals=11, seed=5, out="m", resume=True)
    assert (here / "m/games.jsonl").read_text() == (here / "11").read_text()


def test_a_sequential_test_plays_the_games_of_a_fixed_match():
    early = match("random", "random", sprt=0.1).outcomes
    assert np.array_equal(early, match("random", "random").outcomes[: len(early)])
    assert not np.array_equal(early, match("random", "random", seed=1).outcomes[: len(early)])


@pytest.mark.parametrize("wrap", [lambda bot: bot, lambda bot: Mixture({bot: 1})])
def test_a_bot_with_only_act_sees_one_game_after_another(here, wrap):
    class Noting:
        def __init__(self):
            self.seen, self.lock = [], threading.Lock()  # it cannot be copied

        def act(self, view):
            self.seen.append((view.seat, view.history))
            return view.legal_moves()[0]

    match(wrap(bot := Noting()), "lowest", deals=10, records="games")
    in_a_loop = [
        (view.seat, view.history)
        for number, record in enumerate(Record.load_all("games"))
        for view, _ in record.decisions()
        if view.seat == number % 2 and len(view.legal_moves()) > 1
    ]
    assert bot.seen == in_a_loop


@pytest.mark.parametrize("spec", ["pimc,worlds=2", "mine:Dice,keep=2", "mine:TorchDice"])
def test_the_number_of_cores_does_not_change_the_result(mine, spec):
    one, two = (match(spec, "random", deals=24, workers=workers) for workers in (1, 2))
    assert np.array_equal(one.outcomes, two.outcomes)


def test_pairing_narrows_the_interval_of_a_difference():
    first, second = (match(name, "lowest", deals=500) for name in ("tactician", "lowest"))
    difference, (low, high) = first.difference(second)
    assert low < difference == pytest.approx(first.durak_rate - 0.5)
    assert high < 0
    with pytest.raises(ValueError, match="paired"):
        first.difference(match("lowest", "lowest", deals=500, seed=1))


def test_an_agent_with_memory_sees_one_hand_of_one_game():
    class Diarist:
        def reset(self, seed):
            self.seen = None

        def act(self, view):
            if self.seen:
                assert self.seen.seat == view.seat
                assert view.history[: len(self.seen.history)] == self.seen.history
            self.seen = view
            return view.legal_moves()[0]

    agent = Diarist()
    assert match(agent, agent, rules=Rules(players=3), deals=3).durak_rate == pytest.approx(1 / 3)


@pytest.mark.parametrize(
    ("name", "cause", "workers"),
    [
        ("Cheat", "cannot take", 1),
        ("Broken", "ZeroDivisionError", 2),  # only one, since a failure ends the workers
        ("BrokenBatch", "ZeroDivisionError", 1),
    ],
)
def test_a_failing_agent_is_named_and_its_game_saved(mine, name, cause, workers):
    with pytest.raises(
        AgentError, match=rf"agent mine:{name} .*deal \d+, move \d+.*{cause}"
    ) as error:
        match(f"mine:{name}", "lowest", deals=12, workers=workers)
    game = Record.load(re.search(r"saved in (.*)", str(error.value))[1]).replay()
    with pytest.raises((ValueError, ZeroDivisionError)):
        game.play(durak_agents.load(f"mine:{name}").act(game.view(game.to_move)))


class Tiring:
    """It stops the match at a certain move."""

    def __init__(self, moves=-1, error=RuntimeError, choice=0):
        self.moves, self.error, self.choice = moves, error, choice

    def act(self, view):
        self.moves -= 1
        if not self.moves:
            raise self.error
        return view.legal_moves()[self.choice]


@pytest.mark.parametrize(("error", "sprt"), [(RuntimeError, None), (KeyboardInterrupt, 0.02)])
def test_a_stopped_match_keeps_its_deals_and_goes_on_as_if_unbroken(here, error, sprt):
    options = {"deals": 40, "sprt": sprt}
    whole = match(unbroken := Tiring(), "random", records="whole.jsonl", **options)
    with pytest.raises((AgentError, KeyboardInterrupt), match="--out m --resume") as stop:
        match(Tiring(-unbroken.moves * 3 // 4, error), "random", out="m", **options)
    kept = stop.value.result
    assert 0 < kept.games == len(list(Record.load_all("m/games.jsonl"))) < whole.games
    assert np.array_equal(kept.outcomes, whole.outcomes[: len(kept.outcomes)])

    with (here / "m/deals.jsonl").open("a") as file:
        file.write('\n{"start": 36, "withdr')  # as a kill leaves it
    resumed = match(fresh := Tiring(), "random", out="m", resume=True, **options)
    assert resumed.to_dict() == whole.to_dict()
    assert fresh.moves > unbroken.moves
    assert (here / "m/games.jsonl").read_text() == (here / "whole.jsonl").read_text()


def test_a_matchs_folder_is_for_that_match_alone(here):
    match(Tiring(), "random", deals=8, out="m")
    for agent, options, cause in [
        (Tiring(), {}, "already holds a match"),
        (Tiring(), {"resume": True, "seed": 1}, "has other seed: 0, and not 1"),
        (Tiring(choice=-1), {"resume": True}, "Tiring no longer plays as it did"),
    ]:
        with pytest.raises(ValueError, match=cause):
            match(agent, "random", deals=8, out="m", **options)
    longer = match(Tiring(), "random", deals=12, out="m", resume=True)
    assert np.array_equal(longer.outcomes, match(Tiring(), "random", deals=12).outcomes)


@pytest.mark.parametrize("name", ["games.jsonl", "match.json", "deals.jsonl"])
@pytest.mark.parametrize("resume", [False, True])
def test_a_match_leaves_a_file_that_is_not_its_own(here, name, resume):
    (here / name).write_text('{"version": 1, "a week": "of games"}')
    with pytest.raises(ValueError, match=f"{name} is not a match's"):
        match("lowest", "random", deals=2, out=here, resume=resume)
    assert (here / name).read_text() == '{"version": 1, "a week": "of games"}'


def test_records_may_be_the_folders_own(here):
    match("lowest", "random", deals=2, out="m", records="m/games.jsonl")
    assert len(list(Record.load_all("m/games.jsonl"))) == 4
    with pytest.raises(ValueError, match="the match's own files"):
        match("lowest", "random", out="m", resume=True, records="m/deals.jsonl")


def test_resuming_keeps_the_number_of_deals_and_never_lowers_it(here):
    match("lowest", "random", deals=1100, out="m")
    assert match("lowest", "random", out="m", resume=True).games == 2200
    with pytest.raises(ValueError, match="has reached 1,100 deals"):
        match("lowest", "random", deals=1000, out="m", resume=True)
    assert json.loads((here / "m/match.json").read_text())["deals"] == 1100


@pytest.mark.parametrize("line", [0, 1])
def test_deep_nesting_in_a_matchs_folder_is_refused(here, line):
    match("lowest", "random", deals=2, out="m")
    lines = (here / "m/deals.jsonl").read_text().splitlines()
    lines[line] = "[" * 10**6
    (here / "m/deals.jsonl").write_text("\n".join(lines))
    with pytest.raises(ValueError, match=r"deals\.jsonl: this is nested too deeply"):
        match("lowest", "random", out="m", resume=True)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="no device is always full")
def test_a_full_disk_names_the_file_and_says_how_to_go_on(durak):
    words = "match", "lowest", "random", "--deals", 9, "--out", "m"
    status, _, err = durak(*words, "--records", "/dev/full")
    assert (status, "/dev/full: No space left" in err, "--out m --resume" in err) == (2, True, True)
    assert "9 deals are kept" in durak(*words, "--resume")[2]


def test_odd_names_neither_crash_nor_reach_the_terminal(here):
    odd = Tiring()
    odd.name, folder = "\x1b[2J\udcff", "caf\udce9"
    results = match(odd, "lowest", deals=2, out=folder), league(odd, "lowest", deals=2, out=folder)
    assert all("\\x1b[2J\\udcff" in str(each) and "\x1b" not in str(each) for each in results)
    assert match(odd, "lowest", out=folder, resume=True).games == 4


def test_the_command_prints_the_result_so_far(durak, here):
    (here / "tiring.py").write_text(
        "moves = []\n"
        "class Bot:\n"
        "    def act(self, view):\n"
        "        moves.append(0)\n"
        "        return view.legal_moves()[0 if len(moves) < 400 else 99]\n"
    )
    words = "tiring:Bot", "lowest", "--deals", 40, "--workers", 1, "--json", "--records", "games"
    status, out, err = durak("match", *words)
    result = json.loads(out)
    assert (status, result["stopped"], "IndexError" in err) == (2, True, True)
    assert 0 < result["games"] == len(list(Record.load_all("games"))) < 80


class Served(RandomAgent):
    """Its server first waits for four requests at a time, and may go down."""

    name, slow, at_once = "served", True, 4

    def __init__(self, requests):
        super().__init__()
        self.left, self.together = [requests], threading.Barrier(4, timeout=30)

    def _choose(self, views):
        self.left[0] -= 1
        if self.left[0] < 0:
            raise Outage("the server is down")
        if self.together:
            self.together.wait()
            self.together = None
        self.counts["tokens"] += len(views)
        return super()._choose(views)


def test_an_outage_is_no_forfeit_and_counts_are_reported(here):
    options = {"deals": 8, "on_error": "forfeit", "workers": 1}
    whole = match(unbroken := Served(10**6), "lowest", **options)
    assert whole.counts == ({"tokens": whole.conduct[0].moves}, {})
    assert f"served: {whole.conduct[0].moves:,} tokens" in str(whole)
    failing = Served(10**6 - unbroken.left[0] - 1)
    with pytest.raises(Outage) as stop:
        match(failing, "lowest", out="m", **options)
    assert (stop.value.result.forfeits, stop.value.result.games >= 8) == (0, True)
    failing.left, failing.together = [10**6], None
    resumed = match(failing, "lowest", out="m", resume=True, **options)
    assert (resumed.outcomes.tolist(), resumed.counts) == (whole.outcomes.tolist(), whole.counts)


class Model(RandomAgent):
    """It has no answer where hearts are trumps."""

    name, slow = "model", True

    def __init__(self, parallel=2):
        super().__init__()
        self.at_once = parallel

    def _choose(self, views):
        unanswered = views.turns[views.states["trump"] == 2].tolist()
        self.fallbacks.update(unanswered)
        self.counts["unanswered_turns"] += len(unanswered)
        return super()._choose(views)


def test_random_moves_do_not_pass_as_a_models(here, no_plots):
    count = match(Model(), "lowest", deals=8, records="games").counts[0]["unanswered_turns"]
    for record in Record.load_all("games"):
        assert ("model" in record.players) == (record.replay().trump != "H")
    result = league(Model(), "random", deals=8, out="lg")
    label = f"model + {result.random_moves['model']} random moves"
    assert count > 0
    assert label in str(result)
    assert all(label in (here / f"lg/{n}.csv").read_text() for n in ("standings", "cross-table"))


def test_beside_a_model_a_bot_is_checked_and_parallel_changes_no_game(here):
    (here / "dice.py").write_text(MINE.replace("import torch", ""))
    one, two = (match(Model(n), "dice:Dice,keep=3", deals=3, out=f"{n}") for n in (1, 2))
    assert (here / "1/games.jsonl").read_text() == (here / "2/games.jsonl").read_text()
    assert one.counts == two.counts
    with pytest.warns(UserWarning, match="one game at a time"):
        match(Model(), Tiring(), deals=1, out="object")
    with pytest.warns(UserWarning, match="one game"), pytest.raises(ValueError, match="the object"):
        match(Model(), Tiring(choice=-1), out="object", resume=True)
    (here / "dice.py").write_text(MINE.replace("import torch", "# edited"))
    with pytest.raises(ValueError, match=r"dice\.py changed"):
        match(Model(1), "dice:Dice,keep=3", out="1", resume=True)


def test_an_outage_before_the_first_deal_does_not_lose_the_number_of_deals(here):
    with pytest.raises(Outage):
        match(Served(0), "lowest", deals=4, out="m")
    assert match(Served(10**6), "lowest", out="m", resume=True).games == 8


def test_the_command_gives_each_deals_outcomes(durak):
    out = json.loads(durak("match", "lowest", "random", "--deals", 7, "--outcomes")[1])
    assert out["outcomes"] == match("lowest", "random", deals=7).outcomes.tolist()


@pytest.mark.parametrize("losses", [0, 1, 7, 20])
def test_the_interval_is_clopper_pearson_for_wins_and_losses(losses):
    exact = binomtest(losses, 20).proportion_ci()
    assert interval(np.arange(20) < losses) == pytest.approx((exact.low, exact.high))


@pytest.mark.parametrize("deals", [1, 5, 30, 1000])
@pytest.mark.parametrize(
    "shares", [(0.98, 0.02, 0), (0.02, 0.96, 0.02), (0.5, 0.4, 0.1), (0.8, 0, 0.2)]
)
def test_the_interval_covers_the_true_rate(deals, shares):
    rates, random = np.array([0, 0.5, 1]), np.random.default_rng(deals)
    low, high = np.array([interval(random.choice(rates, deals, p=shares)) for _ in range(1000)]).T
    covered = np.mean((low <= rates @ shares) & (rates @ shares <= high))
    assert covered > 0.935  # 95%, less two standard errors of this simulation
    assert deals < 1000 or covered < 0.995
