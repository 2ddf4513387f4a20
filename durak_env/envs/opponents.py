"""Who plays the other seats in Gymnasium, and the seeds that their chance comes from."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from durak_env.batch.agent import Agent, adapt, fresh_copy
from durak_env.batch.batched import BatchedAgent, RandomAgent
from durak_env.core.jit import Array
from durak_env.notation.rules import Rules
from durak_env.util.seeds import stream
from durak_env.util.weights import is_pair, read_weights

# An agent, a list of one for each other seat, or a pool of either with weights.
Opponent: TypeAlias = Agent | Sequence[object] | Mapping[Any, float] | None
Lineup: TypeAlias = list[BatchedAgent]  # one for all the other seats, or one for each, clockwise


def read_pool(opponent: Opponent, rules: Rules) -> tuple[list[Lineup], Array]:
    """The line-ups that an `opponent` argument names, and the chance of each."""
    paired = isinstance(opponent, list | tuple) and opponent and all(map(is_pair, opponent))
    if paired or isinstance(opponent, Mapping):
        pool = read_weights(opponent)
    else:
        pool = [(RandomAgent() if opponent is None else opponent, 1.0)]
    return [_lineup(given, rules) for given, _ in pool], np.array([share for _, share in pool])


def _lineup(given: object, rules: Rules) -> Lineup:
    agents = list(given) if isinstance(given, list | tuple) else [given]
    if len(agents) not in (1, rules.players - 1):
        raise ValueError(
            f"give one opponent, a list of {rules.players - 1}, clockwise, "
            "or a pool as {agent: weight}"
        )
    if not rules.teams:
        return [adapt(agent, rules) for agent in agents]
    # Team-mates share no memory, so a user's object is copied for its second seat in a team.
    agents *= (rules.players - 1) // len(agents)
    return [
        adapt(agent, rules).deep_copy()
        if any(agent is mate for mate in agents[place % 2 : place : 2])
        else adapt(agent, rules)
        for place, agent in enumerate(agents)
    ]


class Chance:
    """All that one seed decides: the deals, the learner's seats, the opponents and their moves."""

    def __init__(self, seed: int | None, first_lineup: int) -> None:
        self._seed, self._first, self._dealt = seed, first_lineup, 0
        self._players: dict[int, Lineup] = {}
        self.key = stream(seed, "deals")
        self.random: Any = np.random.default_rng(stream(seed, "seats"))

    def next_deals(self, count: int) -> Array:
        """Their numbers in the stream `key`. Without a seed it is fresh, so copies deal apart."""
        if self._seed is None:
            self.key = stream(None)
            self.random.bit_generator.advance(self.key)  # much cheaper than a new generator
        self._dealt += count
        return np.arange(self._dealt - count, self._dealt)

    def players(self, number: int, lineup: Lineup) -> Lineup:
        """The line-up with this number. An agent that is seated again draws anew."""
        if number not in self._players:
            again = [] if number == self._first else [number - self._first]
            self._players[number] = [
                fresh_copy(agent, stream(self._seed, "agents", place, *again))
                for place, agent in enumerate(lineup)
            ]
        return self._players[number]

    def keep_only(self, numbers: set[int]) -> None:
        self._players = {n: players for n, players in self._players.items() if n in numbers}
