import json

import pytest
from hypothesis import given, settings

import durak_agents
from durak_env import Game, Rules
from tests.helpers import DATA, any_rules, midgame, position, seeds

pytestmark = pytest.mark.filterwarnings("ignore:.* was not trained on")


@settings(max_examples=15)
@given(any_rules(deck_size=36), seeds)
def test_hidden_cards_cannot_change_the_move_and_a_seed_fixes_it(rules, seed):
    game = midgame(rules, seed)
    view = game.view(game.to_move)
    views = view, view.sample_world(seed).view(view.seat)
    one, other = (durak_agents.load("search,rollouts=32", seed).act(each) for each in views)
    assert one == other
    assert game.is_legal(one)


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
    for agent in ("ppo", "search"):
        assert "durak train --deck-size 24" in durak("match", agent, "lowest", "--deck-size", 24)[2]


def test_a_hint_ranks_the_legal_moves(durak):
    status, out, _ = durak("hint", DATA / "view-v1.toml", "--json")
    moves, chances = json.loads(out)["moves"], json.loads(out)["durak_chance"]
    assert (status, moves.keys()) == (0, {"beat 9D", "beat 6S", "transfer 7C", "take"})
    assert list(moves.values()) == sorted(moves.values(), reverse=True)
    assert sum(moves.values()) == pytest.approx(1)
    assert all(0 < chance < 1 for chance in chances.values())


def test_a_hint_knows_a_certain_ending():
    advice = durak_agents.hint(position("7D", "9D", moves=["attack 7D"]))
    assert advice.durak_chance == {"beat 9D": 0.5, "take": 1}
    assert advice.solved == {"beat 9D": "draw", "take": "loss"}


def test_a_hint_on_a_game_uses_only_the_movers_view():
    game = Game(seed=1)
    assert durak_agents.hint(game) == durak_agents.hint(game.view(game.to_move).sample_world(0))


@pytest.mark.parametrize(
    ("move", "ruling"),
    [("transfer 7♣", "transfer 7C is legal"), ("beat QH", "QH does not beat 7D (too_weak)")],
)
def test_a_ruling_settles_an_argument(durak, move, ruling):
    status, out, _ = durak("hint", DATA / "view-v1.toml", move)
    assert (status, ruling in out) == (0, True)


@pytest.mark.parametrize(("mine", "ruling"), [("7C 9D 6S", "is legal"), ("7C 9D", "would face 2")])
def test_a_ruling_on_another_seats_move_needs_no_discards(durak, here, mine, ruling):
    text = f'hands = ["{mine}", "?????"]\nstock = "?x9 TS"\nmoves = ["attack 7C"]'
    (here / "game.toml").write_text(text)
    assert ruling in durak("hint", "game.toml", "transfer", "7D")[1]
    assert "does not hold 7C" in durak("hint", "game.toml", "transfer", "7C")[1]


def test_it_overrules_a_weak_policy_before_the_endgame(trained):
    weak = f"{trained.folder},temperature=0"
    result = durak_agents.match(
        f"search,policy={trained.folder},rollouts=16,nodes=1", weak, deals=12
    )
    assert result.durak_rate < 0.35


def test_ppo_is_ppo_v1_which_never_changes():
    alias, pinned = map(durak_agents.load, ("ppo", "PPO-v1"))
    assert (alias.name, pinned.name, alias.checksum) == ("ppo", "ppo-v1", pinned.checksum)
    assert pinned.checksum == "76dea8b840f48489732d4ea7cc82285e60795d3ff34ec173e2e3cca9c873e181"
    game = Game(seed=0)
    view = game.view(game.to_move)
    legal = pinned.policy(view)[view.action_mask() == 1]
    assert legal == pytest.approx([0.0, 0.5619, 0.0, 0.0, 0.4378, 0.0002], abs=1e-3)


def test_greedy_play_does_not_go_round_in_circles():
    assert durak_agents.match("ppo", "ppo", deals=150).truncated <= 1
