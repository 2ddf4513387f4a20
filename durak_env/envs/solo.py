"""Games with one learner each, in which agents play the other seats: what Gymnasium sees."""

from typing import Any

import numpy as np

from durak_env.batch.agent import Player, check_agent
from durak_env.batch.batched import BatchedAgent, RandomAgent
from durak_env.batch.games import Games, action_array
from durak_env.core.batch import first_illegal
from durak_env.core.jit import Array
from durak_env.envs.forfeit import forfeit
from durak_env.game.refusals import legal_action
from durak_env.notation.moves import IllegalMove
from durak_env.notation.rules import Rules
from durak_env.util.checks import one_of, whole_number
from durak_env.util.seeds import stream


class SoloGames:
    def __init__(
        self,
        rules: Rules,
        count: int,
        opponent: Any,
        seat: int | None,
        on_illegal: str,
        skip_forced: bool,
    ) -> None:
        given = RandomAgent() if opponent is None else opponent
        agents = list(given) if isinstance(given, list | tuple) else [given]
        if len(agents) not in (1, rules.players - 1):
            raise ValueError(f"give one opponent, or a list of {rules.players - 1}, clockwise")
        for agent in agents:
            check_agent(agent, rules)
        self.rules = rules
        self._agents = [each.twin() if isinstance(each, BatchedAgent) else each for each in agents]
        self._seat = None if seat is None else whole_number("seat", seat, 0, rules.players - 1)
        self._raises = one_of("on_illegal", on_illegal, ("forfeit", "raise")) == "raise"
        self.games = Games([rules], count, 0, skip_forced)
        self.seats = np.zeros(len(self.games), np.int64)  # the learner's
        self.ended = np.ones(len(self.games), np.bool_)
        self.started = False

    def reset(self, seed: int | None, random: np.random.Generator) -> None:
        """Start every game: afresh if there is a seed, and otherwise with the next deals."""
        if seed is not None or not self.started:
            seed = int(random.integers(2**63)) if seed is None else seed
            self.games = Games([self.rules], len(self.games), seed, self.games.skip_forced)
            self._random = np.random.default_rng(stream(seed, "seats"))
            self._players = [
                Player(a, stream(seed, "agents", n)) for n, a in enumerate(self._agents)
            ]
        self.started = True
        self.deal(self.games.all)

    def deal(self, which: Array) -> None:
        """Start these games, skipping any deal that ends before the learner has a move."""
        self.ended[which] = False
        while len(which):
            self.games.deal(which)
            drawn = self._random.integers(self.rules.players, size=len(which))
            self.seats[which] = drawn if self._seat is None else self._seat
            self._let_opponents_play(which)
            which = which[self.games.to_move[which] < 0]

    def step(self, which: Array, actions: Any) -> tuple[Array, Array, Array]:
        """Play the learners' actions in these games. Returns rewards, terminated, truncated."""
        games, actions = self.games, action_array(actions, len(which))
        legal, forfeits = self._legal(which, actions)
        games.play(which[legal], actions[legal])
        self._let_opponents_play(which[legal])

        rewards = games.payoffs(which)[np.arange(len(which)), self.seats[which]]
        rewards[~legal] = forfeits
        truncated = games.states["truncated"][which]
        self.ended[which] = (games.to_move[which] < 0) | ~legal
        return rewards, self.ended[which] & ~truncated, truncated

    def observe(self) -> tuple[Array, Array]:
        """Observations and masks. An ended game allows `pass`, so that a mask is never empty."""
        views = self.games.views(self.games.all, self.seats)
        masks = views.action_mask()
        masks[self.ended] = 0
        masks[self.ended, -1] = 1
        self._masks = masks
        return views.observation(), masks

    def masks(self) -> Array:
        """Those of the last `observe`."""
        self.check_started()
        return self._masks

    def check_started(self) -> None:
        if not self.started:
            raise ValueError("call reset() first")

    def _legal(self, which: Array, actions: Array) -> tuple[Array, list[float]]:
        """Which actions are legal, and the learner's payoff for each of the others."""
        legal, forfeits, row = np.ones(len(which), np.bool_), [], 0
        while (found := first_illegal(self.games.states, which[row:], actions[row:])) >= 0:
            row += found
            state, seat = self.games.states[which[row]], self.seats[which[row]]
            try:
                legal_action(state, self.rules, actions[row])
            except IllegalMove as refusal:
                if self._raises:
                    raise
                forfeits.append(forfeit(state, seat, refusal)[seat])
            legal[row] = False
            row += 1
        return legal, forfeits

    def _let_opponents_play(self, which: Array) -> None:
        games, players = self.games, self._players
        while True:
            seats = games.to_move[which]
            waiting = (seats >= 0) & (seats != self.seats[which])
            which = which[waiting]
            if not len(which):
                return
            places = (seats[waiting] - self.seats[which]) % self.rules.players - 1
            for place, player in enumerate(players):
                if len(mine := which if len(players) == 1 else which[places == place]):
                    games.play(mine, player.act(games, mine))
