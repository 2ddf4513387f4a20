"""Train with `durak train`'s own arguments over several seeds, and measure each bot.

python benchmarks/strength.py --seeds 3 configs/two-players.toml
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil

import durak_agents
from durak_agents.arena.results import percent
from durak_agents.model.checkpoint import Checkpoint
from durak_env.notation.mixes import commonest

FRESH_SEED = 2027  # for matches; no setting was tuned on it
GAMES = {"random": 20_000, "lowest": 20_000, "pimc": 4_000}


def train(folder: Path, seed: int, arguments: list[str]) -> list[int]:
    """Run the command, and return its resident memory in MB, second by second."""
    command = [sys.executable, "-m", "durak_agents", "train", *arguments]
    command += ["--out", str(folder), "--seed", str(seed)]
    memory = []
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        while process.returncode is None:
            memory.append(psutil.Process(process.pid).memory_info().rss >> 20)
            try:
                process.wait(1)
            except subprocess.TimeoutExpired:
                continue
    if process.returncode:
        sys.exit(process.returncode)
    return memory


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--against", nargs="+", choices=GAMES, default=list(GAMES))
    parser.add_argument("--keep-in", type=Path, help="a folder for the runs")
    args, training = parser.parse_known_args()
    rates: dict[str, list[float]] = {opponent: [] for opponent in args.against}
    with tempfile.TemporaryDirectory() as scratch:
        for seed in range(args.seeds):
            folder = (args.keep_in or Path(scratch)) / f"seed-{seed}"
            memory, saved = train(folder, seed, training), Checkpoint.load(folder)
            half = len(memory) // 2
            print(
                f"seed {seed}: {saved.steps:,} steps in {saved.seconds:.0f} s; peak memory "
                f"{max(memory[:half])} MB in the first half, {max(memory[half:])} MB in the second"
            )
            rules = commonest(durak_agents.TrainConfig.from_dict(saved.settings).tables)
            for opponent, found in rates.items():
                deals = GAMES[opponent] // rules.players
                result = durak_agents.match(
                    folder, opponent, rules=rules, deals=deals, seed=FRESH_SEED
                )
                found.append(result.durak_rate)
                print(
                    f"  against {opponent}: {percent(result.durak_rate, result.ci95)}", flush=True
                )
    for opponent, found in rates.items():
        print(f"median against {opponent}: {statistics.median(found):.1%}")


if __name__ == "__main__":
    main()
