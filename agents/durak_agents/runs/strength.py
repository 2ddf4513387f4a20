"""How strong a run's policy is, on deals that neither training nor a user's match will meet."""

import copy
import itertools
import re
from collections.abc import Iterable, Sequence
from statistics import fmean

from durak_agents.arena.entrants import Entrant
from durak_agents.arena.matches import match
from durak_agents.config import TrainConfig
from durak_agents.exploitability.exact import best_response, check_reach
from durak_agents.model.network import Network
from durak_agents.model.policy import Policy
from durak_agents.registry import built_in
from durak_env.notation.mixes import is_among
from durak_env.notation.rules import Rules
from durak_env.util.checks import located
from durak_env.util.seeds import stream

_YARDSTICKS = ("random", "lowest", "ppo-v1")


class Strength:
    def __init__(
        self,
        config: TrainConfig,
        opponents: Iterable[Entrant],
        partners: Sequence[Entrant],
        workers: int,
    ) -> None:
        self._config, self._partners, self._workers = config, partners, workers
        self._exact = exact_rules(config)
        self._matches: dict[str, tuple[Entrant, Rules]] = {}
        rule_sets = main_rules(config) if config.eval_deals else []
        yardsticks = [Entrant.of(built_in(name)) for name in _YARDSTICKS if rule_sets]
        pairs = [(each, r) for each in yardsticks for r in rule_sets if _is_made_for(each, r)]
        for opponent, rules in (*pairs, *itertools.product(opponents, rule_sets)):
            name = re.sub(r"[\W_]+", "-", opponent.name)
            self._matches[f"durak_rate/{name}{_suffix(rules, rule_sets)}"] = opponent, rules

    def measure(self, network: Network) -> dict[str, float]:
        config, rates = self._config, {}
        if next(network.parameters()).is_cuda:  # matches have small batches, and maybe processes
            network = copy.deepcopy(network).cpu()
        policy = Policy(network, config.to_dict(), "policy")
        for tag, (opponent, rules) in self._matches.items():
            more = [[each, opponent] * (rules.players // 2 - 1) for each in self._partners] or [[]]
            rates[tag] = fmean(self._rate(policy, [opponent, *each], rules) for each in more)
        for rules in self._exact:
            for manner, temperature in ("sampled", 1.0), ("greedy", 0.0):
                policy = Policy(network, config.to_dict(), "policy", temperature)
                tag = f"exploitability/{manner}{_suffix(rules, self._exact)}"
                rates[tag] = best_response(policy, rules).exploitability
        return rates

    def _rate(self, policy: Policy, others: list[Entrant], rules: Rules) -> float:
        deals, seed = self._config.eval_deals, stream(self._config.seed, "evaluation")
        deals = deals if all(each.quick for each in others) else -(-deals // 10)
        return match(
            policy, *others, rules=rules, deals=deals, seed=seed, workers=self._workers
        ).durak_rate


def exact_rules(config: TrainConfig) -> list[Rules]:
    """The rules under which exploitability is measured. Raises if one is out of reach."""
    rule_sets = main_rules(config) if config.eval_exact else []
    with located("eval_exact"):
        for rules in rule_sets:
            check_reach(rules)
    return rule_sets


def main_rules(config: TrainConfig) -> list[Rules]:
    """For each deck, number of players and use of teams, the rules that a run trains on most."""
    heaviest: dict[tuple[int, bool, int], Rules] = {}
    for rules in sorted(config.tables, key=lambda rules: -config.tables[rules]):
        heaviest.setdefault((rules.players, rules.teams, rules.deck_size), rules)
    return [heaviest[kind] for kind in sorted(heaviest)]


def _suffix(rules: Rules, rule_sets: list[Rules]) -> str:
    """What tells these rules from the others."""
    if len(rule_sets) == 1:
        return ""
    decks = {each.deck_size for each in rule_sets}
    cards = f"_{rules.deck_size}_cards" if len(decks) > 1 else ""
    return f"_{rules.players}_players{'_in_teams' if rules.teams else ''}{cards}"


def _is_made_for(yardstick: Entrant, rules: Rules) -> bool:
    """A trained one is a measure only at the tables that it was trained on."""
    agent = yardstick.agent
    return not isinstance(agent, Policy) or is_among(rules, agent.settings["rules"])
