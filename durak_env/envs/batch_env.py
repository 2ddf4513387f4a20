"""Thousands of games stepped by one call, for trainers."""

import dataclasses
import functools
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from durak_env.batch.games import Games
from durak_env.batch.starts import Starts, check_start
from durak_env.batch.views import Views
from durak_env.core import batch
from durak_env.core.actions import MAX_ACTIONS
from durak_env.core.devices import CPU, Device
from durak_env.core.jit import Array
from durak_env.core.state import STATE
from durak_env.envs.common import reset_options, starting_games
from durak_env.game.game import Game
from durak_env.game.observation import observation_size, observation_version, state_size
from durak_env.notation.rules import Rules
from durak_env.util.checks import whole_number
from durak_env.util.locks import Lock
from durak_env.util.memory import check_fits
from durak_env.util.seeds import stream

MAX_HISTORY = 4096


@dataclasses.dataclass(frozen=True)
class Step:
    """What each game asks next, and how the game that just ended in its place came out."""

    observation: Array  #: (games, observation size) float32, of the seat to move
    action_mask: Array  #: (games, actions) int8
    seat: Array  #: (games,) the seat to move
    rewards: Array  #: (games, players) float32, by seat; 0 unless a game has just ended
    terminated: Array  #: (games,) bool
    truncated: Array  #: (games,) bool
    history: Array  #: (games, history, 2): (relative seat, action id), newest last, -1 before


class BatchEnv:
    """Many games at once. A game that ends is dealt again in the same call.

    Args:
        rules: the rules, or a list with one deck size, of which game i follows `rules[i %
            len(rules)]`
        num_games: how many games run side by side
        seed: fixes the deals; by default they are random, and differ in each copy of the batch
        skip_forced: whether to play the turns that have one legal move without asking
        history: how many of the latest moves `Step.history` holds
        starts: games to go on from in place of a deal; each new game draws one that has its rules
        device: "cpu", or "cuda" for games on the current GPU, whose arrays are torch's tensors
    """

    def __init__(
        self,
        rules: Rules | list[Rules] | tuple[Rules, ...] | None = None,
        num_games: int = 4096,
        seed: int | None = None,
        skip_forced: bool = False,
        history: int = 0,
        starts: Game | Sequence[Game] | None = None,
        device: str = "cpu",
    ) -> None:
        self._device = device if isinstance(device, Device) else _device_named(device)
        self.rules = Rules() if rules is None else rules
        self._rule_sets = list(self.rules) if isinstance(self.rules, list | tuple) else [self.rules]
        self._games = Games(self._rule_sets, num_games, seed, skip_forced, self._device)
        if len({each.deck_size for each in self._rule_sets}) != 1:
            raise ValueError("the games of one batch must have one deck size")
        self._games.starts = None if starts is None else self._read_starts(starts)
        self._games.deal(self._games.all)
        self._seeded, self._started, self._lock = seed is not None, False, Lock()
        self._layout = self._rule_sets[0].deck_size, observation_version(*self._rule_sets)
        self.num_games = games = len(self._games)
        self._arrays: dict[str, tuple[tuple[int, ...], Any]] = {
            "observation": ((games, observation_size(*self._layout)), np.float32),
            "action_mask": ((games, len(self._rule_sets[0].moves)), np.int8),
            "seat": ((games,), np.int64),
            "rewards": ((games, self._games.seats), np.float32),
            "terminated": ((games,), np.bool_),
            "truncated": ((games,), np.bool_),
            "history": ((games, whole_number("history", history, 0, MAX_HISTORY), 2), np.int64),
        }
        size = sum(math.prod(shape) * kind().itemsize for shape, kind in self._arrays.values())
        if not self._device.is_gpu:
            check_fits(f"a step of {games:,} games", size, "lower num_games or history")

    def reset(self, seed: int | None = None, options: Mapping[str, Any] | None = None) -> Step:
        """Start all games, and return what they ask first.

        Args:
            seed: go back to the first deals of this seed; by default, deal the next ones
            options: `{"game": game}` goes on from copies of that game, or of a list with one for
                each
        """
        given = starting_games(reset_options(options, ["game"]).get("game"), self._games.rules)
        with self._lock:
            if seed is not None:
                skips = self._games.skip_forced
                games = Games(self._rule_sets, self.num_games, seed, skips, self._device)
                self._games, games.starts, self._seeded = games, self._games.starts, True
            if seed is not None or self._started or not self._seeded:
                self._deal(self._games.all)
            if given:
                self._games.go_on(given)
            self._started = True
            return self._fill(self._new_step())

    def step(self, actions: Any, out: Step | None = None) -> Step:
        """Play one move in each game. If any is illegal, raise and change no game.

        Args:
            actions: (games,) an action id for each game
            out: an earlier step whose arrays are to be overwritten; by default new ones are made
        """
        if not self._started:
            raise ValueError("call reset() before step()")
        step = self._new_step() if out is None else self._reusable(out)
        with self._lock:
            self._games.play(self._games.all, actions)
            return self._fill(step)

    def views(self) -> Views:
        """The view of the seat to move in each game."""
        with self._lock:
            return self._games.views(self._games.all)

    def state(self) -> Array:
        """(games, state size) float32: the mover's observation, then the hidden cards."""
        states = self._device.empty((self.num_games, state_size(*self._layout)), np.float32)
        with self._lock:
            self._device.each(batch.write_full_state, len(states), self._games.states, states)
        return states

    def _read_starts(self, starts: Game | Sequence[Game]) -> Starts:
        games = list(starts) if isinstance(starts, Iterable) else [starts]
        for game in games:
            check_start(game, self._rule_sets)
        covered = {game.rules for game in games}
        for rules in self._rule_sets:
            if rules not in covered:
                raise ValueError(f"starts holds no game with {rules}")
        return Starts(games)

    def _deal(self, which: Array) -> None:
        """Without a seed, no key is kept that a copy or a fork could share."""
        self._games.deal(which, key=None if self._seeded else stream(None))

    def _new_step(self) -> Step:
        return Step(**{name: self._device.empty(*kind) for name, kind in self._arrays.items()})

    def _reusable(self, step: Step) -> Step:
        for name, (shape, dtype) in self._arrays.items():
            array: Any = getattr(step, name, None)
            like = self._device.empty(0, dtype)
            is_alike = isinstance(array, type(like)) and array.device == like.device
            if not is_alike or (array.shape, array.dtype) != (shape, like.dtype):
                raise ValueError(f"out must be an earlier step of this BatchEnv: {name} differs")
            if self._device.is_gpu:
                array[:0] = 0  # so that autograd learns of what the kernels will overwrite
        return step

    def _fill(self, step: Step) -> Step:
        games, device, count = self._games, self._device, self.num_games
        ending = step.rewards, step.terminated, step.truncated
        device.each(batch.write_ending, count, games.states, *ending)
        if len(finished := games.finished()):
            self._deal(finished)
        work = device.work(count, dtype=STATE), device.work(count, MAX_ACTIONS)
        device.each(
            batch.write_turn, count, games.states, *work, step.observation, step.action_mask
        )
        step.seat[:] = games.to_move
        if step.history.shape[1]:
            device.each(batch.write_history, count, *games.censored(games.all)[:3], step.history)
        return step


def _device_named(name: str) -> Device:
    if name not in ("cpu", "cuda"):
        raise ValueError(f'device must be "cpu" or "cuda", not {name!r}')
    if name == "cpu":
        return CPU
    from durak_env.gpu.device import Gpu  # which needs torch

    _check(gpu := Gpu.current())
    return gpu


@functools.cache
def _check(gpu: Device) -> None:
    """Hold some short games to the CPU's, so that a fault on a GPU is never silent."""
    devices: Any = CPU, gpu
    envs = [BatchEnv(Rules(3, max_bouts=4), 100, 0, True, 2, device=each) for each in devices]
    ours, theirs = (env.reset() for env in envs)
    for _ in range(40):
        for name, array in vars(ours).items():
            if not np.array_equal(array, gpu.get(getattr(theirs, name))):
                raise RuntimeError(f"the GPU and the CPU disagree on a step's {name}; use cpu")
        ours, theirs = (env.step(ours.action_mask.argmax(1)) for env in envs)
