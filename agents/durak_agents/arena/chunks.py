"""Some deals of a match, played side by side."""

import dataclasses
import functools
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from durak_agents.arena.referee import Referee
from durak_agents.arena.remote import Programs, Remote
from durak_env.batch.agent import Player
from durak_env.batch.games import Games
from durak_env.core.jit import Array
from durak_env.game.record import Record
from durak_env.util.seeds import stream

if TYPE_CHECKING:
    from durak_agents.arena.lineup import Lineup


class Chunk:
    """Each deal is played from every side: in game g the agent has seat g % rotations."""

    def __init__(self, lineup: "Lineup", seed: int, deals: range, programs: Programs) -> None:
        rotations = lineup.rotations
        self.lineup, self.seed, self.deals, self._programs = lineup, seed, deals, programs
        # A stream of its own keeps these deals apart from those of a BatchEnv with the same seed.
        self.games = Games(
            [lineup.rules], len(deals) * rotations, stream(seed, "match"), skip_forced=True
        )
        numbers = deals.start * rotations + self.games.all
        self.games.deal(self.games.all, numbers // rotations if lineup.duplicate else numbers)
        self.agent_seats = self.games.all % rotations
        self.referee = Referee(self.games, [each.name for each in lineup.entrants])

    def entrants_at(self, which: Array, seats: Array) -> Array:
        """Who holds a seat in each of these games, as an index into `lineup.entrants`."""
        return self.lineup.seating[(seats - self.agent_seats[which]) % self.games.seats]

    def turns(self) -> Iterator[tuple[int, Array, Array]]:
        """Play the games. Yields (entrant, games, actions) just before the actions are played."""
        games, referee, player = self.games, self.referee, functools.cache(self._player)
        running = games.all
        while len(running := running[games.to_move[running] >= 0]):
            if (loser := referee.withdrawn) is not None:
                place = list(self.lineup.seating).index(loser)
                seats = (self.agent_seats[running] + place) % games.seats
                referee.forfeit(loser, running, seats, "withdrawn")
                return
            singly = referee.wary
            for entrant, mate, which in self._movers(running[:1] if singly else running):
                if self.lineup.terms.forfeit:
                    which, actions = referee.ask(entrant, player(entrant, mate), which)
                else:
                    actions = player(entrant, mate).act(games, which)
                yield entrant, which, actions
                games.play(which, actions)
            if singly:
                referee.observe(running[0])

    def _movers(self, running: Array) -> Iterator[tuple[int, int, Array]]:
        """(entrant, mate, games) for all who are to move. An entrant's mates share no memory."""
        seats = self.games.to_move[running]
        movers = self.entrants_at(running, seats)
        for number, entrant in enumerate(self.lineup.entrants):
            theirs = movers == number
            if entrant.foreign or (self.lineup.rules.teams and not entrant.built_in):
                # A process for each seat never sees a second hand of a deal.
                mates = seats if entrant.foreign else seats // 2
                for mate in np.unique(mates[theirs]).tolist():
                    yield number, mate, running[theirs & (mates == mate)]
            elif theirs.any():
                yield number, 0, running[theirs]

    def _player(self, number: int, mate: int) -> Player:
        entrant = self.lineup.entrants[number]
        seed = stream(self.seed, "agents", self.deals.start, number + mate * self.games.seats)
        if entrant.command:
            return Remote(self._programs.get(entrant, number, mate), seed)
        return entrant.player(seed, apart=self.lineup.rules.teams)

    def record(self, game: int) -> Record:
        names = np.roll(self.lineup.names, self.agent_seats[game]).tolist()
        return dataclasses.replace(self.games.record(game), players=tuple(names))
