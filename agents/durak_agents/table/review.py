"""A finished game looked at again: the policy's opinion, each seat's chances, and blunders."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from durak_agents.exact.solver import WORTH, Solver, is_endgame
from durak_agents.search.rollouts import losing_shares
from durak_agents.table import limits
from durak_agents.table.bots import Bots
from durak_agents.table.frames import frame
from durak_env.art.replay import moments
from durak_env.batch.guide import PlainPolicy
from durak_env.core.jit import Array
from durak_env.game.game import Game
from durak_env.game.record import Record


def review(record: Record, bots: Bots) -> dict[str, Any]:
    if len(record.moves) > limits.REVIEW_MOVES:
        raise ValueError(f"a review is limited to {limits.REVIEW_MOVES:,} moves")
    games = [each for each in moments(record) if isinstance(each, Game)]
    (chances, tries), verdicts = _durak_chances(games, bots), _verdicts(games, record)
    adviser = bots.adviser(record.rules)
    frames = [
        frame(game)
        | {
            "move": move,
            "advice": bots.advice(game.view(game.to_move or 0)),
            "chances": chances[index].round(3).tolist(),
            "verdict": verdicts.get(index),
        }
        for index, (game, move) in enumerate(zip(games, [*record.moves, None], strict=True))
    ]
    return {
        "rules": str(record.rules),
        "names": [name[: limits.NAME_LENGTH] for name in record.players],
        "adviser": adviser and adviser.name,
        "frames": frames,
        "tries": tries,
        "record": record.to_json(),
    }


def _durak_chances(games: Sequence[Game], bots: Bots) -> tuple[Array, int]:
    """(moments, seats), and the number of playouts behind each."""
    rules = games[0].rules
    adviser = bots.adviser(rules)
    bot = adviser.twin() if adviser else bots.seat(bots.default(rules), rules)
    plain = isinstance(bot, PlainPolicy)
    budget = limits.REVIEW_PLAIN_DECISIONS if plain else limits.REVIEW_DECISIONS
    bot.reset(0)
    if hasattr(bot, "temperature"):
        bot.temperature = 1.0
    # A forced move changes nobody's chances, so it takes those of the next choice.
    choices = [index for index, game in enumerate(games[:-1]) if len(game.legal_moves()) > 1]
    starts = [games[index] for index in (*choices, -1)]
    tries = int(np.clip(budget // (len(starts) * 20 * rules.players), 1, 200))
    shares = losing_shares(bot, starts, tries, budget)
    return shares[np.searchsorted(choices, range(len(games)))], tries


def _verdicts(games: Sequence[Game], record: Record) -> dict[int, dict[str, Any]]:
    """The solver's values at each endgame decision. Going backwards reuses its proofs."""
    solver, verdicts = Solver(limits.REVIEW_NODES), {}
    for index in reversed(range(len(record.moves))):
        game, played = games[index], record.moves[index]
        if is_endgame(game.kernel_state) and len(game.legal_moves()) > 1:
            ids = {move: game.rules.action_id(move) for move in game.legal_moves()}
            values = {
                move: solver.move_value(game.kernel_state, action) for move, action in ids.items()
            }
            best = max(WORTH.get(value, -1) for value in values.values())
            verdicts[index] = {"values": values, "mistake": WORTH.get(values[played], 1) < best}
    return verdicts
