"""Some deals of a match, being played."""

import dataclasses
import threading
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from durak_agents.arena.entrants import Entrant
from durak_agents.arena.referee import Referee
from durak_agents.bots.program import Program
from durak_env.batch.agent import UserAgent, actions_in, fresh_copy
from durak_env.batch.batched import BatchedAgent
from durak_env.batch.games import Games
from durak_env.core.jit import Array
from durak_env.game.record import Record
from durak_env.util.seeds import stream

if TYPE_CHECKING:
    from durak_agents.arena.lineup import Lineup

Turn = tuple[int, Array, Array]  # an entrant, some games, and its action in each


class Chunk:
    """In game g the agent has seat g % rotations.

    With `as_first_stored`, it plays as the first version of a match's folder has it, to check one.
    """

    def __init__(
        self,
        lineup: "Lineup",
        seed: int,
        deals: range,
        programs: "Programs",
        as_first_stored: bool = False,
    ) -> None:
        rotations = lineup.rotations
        self.lineup, self.seed, self.deals, self._programs = lineup, seed, deals, programs
        self._as_first_stored = as_first_stored
        # A stream of its own keeps these deals apart from those of a BatchEnv with the same seed.
        self.games = games = Games(
            [lineup.rules], len(deals) * rotations, stream(seed, "match"), skip_forced=True
        )
        numbers = deals.start * rotations + games.all
        games.deal(games.all, numbers // rotations if lineup.duplicate else numbers)
        if not as_first_stored:
            games.serials, games.in_match = numbers, True
        self.agent_seats = games.all % rotations
        self.referee = Referee(games, [each.name for each in lineup.entrants])
        self.players: dict[tuple[int, int], BatchedAgent] = {}  # by entrant and mate

    def entrants_at(self, which: Array, seats: Array) -> Array:
        """Who holds a seat in each of these games, as an index into `lineup.entrants`."""
        return self.lineup.seating[(seats - self.agent_seats[which]) % self.games.seats]

    def turns(self) -> Iterator[Turn]:
        """Play the games. Yields each turn just before its actions are played."""
        lineup, games = self.lineup, self.games
        whole = range(self.deals.start, lineup.chunk_end(self.deals.start))
        if self._as_first_stored or lineup.built_in:
            turns = self._answered(self._side_by_side())
        elif not self._takes_batches():
            turns = self._answered(self._one_by_one())
        elif whole == self.deals:
            turns = self._answered(self._side_by_side())
        else:  # a user's `act_batch` must get the batches that it would in a longer match
            longer = Chunk(lineup, self.seed, whole, self._programs)
            longer.players = self.players
            turns = ((e, w[w < len(games)], a[w < len(games)]) for e, w, a in longer.turns())
        for entrant, which, actions in turns:
            if len(which):
                yield entrant, which, actions
                games.play_legal(which, actions)

    def chosen(self, entrant: int, which: Array) -> Array:
        """Of the turns just yielded: whether each move is the entrant's own, and no fallback."""
        players = (each for (number, _), each in self.players.items() if number == entrant)
        fallbacks = [turn for each in players for turn in each.fallbacks]
        if not fallbacks:
            return np.ones(len(which), np.bool_)
        return ~np.isin(self.games.turns(which), fallbacks)

    def record(self, game: int) -> Record:
        """An entrant for which a random move stood in is not named as if it had played."""
        serial, lineup = self.games.serials[game], self.lineup
        names = [each.name for each in lineup.entrants]
        for (number, _), player in self.players.items():
            if any(turn >> 32 == serial for turn in player.fallbacks):
                names[number] = f"{lineup.entrants[number].name} with random moves"
        seated = np.roll(lineup.seating, self.agent_seats[game]).tolist()
        return dataclasses.replace(self.games.record(game), players=tuple(names[n] for n in seated))

    def _takes_batches(self) -> bool:
        if any(each.command for each in self.lineup.entrants) or self.referee.withdrawn is not None:
            return False
        players = [self._player(number, 0) for number in range(len(self.lineup.entrants))]
        members = (member for each in players for member, _ in each.members)
        return all(m.built_in or (isinstance(m, UserAgent) and not m.slow) for m in members)

    def _answered(self, questions: Iterator[tuple[int, int, Array]]) -> Iterator[Turn]:
        for entrant, mate, which in questions:
            if self._programs.closed:
                raise InterruptedError("the match has ended without this thread")
            player = self._player(entrant, mate)
            if self.lineup.terms.forfeit:
                yield entrant, *self.referee.ask(entrant, player, which)
            else:
                yield entrant, which, actions_in(self.games, which, player)

    def _side_by_side(self) -> Iterator[tuple[int, int, Array]]:
        """(entrant, mate, games) for all who are to move, until all games are over."""
        running, to_move, lineup = self.games.all, self.games.to_move, self.lineup
        while len(running := running[to_move[running] >= 0]):
            seats = to_move[running]
            movers = self.entrants_at(running, seats)
            for number, mates in enumerate(lineup.mates):
                theirs = movers == number
                for mate in sorted(set(mates)):
                    mine = theirs & (np.take(mates, seats) == mate) if any(mates) else theirs
                    if mine.any():
                        yield number, mate, running[mine]

    def _one_by_one(self) -> Iterator[tuple[int, int, Array]]:
        """The same, but each game is over before the next begins."""
        games, to_move, referee = self.games, self.games.to_move, self.referee
        for game, first in enumerate(self.agent_seats.tolist()):
            which = games.all[game : game + 1]
            entrants = np.roll(self.lineup.seating, first).tolist()
            if (loser := referee.withdrawn) is not None:
                referee.forfeit(loser, which, entrants.index(loser), "withdrawn")
            while (seat := to_move.item(game)) >= 0:
                yield entrants[seat], self.lineup.mates[entrants[seat]][seat], which
            referee.observe(game)

    def _player(self, number: int, mate: int) -> BatchedAgent:
        if (number, mate) in self.players:
            return self.players[number, mate]
        entrant = self.lineup.entrants[number]
        # A built-in agent draws by the turn's number, and so needs no seed for each chunk.
        start = 0 if entrant.built_in and not self._as_first_stored else self.deals.start
        seed = stream(self.seed, "agents", start, number + mate * self.games.seats)
        if entrant.command:
            player = fresh_copy(self._programs.get(entrant, number, mate), seed)
        else:
            player = entrant.player(seed, copied=self.lineup.rules.teams)
        if hasattr(player, "network"):
            from durak_agents.model.policy import with_frozen_weights  # which needs torch

            player = with_frozen_weights(player)
        self.players[number, mate] = player
        return player


class Programs:
    """The processes of a match. Each thread has its own, and keeps them from chunk to chunk."""

    def __init__(self, move_seconds: float | None) -> None:
        self._move_seconds, self.closed = move_seconds, False
        self._programs: dict[object, Program] = {}

    def get(self, entrant: Entrant, *role: int) -> Program:
        key = threading.get_ident(), *role
        if key not in self._programs:
            self._programs[key] = entrant.program(self._move_seconds)
        if self.closed:  # the match has ended early, and this thread has yet to notice
            self._programs[key].close()
        return self._programs[key]

    def close(self) -> None:
        self.closed = True
        closing = [threading.Thread(target=each.close) for each in list(self._programs.values())]
        for thread in closing:
            thread.start()
        for thread in closing:
            thread.join()
