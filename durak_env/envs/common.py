"""What the environments share: their keywords, options of `reset`, spaces and forfeits."""

import warnings
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from durak_env.batch.starts import check_start
from durak_env.core.payoff import payoff_if
from durak_env.game.game import Game
from durak_env.game.observation import observation_size, observation_version
from durak_env.game.states import Row
from durak_env.notation.moves import IllegalMove
from durak_env.notation.rules import OPTIONS, Rules, checked_rules
from durak_env.util.checks import unknown

_LEADER = "a leader belongs to one game, as in reset(options={'game': Game(rules, leader=1)})"


def rules_from_keywords(rules: Rules | None, keywords: Mapping[str, Any]) -> Rules:
    """Libraries probe with keywords, and know only Python's own error for one that is not taken."""
    for key in keywords:
        if key not in (*OPTIONS, "preset"):
            cause = _LEADER if key == "leader" else unknown("option", key, OPTIONS)
            raise TypeError(f"got an unexpected keyword argument {key!r}: {cause}")
    return checked_rules(rules, **keywords)


def reset_options(options: Any, keys: Collection[str]) -> Mapping[str, Any]:
    """An unknown key only warns, since the libraries' checkers and wrappers pass their own."""
    if options is None:
        return {}
    if not isinstance(options, Mapping):
        kind = type(options).__name__
        raise ValueError(f"options must be a dict, such as {{'game': game}}, not a {kind}")
    for key in options:
        if key not in keys:
            warnings.warn(f"reset ignores the {unknown('option', key, keys)}", stacklevel=3)
    return options


def starting_games(given: Any, rule_sets: list[Rules]) -> dict[int, Game]:
    """The option `game` by index: a Game for all, or a list with a Game or None for each."""
    if given is None:
        return {}
    games = given if isinstance(given, list | tuple) else [given] * len(rule_sets)
    if len(games) != len(rule_sets):
        raise ValueError(f"give one game, or a list of {len(rule_sets)}, not of {len(games)}")
    starts = {index: game for index, game in enumerate(games) if game is not None}
    for index, game in starts.items():
        check_start(game, [rule_sets[index]])
    return starts


def observation_space(rules: Rules) -> spaces.Dict:
    size = observation_size(rules.deck_size, observation_version(rules))
    return spaces.Dict(
        observation=spaces.Box(0, 1, (size,), np.float32),
        action_mask=spaces.Box(0, 1, (len(rules.moves),), np.int8),
    )


def forfeit(state: Row, offender: int, refusal: IllegalMove) -> tuple[float, ...]:
    """Warn of an illegal move, and return the payoffs that make its player the durak."""
    warnings.warn(
        f"seat {offender} forfeits the game ({refusal}); choose among the actions in the mask",
        stacklevel=3,
    )
    return tuple(payoff_if(state, seat, offender) for seat in range(state["players"]))
