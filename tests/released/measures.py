"""What a release promises, as plain data. `COMMIT.json` is what that release gave for each."""

import argparse
import importlib
import inspect

import torch

import durak_agents
import durak_env
from durak_agents.cli import COMMANDS
from durak_env import BatchEnv, Game, Rules

TABLES = [
    Rules(),
    Rules.preset("classic", players=4, show_trump=True, throw_in="neighbours"),
    Rules.preset("podkidnoy", players=6, multi_card_lead=True),
    Rules(players=3, deck_size=24),
    Rules(players=5, deck_size=52, attack_limit=52),
]
_FOREIGN = (str, Exception, torch.nn.Module())  # whose members are not ours to promise


def later_tables():
    """With the options that the second release added."""
    return [Rules(players=4, teams=True), Rules(deck_size=16, hand_size=4)]


def arguments(function):
    """[name, kind, whether it is required] for each."""
    return [
        [each.name, each.kind.name, each.default is each.empty and "VAR" not in each.kind.name]
        for each in inspect.signature(function).parameters.values()
    ]


def interface(results):
    """Each exported name and each member of `results`, with its arguments if it can be called."""
    found = {}
    owners = {type(each).__name__: each for each in results}
    for package in (durak_env, durak_agents):
        for name in package.__all__:
            exported = getattr(package, name)
            found[f"{package.__name__}.{name}"] = arguments(exported) if callable(exported) else []
            if inspect.isclass(exported):
                owners.setdefault(name, exported)
    for owner, thing in owners.items():
        kind = thing if inspect.isclass(thing) else type(thing)
        for name in dir(thing):
            if not name.startswith("_") and not any(hasattr(each, name) for each in _FOREIGN):
                member = getattr(kind, name, None)
                found[f"{owner}.{name}"] = arguments(member) if callable(member) else []
    return found


def results(run, folder):
    """One of each kind of object that the functions return."""
    tiny = {"steps": 1, "games": 1, "width": 4, "eval_deals": 0, "threads": 1, "progress": False}
    tiny |= {"max_bouts": 9}
    endgame = Game.from_position(Rules(), ["7D KC", "9D 6S"], trump="S")
    return [
        run,
        run.agent,
        durak_agents.match("lowest", "random", deals=1),
        durak_agents.league("lowest", "random", deals=1),
        durak_agents.style("lowest", deals=1),
        durak_agents.solve(endgame),
        durak_agents.hint(endgame),
        endgame.record(),
        BatchEnv(num_games=1),
        BatchEnv(num_games=1).reset(),
        durak_agents.exploit("lowest", exact=True, deck_size=8, hand_size=1, progress=False),
        durak_agents.exploit("lowest", out=folder / "response", deals=1, **tiny),
        (comparison := durak_agents.compare({"a": {}}, seeds=2, out=folder / "study", **tiny)),
        comparison.studies["a"],
    ]


def flags():
    found = {}
    for command in COMMANDS:
        parser = argparse.ArgumentParser()
        importlib.import_module(f"durak_agents.cli.{command}").configure(parser)
        found[command] = sorted(parser._option_string_actions)
    return found


def deals(tables=TABLES):
    return [" ".join(Game(rules, seed=7).record().start) for rules in tables]


def outcomes(tables=TABLES):
    matches = [
        durak_agents.match(agent, opponent, rules=rules, deals=6, seed=3)
        for agent, opponent in (("lowest", "random"), ("tactician", "lowest"), ("pimc", "lowest"))
        for rules in tables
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


def moves(spec, tables=TABLES[:3]):
    """With a seed for each, so that one changed move cannot change the next."""
    agent, chosen = durak_agents.load(spec), []
    for seed, view in enumerate(view for rules in tables for view in views(rules, every=1)):
        agent.reset(seed)
        chosen.append(agent.act(view))
    return chosen
