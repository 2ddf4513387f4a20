"""Prints what each way of extending the trainer in docs/extending.md learns."""

import sys
import tempfile
from pathlib import Path

import durak_agents
from durak_agents.arena.results import percent

FRESH_SEED, STEPS = 2031, 12_000_000
EXAMPLES = Path(__file__).parent.parent / "examples"
DMC = f"{EXAMPLES}/deep_monte_carlo.py:DeepMonteCarlo"
RUNS = {
    "mmd": {"steps": STEPS, "algorithm": "mmd"},
    "dmc": {"steps": STEPS, "algorithm": DMC, "critic_width": 0, "games": 4096},
    "imitation": {"minutes": 1},
}

if __name__ == "__main__":
    for name in sys.argv[1:] or RUNS:
        with tempfile.TemporaryDirectory() as folder:
            settings = RUNS[name] | {"out": f"{folder}/run", "eval_deals": 0, "progress": False}
            settings["optimizer"] = "muon"
            if name == "imitation":
                settings["imitate"] = f"{folder}/games.npz"
                durak_agents.dataset("ppo-v1", games=6000, out=settings["imitate"])
            run = durak_agents.train(**settings)
        result = durak_agents.match(run.agent, "lowest", deals=5000, seed=FRESH_SEED)
        rate = percent(result.durak_rate, result.ci95)
        print(f"{name}: {run.steps:,} steps in {run.seconds:.0f} s; {rate}", flush=True)
