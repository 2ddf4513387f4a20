"""Prints the results in docs/ppo.md, a line at a time. All parts take 2 to 3 hours on 2 cores."""

import argparse
import itertools
import time
from pathlib import Path

import torch

import durak_agents
from durak_agents.arena.matches import MatchResult, percent
from durak_env import Game, Rules

FRESH_SEED = 2030  # no training or tuning uses it
TWO_PLAYERS = Path(__file__).parent.parent / "configs" / "two-players.toml"


def play(
    agent: str, opponent: str, games: int, players: int = 2, preset: str = "online"
) -> MatchResult:
    rules, deals = Rules.preset(preset, players=players), -(-games // players)
    result = durak_agents.match(agent, opponent, rules=rules, deals=deals, seed=FRESH_SEED)
    print(
        f"{agent} against {opponent}, {rules}: {percent(result.durak_rate, result.ci95)}; "
        f"{result.truncated} of {result.games:,} games truncated",
        flush=True,
    )
    return result


def ppo() -> None:
    for players in (2, 4, 6):
        play("ppo", "lowest", 10_000, players)
        play("ppo", "pimc", 10_000, players)
    play("ppo", "ppo", 10_000)
    blunders = durak_agents.style("ppo", "ppo", deals=200, seed=FRESH_SEED).habits["blunder"]
    print(f"ppo's blunders against itself: {percent(blunders.rate or 0, blunders.ci95)}")


def other_tables() -> None:
    tables = [(3, "online"), (5, "online")]
    tables += [(players, preset) for preset in ("classic", "podkidnoy") for players in (2, 4, 6)]
    for table in tables:
        play("ppo", "lowest", 10_000, *table)
        play("ppo", "pimc", 10_000, *table)


def search() -> None:
    for players in (2, 4, 6):
        play("search", "ppo", 1000, players)
        thinking, alone = (play(agent, "pimc", 1000, players) for agent in ("search", "ppo"))
        print(f"search less ppo, on the same deals: {percent(*thinking.difference(alone))}")
    play("search", "pimc,worlds=1000", 1000)


def thinking_time() -> None:
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    for players in (2, 4, 6):
        time_choices(Rules(players))
    torch.set_num_threads(threads)


def time_choices(rules: Rules, games: int = 10) -> None:
    """Those that one seat meets in the first 60 bouts, when `ppo` plays itself."""
    agents = {name: durak_agents.load(name) for name in ("search", "ppo")}
    views = []
    for seed in range(FRESH_SEED, FRESH_SEED + games):
        game = Game(rules, seed)
        while (seat := game.to_move) is not None and game.bouts_played < 60:
            views += [game.view(seat)] * (seat == 0 and len(game.legal_moves()) > 1)
            game.play(agents["ppo"].act(game.view(seat)))
    agents["search"].act_batch(views[::10])  # compile
    seconds: dict[str, list[float]] = {name: [] for name in agents}
    for view, name in itertools.product(views, agents):
        start = time.perf_counter()
        agents[name].act(view)
        seconds[name].append(time.perf_counter() - start)
    times = sorted(seconds["search"])
    print(
        f"{rules}: search takes {sum(times) / len(times):.3f} s a choice, "
        f"{sum(times) / sum(seconds['ppo']):.0f} times as long as ppo; "
        f"9 in 10 take under {times[len(times) * 9 // 10]:.2f} s"
    )


def best_responses() -> None:
    """From scratch, and from `ppo`'s weights. Both runs are kept."""
    for config, settings in (
        (TWO_PLAYERS, {"games": 8192, "entropy": 0.15}),
        (None, {"init": "ppo", "games": 4096}),
    ):
        settings |= {"features": 1, "critic_width": 0, "gae_lambda": 0.8}
        options = {"minutes": 20, "threads": 2, "seed": FRESH_SEED} | settings
        print(
            durak_agents.exploit("ppo", config, local=False, progress=False, **options), flush=True
        )


if __name__ == "__main__":
    every = ppo, other_tables, search, thinking_time, best_responses
    parts = {part.__name__: part for part in every}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    for name in parser.parse_args().only:
        parts[name]()
