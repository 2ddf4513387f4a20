"""Playing a block of games with the present policy, and working out how each turn went."""

import contextlib
import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from durak_agents.learner.algorithm import Algorithm
from durak_agents.learner.compiled_rollout import CompiledRollout
from durak_agents.learner.hardware import full_precision
from durak_agents.learner.late_starts import TrainingGames
from durak_agents.learner.ledger import NO_TURN, Ledger, advantages_of, by_chance, by_size
from durak_agents.learner.shaping import Shaper
from durak_agents.learner.tally import Tally
from durak_agents.learner.turns import Turns
from durak_agents.model.compiled.network import Compiled
from durak_agents.model.decisions import moved
from durak_agents.model.features.parts import stalled_bouts
from durak_agents.model.network import (
    critic_values,
    encode,
    output_of,
    peek,
    probabilities_of,
    shaped,
)
from durak_agents.model.policy import Policy
from durak_agents.model.sampling import sample
from durak_agents.util.blame import blaming
from durak_env.batch.agent import actions_in
from durak_env.batch.batched import BatchedAgent
from durak_env.batch.views import Views
from durak_env.core.chance import subkey
from durak_env.core.jit import Array
from durak_env.core.state import MAX_SEATS
from durak_env.util.seeds import stream

SELF_PLAY = -1  # in place of an opponent's index
_STALLED = 50  # bouts more than discards, which no game that gets anywhere reaches


class Actor:
    """A share of the run's games. They go on from one rollout to the next.

    In game i the network plays every seat, or else one side against `opponents[against[i]]`.
    """

    def __init__(
        self,
        games: TrainingGames,
        opponents: Sequence[BatchedAgent],
        against: Array,
        device: torch.device,
        shaper: Shaper | None = None,
    ) -> None:
        self.games, self.opponents, self.against = games, opponents, against
        self.device, self.shaper = device, shaper
        # Turns with their seats and rewards, until we know what follows them.
        self.waiting: tuple[Turns, Array, Array] | None = None
        self._rollout: CompiledRollout | None = None
        games.deal(games.all)

    @torch.no_grad()
    def collect(
        self, algorithm: Algorithm, compiled: Compiled | None, steps: int, seed: int
    ) -> tuple[Turns, Tally]:
        """Make `steps` decisions in each game. Returns the turns to learn from, and counts."""
        games, tally = self.games, Tally(steps=len(self.games) * steps)
        for index, opponent in enumerate(self.opponents):
            opponent.reseed(stream(seed, index))
        ledger = Ledger(
            len(games), len(games) * steps + len(self.waiting[0] if self.waiting else ())
        )
        if self.waiting:
            ledger.add(*self.waiting)

        if compiled and self._needs_no_python(algorithm):
            if not self._rollout or self._rollout.steps != steps:
                self._rollout = CompiledRollout(compiled.shape, len(games), steps)
            cost = algorithm.config.stall_cost
            tally.add(self._rollout.play(games, compiled, ledger, cost, seed))
        else:
            for step in range(steps):
                self._step(algorithm, compiled, ledger, subkey(seed, step), tally)
        if not ledger.parts:  # the opponents have had every turn
            turns = self._choose(algorithm, compiled, games.views(games.all), games.all, seed)[0]
            ledger.add(turns[games.all[:0]], games.all[:0])

        stalled = (stalled_bouts(games.states) >= _STALLED).mean()
        tally.add_means({"charts/stalled_share": stalled})
        return self._settle(ledger, algorithm, tally, stream(seed, "keep")), tally

    def _needs_no_python(self, algorithm: Algorithm) -> bool:
        """Whether this is plain self-play, with none of a user's code or positions in it."""
        explores = type(algorithm).explore is not Algorithm.explore
        custom = self.opponents or self.shaper or self.games.starts or explores
        return not custom and algorithm.network.shape.features == 2

    def _step(
        self,
        algorithm: Algorithm,
        compiled: Compiled | None,
        ledger: Ledger,
        key: int,
        tally: Tally,
    ) -> None:
        games, actions = self.games, np.empty(len(self.games), np.int64)
        if len(mine := self._let_opponents_choose(actions)):
            views, seats = games.views(mine), MAX_SEATS * mine + games.to_move[mine]
            turns, actions[mine] = self._choose(algorithm, compiled, views, mine, key)
            if self.shaper:
                again = ledger.have_played(seats)
                rewards = self.shaper.rewards(seats[again], views[again])
                ledger.rewards[ledger.latest[seats[again]]] += rewards
                self.shaper.note(seats, views, actions[mine])
            costs = algorithm.config.stall_cost * stalled_bouts(views.states).astype(np.float64)
            ledger.add(turns, seats, -costs)
        games.play(games.all, actions)
        self._pay(ledger, tally)
        games.replace_finished(~key)

    def _let_opponents_choose(self, actions: Array) -> Array:
        """Fill in the opponents' actions, and return the games in which the learner moves."""
        games = self.games
        if not self.opponents:
            return games.all
        sides = np.where(games.states["teams"], 2, games.states["players"])
        movers = np.where(games.to_move % sides == games.deals % sides, SELF_PLAY, self.against)
        for index, opponent in enumerate(self.opponents):
            if len(which := np.flatnonzero(movers == index)):
                ours = isinstance(opponent, Policy)
                with contextlib.nullcontext() if ours else full_precision():
                    actions[which] = actions_in(games, which, opponent)
        return np.flatnonzero(movers == SELF_PLAY)

    def _choose(
        self, algorithm: Algorithm, compiled: Compiled | None, views: Views, which: Array, key: int
    ) -> tuple[Turns, Array]:
        """Draw a move in each of these games. Returns the turns and the action ids."""
        network, device = algorithm.network, self.device
        on_cpu, hidden = encode(network, views), peek(network, self.games.states, which)
        seen = on_cpu
        if device.type != "cpu":
            seen, hidden = on_cpu.to(device), None if hidden is None else hidden.to(device)
        output = compiled(seen) if compiled else output_of(network, seen)
        critic = critic_values(network, output, hidden)
        with blaming(f"{type(algorithm).__name__}.explore"):
            logits = shaped("its logits", algorithm.explore(seen, output), len(seen.actions))

        counts, ids = on_cpu.counts.numpy(), on_cpu.actions.numpy()
        policy = probabilities_of(network, logits.cpu().numpy(), counts)
        moves, ends = np.empty(len(which), np.int64), counts.cumsum()
        sample(policy, counts, key, moves)

        drawn, choices, serials = (
            moved(torch.from_numpy(each), device)
            for each in (policy, moves - ends + counts, self.games.serials[which])
        )
        values = output.values if critic is None else critic
        unknown = {"advantages": values, "returns": values}  # until `_settle`
        return Turns(seen, hidden, drawn, choices, values, **unknown, games=serials), ids[moves]

    def _pay(self, ledger: Ledger, tally: Tally) -> None:
        games, over = self.games, self.games.finished()
        seats = MAX_SEATS * over[:, None] + np.arange(games.seats)
        played = ledger.have_played(seats)
        seats, rewards = seats[played], games.payoffs(over)[played]
        if self.shaper:
            rewards = self.shaper.rewards(seats, games.views(*np.divmod(seats, MAX_SEATS)), rewards)
        last_turns = ledger.latest[seats]
        ledger.rewards[last_turns] += rewards
        ledger.ended[last_turns] = True
        ledger.latest[seats] = NO_TURN
        moves, truncated = games.lengths[over].sum(), games.states["truncated"][over].sum()
        tally.add({"games": len(over), "moves": moves, "truncated": truncated})

    def _settle(self, ledger: Ledger, algorithm: Algorithm, tally: Tally, seed: int) -> Turns:
        """A share of the turns whose advantage is known. Those that must wait are kept."""
        turns, config = Turns.join(ledger.parts), algorithm.config
        seats = ledger.seats[: ledger.count]
        rewards = ledger.rewards
        values = turns.values.cpu().numpy()
        advantages, waiting = advantages_of(
            seats, values, rewards, ledger.ended, config.gae_lambda, algorithm.whole_games
        )
        later, ready = np.flatnonzero(waiting), np.flatnonzero(~waiting)
        self.waiting = turns[later], seats[later], rewards[later]
        tally.add(_fit(values[ready], advantages[ready]))
        tally.add(_transfers(turns, self.games.states["deck_size"][seats // MAX_SEATS], ready))
        outcomes = {"advantages": advantages, "returns": values + advantages}
        outcomes |= {"seats": seats % MAX_SEATS, "rewards": rewards, "ended": ledger.ended}
        known = {name: torch.from_numpy(each).to(self.device) for name, each in outcomes.items()}
        turns = dataclasses.replace(turns, **known)  # type: ignore[arg-type]
        if config.keep_by == "size":
            return turns[ready[by_size(advantages[ready], config.keep)]]
        played = turns.played(turns.policy).cpu().numpy()
        kept, weights = by_chance(advantages[ready], played[ready], config.keep, seed)
        weighted = moved(torch.from_numpy(weights), self.device)
        return dataclasses.replace(turns[ready[kept]], weights=weighted)

    def state_dict(self) -> dict[str, Any]:
        shaper = self.shaper and (self.shaper.views.copy(), self.shaper.actions.copy())
        return {"games": self.games.state_dict(), "waiting": self.waiting, "shaper": shaper}

    def load_state_dict(self, saved: dict[str, Any]) -> None:
        self.games.load_state_dict(saved["games"])
        self.waiting = saved["waiting"]
        if self.shaper:
            self.shaper.views, self.shaper.actions = saved["shaper"]


def _transfers(turns: Turns, decks: Array, rows: Array) -> dict[str, float]:
    """Transfers and `show` come just before `take`, which is a defender's last legal move."""
    seen = turns.seen
    both = seen.actions[seen.starts + seen.counts - 2], turns.played(seen.actions)
    ids = torch.stack(both).cpu().numpy()
    could, did = ((ids >= 2 * decks) & (ids <= 3 * decks))[:, rows].sum(1)
    return {"could_transfer": could, "transferred": did}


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
