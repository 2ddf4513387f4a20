"""Prints the results in docs/ppo.md."""

import durak_agents
from durak_agents.arena.matches import MatchResult, percent
from durak_env import Rules

GAMES = {"lowest": 10_000, "ppo": 10_000, "pimc": 2000}
FRESH_SEED = 2027


def play(opponent: str, rules: Rules) -> MatchResult:
    deals = -(-GAMES[opponent] // rules.players)
    return durak_agents.match("ppo", opponent, rules=rules, deals=deals, seed=FRESH_SEED)


def cell(result: MatchResult) -> str:
    return f"{result.durak_rate:.1%} ({result.ci95[0]:.1%} to {result.ci95[1]:.1%})"


if __name__ == "__main__":
    tables = [Rules(players) for players in (2, 4, 6)]
    print("| table | even | against `lowest` | against `pimc` |\n|---|---|---|---|")
    for rules in tables:
        cells = " | ".join(cell(play(opponent, rules)) for opponent in ("lowest", "pimc"))
        print(f"| {rules} | {1 / rules.players:.1%} | {cells} |", flush=True)
    itself = play("ppo", Rules())
    print(f"\ntruncated against itself: {itself.truncated} of {itself.games:,} games")
    blunders = durak_agents.style("ppo", "ppo", deals=200, seed=FRESH_SEED).habits["blunder"]
    print(f"blunders against itself: {percent(blunders.rate or 0, blunders.ci95)}")
