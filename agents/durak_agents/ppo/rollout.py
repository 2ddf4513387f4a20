"""Playing games with the current policy, and turning the turns into minibatches."""

import collections
import dataclasses
from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from durak_agents.ppo.advantages import advantages_of
from durak_agents.ppo.config import TrainConfig
from durak_agents.ppo.decisions import Decisions
from durak_agents.ppo.loss import Minibatch
from durak_agents.ppo.network import Network
from durak_agents.ppo.policy import sample
from durak_env.agent import Player
from durak_env.core.jit import Array
from durak_env.core.state import MAX_SEATS
from durak_env.games import Games

SELF_PLAY = -1  # in place of an opponent's index
NO_TURN = -1


@dataclasses.dataclass
class Turns:
    """The learner's decisions in the order of play. All but `seats` lie on the device."""

    decisions: Decisions
    seats: Tensor  # MAX_SEATS * game + seat
    choices: Tensor
    log_probs: Tensor
    values: Tensor

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        columns = zip(*(part.columns() for part in parts), strict=True)
        return cls(Decisions.join([part.decisions for part in parts]), *map(torch.cat, columns))

    def columns(self) -> tuple[Tensor, ...]:
        return self.seats, self.choices, self.log_probs, self.values

    def __getitem__(self, rows: Array) -> "Turns":
        columns = (column[rows] for column in self.columns())
        return Turns(self.decisions[torch.from_numpy(rows).to(self.values.device)], *columns)


@dataclasses.dataclass
class Rollout:
    turns: Turns
    advantages: Array  # of each turn
    ready: Array  # the turns whose advantage is known
    tally: collections.Counter[str]  # counts and sums for the log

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
        turns = self.turns[rows]
        advantages = torch.from_numpy(self.advantages[rows]).to(turns.values.device)
        returns = turns.values + advantages
        return Minibatch(
            turns.decisions, turns.choices, turns.log_probs, advantages / scale, returns
        )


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

    @torch.no_grad()
    def collect(self, network: Network, config: TrainConfig, seed: int) -> Rollout:
        games, parts = self.games, list(self.waiting)
        generator = torch.Generator(self.device).manual_seed(seed)
        tally = collections.Counter({"steps": len(games) * config.rollout_steps})

        capacity = len(games) * (MAX_SEATS + config.rollout_steps)
        payoffs, ended = np.zeros(capacity, np.float32), np.zeros(capacity, np.bool_)
        latest = np.full((len(games), MAX_SEATS), NO_TURN)  # each seat's latest turn
        count = sum(len(part.seats) for part in parts)
        for part in parts:
            latest.flat[part.seats.numpy()] = np.arange(count)

        for _ in range(config.rollout_steps):
            actions = np.empty(len(games), np.int64)
            mine = self._let_opponents_choose(actions)
            if len(mine):
                parts.append(self._choose(network, mine, generator, actions))
                latest.flat[parts[-1].seats.numpy()] = np.arange(count, count + len(mine))
                count += len(mine)
            games.play(games.all, actions)

            over = games.finished()
            last_turns = latest[over, : games.seats]
            played = last_turns != NO_TURN
            payoffs[last_turns[played]] = games.payoffs(over)[played]
            ended[last_turns[played]] = True
            latest[over] = NO_TURN
            tally.update(self._endings(over))
            games.deal(over)

        turns = Turns.join(parts or [self._no_turns(network)])
        values = turns.values.cpu().numpy()
        advantages, waiting = advantages_of(
            turns.seats.numpy(), values, payoffs, ended, config.gae_lambda
        )
        self.waiting = [turns[np.flatnonzero(waiting)]]
        ready = np.flatnonzero(~waiting)
        tally.update(_learning(turns, ready, advantages, network.deck_size))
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

    def _choose(
        self, network: Network, which: Array, generator: torch.Generator, actions: Array
    ) -> Turns:
        decisions = network.encode(self.games.views(which)).to(self.device)
        logits, values = network(decisions)
        log_policy = logits.log_softmax(1)
        draws = torch.rand(len(which), generator=generator, device=self.device)
        choices = sample(log_policy.exp(), decisions.counts, draws)
        actions[which] = decisions.action_ids(choices).cpu().numpy()
        seats = torch.from_numpy(MAX_SEATS * which + self.games.to_move[which])
        log_probs = log_policy.gather(1, choices[:, None]).squeeze(1)
        return Turns(decisions, seats, choices, log_probs, values)

    def _no_turns(self, network: Network) -> Turns:
        nothing = self.games.all[:0]
        decisions = network.encode(self.games.views(self.games.all[:1]))[torch.from_numpy(nothing)]
        indices, numbers = torch.from_numpy(nothing), torch.zeros(0, device=self.device)
        return Turns(decisions.to(self.device), indices, indices.to(self.device), numbers, numbers)

    def _endings(self, over: Array) -> dict[str, int]:
        return {
            "games": len(over),
            "moves": int(self.games.lengths[over].sum()),
            "truncated": int(self.games.states["truncated"][over].sum()),
        }

    def state_dict(self) -> dict[str, Any]:
        games = {name: torch.from_numpy(array) for name, array in self.games.state_dict().items()}
        waiting = [
            [tensor.cpu() for tensor in (*dataclasses.astuple(turns.decisions), *turns.columns())]
            for turns in self.waiting
        ]
        return {"games": games, "waiting": waiting}

    def load_state_dict(self, saved: dict[str, Any]) -> None:
        self.games.load_state_dict({name: each.numpy() for name, each in saved["games"].items()})
        self.waiting = [
            Turns(
                Decisions(*tensors[:4]).to(self.device),
                tensors[4],
                *(tensor.to(self.device) for tensor in tensors[5:]),
            )
            for tensors in saved["waiting"]
        ]


def _learning(turns: Turns, ready: Array, advantages: Array, deck_size: int) -> dict[str, float]:
    """Sums over the ready turns, for the explained variance and the transfer rate."""
    decisions, errors = turns.decisions, advantages[ready].astype(np.float64)
    returns = errors + turns.values.cpu().numpy()[ready]
    # Transfers and `show` have the last ids before `take`, which a defender always has.
    last_moves = decisions.starts + decisions.counts - 1
    before_last = decisions.actions[last_moves - 1].cpu().numpy()[ready]
    played = decisions.action_ids(turns.choices).cpu().numpy()[ready]
    could, did = ((ids >= 2 * deck_size) & (ids <= 3 * deck_size) for ids in (before_last, played))
    return {
        "turns": len(ready),
        "errors": errors.sum(),
        "squared_errors": np.square(errors).sum(),
        "returns": returns.sum(),
        "squared_returns": np.square(returns).sum(),
        "could_transfer": could.sum(),
        "transferred": did.sum(),
    }
