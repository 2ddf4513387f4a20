"""The agents on offer at the table. Only the command line adds to them; a page picks by name."""

import functools
import secrets
import warnings
from collections.abc import Sequence

from durak_agents.arena.entrants import Entrant, warm_up
from durak_agents.model.trained import TrainedAgent
from durak_agents.registry import BUILT_IN, built_in
from durak_env.batch.agent import adapt
from durak_env.batch.batched import BatchedAgent
from durak_env.game.view import View
from durak_env.notation.moves import Move
from durak_env.notation.rules import Rules
from durak_env.util.checks import unknown

ANY_TABLE = "tactician"  # the best of the quick bots, which plays under any rules


class Bots:
    def __init__(self, specs: Sequence[str | Entrant] = ()) -> None:
        entrants = map(Entrant.of, [*specs, *map(built_in, ("ppo", *BUILT_IN))])
        self._entrants = {entrant.name: entrant for entrant in entrants}
        self.names = list(self._entrants)
        agents = [entrant.agent for entrant in self._entrants.values()]
        self._advisers = [
            each.as_policy()
            for each in agents
            if each.has_policy and each.prior is each  # a search is too slow for hints and playouts
        ]
        self._able = functools.lru_cache(256)(self._advisers_for)

    def seat(self, name: str, rules: Rules) -> BatchedAgent:
        """A new agent for one seat of one game."""
        if name not in self._entrants:
            raise unknown("bot", name, self.names)
        return adapt(self._entrants[name].player(secrets.randbits(63)), rules)

    def adviser(self, rules: Rules) -> BatchedAgent | None:
        """The first agent with a policy that can play under these rules."""
        return next(iter(self._able(rules)), None)

    def valuer(self, rules: Rules) -> BatchedAgent | None:
        """The first quick one that also knows what a position is worth."""
        return next((each for each in self._able(rules) if each.has_values and not each.slow), None)

    def default(self, rules: Rules) -> str:
        """The first trained policy that can play under these rules, or else a bot that can."""
        return next(
            (each.name for each in self._able(rules) if isinstance(each, TrainedAgent)), ANY_TABLE
        )

    def advice(self, views: Sequence[View]) -> list[dict[Move, float]]:
        """For views of one game, the adviser's probability for each legal move, if there is one."""
        rules, choosing = views[0].rules, [view for view in views if view.legal_moves()]
        adviser = self.adviser(rules)
        if not adviser or not choosing:
            return [{} for _ in views]
        rows = iter(adviser.evaluate(choosing)[0].tolist())
        return [_by_move(view, next(rows)) if view.legal_moves() else {} for view in views]

    def warm_up(self) -> None:
        """Compile what the bots need, so that nobody waits for it in a game."""
        for name in BUILT_IN:
            warm_up(Rules(), self.seat(name, Rules()))

    def _advisers_for(self, rules: Rules) -> list[BatchedAgent]:
        return [each for each in self._advisers if _can_play(each, rules)]


def _by_move(view: View, probabilities: Sequence[float]) -> dict[Move, float]:
    return {move: probabilities[view.rules.action_id(move)] for move in view.legal_moves()}


def _can_play(agent: BatchedAgent, rules: Rules) -> bool:
    try:
        with warnings.catch_warnings(action="ignore"):  # that it was trained under other rules
            agent.check_rules(rules)
    except ValueError:
        return False
    return True
