import random
from pathlib import Path

from hypothesis import strategies as st

from durak_env import Game, Rules

DATA = Path(__file__).parent / "data"
ROOT = Path(__file__).parent.parent

SMALL = {"games": 64, "width": 8, "move_width": 8, "critic_width": 8, "threads": 1}
SMALL |= {"eval_deals": 0, "progress": False}

seeds = st.integers(0, 2**32)


@st.composite
def any_rules(draw, **fixed):
    deck_size = fixed.get("deck_size") or draw(st.sampled_from([36, 24, 52, *range(8, 53, 4)]))
    seats = [4, 6] if fixed.get("teams") else [2, 3, 4, 5, 6]
    fitting = [each for each in seats if each * fixed.get("hand_size", 1) <= deck_size]
    players = fixed.get("players") or draw(st.sampled_from(fitting))
    most = min(12, deck_size // players)
    options = {
        "deck_size": deck_size,
        "players": players,
        "hand_size": draw(st.just(min(6, most)) | st.integers(1, most)),
        "teams": players in (4, 6) and draw(st.sampled_from([True, True, False])),
        "transfers": draw(st.sampled_from([True, True, False])),
        "first_bout_transfer": draw(st.booleans()),
        "attack_limit": draw(st.sampled_from([6, 52, 1, 2, 3])),
        "first_bout_limit": draw(st.sampled_from([6, 5, 1, 2])),
        "show_trump": draw(st.booleans()),
        "multi_card_lead": draw(st.booleans()),
        "throw_in": draw(st.sampled_from(["all", "neighbours"])),
        "max_bouts": draw(st.sampled_from([60, 60, 60, 5])),
    }
    return Rules(**options | fixed)


@st.composite
def standard_rules(draw, **fixed):
    """Hands of six from 24, 36 or 52 cards, and no teams."""
    standard = {"deck_size": draw(st.sampled_from([24, 36, 52])), "hand_size": 6, "teams": False}
    return draw(any_rules(**standard | fixed))


def random_play(game, seed):
    """Yield the game before each random move, and once more at its end."""
    chance = random.Random(seed)
    while not game.over:
        yield game
        game.play(chance.choice(game.legal_moves()))
    yield game


def midgame(rules, seed):
    """A random game, stopped at a random move before its end."""
    return random.Random(seed).choice([g.copy() for g in random_play(Game(rules, seed), seed)][:-1])


def position(*hands, moves=(), stock="", leader=0, bouts_played=1, **options):
    """A game from hands in card notation. Spades are trump."""
    rules = Rules(players=len(hands), **options)
    game = Game.from_position(rules, hands, stock, "S", leader, bouts_played)
    for move in moves:
        game.play(move)
    return game
