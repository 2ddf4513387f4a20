import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import durak_agents
from durak_agents.search.beliefs import sample_worlds
from durak_agents.search.rollouts import TO_THE_END, distinct, lambda_returns, rollout_payoffs
from durak_agents.search.search_v2 import SearchV2
from durak_agents.search.solver import Solver
from durak_env import Game, Rules, Views, load_position
from durak_env.batch.games import Games
from durak_env.game.states import from_bytes
from tests.helpers import DATA, any_rules, midgame, position, seeds

pytestmark = pytest.mark.filterwarnings("ignore:.* was not trained on")


@pytest.fixture(scope="module")
def ppo():
    return durak_agents.load("ppo")


@pytest.mark.kernels
@settings(max_examples=15)
@given(any_rules(deck_size=36), seeds)
def test_hidden_cards_cannot_change_the_move_and_a_seed_fixes_it(rules, seed):
    game = midgame(rules, seed)
    view = game.view(game.to_move)
    views = view, view.sample_world(seed).view(view.seat)
    one, other = (durak_agents.load("search,rollouts=32", seed).act(each) for each in views)
    assert one == other
    assert game.is_legal(one)


@pytest.mark.kernels
def test_hidden_cards_cannot_change_the_moves_of_a_batch():
    agent, moves = durak_agents.load("search,rollouts=32"), []
    for swap in (False, True):
        games = Games([Rules(3)], 4, seed=0)
        games.deal(games.all)
        for _ in range(12):
            games.play(games.all, durak_agents.load("lowest").act_batch(games.views(games.all)))
        for state, view in zip(games.states, games.views(games.all), strict=True) if swap else ():
            world = sample_worlds(view._state, 1, key=1)[0]
            assert (state["hands"] != world["hands"]).any()
            state["hands"], state["stock"] = world["hands"], world["stock"]
        agent.reset(0)
        moves.append(agent.act_batch(games.views(games.all)).tolist())
    assert moves[0] == moves[1]


@pytest.mark.kernels
@pytest.mark.parametrize(
    ("hands", "payoff"),
    [(["7D", "6H 8H", "", "6C"], 1), (["7D", "9D", "6H 8C", "AS"], -1)],
    ids=["its team-mate is out too", "its team-mate is left with cards"],
)
def test_a_rollout_of_a_seat_that_goes_out_follows_its_team(hands, payoff):
    game = position(*hands, teams=True)
    world, lead = from_bytes(game.kernel_state.tobytes()), [game.rules.action_id("attack 7D")]
    policy = durak_agents.load("ppo-v1")
    assert rollout_payoffs(policy, game.view(0), world, lead, TO_THE_END).tolist() == [[payoff]]


def test_a_sampling_prior_follows_the_seed_on_any_number_of_cores():
    search = SearchV2(durak_agents.load("ppo,temperature=2"), rollouts=8, depth=2, nodes=1)
    one, two = (durak_agents.match(search, "ppo", deals=5, workers=n).outcomes for n in (1, 2))
    assert one.tolist() == two.tolist()


def test_on_thin_evidence_it_stays_near_the_policy():
    search, ppo = map(durak_agents.load, ("search-v2,rollouts=8", "ppo-v2"))
    games = (midgame(Rules(), seed) for seed in range(60))
    views = [game.view(game.to_move) for game in games if 0 < game.stock_size < 11]
    probabilities = ppo.evaluate(views)[0]
    chosen = probabilities[range(len(views)), search.act_batch(views)]
    assert (chosen < probabilities.max(1) / 3).mean() < 0.05


def test_a_large_budget_finds_a_move_that_the_policy_overlooks():
    view = load_position(DATA / "view-v1.toml")
    specs = "ppo-v1", "search-v1,rollouts=2048"
    assert [durak_agents.load(spec).act(view) for spec in specs] == ["transfer 7C", "beat 9D"]


@pytest.mark.parametrize("name", ["ppo", "search", "lowest"])
def test_an_agent_refuses_a_game_with_all_its_cards(name):
    with pytest.raises(ValueError, match="expected a View"):
        durak_agents.load(name).act(Game(seed=1))


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("search,policy=pimc", "must be ppo, a checkpoint"),
        ("search,network=a:B", "goes with"),
        ("search,budget=500,nodes=8", "unknown option 'nodes'"),
    ],
)
def test_a_policy_that_cannot_guide_it_is_refused(spec, cause):
    with pytest.raises(ValueError, match=cause):
        durak_agents.load(spec)


def test_repeated_views_are_asked_about_once():
    game = Game(seed=0)
    states = Views.of([game.view(seat) for seat in (0, 1, 0)]).states
    different, places = distinct(states)
    assert (len(different), different[places].states.tobytes()) == (2, states.tobytes())


def test_it_wins_a_won_endgame_with_any_checkpoint(trained):
    start, won = position("6C 6D 9H TH KS 8C", "7C 7D JH QH 8S 9D"), 0
    for leader in (0, 1):
        game = position(start.hand(0), start.hand(1), leader=leader)
        if durak_agents.solve(game).value == "win":
            agents = {leader: f"search,policy={trained.folder},rollouts=8", 1 - leader: "ppo"}
            agents = {seat: durak_agents.load(spec) for seat, spec in agents.items()}
            while not game.over:
                game.play(agents[game.to_move].act(game.view(game.to_move)))
            assert game.durak == 1 - leader
            won += 1
    assert won


@pytest.mark.parametrize("players", [2, 4, 6])
def test_the_shipped_policy_beats_the_tactician(players):
    result = durak_agents.match("PPO", "tactician", rules=Rules(players), deals=200)
    assert result.ci95[1] < 1 / players


def test_another_deck_gets_the_command_that_trains_one(durak):
    for agent in ("ppo-v1", "search-v1"):
        assert "durak train --deck-size 24" in durak("match", agent, "lowest", "--deck-size", 24)[2]
    table = "--deck-size 52 --players 5 --no-transfers --first-bout-limit 5 --show-trump"
    assert f"durak train {table}\n" in durak("match", "ppo-v1", "lowest", *table.split())[2]


def test_it_overrules_a_weak_policy_before_the_endgame():
    weak = DATA / "checkpoint-v2.pt"  # stored, since a run's weights differ from CPU to CPU
    search = f"search,policy={weak},rollouts=64,nodes=1"
    result = durak_agents.match(search, f"{weak},temperature=0", deals=12)
    assert result.durak_rate < 0.35


def test_ppo_v1_never_changes():
    pinned = durak_agents.load("PPO-v1")
    assert pinned.name == "ppo-v1"
    assert pinned.checksum == "76dea8b840f48489732d4ea7cc82285e60795d3ff34ec173e2e3cca9c873e181"
    game = Game(seed=0)
    view = game.view(game.to_move)
    legal = pinned.policy(view)[view.action_mask() == 1]
    assert legal == pytest.approx([0.0, 0.5619, 0.0, 0.0, 0.4378, 0.0002], abs=1e-3)


def test_ppo_is_ppo_v3_which_never_changes():
    alias, pinned = map(durak_agents.load, ("ppo", "ppo-v3"))
    assert (alias.name, alias.checksum) == ("ppo", pinned.checksum)
    assert pinned.checksum == "0e115bdc2a8b1eb505097521acb3e9eff16590833d1bb8ae980cc465ba29453b"


def test_ppo_v2_never_changes():
    pinned = durak_agents.load("ppo-v2")
    assert pinned.checksum == "7adaf662350068bcec02a6e8361ff07f5c89b6f4bec5813ca42910536acee740"


@pytest.mark.filterwarnings("error")
@settings(max_examples=25)
@given(st.sampled_from([24, 36, 52]).flatmap(lambda n: any_rules(deck_size=n, hand_size=6)), seeds)
def test_ppo_knows_every_table_and_reads_no_hidden_card(ppo, rules, seed):
    game = midgame(rules, seed)
    games = Games.going_on_from(sample_worlds(game.view(game.to_move).kernel_state, 4, seed))
    ppo.check_rules(rules)
    probabilities = ppo.evaluate(games.views(games.all))[0]
    assert np.ptp(probabilities, axis=0).max() < 1e-5


def test_greedy_play_does_not_go_round_in_circles():
    assert durak_agents.match("ppo-v1", "ppo-v1", deals=50).truncated <= 1
    assert durak_agents.match("ppo", "ppo", rules=Rules(max_bouts=200), deals=150).truncated <= 2


class Scripted:
    """Plays the first legal move, and expects 0.5 at the first decision, then 0.25, and so on."""

    temperature, value, reads_history = 1.0, 1.0, False

    def decide(self, views):
        self.value /= 2
        return views.action_mask().argmax(1), np.full(len(views), self.value, np.float32)


@pytest.mark.kernels
@pytest.mark.parametrize(
    ("third", "depth", "expected"),
    [
        ([], 2, -0.5 * (1 - 0.15**0.5) + 0.25 * 0.15**0.5),
        (["AC AD"], 2, 0.25),
        (["AC AD"], 1, 0.25),  # it goes on to the seat's first value
    ],
)
def test_a_lambda_return_weighs_the_values_that_tell_of_the_seat(third, depth, expected):
    game = position("7D 9C 9H KC", "9D TD 6H 8C", *third)
    world, lead = from_bytes(game.kernel_state.tobytes()), [game.rules.action_id("attack 7D")]
    assert lambda_returns(Scripted(), game.view(0), world, lead, depth) == pytest.approx(expected)


class Cheapest:
    def act(self, view):
        return durak_agents.load("lowest").act(view)

    def policy(self, view):
        return np.arange(len(view.rules.moves)) == view.rules.action_id(self.act(view))


def test_a_policy_without_values_is_judged_by_payoffs_alone():
    game = position("7D AS", "9D")
    world = from_bytes(game.kernel_state.tobytes())
    leads = np.array([game.rules.action_id(f"attack {card}") for card in ("AS", "7D")])
    assert SearchV2(Cheapest())._evidence(game.view(0), world, leads).tolist() == [2.5, -2.5]


def test_it_thinks_only_near_the_end(ppo):
    view = Game(seed=0, leader=0).view(0)
    assert durak_agents.load("search").policy(view) == pytest.approx(ppo.policy(view), abs=1e-5)
    view = position("7D 7C 9H", "9D TD 6H", stock="AC KC 6S").view(0)
    weights = SearchV2(durak_agents.load("ppo-v2,temperature=9")).policy(view)
    assert weights.sum() == pytest.approx(1)
    assert ((weights > 0) == view.action_mask()).all()
    assert weights.max() > 0.9


@pytest.mark.parametrize(("players", "depth"), [(2, 24), (6, 48)])
def test_its_rollouts_are_longer_at_a_large_table(players, depth):
    game, flat = Game(Rules(players), seed=0), durak_agents.load("ppo,temperature=9")
    while (view := game.view(game.to_move)).stock_size > 6 or len(game.legal_moves()) < 2:
        game.play(flat.act(view))
    default, same, shorter = (
        SearchV2(flat, depth=each).policy(view).tolist() for each in (None, depth, depth - 8)
    )
    assert default == same != shorter


def test_its_weights_cover_every_legal_move_and_it_plays_the_heaviest():
    view, search = Game(seed=0, leader=0).view(0), durak_agents.load("search-v1", seed=1)
    weights = search.policy(view)
    assert weights.sum() == pytest.approx(1)
    assert ((weights > 0) == view.action_mask()).all()
    assert weights != pytest.approx(search.prior.policy(view), abs=1e-3)
    search.reset(1)
    assert search.act(view) == view.rules.moves[weights.argmax()]


class Perverse:
    """Likes best what the solver tries last, so that hopeless moves use up its budget."""

    def policy(self, view):
        weights = view.action_mask() * 1.5 ** np.arange(len(view.rules.moves))
        return weights / weights.sum()

    def act(self, view):
        return self.policy(view).argmax()


def test_it_keeps_any_win_that_the_solver_proves_within_its_budget():
    wins = 0
    for seed in range(40):
        cards = random.Random(seed).sample(Rules().cards, 10)
        game = position(cards[:5], cards[5:])
        solver = Solver(300)
        if solver.value(game.kernel_state, 0) == "win":
            weights = SearchV2(Perverse(), nodes=solver.nodes).policy(game.view(0))
            values = durak_agents.solve(game).moves
            assert {values[game.rules.moves[a]] for a in np.flatnonzero(weights)} == {"win"}
            wins += 1
    assert wins > 10
