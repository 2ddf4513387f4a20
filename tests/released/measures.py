"""What a release promises, as plain data. `COMMIT.json` is what that release gave for each."""

import durak_agents
from durak_env import Game, Rules

TABLES = [
    Rules(),
    Rules.preset("classic", players=4, show_trump=True, throw_in="neighbours"),
    Rules.preset("podkidnoy", players=6, multi_card_lead=True),
    Rules(players=3, deck_size=24),
    Rules(players=5, deck_size=52, attack_limit=52),
]


def later_tables():
    """With the options that the second release added."""
    return [Rules(players=4, teams=True), Rules(deck_size=16, hand_size=4)]


def deals(tables=TABLES):
    return [" ".join(Game(rules, seed=7).record().start) for rules in tables]


def outcomes(tables=TABLES):
    """Of two bots that leave nothing to chance."""
    matches = [
        durak_agents.match("tactician", "lowest", rules=rules, deals=6, seed=3) for rules in tables
    ]
    return [" ".join(f"{each:.2g}" for each in result.outcomes.flat) for result in matches]


def views(rules, every=7):
    """Choices in a game of `lowest` against itself."""
    game, bot, seen = Game(rules, seed=7), durak_agents.load("lowest"), []
    while not game.over:
        view = game.view(game.to_move)
        seen += [view] * (len(view.legal_moves()) > 1)
        game.play(bot.act(view))
    return seen[::every]


def observations(tables=TABLES):
    """The size, and what is not zero."""
    return [
        {"size": len(numbers)} | {str(i): round(x, 5) for i, x in enumerate(numbers) if x}
        for rules in tables
        for numbers in (view.observation().tolist() for view in views(rules)[1::3])
    ]


def probabilities(spec):
    agent = durak_agents.load(spec)
    return [
        [round(float(each), 5) for each in agent.policy(view)[view.action_mask() == 1]]
        for rules in TABLES[:3]
        for view in views(rules)
    ]
