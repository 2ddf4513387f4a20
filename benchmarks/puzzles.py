"""The built-in agents' scores on the fixed puzzles, as the table in docs/puzzles.md.

python benchmarks/puzzles.py [AGENT ...]
"""

import sys

import durak_agents

AGENTS = ("random", "lowest", "tactician", "pimc", "ppo", "search")


def cell(score) -> str:
    low, high = (100 * bound for bound in score.ci95)
    return f"{100 * score.solved:.1f} ({low:.1f}–{high:.1f})"


def row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    row("solved, %", "all", *(f"grade {grade}" for grade in range(1, 5)))
    print("|---" * 6 + "|")
    for agent in sys.argv[1:] or AGENTS:
        result = durak_agents.puzzles(agent)
        scores = [result.score(), *result.grades.values()]
        row(f"`{agent}`", *map(cell, scores))
    row("guessing", *(f"{100 * score.guessing:.1f}" for score in scores))
