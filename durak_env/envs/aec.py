"""The PettingZoo AEC environment."""

from typing import Any

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv

from durak_env.art.rendering import RENDERING, Renderer
from durak_env.batch.starts import check_start
from durak_env.core.jit import Array
from durak_env.core.observe import observe_all, observe_seat
from durak_env.core.state import STATE
from durak_env.envs.common import forfeit, observation_space, reset_options, rules_from_keywords
from durak_env.game.game import Game, numbered_deck
from durak_env.game.observation import observation_size, observation_version, state_size
from durak_env.game.states import copy_of, scratch
from durak_env.notation.moves import IllegalMove
from durak_env.notation.rules import Rules
from durak_env.util.checks import one_of, whole_number
from durak_env.util.locks import Lock
from durak_env.util.seeds import stream


def env(
    rules: Rules | None = None,
    render_mode: str | None = None,
    on_illegal: str = "forfeit",
    **options: Any,
) -> "DurakEnv":
    """The game as a PettingZoo AEC environment.

    Args:
        rules: the table's rules; by default `Rules()`
        render_mode: "ansi" for text, "rgb_array" for a picture, or "human" for a window
        on_illegal: "forfeit" makes the player of an illegal move the durak; "raise" raises
        options: options of the rules to change, such as `players=3`
    """
    return DurakEnv(rules_from_keywords(rules, options), render_mode, on_illegal)


def raw_env(
    rules: Rules | None = None, render_mode: str | None = None, **options: Any
) -> "DurakEnv":
    """The environment in which an illegal move raises IllegalMove.

    Args:
        rules: the table's rules; by default `Rules()`
        render_mode: "ansi" for text, "rgb_array" for a picture, or "human" for a window
        options: options of the rules to change, such as `players=3`
    """
    return env(rules, render_mode, "raise", **options)


class DurakEnv(AECEnv):  # type: ignore[type-arg, misc, unused-ignore]
    """Seat i is the agent "player_i". All end together; a seat that is out is never selected."""

    metadata = RENDERING | {"name": "durak_v0", "is_parallelizable": False}

    def __init__(self, rules: Rules, render_mode: str | None, on_illegal: str) -> None:
        super().__init__()
        self.rules = rules
        self._renderer = Renderer(render_mode)
        self.render_mode = self._renderer.mode
        self.on_illegal = one_of("on_illegal", on_illegal, ("forfeit", "raise"))
        self.possible_agents = [f"player_{seat}" for seat in range(rules.players)]
        self.observation_spaces = {name: observation_space(rules) for name in self.possible_agents}
        self.action_spaces = {
            name: spaces.Discrete(len(rules.moves)) for name in self.possible_agents
        }
        layout = rules.deck_size, observation_version(rules)
        self.state_space = spaces.Box(0, 1, (state_size(*layout),), np.float32)
        self._seats = {name: seat for seat, name in enumerate(self.possible_agents)}
        self._sizes = observation_size(*layout), len(rules.moves)
        self._view, self._scratch = np.zeros(1, STATE), scratch()
        self._seed: int | None = None
        self._dealt = 0
        self._game: Game | None = None
        self._ended = False
        self._lock = Lock()

    @property
    def game(self) -> Game:
        """The game itself, with all its cards. Play through `step`, not through this."""
        if self._game is None:
            raise ValueError("call reset() first")
        return self._game

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        """The space of what `observe` returns.

        Args:
            agent: a seat's name, such as "player_0"
        """
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        """The space of action ids.

        Args:
            agent: a seat's name, such as "player_0"
        """
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        """Start a game.

        Args:
            seed: deal the first game of this seed; by default, the next game of the last seed
            options: `{"game": game}` goes on from a copy of that game instead
        """
        start = reset_options(options, ["game"]).get("game")
        if start is not None:
            check_start(start, [self.rules])
        if seed is not None:
            self._seed, self._dealt = whole_number("seed", seed, 0), 0
        if start is None:
            key = stream(self._seed, "deals")  # without a seed, fresh: copies must deal apart
            self._game = Game._begin(self.rules, numbered_deck(self.rules, key, self._dealt))
        else:
            self._game = start.copy()
        self._dealt += 1
        self._ended = False
        self.agents = list(self.possible_agents)
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0.0)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self.infos: dict[str, dict[str, Any]] = {name: {} for name in self.agents}
        self.agent_selection = self.agents[self._game.to_move or 0]
        if self.render_mode == "human":
            self.render()

    def observe(self, agent: str) -> dict[str, Array]:
        """A seat's observation and its action mask, which is all 0 off its turn.

        Args:
            agent: a seat's name, such as "player_0"
        """
        observation, mask = np.empty(self._sizes[0], np.float32), np.empty(self._sizes[1], np.int8)
        seat = self._seats[agent]
        with self._lock:
            observe_seat(self.game._state, seat, self._view, self._scratch, observation, mask)
        if self._ended:  # by a forfeit, the game itself could go on
            mask[:] = 0
        return {"observation": observation, "action_mask": mask}

    def state(self) -> Array:
        """The mover's observation, then the hidden cards."""
        state = np.empty(self.state_space.shape, np.float32)
        observe_all(copy_of(self.game._state), state)
        return state

    def step(self, action: Any) -> None:
        """Play a move for the selected agent.

        Args:
            action: its action id, or None once the game is over
        """
        game = self.game
        if self._ended:
            if not self.agents:
                raise ValueError("the game is over; call reset()")
            self._was_dead_step(action)
            return
        try:
            with self._lock:
                game.play(action)
        except IllegalMove as refusal:
            if self.on_illegal == "raise":
                raise
            offender = self._seats[self.agent_selection]
            self._end(forfeit(game.kernel_state, offender, refusal), False)
            return
        seat = game.to_move
        if seat is None:
            self._end(game.payoffs, game.truncated)
        else:
            self.agent_selection = self.possible_agents[seat]
        if self.render_mode == "human":
            self.render()

    def render(self) -> Any:
        """The table with all hands open."""
        return self._renderer.render(self.game)

    def close(self) -> None:
        self._renderer.close()

    def _end(self, payoffs: tuple[float, ...], truncated: bool) -> None:
        self._ended = True
        self.rewards = dict(zip(self.agents, payoffs, strict=True))
        self._cumulative_rewards = dict(self.rewards)
        self.terminations = dict.fromkeys(self.agents, not truncated)
        self.truncations = dict.fromkeys(self.agents, truncated)
