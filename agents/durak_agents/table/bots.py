"""The agents on offer at the table. Only the command line adds to them; a page picks by name."""

import secrets
import warnings
from collections.abc import Sequence
from typing import Any

from durak_agents.arena.lineup import Entrant
from durak_agents.model.policy import Policy
from durak_agents.registry import BUILT_IN
from durak_env.batch.agent import check_agent
from durak_env.batch.guide import Guide, guide_of, has_policy
from durak_env.game.game import Game
from durak_env.game.view import View
from durak_env.notation.moves import Move
from durak_env.notation.rules import Rules
from durak_env.util.checks import unknown


class Bots:
    def __init__(self, specs: Sequence[str | Entrant] = ()) -> None:
        entrants = [Entrant.of(spec) for spec in (*specs, "ppo", *BUILT_IN)]
        self._entrants = {entrant.name: entrant for entrant in entrants}
        self.names = list(self._entrants)
        agents = {name: entrant.instance() for name, entrant in self._entrants.items()}
        self._guides = [guide_of(each, name) for name, each in agents.items() if has_policy(each)]

    def seat(self, name: str, rules: Rules) -> Any:
        """A new agent for one seat of one game."""
        if name not in self._entrants:
            raise unknown("bot", name, self.names)
        seed = secrets.randbits(63)
        agent = self._entrants[name].player(seed).agent
        check_agent(agent, rules)
        return agent

    def adviser(self, rules: Rules) -> Guide | None:
        """The first agent with a policy that can play under these rules."""
        return next((guide for guide in self._guides if _can_advise(guide, rules)), None)

    def default(self, rules: Rules) -> str:
        """The first trained policy that knows this deck, or else the best bot that needs none."""
        trained = (guide for guide in self._guides if isinstance(guide, Policy))
        return next((guide.name for guide in trained if _can_advise(guide, rules)), "tactician")

    def advice(self, view: View) -> dict[Move, float]:
        """The adviser's probability for each legal move; nothing if there is no adviser."""
        adviser, moves = self.adviser(view.rules), view.legal_moves()
        if not adviser or not moves:
            return {}
        probabilities = adviser.evaluate([view])[0][0]
        return {move: float(probabilities[view.rules.action_id(move)]) for move in moves}

    def warm_up(self) -> None:
        """Compile what the bots need, so that nobody waits for it in a game."""
        game = Game(seed=0)
        endgame = Game.from_position(game.rules, ["7D KC", "9D 7C"], trump="S")
        with warnings.catch_warnings(action="ignore"):
            for name in BUILT_IN:
                for each in (game, endgame):
                    self.seat(name, game.rules).act(each.view(each.to_move or 0))


def _can_advise(guide: Guide, rules: Rules) -> bool:
    try:
        if isinstance(guide, Policy):  # under other rules than its own it advises, with no warning
            guide.check_deck(rules.deck_size)
        else:
            guide.check_rules(rules)
    except ValueError:
        return False
    return True
