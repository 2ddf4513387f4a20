"""Stores small files of each kind with the release that Python imports, for test_stored_files.py.

PYTHONPATH=CHECKOUT:CHECKOUT/agents python tests/released/store.py tests/released/COMMIT
"""

import contextlib
import shutil
import sys
from pathlib import Path

import numpy as np
import torch

import durak_agents

TINY = {"games": 16, "width": 4, "depth": 1, "move_width": 4, "snapshots": 0, "eval_deals": 1}
TINY |= {"threads": 1, "precision": "fp32", "optimizer": "muon", "max_bouts": 30, "progress": False}
OWN = {"init": "exploit", "reward": "bonus:reward", "starts": "start.toml"}
OWN_FILES = {
    "bonus.py": "def reward(moves):\n    return moves.payoffs + 1\n",
    "start.toml": 'hands = ["7D 9H QS KC", "9D 7C AH 6S"]\ntrump = "S"\n',
}


def write_own_files():
    for name, text in OWN_FILES.items():
        Path(name).write_bytes(text.encode())


def flat_weights(agent):
    return torch.nn.utils.parameters_to_vector(agent.network.parameters()).detach().numpy()


def go_on(folder):
    """Two more iterations. The new seed deals new games, and fp32 is what every CPU has."""
    steps = durak_agents.train(out=folder, resume=True, progress=False).steps
    config = durak_agents.load(folder).config
    steps += 2 * config.games * config.rollout_steps
    settings = {"steps": steps, "seed": 1, "precision": "fp32", "threads": 1}
    return durak_agents.train(out=folder, resume=True, progress=False, **settings)


def main():
    flat = TINY | {"card_width": 0, "critic_width": 0}
    against_ppo = {"opponents": "ppo", "opponent_share": 0.5}
    durak_agents.train_seeds(seeds=2, out="study", steps=256, **against_ppo, **flat)
    durak_agents.exploit("ppo", out="exploit", steps=256, deals=1, **flat)
    small = TINY | {"deck_size": 8, "hand_size": 3, "critic_width": 4, "snapshots": 1}
    durak_agents.train(out="run", steps=4096, snapshot_share=0.25, **small)
    np.save("run-resumed.npy", flat_weights(go_on(shutil.copytree("run", "resumed")).agent))
    durak_agents.dataset("lowest", games=2, seed=0, out="games.npz")
    np.savez_compressed("games.npz", **dict(np.load("games.npz")))
    durak_agents.export("run", "run.onnx")
    write_own_files()
    del flat["max_bouts"]  # the position has the rules
    durak_agents.train(out="own", steps=256, **OWN, **flat)
    shutil.rmtree("resumed")
    for path in Path().rglob("*"):
        if path.suffix in (".png", ".pdf") or path.name in (".lock", *OWN_FILES):
            path.unlink()


if __name__ == "__main__":
    Path(sys.argv[1]).mkdir(exist_ok=True)
    with contextlib.chdir(sys.argv[1]):
        main()
