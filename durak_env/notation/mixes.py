"""The mix of rule sets on which a run trains."""

import collections
import functools
import itertools
import json
import math
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from durak_env.notation.rules import OPTIONS, Rules, read_rules
from durak_env.util.checks import known_keys

# Options by name, `preset` among them. A list stands for each of its values in equal shares.
Mix: TypeAlias = Mapping[str, Any]

MAX_RULE_SETS = 100_000


def commonest(shares: dict[Rules, float]) -> Rules:
    """The table with the largest share of the games, at which a run is measured by default."""
    return max(shares, key=shares.__getitem__)


def shares_of(mixes: Sequence[Mix]) -> dict[Rules, float]:
    """Every rule set of the mixes, with its share of the games."""
    weights: dict[Rules, float] = {}
    combinations = sum(
        math.prod(len(set(map(repr, _listed(v)))) for v in mix.values()) for mix in mixes
    )
    if combinations > MAX_RULE_SETS:
        raise ValueError(f"a run is limited to {MAX_RULE_SETS:,} rule sets, not {combinations:,}")
    for mix in mixes:
        known_keys(mix, ("preset", "weight", *OPTIONS), "option")
        weight = mix.get("weight", 1)
        if type(weight) not in (int, float) or not 0 < weight < math.inf:
            raise ValueError(f"weight must be a number above 0, not {weight!r}")
        for rules, share in _shares(json.dumps(mix, default=str)).items():
            weights[rules] = weights.get(rules, 0) + weight * share
    if not weights:
        raise ValueError("there must be at least one table")
    total = sum(weights.values())
    return {rules: weight / total for rules, weight in weights.items()}


@functools.lru_cache(maxsize=32)
def _shares(mix: str) -> dict[Rules, float]:
    """One mix, as JSON so that it can be cached: a config is checked anew at each change."""
    choices = {}
    for name, given in json.loads(mix).items():
        values = _listed(given)
        counts = collections.Counter(map(json.dumps, values))
        choices[name] = [(json.loads(value), n / len(values)) for value, n in counts.items()]
    choices.pop("weight", None)
    if not all(choices.values()):
        raise ValueError("a list of values cannot be empty")
    shares: dict[Rules, float] = {}
    for picks in itertools.product(*choices.values()):
        rules = read_rules({name: value for name, (value, _) in zip(choices, picks, strict=True)})
        shares[rules] = shares.get(rules, 0) + math.prod(share for _, share in picks)
    return shares


def spelt_out(mix: Mix) -> list[dict[str, Any]]:
    """A mix with every option named: once for each of its presets."""
    presets = _listed(mix.get("preset", "online"))
    weight = mix.get("weight", 1) / len(presets)
    return [
        vars(Rules.preset(name)) | dict(mix) | {"preset": name, "weight": weight}
        for name in presets
    ]


def decks_in(mixes: Sequence[Mix]) -> list[int]:
    decks = (Rules(deck_size=size, hand_size=1) for size in values_of("deck_size", mixes))
    return sorted({rules.deck_size for rules in decks})


def values_of(option: str, mixes: Sequence[Mix]) -> list[Any]:
    """Every value that the mixes give an option which no preset sets."""
    return [value for mix in mixes for value in _listed(mix.get(option, getattr(Rules, option)))]


def is_among(rules: Rules, mixes: Sequence[Mix]) -> bool:
    """Whether a mix has these rules, whatever `max_bouts` is. This lists no rule set."""
    wanted = {
        name: str(value).lower() for name, value in vars(rules).items() if name != "max_bouts"
    }
    return any(
        all(
            wanted[name] in [str(each).strip().lower() for each in _listed(options[name])]
            for name in wanted
        )
        for mix in mixes
        for options in spelt_out(mix)
    )


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def share_out(rule_sets: Mapping[Rules, float], games: int, seed: int) -> list[Rules]:
    """The rules for each of `games` games, in random order, as near their shares as can be."""
    random = np.random.default_rng(seed)
    rules = list(rule_sets)
    order = random.permutation(len(rules))
    bounds = np.array(list(rule_sets.values()))[order].cumsum()
    picks = order[bounds.searchsorted((np.arange(games) + 0.5) / games)]
    return [rules[pick] for pick in random.permutation(picks)]
