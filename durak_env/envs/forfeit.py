"""What an illegal move costs in an environment that must not raise."""

import warnings

from durak_env.notation.moves import IllegalMove
from durak_env.notation.rules import Rules


def forfeit(rules: Rules, offender: int, refusal: IllegalMove) -> tuple[float, ...]:
    """Warn of an illegal move, and return the payoffs that make its player the durak."""
    warnings.warn(
        f"seat {offender} forfeits the game ({refusal}); choose among the actions in the mask",
        stacklevel=3,
    )
    return tuple(-1.0 if s == offender else 1 / (rules.players - 1) for s in range(rules.players))
