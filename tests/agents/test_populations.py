import gymnasium
import numpy as np
import pytest

import durak_agents
from durak_agents import Mixture, exploit, league, match
from durak_agents.arena.ratings import nash
from durak_env import AgentError, Rules
from examples.psro import psro
from tests.helpers import ROOT, SMALL

EIGHT = Rules(deck_size=8, hand_size=3, max_bouts=6)
HALVES = [("lowest", 1), ("random", 1)]


class Witness:
    """Fails if the moves of its seat so far were not all its own."""

    def __init__(self, choice):
        self.choice, self.name = choice, f"witness {choice}"

    def reset(self, seed):
        self.seen = 0

    def act(self, view):
        mine = [move for seat, move in view.history if seat == view.seat]
        MET.append((self.choice, len(mine), self.seen))
        self.seen += 1
        return view.legal_moves()[self.choice]


MET = []


def test_a_member_is_drawn_by_weight_and_plays_the_whole_game():
    first, last = (match(Witness(choice), "lowest", deals=150).outcomes for choice in (0, -1))
    mixed = match(Mixture([(Witness(0), 1), (Witness(-1), 3)]), "lowest", deals=150).outcomes
    assert ((mixed == first) | (mixed == last)).all()
    assert (mixed == last)[first != last].mean() == pytest.approx(0.75, abs=0.12)


@pytest.mark.parametrize("tool", ["gymnasium", "train"])
def test_a_member_keeps_its_game_from_step_to_step(here, tool):
    MET.clear()
    pool = Mixture({Witness(0): 1, Witness(-1): 1})
    if tool == "train":
        settings = SMALL | {"games": 16, "rollout_steps": 2, "eval_deals": 0}
        durak_agents.train(opponents=pool, opponent_share=1, steps=512, **settings)
    else:
        env = gymnasium.make_vec("durak_env:Durak-v0", 16, opponent=pool)
        env.reset(seed=0)
        for _ in range(30):
            env.step(env.action_masks().argmax(1))
    assert {choice for choice, _, _ in MET} == {0, -1}
    assert max(moves for _, moves, _ in MET) > 10
    assert all(seen for _, moves, seen in MET if moves > 8)  # only forced moves go unseen


def test_a_match_does_not_go_on_with_other_members_under_the_same_name(here):
    match(Mixture({"lowest": 1, "random": 1}, name="pool"), "lowest", deals=8, out="m")
    other = Mixture({"lowest": 1, "tactician": 1}, name="pool")
    with pytest.raises(ValueError, match="pool no longer plays as it did"):
        match(other, "lowest", deals=8, out="m", resume=True)


def test_a_failing_member_is_named(here):
    with pytest.raises(AgentError, match="as witness 99, failed with IndexError"):
        match(Mixture([("lowest", 1), (Witness(99), 1)]), "lowest", deals=8)


@pytest.mark.parametrize(
    ("members", "cause"),
    [
        (["lowest", "random"], "or pairs"),
        ([("lowest", -1)], "0 or more"),
        ([("lowest", 0)], "above 0"),
        ([("lowst", 1)], "did you mean 'lowest'"),
    ],
)
def test_wrong_members_are_refused(members, cause):
    with pytest.raises(ValueError, match=cause):
        Mixture(members)


@pytest.mark.parametrize(("members", "rate"), [(HALVES, 0.139500), (HALVES[:1], 0.217857)])
def test_the_exact_response_to_a_mixture_gets_its_value_in_play(members, rate):
    pool = Mixture(members)
    found = exploit(pool, rules=EIGHT, exact=True, progress=False)
    assert found.durak_rate == pytest.approx(rate, abs=5e-7)
    low, high = match(found.response, pool, rules=EIGHT, deals=40_000).ci95
    assert low < rate < high
    with pytest.raises(ValueError, match="computed for other rules"):
        match(found.response, "lowest")


def test_the_local_response_to_a_mixture_can_play():
    found = exploit(Mixture(HALVES), rules=EIGHT, local=True, deals=60, progress=False)
    assert 0.1395 < found.local.ci95[1] < 0.35
    assert match(found.response, "random", rules=EIGHT, deals=10).durak_rate < 0.5


def test_the_nash_mixture_of_a_cross_table():
    cycle = 0.5 + np.array([[0, 0.1, -0.2], [-0.1, 0, 0.3], [0.2, -0.3, 0]])
    assert nash(cycle) == pytest.approx([3 / 6, 2 / 6, 1 / 6])
    assert league("random", "lowest", deals=50).nash() == {"lowest": 1, "random": 0}
    with pytest.raises(ValueError, match="two players or two teams"):
        league("random", "lowest", rules=Rules(3), deals=1).nash()


def test_psro_becomes_less_exploitable():
    first, *_, last = psro(3, Rules(deck_size=8, hand_size=3, max_bouts=3), deals=500)
    assert last < first / 2


def test_psro_also_runs_with_trained_responses(here):
    source = (ROOT / "examples/psro.py").read_text().replace(" exact=True,", "")
    exec(source, example := {"__name__": "psro"})
    settings = {"games": 16, "steps": 512, "width": 8, "eval_deals": 0}
    bounds = list(example["psro"](3, deals=20, **settings))
    assert len(bounds) == 3
    assert bounds[0] > 0
