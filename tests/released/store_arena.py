"""Stores matches and a league with the release that Python imports, for test_stored_matches.py.

PYTHONPATH=CHECKOUT:CHECKOUT/agents python tests/released/store_arena.py tests/released/COMMIT/arena
"""

import contextlib
import inspect
import shutil
import sys
from pathlib import Path

import durak_agents

BOT = "ann/bot.py:Bot"
AGENTS = "lowest", "random", "ppo", BOT


def write_bot(choice=0, comment=""):
    Path("ann").mkdir(exist_ok=True)
    Path("ann/helper.py").write_text(f"CHOICE = {choice}\n")
    Path("ann/bot.py").write_text(
        f"import random, helper{comment}\n"
        "class Bot:\n"
        "    def act(self, view):\n"
        "        moves = view.legal_moves()\n"
        "        return moves[helper.CHOICE] if random.random() < 0.8 else moves[1]\n"
    )


def main():
    write_bot()
    durak_agents.league(*AGENTS, deals=6, out="league")
    if "out" in inspect.signature(durak_agents.match).parameters:
        durak_agents.match(BOT, "random", deals=6, out="match")
        durak_agents.match("search,budget=100", "lowest", deals=1, out="search")
        durak_agents.league("search,budget=100", "lowest", deals=1, out="searches")
    shutil.rmtree("ann")
    for path in Path().rglob("*"):
        if path.suffix in (".png", ".pdf") or path.name == ".lock":
            path.unlink()


if __name__ == "__main__":
    Path(sys.argv[1]).mkdir(exist_ok=True, parents=True)
    with contextlib.chdir(sys.argv[1]):
        main()
