"""An agent that is a population: it draws one member for each game."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Self

import numpy as np

from durak_agents.registry import AgentLike, agent_for
from durak_agents.util.fingerprints import combined
from durak_env.batch.agent import checked_actions
from durak_env.batch.batched import BatchedAgent, Failure
from durak_env.batch.views import Views
from durak_env.core.chance import uniform
from durak_env.core.jit import Array, kernel
from durak_env.notation.rules import Rules
from durak_env.util.checks import located
from durak_env.util.seeds import stream
from durak_env.util.weights import read_weights


class Mixture(BatchedAgent):
    """An agent that draws one of its members for each game, by weight.

    In a loop of your own, `reset(seed)` begins a game: `act` keeps to one member until then.

    Args:
        members: (agent, weight) pairs, or a dict of them. An agent is an object or a spec.
        name: what results call it. By default its members and their shares.
    """

    def __init__(
        self,
        members: Iterable[tuple[AgentLike, float]] | Mapping[AgentLike, float],
        name: str | None = None,
    ) -> None:
        shares = [
            (each.copy(), share * within)
            for given, share in read_weights(members)
            if share
            for each, within in agent_for(given).members
        ]
        self.agents, self._shares = [each for each, _ in shares], [share for _, share in shares]
        listed = " and ".join(f"{100 * share:.3g}% {each.name}" for each, share in shares)
        self.name = name or f"mixture of {listed}"
        self.checksum = combined(each.checksum for each in self.agents)
        self.built_in = all(each.built_in for each in self.agents)
        self.slow = any(each.slow for each in self.agents)
        self.at_once = max(each.at_once for each in self.agents)
        super().__init__()

    @property
    def members(self) -> Sequence[tuple[BatchedAgent, float]]:
        """Each agent with its chance."""
        return list(zip(self.agents, self._shares, strict=True))

    def check_rules(self, rules: Rules) -> None:
        for each in self.agents:
            with located(each.name):
                each.check_rules(rules)

    def reset(self, seed: int | None) -> None:
        self._key = stream(seed, "members")
        for number, each in enumerate(self.agents):
            each.reset(stream(seed, "member", number))
            each.counts, each.fallbacks = self.counts, self.fallbacks

    def reseed(self, seed: int) -> None:
        for number, each in enumerate(self.agents):
            each.reseed(stream(seed, "member", number))

    def used_randomness(self) -> bool:
        return True

    def copy(self) -> Self:
        copied = super().copy()
        copied.agents = [each.copy() for each in self.agents]
        return copied

    def deep_copy(self) -> Self:
        copied = super().copy()
        copied.agents = [each.deep_copy() for each in self.agents]
        return copied

    def act_in(self, views: Views, slots: Array, serials: Array) -> Array:
        draws, actions = np.empty(len(views)), np.empty(len(views), np.int64)
        _draw(self._key, serials, draws)
        picks = np.cumsum(self._shares[:-1]).searchsorted(draws, "right")
        for pick in np.unique(picks).tolist():
            rows, member = np.flatnonzero(picks == pick), self.agents[pick]
            try:
                actions[rows] = checked_actions(member, views[rows], slots[rows], serials[rows])
            except Failure as failure:
                failure.args = (f"as {member.name}, {failure}",)
                failure.row = None if failure.row is None else int(rows[failure.row])
                raise
        return actions

    def _choose(self, views: Views) -> Array:
        one_game = np.zeros(len(views), np.int64)
        return self.act_in(views, one_game, one_game)


@kernel
def _draw(key: int, serials: Array, out: Array) -> None:
    for row in range(len(serials)):
        out[row] = uniform(key, serials[row])
