import functools
import json
import random

import pytest

from durak_agents import solve
from durak_env import Game, Rules
from tests.helpers import DATA, position

pytestmark = pytest.mark.kernels


def key(game):
    hands = tuple(game.hand(seat) for seat in range(game.rules.players))
    asked = tuple(game.legal_moves()), game.to_move, game.defender, game.taking
    return hands, game.attacks, game.beats, asked, bool(game._state["shown"]), game.bouts_played > 0


def brute_force(start):
    """The durak under best play from every reachable position, by working back from the ends."""
    games, successors, queue = {key(start): start}, {}, [key(start)]
    while queue:
        here = queue.pop()
        successors[here] = {}
        for move in games[here].legal_moves():
            after = games[here].copy()
            after.play(move)
            successors[here][move] = key(after)
            if games.setdefault(key(after), after) is after:
                queue.append(key(after))
    duraks = {here: game.durak for here, game in games.items() if game.durak is not None}
    settled = None
    while settled != len(duraks):
        settled = len(duraks)
        for here, moves in successors.items():
            mover, results = games[here].to_move, {duraks.get(each) for each in moves.values()}
            if results - {mover, None}:
                duraks[here] = (results - {mover, None}).pop()
            elif moves and results == {mover}:
                duraks[here] = mover
    return games, successors, duraks


@pytest.mark.parametrize("seed", range(40))
def test_it_agrees_with_brute_force(seed):
    chance = random.Random(seed)
    cards = chance.sample([rank + suit for rank in "678" for suit in "CDHS"], chance.randint(5, 6))
    cut = chance.randint(2, len(cards) - 2)
    options = {name: chance.random() < 0.4 for name in ("show_trump", "multi_card_lead")}
    options |= {"attack_limit": chance.choice([1, 2, 6]), "first_bout_transfer": seed % 2 == 0}
    hands = [cards[:cut], *[[]] * (seed % 3 == 0), cards[cut:]]
    if seed % 5 == 1:  # the last holder of each team
        hands, options["teams"] = [cards[:cut], [], [], cards[cut:]], True
    start = position(*hands, bouts_played=seed % 4, max_bouts=10**6, **options)
    games, successors, duraks = brute_force(start)
    running = [here for here in games if not games[here].over]
    for here in [key(start), *chance.sample(running, min(len(running), 25))]:
        names = {None: "draw", games[here].to_move: "loss"}
        expected = {m: names.get(duraks.get(after), "win") for m, after in successors[here].items()}
        solution = solve(games[here])
        assert (solution.moves, solution.value) == (expected, names.get(duraks.get(here), "win"))

        game = games[here].copy()
        for move in solution.line:
            game.play(move)
            assert duraks.get(key(game)) == duraks.get(here)
        assert game.over or solution.value == "draw"


@pytest.mark.parametrize("bouts", [1, 2, 4])
def test_a_win_that_max_bouts_cuts_off_is_a_draw(bouts):
    games, cut_off = {}, 0

    def worth(game, move):
        """For seat 0."""
        (after := game.copy()).play(move)
        if after.over:
            return {None: 0, 0: -1, 1: 1}[after.durak]
        games[here := (key(after), after.bouts_played)] = after
        return minimax(here)

    @functools.cache
    def minimax(here):
        game = games[here]
        return (min if game.to_move else max)(worth(game, move) for move in game.legal_moves())

    for seed in range(12):
        cards = random.Random(seed).sample(Rules().cards, 7)
        start, endless = (
            position(cards[:4], cards[4:], bouts_played=3, max_bouts=3 + left)
            for left in (bouts, 500)
        )
        names, solution = {1: "win", 0: "draw", -1: "loss"}, solve(start)
        assert solution.moves == {move: names[worth(start, move)] for move in start.legal_moves()}
        cut_off += solution.moves != solve(endless).moves
        for move in solution.line:
            start.play(move)
        assert start.durak == {"win": 1, "draw": None, "loss": 0}[solution.value]
    assert cut_off


def test_no_value_that_depended_on_the_path_is_kept():
    """A table that keeps such values calls `attack 8S` a draw here."""
    start = position("8H 8S 7H 8D 6C", "7D 6H 7C", max_bouts=10**6)
    _, successors, duraks = brute_force(start)
    names = {None: "draw", 0: "loss", 1: "win"}
    expected = {move: names[duraks.get(after)] for move, after in successors[key(start)].items()}
    assert solve(start).moves == expected
    assert expected["attack 8S"] == "loss"


def test_a_small_budget_gives_unknown_and_never_a_guess():
    game = position("6C 6D 9H TH KS 8C", "7C 7D JH QH 8S 9D")
    truth = solve(game)
    assert set(solve(game, nodes=1).moves.values()) == {"unknown"}
    for nodes in range(2, truth.nodes, truth.nodes // 40):
        partial = solve(game, nodes=nodes)
        assert partial.nodes <= nodes
        assert all(value in ("unknown", truth.moves[move]) for move, value in partial.moves.items())


def test_deep_lines_do_not_overflow_the_stack():
    cards = Rules(deck_size=52).cards
    game = position(cards[::2], cards[1::2], deck_size=52, attack_limit=1)
    solution = solve(game, nodes=300_000)
    assert solution.nodes <= 300_000
    assert solution.moves.keys() == set(game.legal_moves())


def test_a_view_is_enough_and_a_stock_is_refused():
    game = position("7D KC", "9D 6S")
    assert solve(game.view(0)) == solve(game)
    with pytest.raises(ValueError, match="empty stock"):
        solve(Game(seed=0))


def test_the_command_prints_each_moves_value(durak):
    status, out, _ = durak("solve", DATA / "position-v1.toml", "--json")
    assert (status, json.loads(out)["moves"]) == (
        0,
        {"beat 9D": "loss", "transfer 7C": "win", "take": "loss"},
    )
    assert "best line: transfer 7C" in durak("solve", DATA / "position-v1.toml")[1]
