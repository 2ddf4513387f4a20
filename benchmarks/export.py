"""How near an exported file, and so torch, is to its checkpoint's kernels, by batch size."""

import argparse
import tempfile
from pathlib import Path

import durak_agents
from durak_agents.model.exports import agreement, self_play

FRESH_SEED = 2027  # the check at export time plays seed 0

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("agents", nargs="*", default=["ppo"], metavar="AGENT")
    parser.add_argument("--games", type=int, default=1000, help="each is followed for 100 turns")
    args = parser.parse_args()
    for spec in args.agents:
        policy = durak_agents.load(spec)
        with tempfile.TemporaryDirectory() as folder:
            durak_agents.export(policy, path := Path(folder, "bot.onnx"))
            exported = durak_agents.load(path)
            print(f"{spec}: {path.stat().st_size / 1e6:.1f} MB")
        batches = list(self_play(policy, args.games, 100, FRESH_SEED))
        for size in (1, 37, args.games):
            print(f"  batches of up to {size}: {agreement(policy, exported, batches, [size])}")
