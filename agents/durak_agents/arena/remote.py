"""Players in other processes, and the processes of a match."""

import threading
from collections.abc import Iterator

import numpy as np

from durak_agents.arena.entrants import Entrant
from durak_agents.bots.program import Failure, Program
from durak_env.batch.agent import Player
from durak_env.batch.games import Games
from durak_env.core.jit import Array
from durak_env.core.log import read
from durak_env.game.public import History
from durak_env.game.view import View


class Remote(Player):
    """A program at one chunk of games, which is told which game each view is of."""

    agent: Program

    def __init__(self, program: Program, seed: int) -> None:
        super().__init__(program, seed)
        self._histories: dict[int, History] = {}  # by game, so that each move is read once

    def act(self, games: Games, which: Array) -> Array:
        return np.fromiter(self.one_by_one(games, which), np.int64)

    def one_by_one(self, games: Games, which: Array) -> Iterator[int]:
        views, rules = games.views(which), games.rules[0]
        (log, heads), moves = views.log(), rules.moves
        for game, state, head in zip(which.tolist(), views.states, heads, strict=True):
            earlier, latest = self._histories.get(game, ()), []
            for _ in range(games.lengths[game] - len(earlier)):
                head, seat, action = read(log, head)
                latest.append((seat, moves[action]))
            self._histories[game] = history = (*earlier, *reversed(latest))
            try:
                yield rules.action_id(self.agent.act(View(rules, state, history), game))
            except Failure as failure:
                raise self._error(games, game, str(failure)) from failure


class Programs:
    """The processes of a match. Each thread has its own, and keeps them from chunk to chunk."""

    def __init__(self, move_seconds: float | None) -> None:
        self._move_seconds, self._closed = move_seconds, False
        self._programs: dict[object, Program] = {}

    def get(self, entrant: Entrant, *role: int) -> Program:
        key = threading.get_ident(), *role
        if key not in self._programs:
            self._programs[key] = entrant.program(self._move_seconds)
        if self._closed:  # the match has ended early, and this thread has yet to notice
            self._programs[key].close()
        return self._programs[key]

    def close(self) -> None:
        self._closed = True
        closing = [threading.Thread(target=each.close) for each in list(self._programs.values())]
        for thread in closing:
            thread.start()
        for thread in closing:
            thread.join()
