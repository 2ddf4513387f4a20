"""Playing a block of games with the present policy, and working out how each turn went."""

import contextlib
import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from durak_agents.learner.algorithm import Algorithm
from durak_agents.learner.buffer import (
    COUNTED,
    RolloutBuffer,
    carry_over,
    compute_advantages,
    largest_advantages,
    new_buffer,
    sample_by_priority,
)
from durak_agents.learner.compiled_rollout import TurnArrays, compiled_rollout, new_turn_arrays
from durak_agents.learner.hardware import full_precision
from durak_agents.learner.late_starts import TrainingGames
from durak_agents.learner.shaping import RewardShaper
from durak_agents.learner.steps import draw_moves, play_turns, reset_finished
from durak_agents.learner.tally import Tally
from durak_agents.learner.turns import Turns
from durak_agents.model.compiled.network import Compiled
from durak_agents.model.decisions import moved
from durak_agents.model.network import critic_values, encode, name_of, output_of, peek, shaped
from durak_agents.model.policy import Policy
from durak_agents.model.sampling import probabilities_of
from durak_agents.util.blame import blaming
from durak_env.batch.agent import actions_in
from durak_env.batch.batched import BatchedAgent
from durak_env.core.chance import subkey
from durak_env.core.jit import Array
from durak_env.core.state import MAX_SEATS
from durak_env.game.states import scratch
from durak_env.util.seeds import stream


class Actor:
    """A share of the run's games. They go on from one rollout to the next.

    Each opponent comes with the games in which it plays every side but one.
    """

    def __init__(
        self,
        algorithm: Algorithm,
        games: TrainingGames,
        opponents: Sequence[tuple[BatchedAgent, Array]] = (),
        shaper: RewardShaper | None = None,
    ) -> None:
        self.algorithm, self.config = algorithm, algorithm.config
        self.games, self.opponents, self.shaper = games, opponents, shaper
        self.device = next(algorithm.parameters()).device
        # Turns with their seats and rewards, until we know what follows them.
        self.pending: tuple[Turns, Array, Array] | None = None
        self._arrays: TurnArrays | None = None
        explores = type(algorithm).explore is not Algorithm.explore
        self._needs_python = opponents or shaper or games.starts or explores

    @torch.no_grad()
    def collect(self, compiled: Compiled | None, steps: int, seed: int) -> tuple[Turns, Tally]:
        """Make `steps` decisions in each game. Returns the turns to learn from, and counts."""
        games, count = self.games, len(self.games) * steps
        parts = [self.pending[0]] if self.pending else []
        buffer = new_buffer(len(games), count + sum(map(len, parts)))
        if self.pending:
            carry_over(buffer, *self.pending[1:])
        for index, (opponent, _) in enumerate(self.opponents):
            opponent.reseed(stream(seed, index))

        if compiled and not self._needs_python and compiled.shape.features == 2:
            if not self._arrays or len(self._arrays.values) != count:
                self._arrays = new_turn_arrays(compiled.shape, count)
            cost = self.config.stall_cost
            parts.append(compiled_rollout(games, buffer, compiled, self._arrays, cost, seed))
        else:
            for step in range(steps):
                parts += self._step(compiled, buffer, subkey(seed, step))
        if not parts:  # the opponents have had every turn
            parts = [self._act(compiled, games.all, seed)[0][games.all[:0]]]

        tally = Tally(steps=count)
        tally.add({name: buffer.counts[name].sum() for name in COUNTED})
        tally.add_means({"charts/stalled_share": tally["stalled"] / count})
        return self._finish(Turns.join(parts), buffer, tally, stream(seed, "keep")), tally

    def _step(self, compiled: Compiled | None, buffer: RolloutBuffer, key: int) -> list[Turns]:
        """One decision in every game. Returns the learner's turns, if it had any."""
        games, shaper, parts = self.games, self.shaper, []
        actions, is_ours = self._opponents_act()
        if len(ours := np.flatnonzero(is_ours)):
            turns, actions[ours] = self._act(compiled, ours, key)
            parts.append(turns)
        if shaper:
            shaper.on_moves(games, buffer, ours, actions[ours])
        play_turns(games.arrays(), buffer, actions, is_ours, self.config.stall_cost)
        finished = games.finished()
        if shaper:
            shaper.on_endings(games, buffer, finished)
        reset_finished(games.arrays(), buffer, not shaper, key, scratch())
        games.use_starts(finished)
        return parts

    def _opponents_act(self) -> tuple[Array, Array]:
        """For each game: an opponent's action id, and whether the learner is to move instead."""
        games = self.games
        actions, is_ours = np.empty(len(games), np.int64), np.ones(len(games), np.bool_)
        sides = np.where(games.states["teams"], 2, games.states["players"])
        for opponent, theirs in self.opponents:
            which = theirs[(games.to_move - games.deals)[theirs] % sides[theirs] != 0]
            if len(which):
                with contextlib.nullcontext() if isinstance(opponent, Policy) else full_precision():
                    actions[which], is_ours[which] = actions_in(games, which, opponent), False
        return actions, is_ours

    def _act(self, compiled: Compiled | None, which: Array, key: int) -> tuple[Turns, Array]:
        """Draw a move in each of these games. Returns the turns and the action ids."""
        algorithm, games, network = self.algorithm, self.games, self.algorithm.network
        seen = on_cpu = encode(network, games.views(which))
        hidden = peek(network, games.states, which)
        if self.device.type != "cpu":
            seen, hidden = seen.to(self.device), hidden and hidden.to(self.device)
        output = compiled(seen) if compiled else output_of(network, seen)
        critic = critic_values(network, output, hidden)
        values = output.values if critic is None else critic
        with blaming(f"{type(algorithm).__name__}.explore"):
            logits = shaped("its logits", algorithm.explore(seen, output), len(seen.actions))

        counts, (choices, actions) = on_cpu.counts.numpy(), np.empty((2, len(which)), np.int64)
        policy = probabilities_of(name_of(network), logits.cpu().numpy(), counts)
        draw_moves(policy, counts, on_cpu.actions.numpy(), key, choices, actions)
        old_policy, played, serials = map(self._tensor, (policy, choices, games.serials[which]))
        turns = Turns(seen, hidden, old_policy, played, values, values, values, games=serials)
        return turns, actions

    def _finish(self, turns: Turns, buffer: RolloutBuffer, tally: Tally, seed: int) -> Turns:
        """A share of the turns whose advantage is known. The pending ones are put aside."""
        config, values = self.config, turns.values.cpu().numpy()
        compute_advantages(buffer, values, config.gae_lambda, self.algorithm.whole_games)
        pending = buffer.pending[: len(turns)]
        later, ready = np.flatnonzero(pending), np.flatnonzero(~pending)
        self.pending = turns[later], buffer.seats[later], buffer.rewards[later]
        advantages = buffer.advantages[ready]
        returns = values[ready] + advantages
        if len(ready) and returns.var():
            tally.add_means({"losses/explained_variance": 1 - advantages.var() / returns.var()})

        if config.keep_by == "size":
            kept, weights = largest_advantages(advantages, config.keep), None
        else:
            played = turns.played(turns.policy).cpu().numpy()[ready]
            kept, weights = sample_by_priority(advantages, played, config.keep, seed)
        rows = ready[kept]
        return dataclasses.replace(
            turns[rows],
            advantages=self._tensor(advantages[kept]),
            returns=self._tensor(returns[kept]),
            weights=None if weights is None else self._tensor(weights),
            seats=self._tensor(buffer.seats[rows] % MAX_SEATS),
            rewards=self._tensor(buffer.rewards[rows]),
            ended=self._tensor(buffer.ended[rows]),
        )

    def _tensor(self, array: Array) -> torch.Tensor:
        return moved(torch.from_numpy(array), self.device)

    def state_dict(self) -> dict[str, Any]:
        shaper = self.shaper and (self.shaper.views.copy(), self.shaper.actions.copy())
        return {"games": self.games.state_dict(), "pending": self.pending, "shaper": shaper}

    def load_state_dict(self, saved: dict[str, Any]) -> None:
        self.games.load_state_dict(saved["games"])
        self.pending = saved["pending"]
        if self.shaper:
            self.shaper.views, self.shaper.actions = saved["shaper"]
