"""What an illegal move costs in an environment that must not raise."""

import warnings

from durak_env.core.payoff import payoff_if
from durak_env.game.states import Row
from durak_env.notation.moves import IllegalMove


def forfeit(state: Row, offender: int, refusal: IllegalMove) -> tuple[float, ...]:
    """Warn of an illegal move, and return the payoffs that make its player the durak."""
    warnings.warn(
        f"seat {offender} forfeits the game ({refusal}); choose among the actions in the mask",
        stacklevel=3,
    )
    return tuple(payoff_if(state, seat, offender) for seat in range(state["players"]))
