"""How many costly moves the table's review lists for bots of each strength, against `ppo`."""

import tempfile
import threading
import time

import numpy as np

import durak_agents
from durak_agents.table.bots import Bots
from durak_agents.table.mistakes import mistakes_in, solved
from durak_agents.table.review import choices_of, judge_for
from durak_env import Record

FRESH_SEED, DEALS = 2035, 8


class First:
    def act(self, view):
        return view.legal_moves()[0]


if __name__ == "__main__":
    bots, going = Bots(), threading.Event()
    for agent in First(), "lowest", "search":
        with tempfile.TemporaryDirectory() as folder:
            path = f"{folder}/games.jsonl"
            played = durak_agents.match(agent, "ppo", deals=DEALS, seed=FRESH_SEED, records=path)
            records = list(Record.load_all(path))
        counts, start = [], time.perf_counter()
        for record in records:
            seat = record.players.index(played.agent)
            own = {n: each for n, each in choices_of(record).items() if each[0].to_move == seat}
            found, _ = mistakes_in(own, solved(own, going), judge_for(record.rules, bots), going)
            counts.append(len(found))
        seconds = (time.perf_counter() - start) / len(records)
        print(
            f"{played.agent}: {np.mean(counts):.1f} a game ({min(counts)} to {max(counts)}) "
            f"in {len(counts)} games, {seconds:.1f} s each"
        )
