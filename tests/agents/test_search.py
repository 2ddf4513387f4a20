import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import durak_agents
from durak_agents.exploitability.local import LocalResponse
from durak_agents.search.beliefs import sample_worlds
from durak_agents.search.rollouts import TO_THE_END, distinct, lambda_returns, rollout_payoffs
from durak_agents.search.search import Search
from durak_env import Game, Rules, Views
from durak_env.batch.games import Games
from durak_env.game.states import from_bytes
from tests.helpers import any_rules, midgame, position, seeds

pytestmark = pytest.mark.filterwarnings("ignore:.* was not trained on")


@pytest.fixture(scope="module")
def ppo():
    return durak_agents.load("ppo")


@pytest.mark.kernels
def test_hidden_cards_cannot_change_the_moves_of_a_batch():
    agent, moves = durak_agents.load("search,budget=400"), []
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


@pytest.mark.parametrize(
    "make",
    [
        lambda _: durak_agents.load("pimc,worlds=3"),
        lambda _: Search(durak_agents.load("ppo,temperature=3"), budget=200),
        lambda rules: LocalResponse(durak_agents.load("lowest"), rules),
        lambda rules: LocalResponse(durak_agents.load("random"), rules),
    ],
    ids=["pimc", "search", "the response to lowest", "the response to random"],
)
def test_in_a_match_a_move_depends_on_no_other_game(make):
    rules, lowest = Rules(deck_size=24), durak_agents.load("lowest")
    games, turns, agent = Games([rules], 2, seed=0, skip_forced=True), [], make(rules)
    games.in_match = True
    games.deal(games.all)
    while len(running := np.flatnonzero(games.to_move >= 0)):
        turns.append(games.views(running))
        games.play(running, lowest.act_batch(turns[-1]))
    together = [agent.act_batch(views).tolist() for views in turns]
    alone = [[agent.act_batch(views[-1:])[0]] for views in reversed(turns)][::-1]
    assert alone == [moves[-1:] for moves in together]
    agent.reset(1)
    assert [agent.act_batch(views).tolist() for views in turns] != together


@pytest.mark.parametrize("name", ["ppo", "search", "lowest"])
def test_an_agent_refuses_a_game_with_all_its_cards(name):
    with pytest.raises(ValueError, match="expected a View"):
        durak_agents.load(name).act(Game(seed=1))


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("search,policy=pimc", "pimc"),
        ("search,budget=5", "budget must be"),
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
            agents = {leader: f"search,policy={trained.folder},budget=100", 1 - leader: "ppo"}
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
    for agent in ("ppo-v1", "search,policy=ppo-v1"):
        assert "durak train --deck-size 24" in durak("match", agent, "lowest", "--deck-size", 24)[2]
    table = "--deck-size 52 --players 5 --no-transfers --first-bout-limit 5 --show-trump"
    assert f"durak train {table}\n" in durak("match", "ppo-v1", "lowest", *table.split())[2]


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

    temperature, value, reads_history, has_values = 1.0, 1.0, False, True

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
    leads = np.array([game.rules.action_id(f"attack {card}") for card in ("AS", "7D")])
    gains = Search(Cheapest(), budget=100)._traps(game.view(0), game.kernel_state, leads)
    assert gains.tolist() == [2.5, -2.5]


def test_values_that_are_not_payoffs_change_no_move_or_hint():
    class Flattered(type(durak_agents.load("ppo"))):
        def _consider(self, views):
            output = super()._consider(views)
            return output._replace(values=output.values + 5)

    plain, flattered = durak_agents.load("ppo"), durak_agents.load("ppo")
    flattered.__class__ = Flattered
    plain.has_values = flattered.has_values = False
    view = position("7D 7C 9H KS", "9D TD 6H QS", stock="AC KC 8H 6S").view(0)
    one, other = (Search(each, budget=1000).policy(view).tolist() for each in (plain, flattered))
    assert one == other != plain.policy(view).tolist()
    assert durak_agents.hint(view, plain) == durak_agents.hint(view, flattered)
    worlds, leads = sample_worlds(view.kernel_state, 8, 0), np.flatnonzero(view.action_mask())
    assert abs(rollout_payoffs(flattered, view, worlds, leads, depth=1)).max() <= 1


def test_it_thinks_only_near_the_end(ppo):
    view = Game(seed=0, leader=0).view(0)
    assert durak_agents.load("search").policy(view) == pytest.approx(ppo.policy(view), abs=1e-5)
    view = position("7D 7C 9H", "9D TD 6H", stock="AC KC 6S").view(0)
    weights = Search(durak_agents.load("ppo-v2,temperature=9")).policy(view)
    assert weights.sum() == pytest.approx(1)
    assert weights.max() > 0.9


def test_it_plays_the_move_with_the_most_weight():
    view = position("7D 7C 9H", "9D TD 6H", stock="AC KC 6S").view(0)
    search = Search(durak_agents.load("ppo,temperature=9"), seed=1)
    weights = search.policy(view)
    assert weights.sum() == pytest.approx(1)
    assert not weights[view.action_mask() == 0].any()
    assert weights != pytest.approx(search.prior.policy(view), abs=1e-3)
    search.reset(1)
    assert search.act(view) == view.rules.moves[weights.argmax()]
