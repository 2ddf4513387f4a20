"""The Gymnasium environment `durak_env:Durak-v0`: one learner against agents, singly or batched."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from durak_env.art.rendering import RENDERING, Renderer
from durak_env.batch.games import action_array
from durak_env.batch.views import Views
from durak_env.core.jit import Array
from durak_env.envs.solo import SoloGames
from durak_env.envs.spaces import observation_space
from durak_env.game.game import Game
from durak_env.game.view import View
from durak_env.notation.rules import Rules, checked_rules

Info = dict[str, Any]


class DurakGymEnv(gymnasium.Env[Array, Any]):
    """The reward is the learner's payoff, at the end. The mask is in `info` and `action_masks()`.

    `opponent` is an agent, or a list with one for each other seat; the default plays at random.
    With `skip_forced`, the learner is asked only when it has a choice.
    """

    metadata = RENDERING

    def __init__(
        self,
        rules: Rules | None = None,
        opponent: Any = None,
        seat: int | None = None,
        render_mode: str | None = None,
        on_illegal: str = "forfeit",
        skip_forced: bool = True,
        **options: Any,
    ) -> None:
        self.rules = checked_rules(rules, **options)
        self._solo = SoloGames(self.rules, 1, opponent, seat, on_illegal, skip_forced)
        self._renderer = Renderer(render_mode)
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
        return self._solo.games.views(self._solo.games.all, self._solo.seats)[0]

    def action_masks(self) -> Array:
        return self._solo.masks()[0].astype(np.bool_)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Array, Info]:
        super().reset(seed=seed)
        self._solo.reset(seed, self.np_random)
        return self._observe()

    def step(self, action: Any) -> tuple[Array, float, bool, bool, Info]:
        if self._solo.ended[0]:
            raise ValueError("no game is running; call reset()")
        results = self._solo.step(self._solo.games.all, [self.rules.action_id(action)])
        reward, terminated, truncated = (each.item() for each in results)
        observation, info = self._observe()
        return observation, reward, terminated, truncated, info

    def render(self) -> Any:
        """The learner's view."""
        return self._renderer.render(self.view())

    def close(self) -> None:
        self._renderer.close()

    def _observe(self) -> tuple[Array, Info]:
        (observation,), (mask,) = self._solo.observe()
        if self.render_mode == "human":
            self.render()
        return observation, {"action_mask": mask.copy(), "seat": self.seat}


class DurakVectorEnv(VectorEnv[Array, Array, Array]):
    """What `gymnasium.make_vec` gives: the same arguments, with all games stepped in one call."""

    def __init__(
        self,
        num_envs: int = 1,
        rules: Rules | None = None,
        opponent: Any = None,
        seat: int | None = None,
        render_mode: str | None = None,
        on_illegal: str = "forfeit",
        skip_forced: bool = True,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        **options: Any,
    ) -> None:
        if "max_episode_steps" in options:
            raise ValueError("a game's length is limited by max_bouts, not max_episode_steps")
        self.rules, mode = checked_rules(rules, **options), AutoresetMode(autoreset_mode)
        if mode == AutoresetMode.DISABLED:
            raise ValueError("autoreset_mode must be NextStep or SameStep")
        self._solo = SoloGames(self.rules, num_envs, opponent, seat, on_illegal, skip_forced)
        self._renderer = Renderer(render_mode)
        self.num_envs, self.render_mode = num_envs, self._renderer.mode
        self.metadata = RENDERING | {"autoreset_mode": mode}
        self.single_observation_space = observation_space(self.rules)["observation"]
        self.single_action_space = spaces.Discrete(len(self.rules.moves))
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)

    def views(self) -> Views:
        return self._solo.games.views(self._solo.games.all, self._solo.seats)

    def action_masks(self) -> Array:
        return self._solo.masks().astype(np.bool_)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Array, Info]:
        super().reset(seed=seed)
        self._solo.reset(seed, self.np_random)
        return self._observe()

    def step(self, actions: Array) -> tuple[Array, Array, Array, Array, Info]:
        solo, count = self._solo, self.num_envs
        solo.check_started()
        running, ended = np.flatnonzero(~solo.ended), np.flatnonzero(solo.ended)
        rewards, (terminated, truncated) = np.zeros(count), np.zeros((2, count), np.bool_)
        results = solo.step(running, action_array(actions, count)[running])
        rewards[running], terminated[running], truncated[running] = results

        finals: Info = {}
        if self.metadata["autoreset_mode"] == AutoresetMode.SAME_STEP and solo.ended.any():
            ended = np.flatnonzero(solo.ended)
            finals = {"final_obs": np.full(count, None), "final_info": {}}
            finals |= {"_final_obs": solo.ended.copy(), "_final_info": solo.ended.copy()}
            last_seen = solo.games.views(ended, solo.seats[ended]).observation()
            for game, observation in zip(ended, last_seen, strict=True):
                finals["final_obs"][game] = observation
        solo.deal(ended)
        observations, info = self._observe()
        return observations, rewards, terminated, truncated, info | finals

    def render(self) -> Any:
        return tuple(map(self._renderer.render, self.views()))

    def close_extras(self, **_: Any) -> None:
        self._renderer.close()

    def _observe(self) -> tuple[Array, Info]:
        observations, masks = self._solo.observe()
        info = {"action_mask": masks.copy(), "seat": self._solo.seats.copy()}
        return observations, info | {f"_{key}": np.ones(self.num_envs, np.bool_) for key in info}
