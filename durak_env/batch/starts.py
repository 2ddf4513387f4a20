"""Chosen positions, for games of a batch to begin from in place of a deal."""

from collections.abc import Collection, Sequence

import numpy as np

from durak_env.batch.views import Views
from durak_env.core.batch import Played
from durak_env.core.chance import subkey, uniform
from durak_env.core.jit import Array, kernel
from durak_env.game.game import Game
from durak_env.game.states import from_bytes
from durak_env.game.view import View
from durak_env.notation.rules import Rules

DEALT = -1  # in place of a position's index


def check_start(game: object, allowed: Collection[Rules] = ()) -> None:
    """Refuse what is no running Game, or has none of these rules, if there are any."""
    if not isinstance(game, Game):
        advice = "; use view.sample_world(seed)" if isinstance(game, View) else ""
        raise ValueError(f"expected a Game to start from, not a {type(game).__name__}{advice}")
    if game.over:
        raise ValueError(f"cannot start from a game that is over: {game.ending()}")
    if allowed and game.rules not in allowed:
        raise ValueError(
            f"the game to start from has {game.rules}, but the environment has "
            f"{next(iter(allowed))}; make it with rules=game.rules"
        )


class Starts:
    """A new game begins, with chance `share`, from a copy of one of `games` that has its rules."""

    def __init__(self, games: Sequence[Game], share: float = 1.0) -> None:
        for game in games:
            check_start(game)
        self.games, self._share = [game.copy() for game in games], share
        self.played = Played(
            from_bytes(b"".join(game.kernel_state.tobytes() for game in games)),
            *Views.of([game.view(0) for game in games]).log(),
            np.array([len(game.history) for game in games], np.int64),
        )
        self._by_rules: dict[Rules, list[int]] = {}
        for index, game in enumerate(games):
            self._by_rules.setdefault(game.rules, []).append(index)

    @property
    def rule_sets(self) -> list[Rules]:
        return list(self._by_rules)

    def pick(self, rules: Sequence[Rules], key: int, numbers: Array) -> Array:
        """A position or DEALT for each new game, which depends on the key and its number alone."""
        picks, draws = np.full(len(numbers), DEALT), np.empty(len(numbers))
        _draw(key, numbers, draws)
        for row in np.flatnonzero(draws < self._share).tolist():
            if fitting := self._by_rules.get(rules[row]):
                picks[row] = fitting[int(draws[row] / self._share * len(fitting))]
        return picks


@kernel
def _draw(key: int, numbers: Array, out: Array) -> None:
    for row in range(len(numbers)):
        out[row] = uniform(subkey(~key, numbers[row]), 0)
