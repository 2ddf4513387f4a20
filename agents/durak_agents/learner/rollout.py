"""Playing a block of games with the present policy, and working out how each turn went."""

import contextlib
import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from durak_agents.learner.algorithm import Algorithm
from durak_agents.learner.buffer import (
    COUNTED,
    NO_TURN,
    RolloutBuffer,
    carry_over,
    largest_advantages,
    left_over,
    new_buffer,
    sample_by_priority,
    seat_advantages,
)
from durak_agents.learner.compiled_rollout import TurnArrays, compiled_rollout, new_turn_arrays
from durak_agents.learner.hardware import full_precision
from durak_agents.learner.late_starts import TrainingGames
from durak_agents.learner.shaping import RewardShaper
from durak_agents.learner.steps import draw_move, play_turn, reset_if_over
from durak_agents.learner.tally import Tally
from durak_agents.learner.turns import Turns
from durak_agents.model.cardnet import Kernels
from durak_agents.model.compiled.network import Compiled
from durak_agents.model.decisions import moved
from durak_agents.model.network import critic_values, inputs_in, name_of, output_of, shaped
from durak_agents.model.policy import Policy
from durak_agents.util.blame import NotFinite, blaming
from durak_env.batch.agent import actions_in
from durak_env.batch.batched import BatchedAgent
from durak_env.core.actions import MAX_ACTIONS
from durak_env.core.chance import subkey
from durak_env.core.jit import Array
from durak_env.core.state import MAX_SEATS, OVER
from durak_env.util.seeds import stream


class Actor:
    """A share of the run's games. They go on from one rollout to the next.

    Each opponent comes with the games in which it plays every side but one, and each partner
    with those in which the learner has only one seat of a team. The games lie on the CPU or with
    the network on its GPU; other agents and a shaper need them on the CPU.
    """

    def __init__(
        self,
        algorithm: Algorithm,
        games: TrainingGames,
        opponents: Sequence[tuple[BatchedAgent, Array]] = (),
        shaper: RewardShaper | None = None,
        partners: Sequence[tuple[BatchedAgent, Array]] = (),
    ) -> None:
        self.algorithm, self.config = algorithm, algorithm.config
        self.games, self.opponents, self.shaper = games, opponents, shaper
        self._others = [*opponents, *partners]
        self.device = next(algorithm.parameters()).device
        # Turns with what is `left_over` of their buffer, until we know what follows them.
        self.pending: tuple[Turns, dict[str, Array]] | None = None
        self._arrays: TurnArrays | None = None
        explores = type(algorithm).explore is not Algorithm.explore
        self._needs_python = self._others or shaper or games.starts or explores

    @torch.no_grad()
    def collect(self, kernels: Kernels | None, steps: int, seed: int) -> tuple[Turns, Tally]:
        """Make `steps` decisions in each game. Returns the turns to learn from, and counts."""
        games, count = self.games, len(self.games) * steps
        parts = [self.pending[0]] if self.pending else []
        buffer = new_buffer(len(games), count + sum(map(len, parts)), games.device)
        if self.pending:
            carry_over(buffer, self.pending[1])
        for index, (agent, _) in enumerate(self._others):
            agent.reseed(stream(seed, index))

        if isinstance(kernels, Compiled) and kernels.can_roll_out and not self._needs_python:
            if not self._arrays or len(self._arrays.values) != count:
                self._arrays = new_turn_arrays(kernels.shape, count)
            cost = self.config.stall_cost
            parts.append(compiled_rollout(games, buffer, kernels, self._arrays, cost, seed))
        else:
            for step in range(steps):
                parts += self._step(kernels, buffer, sum(map(len, parts)), subkey(seed, step))
        if not parts:  # the opponents have had every turn
            parts = [self._act(kernels, games.all, seed)[0][games.all[:0]]]
        if not (turns := Turns.join(parts)).policy.sum().isfinite():
            raise NotFinite(f"the logits of {name_of(self.algorithm.network)} are NaN or infinite")

        tally = Tally(steps=count)
        tally.add({name: buffer.counts[name].sum() for name in COUNTED})
        tally.add_means({"charts/stalled_share": tally["stalled"] / count})
        return self._finish(turns, buffer, tally, stream(seed, "keep")), tally

    def _step(
        self, kernels: Kernels | None, buffer: RolloutBuffer, first_row: int, key: int
    ) -> list[Turns]:
        """One decision in every game. Returns the learner's turns, if it had any."""
        games, shaper, parts = self.games, self.shaper, []
        arrays, device, count = games.arrays(), games.device, len(games)
        actions, rows = device.empty(count), device.zeros(count) + NO_TURN
        if len(ours := self._others_act(actions) if self._others else games.all):
            turns, actions[ours] = self._act(kernels, ours, key)
            rows[ours] = games.all[: len(ours)] + first_row
            parts.append(turns)
        if shaper:
            shaper.on_moves(games, buffer, ours, actions[ours])
        device.each(play_turn, count, arrays, buffer, actions, rows, self.config.stall_cost)
        finished = games.finished() if shaper or games.starts else games.all[:0]
        if shaper:
            shaper.on_endings(games, buffer, finished)
        numbers = games.serials.max() + (games.states["phase"] == OVER).cumsum(0)
        decks = device.work(count, MAX_ACTIONS)
        device.each(reset_if_over, count, arrays, buffer, numbers, not shaper, key, decks)
        if games.starts:
            games.use_starts(finished)
        return parts

    def _others_act(self, actions: Array) -> Array:
        """Write their action ids, and return the games in which the learner is to move instead."""
        games, is_ours = self.games, np.ones(len(actions), np.bool_)
        place = (games.to_move - games.deals) % games.states["players"]  # from the learner's seat
        is_opposed = np.where(games.states["teams"], place % 2, place) != 0
        for index, (agent, theirs) in enumerate(self._others):
            is_due = is_opposed if index < len(self.opponents) else is_ours & (place > 1)
            if len(which := theirs[is_due[theirs]]):
                with contextlib.nullcontext() if isinstance(agent, Policy) else full_precision():
                    actions[which], is_ours[which] = actions_in(games, which, agent), False
        return np.flatnonzero(is_ours)

    def _act(self, kernels: Kernels | None, which: Array, key: int) -> tuple[Turns, Array]:
        """Draw a move in each of these games. Returns the turns and the action ids."""
        algorithm, network, device = self.algorithm, self.algorithm.network, self.games.device
        made, hidden = inputs_in(network, self.games, which)
        seen, hidden = made.to(self.device), hidden and hidden.to(self.device)
        output = output_of(network, seen, kernels)
        critic = critic_values(network, output, hidden)
        values = output.values if critic is None else critic
        with blaming(f"{type(algorithm).__name__}.explore"):
            logits = shaped("its logits", algorithm.explore(seen, output), len(seen.actions))

        moves = tuple(map(self._array, (made.starts, made.counts, made.actions)))
        policy, (choices, actions) = self._array(logits.clone()), device.empty((2, len(which)))
        device.each(draw_move, len(which), moves, policy, key, (choices, actions))
        old_policy, played, games = map(self._tensor, (policy, choices, self.games.serials[which]))
        return Turns(seen, hidden, old_policy, played, values, values, values, games=games), actions

    def _finish(self, turns: Turns, buffer: RolloutBuffer, tally: Tally, seed: int) -> Turns:
        """A share of the turns whose advantage is known. The pending ones are put aside."""
        config, device, values = self.config, self.games.device, self._array(turns.values)
        method = config.gae_lambda, self.algorithm.whole_games
        device.each(seat_advantages, len(buffer.latest), buffer, values, *method)
        pending = buffer.pending[: len(turns)]
        later, ready = device.indices(pending), self._tensor(device.indices(~pending))
        self.pending = turns[later], left_over(buffer, later, device)
        advantages = self._tensor(buffer.advantages)[ready]
        returns = turns.values[ready] + advantages
        if len(ready) > 1 and (variance := returns.var().item()):
            tally.add_means({"losses/explained_variance": 1 - advantages.var().item() / variance})

        if config.keep_by == "size":
            kept, weights = largest_advantages(advantages, config.keep), None
        else:
            played = turns.played(turns.policy)[ready]
            kept, weights = sample_by_priority(advantages, played, config.keep, seed)
        rows = ready[kept]
        return dataclasses.replace(
            turns[rows],
            advantages=advantages[kept],
            returns=returns[kept],
            weights=weights,
            seats=self._tensor(buffer.seats)[rows] % MAX_SEATS,
            rewards=self._tensor(buffer.rewards)[rows],
            ended=self._tensor(buffer.ended)[rows],
        )

    def _tensor(self, array: Array) -> Tensor:
        """From the games' device to the network's."""
        return moved(torch.as_tensor(array), self.device)

    def _array(self, tensor: Tensor) -> Array:
        """And back."""
        device = self.games.device
        return device.put(tensor if device.is_gpu else tensor.cpu().numpy())

    def state_dict(self) -> dict[str, Any]:
        shaper = self.shaper and (self.shaper.views.copy(), self.shaper.actions.copy())
        pending = _converted(self.pending, self.games.device.get)
        return {"games": self.games.state_dict(), "pending": pending, "shaper": shaper}

    def load_state_dict(self, saved: dict[str, Any]) -> None:
        self.games.load_state_dict(saved["games"])
        self.pending = _converted(saved["pending"], self.games.device.put)
        if self.shaper:
            self.shaper.views, self.shaper.actions = saved["shaper"]


def _converted(pending: Any, convert: Callable[[Array], Array]) -> Any:
    return pending and (pending[0], {name: convert(each) for name, each in pending[1].items()})
