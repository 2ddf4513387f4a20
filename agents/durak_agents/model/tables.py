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

MAX_TABLES = 100_000


def weighted_tables(mixes: Sequence[Mix]) -> dict[Rules, float]:
    """Every rule set of the mixes, with its share of the games."""
    weights: dict[Rules, float] = {}
    for mix in mixes:
        known_keys(mix, ("preset", "weight", *OPTIONS), "option")
        weight = mix.get("weight", 1)
        if type(weight) not in (int, float) or not 0 < weight < math.inf:
            raise ValueError(f"weight must be a number above 0, not {weight!r}")
        for rules, share in _shares(json.dumps(mix, default=str)).items():
            weights[rules] = weights.get(rules, 0) + weight * share
    if len({rules.deck_size for rules in weights}) != 1:
        raise ValueError("one network plays with one deck, so a run needs exactly one deck_size")
    total = sum(weights.values())
    return {rules: weight / total for rules, weight in weights.items()}


@functools.lru_cache(maxsize=32)
def _shares(mix: str) -> dict[Rules, float]:
    """One mix, as JSON so that it can be cached: a config is checked anew at each change."""
    choices = {}
    for name, given in json.loads(mix).items():
        values = given if isinstance(given, list) else [given]
        counts = collections.Counter(map(json.dumps, values))
        choices[name] = [(json.loads(value), n / len(values)) for value, n in counts.items()]
    choices.pop("weight", None)
    combinations = math.prod(map(len, choices.values()))
    if not 0 < combinations <= MAX_TABLES:
        raise ValueError(f"a mix must have 1 to {MAX_TABLES:,} rule sets, not {combinations:,}")
    shares: dict[Rules, float] = {}
    for picks in itertools.product(*choices.values()):
        rules = read_rules({name: value for name, (value, _) in zip(choices, picks, strict=True)})
        shares[rules] = shares.get(rules, 0) + math.prod(share for _, share in picks)
    return shares


def spelt_out(mix: Mix) -> list[dict[str, Any]]:
    """A mix with every option named: once for each of its presets."""
    presets = mix.get("preset", "online")
    presets = presets if isinstance(presets, list) else [presets]
    weight = mix.get("weight", 1) / len(presets)
    return [
        vars(Rules.preset(name)) | dict(mix) | {"preset": name, "weight": weight}
        for name in presets
    ]


def share_out(tables: Mapping[Rules, float], games: int, seed: int) -> list[Rules]:
    """The rules for each of `games` games, in random order, as near their shares as can be."""
    random = np.random.default_rng(seed)
    rules = list(tables)
    order = random.permutation(len(rules))
    bounds = np.array(list(tables.values()))[order].cumsum()
    picks = order[bounds.searchsorted((np.arange(games) + 0.5) / games)]
    return [rules[pick] for pick in random.permutation(picks)]
