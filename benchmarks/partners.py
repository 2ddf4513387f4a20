"""Whether a bot trained beside `tactician` does better beside it than a self-play bot does."""

import tempfile

import durak_agents
from durak_agents.arena.results import percent

FRESH_SEED, STEPS = 2034, 2_000_000
VARIANTS = {"self-play": [], "with tactician": ["tactician"]}

if __name__ == "__main__":
    for seed in range(2):
        results = []
        for name, partners in VARIANTS.items():
            with tempfile.TemporaryDirectory() as folder:
                settings = {"seed": seed, "steps": STEPS, "eval_deals": 0, "threads": 1}
                settings |= {"out": f"{folder}/run", "progress": False, "partners": partners}
                bot = durak_agents.train(players=4, teams=True, **settings).agent
            table = bot, "tactician", "tactician", "tactician"
            results.append(durak_agents.match(*table, teams=True, deals=5000, seed=FRESH_SEED))
            print(f"seed {seed}, {name}: {percent(results[-1].durak_rate, results[-1].ci95)}")
        print(f"seed {seed}, the difference: {percent(*results[1].difference(results[0]))}")
