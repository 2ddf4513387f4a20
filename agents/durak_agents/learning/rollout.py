"""Playing games with the current policy, and turning the turns into minibatches."""

import dataclasses
from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from durak_agents.algorithms.ppo import Minibatch
from durak_agents.learning.advantages import advantages_of
from durak_agents.learning.config import TrainConfig
from durak_agents.learning.tally import Tally
from durak_agents.model.decisions import Decisions
from durak_agents.model.network import Network
from durak_agents.model.sampling import sample
from durak_env.batch.agent import Player
from durak_env.batch.games import Games
from durak_env.core.chance import subkey
from durak_env.core.jit import Array
from durak_env.core.state import MAX_SEATS
from durak_env.util.seeds import stream

SELF_PLAY = -1  # in place of an opponent's index
NO_TURN = -1


@dataclasses.dataclass
class Turns:
    """The learner's decisions in the order of play, and what it made of each."""

    decisions: Decisions  # on the device
    seats: Array  # MAX_SEATS * game + seat
    choices: Array  # which of its legal moves was played
    log_probs: Array
    values: Array

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        columns = zip(*(part.columns() for part in parts), strict=True)
        return cls(
            Decisions.join([part.decisions for part in parts]), *map(np.concatenate, columns)
        )

    def columns(self) -> tuple[Array, ...]:
        return self.seats, self.choices, self.log_probs, self.values

    def __getitem__(self, rows: Array) -> "Turns":
        return Turns(self.decisions[rows], *(column[rows] for column in self.columns()))


@dataclasses.dataclass
class Rollout:
    turns: Turns
    advantages: Array  # of each turn
    ready: Array  # the turns whose advantage is known
    tally: Tally

    def minibatches(self, config: TrainConfig, seed: int) -> Iterator[Minibatch | None]:
        """Always `epochs * minibatches` of them, with None where there are too few turns."""
        dropped = int(len(self.ready) * (1 - config.keep))
        sizes = np.abs(self.advantages[self.ready])
        kept = self.ready[sizes.argpartition(dropped)[dropped:]] if dropped else self.ready
        scale = np.sqrt(np.square(self.advantages[kept]).sum() / max(len(kept), 1)) + 1e-8
        random = np.random.default_rng(seed)
        for _ in range(config.epochs):
            for rows in np.array_split(random.permutation(kept), config.minibatches):
                yield self._minibatch(rows, float(scale)) if len(rows) else None

    def _minibatch(self, rows: Array, scale: float) -> Minibatch:
        turns, advantages = self.turns[rows], self.advantages[rows]
        arrays = turns.choices, turns.log_probs, advantages / scale, turns.values + advantages
        device = turns.decisions.counts.device
        return Minibatch(turns.decisions, *(torch.from_numpy(each).to(device) for each in arrays))


class Actor:
    """A share of the run's games. They go on from one rollout to the next.

    In game i the network plays every seat, or else one seat against `opponents[against[i]]`.
    """

    def __init__(
        self, games: Games, opponents: Sequence[Player], against: Array, device: torch.device
    ) -> None:
        self.games, self.opponents, self.against, self.device = games, opponents, against, device
        self.waiting: list[Turns] = []  # each seat's latest turn, until we know what follows it
        games.deal(games.all)

    def collect(self, network: Network, config: TrainConfig, seed: int) -> Rollout:
        games, parts = self.games, list(self.waiting)
        tally = Tally(steps=len(games) * config.rollout_steps)
        for index, opponent in enumerate(self.opponents):
            opponent.reseed(stream(seed, index))

        capacity = len(games) * (MAX_SEATS + config.rollout_steps)
        payoffs, ended = np.zeros(capacity, np.float32), np.zeros(capacity, np.bool_)
        latest = np.full((len(games), MAX_SEATS), NO_TURN)  # each seat's latest turn
        count = sum(len(part.seats) for part in parts)
        for part in parts:
            latest.flat[part.seats] = np.arange(count)

        for step in range(config.rollout_steps):
            actions = np.empty(len(games), np.int64)
            mine = self._let_opponents_choose(actions)
            if len(mine):
                turns, actions[mine], counted = self._choose(network, mine, subkey(seed, step))
                tally.add(counted)
                parts.append(turns)
                latest.flat[turns.seats] = np.arange(count, count + len(mine))
                count += len(mine)
            games.play(games.all, actions)

            over = games.finished()
            last_turns = latest[over, : games.seats]
            played = last_turns != NO_TURN
            payoffs[last_turns[played]] = games.payoffs(over)[played]
            ended[last_turns[played]] = True
            latest[over] = NO_TURN
            tally.add(self._endings(over))
            games.deal(over)

        if not parts:  # the opponents have had every turn
            parts.append(self._choose(network, games.all, seed)[0][games.all[:0]])
        turns = Turns.join(parts)
        advantages, waiting = advantages_of(
            turns.seats, turns.values, payoffs, ended, config.gae_lambda
        )
        self.waiting = [turns[np.flatnonzero(waiting)]]
        ready = np.flatnonzero(~waiting)
        tally.add(_fit(turns.values[ready], advantages[ready]))
        return Rollout(turns, advantages, ready, tally)

    def _let_opponents_choose(self, actions: Array) -> Array:
        """Fill in the opponents' actions, and return the games in which the learner moves."""
        games = self.games
        if not self.opponents:
            return games.all
        learner_seats = games.deals % games.states["players"]
        movers = np.where(games.to_move == learner_seats, SELF_PLAY, self.against)
        for index, opponent in enumerate(self.opponents):
            if len(which := np.flatnonzero(movers == index)):
                actions[which] = opponent.act(games, which)
        return np.flatnonzero(movers == SELF_PLAY)

    def _choose(self, network: Network, which: Array, key: int) -> tuple[Turns, Array, Tally]:
        """Sample a move in each of these games: the turns, the action ids, and counts to log."""
        on_cpu = network.encode(self.games.views(which))
        decisions = on_cpu.to(self.device)
        probabilities, values = network.predict(decisions)
        counts, ids = on_cpu.counts.numpy(), on_cpu.actions.numpy()
        moves, ends = np.empty(len(which), np.int64), counts.cumsum()
        sample(probabilities, counts, key, moves)
        seats = MAX_SEATS * which + self.games.to_move[which]
        turns = Turns(decisions, seats, moves - ends + counts, np.log(probabilities[moves]), values)

        # Transfers and `show` come just before `take`, which is a defender's last legal move.
        transfers = (ids >= 2 * network.deck_size) & (ids <= 3 * network.deck_size)
        tally = Tally(could_transfer=transfers[ends - 2].sum(), transferred=transfers[moves].sum())
        return turns, ids[moves], tally

    def _endings(self, over: Array) -> dict[str, int]:
        return {
            "games": len(over),
            "moves": int(self.games.lengths[over].sum()),
            "truncated": int(self.games.states["truncated"][over].sum()),
        }

    def state_dict(self) -> dict[str, Any]:
        games = {name: torch.from_numpy(array) for name, array in self.games.state_dict().items()}
        waiting = [
            {
                "decisions": [tensor.cpu() for tensor in dataclasses.astuple(turns.decisions)],
                "columns": list(map(torch.from_numpy, turns.columns())),
            }
            for turns in self.waiting
        ]
        return {"games": games, "waiting": waiting}

    def load_state_dict(self, saved: dict[str, Any]) -> None:
        self.games.load_state_dict({name: each.numpy() for name, each in saved["games"].items()})
        self.waiting = [
            Turns(
                Decisions(*each["decisions"]).to(self.device), *map(Tensor.numpy, each["columns"])
            )
            for each in saved["waiting"]
        ]


def _fit(values: Array, advantages: Array) -> dict[str, float]:
    """Sums for the explained variance."""
    returns = values + advantages
    return {
        "turns": len(values),
        "errors": advantages.sum(),
        "squared_errors": np.square(advantages).sum(),
        "returns": returns.sum(),
        "squared_returns": np.square(returns).sum(),
    }
