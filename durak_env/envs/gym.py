"""The Gymnasium environment `durak_env:Durak-v0`: one learner against agents, singly or batched."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from durak_env.art.rendering import RENDERING, Renderer
from durak_env.batch.games import action_array
from durak_env.batch.views import Views
from durak_env.core.jit import Array
from durak_env.envs.common import (
    observation_space,
    reset_options,
    rules_from_keywords,
    starting_games,
)
from durak_env.envs.opponents import Opponent
from durak_env.envs.solo import SoloGames
from durak_env.game.game import Game
from durak_env.game.refusals import meant_action
from durak_env.game.view import View
from durak_env.notation.rules import Rules
from durak_env.util.checks import whole_number
from durak_env.util.locks import Lock

Info: TypeAlias = dict[str, Any]


class DurakGymEnv(gymnasium.Env[Array, Any]):
    """The reward is the learner's payoff, at the end. The mask is in `info` and `action_masks()`.

    Args:
        rules: the table; the usual one for two by default.
        opponent: an agent, a list with one for each other seat, or a pool `{agent: weight}`. The
            default plays at random.
        seat: the learner's. By default it is drawn for each game.
        render_mode: one of `metadata["render_modes"]`.
        on_illegal: with "forfeit", an illegal action loses the game. With "raise" it is an error.
        skip_forced: whether the learner is asked only when it has a choice.
        options: single rules, such as `players=3`.
    """

    metadata = RENDERING

    def __init__(
        self,
        rules: Rules | None = None,
        opponent: Opponent = None,
        seat: int | None = None,
        render_mode: str | None = None,
        on_illegal: str = "forfeit",
        skip_forced: bool = True,
        **options: Any,
    ) -> None:
        self.rules = rules_from_keywords(rules, options)
        self._solo = SoloGames(self.rules, 1, opponent, seat, on_illegal, skip_forced)
        self._renderer, self._lock = Renderer(render_mode), Lock()
        self.render_mode = self._renderer.mode
        self.observation_space = observation_space(self.rules)["observation"]
        self.action_space = spaces.Discrete(len(self.rules.moves))

    @property
    def seat(self) -> int:
        return int(self._solo.seats[0])

    @property
    def game(self) -> Game:
        """A copy of the game, with all its cards."""
        return self._solo.games.record(0).replay()

    def view(self) -> View:
        return self._solo.views()[0]

    def action_masks(self) -> Array:
        return self._solo.masks()[0].astype(np.bool_)

    def set_opponent(self, opponent: Opponent) -> None:
        """Change the opponent from the next game on."""
        with self._lock:
            self._solo.set_opponent(opponent)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Array, Info]:
        """The options are `game`, to go on from a copy of it, and `opponent`, from now on."""
        given = reset_options(options, ["game", "opponent"])
        starts = starting_games(given.get("game"), [self.rules])
        with self._lock:
            super().reset(seed=seed)
            if "opponent" in given:
                self._solo.set_opponent(given["opponent"])
            if seed is not None:
                self._solo.seed(seed)
            self._solo.reset(self._solo.games.all, starts, self)
            return self._observe()

    def step(self, action: Any) -> tuple[Array, float, bool, bool, Info]:
        with self._lock:
            if self._solo.ended[0] or not self._solo.started:
                raise ValueError("no game is running; call reset()")
            action_id = meant_action(self._solo.games.states[0], self.rules, action)
            results = self._solo.step(self._solo.games.all, [action_id], written=[action])
            reward, terminated, truncated = (each.item() for each in results)
            observation, info = self._observe()
        return observation, reward, terminated, truncated, info

    def render(self) -> Any:
        """The learner's view."""
        return self._renderer.render(self.view())

    def close(self) -> None:
        self._renderer.close()

    def _observe(self) -> tuple[Array, Info]:
        (observation,) = self._solo.observe()
        if self.render_mode == "human":
            self.render()
        return observation, {key: rows[0] for key, rows in self._solo.infos().items()}


class DurakVectorEnv(VectorEnv[Array, Array, Array]):
    """What `gymnasium.make_vec` gives: the same arguments, with all games stepped in one call."""

    def __init__(
        self,
        num_envs: int = 1,
        rules: Rules | None = None,
        opponent: Opponent = None,
        seat: int | None = None,
        render_mode: str | None = None,
        on_illegal: str = "forfeit",
        skip_forced: bool = True,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        **options: Any,
    ) -> None:
        if "max_episode_steps" in options:
            raise ValueError("a game's length is limited by max_bouts, not max_episode_steps")
        self.rules, mode = rules_from_keywords(rules, options), AutoresetMode(autoreset_mode)
        self._solo = SoloGames(self.rules, num_envs, opponent, seat, on_illegal, skip_forced)
        self._renderer, self._lock = Renderer(render_mode), Lock()
        self.num_envs, self.render_mode = num_envs, self._renderer.mode
        self.autoreset_mode, self.metadata = mode, RENDERING | {"autoreset_mode": mode}
        self.single_observation_space = observation_space(self.rules)["observation"]
        self.single_action_space = spaces.Discrete(len(self.rules.moves))
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)

    def views(self) -> Views:
        with self._lock:
            return self._solo.views()

    def action_masks(self) -> Array:
        return self._solo.masks().astype(np.bool_)

    def set_opponent(self, opponent: Opponent) -> None:
        """Change the opponent from each game's next deal on."""
        with self._lock:
            self._solo.set_opponent(opponent)

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: Info | None = None
    ) -> tuple[Array, Info]:
        """One seed decides all games. With a list, each goes as a single environment would.

        The options are `game` (one, or one for each), `opponent` and `reset_mask`.
        """
        solo, given = self._solo, reset_options(options, ["game", "opponent", "reset_mask"])
        starts = starting_games(given.get("game"), solo.games.rules)
        chosen = self._chosen(given.get("reset_mask"))
        which = np.flatnonzero(chosen)
        if seed is not None and not np.iterable(seed):
            seed = whole_number("seed", seed, 0)
            if "reset_mask" in given:
                seed = range(seed, seed + self.num_envs)
        seeds = {} if seed is None or isinstance(seed, int) else self._own_seeds(seed, which)
        with self._lock:
            if "opponent" in given:
                solo.set_opponent(given["opponent"])
            if isinstance(seed, int):
                super().reset(seed=seed)
                solo.seed(seed)
            solo.seed_each(seeds)
            solo.reset(which, starts, self)
            return solo.observe(), _marked(solo.infos(), chosen)

    def step(self, actions: Array) -> tuple[Array, Array, Array, Array, Info]:
        solo, count, mode = self._solo, self.num_envs, self.autoreset_mode
        with self._lock:
            solo.check_started()
            running, ended = np.flatnonzero(~solo.ended), np.flatnonzero(solo.ended)
            if mode == AutoresetMode.DISABLED and len(ended):
                raise ValueError(f"game {ended[0]} is over; reset it with the option reset_mask")
            rewards, (terminated, truncated) = np.zeros(count), np.zeros((2, count), np.bool_)
            results = solo.step(running, action_array(actions, count)[running])
            rewards[running], terminated[running], truncated[running] = results

            finals: Info = {}
            if mode == AutoresetMode.SAME_STEP and solo.ended.any():
                ended, finals = np.flatnonzero(solo.ended), self._finals()
            solo.deal(ended)
            observations = solo.observe()
            infos = _marked(solo.infos(), np.ones(count, np.bool_))
        return observations, rewards, terminated, truncated, infos | finals

    def render(self) -> Any:
        return tuple(map(self._renderer.render, self.views()))

    def close_extras(self, **_: Any) -> None:
        self._renderer.close()

    def _chosen(self, reset_mask: Any) -> Array:
        if reset_mask is None:
            return np.ones(self.num_envs, np.bool_)
        mask = np.array(reset_mask)
        if mask.shape != (self.num_envs,) or mask.dtype != np.bool_ or not mask.any():
            raise ValueError(f"reset_mask must be {self.num_envs} booleans, with at least one true")
        if not mask.all() and not self._solo.started:
            raise ValueError("reset all games before some of them")
        return mask

    def _own_seeds(self, seeds: Sequence[int | None], which: Array) -> dict[int, int]:
        if len(seeds) != self.num_envs:
            raise ValueError(f"give one seed, or a list of {self.num_envs}, not of {len(seeds)}")
        seeded = (game for game in which.tolist() if seeds[game] is not None)
        return {game: whole_number("seed", seeds[game], 0) for game in seeded}

    def _finals(self) -> Info:
        """The last observations and infos of the games that have ended."""
        solo, observations = self._solo, np.full(self.num_envs, None)
        ended = np.flatnonzero(solo.ended)
        last_seen = solo.games.views(ended, solo.seats[ended]).observation()
        for game, observation in zip(ended, last_seen, strict=True):
            observations[game] = observation
        finals = {"final_obs": observations, "final_info": _marked(solo.infos(), solo.ended)}
        return finals | {f"_{key}": solo.ended.copy() for key in finals}


def _marked(infos: dict[str, Array], present: Array) -> Info:
    """The vector form of infos: `_key` says which games have `key`, and the others hold zeros."""
    if not present.all():
        for values in infos.values():
            values[~present] = 0
    return infos | {f"_{key}": present.copy() for key in infos}
