"""A finished game looked at again: the policy's opinion, each seat's chances, and blunders."""

import contextlib
import threading
from collections.abc import Sequence
from typing import Any

from durak_agents.search.solver import WORTH, Solver, is_endgame
from durak_agents.table import limits
from durak_agents.table.bots import Bots
from durak_agents.table.frames import frame
from durak_agents.table.playouts import durak_chances, stop_if
from durak_agents.table.wording import describe
from durak_env.art.replay import moments
from durak_env.game.game import Game
from durak_env.game.record import Record
from durak_env.notation.rules import Rules


def review(record: Record, bots: Bots, unwanted: threading.Event | None = None) -> dict[str, Any]:
    """Setting `unwanted`, from another thread, ends the work with a CancelledError."""
    unwanted = unwanted or threading.Event()
    games = [each for each in moments(record) if isinstance(each, Game)]
    chances, verdicts = durak_chances(games, bots, unwanted), _verdicts(games, record, unwanted)
    adviser = bots.adviser(record.rules)
    advice = bots.advice([game.view(game.to_move or 0) for game in games])
    frames = [
        frame(game)
        | {
            "move": move,
            "advice": advice[index],
            "chances": chances.shares[index].round(3).tolist(),
            "verdict": verdicts.get(index),
        }
        for index, (game, move) in enumerate(zip(games, [*record.moves, None], strict=True))
    ]
    return {
        "rules": str(record.rules),
        "table": describe(record.rules),
        "teams": record.rules.teams,
        "names": [name[: limits.NAME_LENGTH] for name in record.players],
        "adviser": adviser and adviser.name,
        "frames": frames,
        "tries": chances.tries,
        "played_by": chances.player,
        "record": record.to_json(),
    }


def warm_up(bots: Bots) -> None:
    """Compile what a review needs, which would otherwise use up the first one's time."""
    game = Game.from_position(Rules(), ["7D", "9D 7C"], trump="S")
    game.play("attack 7D")
    with contextlib.suppress(Exception):  # a user's faulty policy is reported when it is asked for
        review(game.record(), bots)


def _verdicts(
    games: Sequence[Game], record: Record, unwanted: threading.Event
) -> dict[int, dict[str, Any]]:
    """The solver's values at each endgame decision. Going backwards reuses its proofs."""
    solver, verdicts = Solver(limits.REVIEW_NODES), {}
    for index, played in reversed(list(enumerate(record.moves))):
        stop_if(unwanted)
        state, legal = games[index].kernel_state, games[index].legal_moves()
        if is_endgame(state) and len(legal) > 1:
            values = {
                move: solver.move_value(state, record.rules.action_id(move)) for move in legal
            }
            best = max(WORTH.get(value, -1) for value in values.values())
            verdicts[index] = {"values": values, "mistake": WORTH.get(values[played], 1) < best}
    return verdicts
