"""Prints the results in docs/ppo.md, and redraws its plots and the league's."""

import argparse
import itertools
import time
from pathlib import Path

import numpy as np
import torch

import durak_agents
from durak_agents.arena.plots import Curve, plot_curves
from durak_agents.arena.results import MatchResult, percent
from durak_env import Game, Rules

FRESH_SEED = 2034  # no training or tuning uses it
IMAGES = Path(__file__).parent.parent / "docs/images"
BUDGETS = {400: 1000, 1600: 1000, 6400: 1000, 25_600: 400}  # and the games with each


def play(agent: str | Path, opponent: str, games: int, rules: Rules | None = None) -> MatchResult:
    rules = rules or Rules()
    deals = -(-games // (2 if rules.teams else rules.players))
    result = durak_agents.match(agent, opponent, rules=rules, deals=deals, seed=FRESH_SEED)
    print(
        f"{agent} against {opponent}, {rules}: {percent(result.durak_rate, result.ci95)}; "
        f"{result.truncated} of {result.games:,} games truncated",
        flush=True,
    )
    return result


def plot(out: Path, places: list[float], results: list[MatchResult], title: str, **axis) -> None:
    rates, bounds = [each.durak_rate for each in results], [each.ci95 for each in results]
    curve = np.array(places), np.array(rates), np.transpose(bounds)
    figure = plot_curves({title: Curve(*curve)}, f"durak_rate/{results[0].opponents[0]}", title)
    figure.axes[0].set(**axis)
    figure.savefig(out, dpi=150)


def tables() -> None:
    others = Rules(deck_size=24), Rules(deck_size=52), Rules(4, teams=True)
    for rules in (Rules(2), Rules(4), Rules(6), *others):
        play("ppo", "tactician", 20_000, rules)


def yardsticks() -> None:
    play("ppo", "lowest", 20_000)


def habits() -> None:
    """A game that cycles until bout 200 is truncated here, before the policy begins to sample."""
    play("ppo", "ppo", 10_000, Rules(max_bouts=200))
    blunders = durak_agents.style("ppo", "ppo", deals=500, seed=FRESH_SEED).habits["blunder"]
    print(f"blunders against itself: {percent(blunders.rate or 0, blunders.ci95)}")


def responses() -> None:
    print(durak_agents.exploit("ppo", local=True, deals=200, seed=FRESH_SEED, progress=False))


def league() -> None:
    entrants = "random", "lowest", "tactician", "pimc", "ppo"
    played = durak_agents.league(*entrants, deals=1000, seed=FRESH_SEED)
    print(played)
    played.plot_ratings().savefig(IMAGES / "ratings.png", dpi=150)
    played.plot_cross_table().savefig(IMAGES / "cross-table.png", dpi=150)


def search() -> None:
    play("search,budget=25600", "search", 1000)


def search_tables() -> None:
    for players in 4, 6:
        play("search", "ppo", 300, Rules(players))


def budgets() -> None:
    results = [play(f"search,budget={each}", "ppo", games) for each, games in BUDGETS.items()]
    ticks = {"xticks": list(BUDGETS), "xticklabels": [f"{each:,}" for each in BUDGETS]}
    title, out = "search by its budget, with 95% intervals", IMAGES / "budget.png"
    plot(out, list(BUDGETS), results, title, xlabel="budget", xscale="log", **ticks)


def thinking_time() -> None:
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    time_choices(Rules(2), [f"search,budget={each}" for each in BUDGETS], games=24)
    for players in (4, 6):
        time_choices(Rules(players), ["search"], games=12)
    torch.set_num_threads(threads)


def time_choices(rules: Rules, specs: list[str], games: int) -> None:
    """Those that the first seat meets, with two versions of `ppo` in alternate seats."""
    agents = {spec: durak_agents.load(spec) for spec in specs}
    players, views = [durak_agents.load(name) for name in ("ppo-v3", "ppo-v2")], []
    for seed in range(FRESH_SEED, FRESH_SEED + games):
        game = Game(rules, seed)
        while (seat := game.to_move) is not None:
            views += [game.view(seat)] * (seat == 0 and len(game.legal_moves()) > 1)
            game.play(players[(seat + seed) % 2].act(game.view(seat)))
    seconds: dict[str, list[float]] = {spec: [] for spec in agents}
    for agent in agents.values():
        agent.act_batch(views[::20])  # compile
    for view, spec in itertools.product(views, agents):
        start = time.perf_counter()
        agents[spec].act(view)
        seconds[spec].append(time.perf_counter() - start)
    for spec in specs:
        print(
            f"{rules}: {spec} takes {np.mean(seconds[spec]):.3f} s a choice; "
            f"9 in 10 take under {np.quantile(seconds[spec], 0.9):.3f} s"
        )


if __name__ == "__main__":
    of_ppo = tables, yardsticks, habits, responses, league
    of_search = search, search_tables, budgets, thinking_time
    parts = {part.__name__: part for part in (*of_ppo, *of_search)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    for name in parser.parse_args().only:
        parts[name]()
