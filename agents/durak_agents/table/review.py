"""A finished game looked at again: the policy's opinion, each seat's chances, and mistakes."""

import contextlib
import threading
from typing import Any

from durak_agents.table.bots import ANY_TABLE, Bots
from durak_agents.table.frames import frame
from durak_agents.table.mistakes import Choices, mistakes_in, solved
from durak_agents.table.playouts import Fallible, durak_chances
from durak_agents.table.wording import describe, shown_name
from durak_env.art.replay import moments
from durak_env.batch.agent import fresh_copy
from durak_env.batch.batched import BatchedAgent
from durak_env.game.game import Game
from durak_env.game.record import Record
from durak_env.notation.rules import Rules


def review(record: Record, bots: Bots, unwanted: threading.Event | None = None) -> dict[str, Any]:
    """Setting `unwanted`, from another thread, ends the work with a CancelledError."""
    unwanted = unwanted or threading.Event()
    games = [each for each in moments(record) if isinstance(each, Game)]
    chances, choices = durak_chances(games, bots, unwanted), choices_of(record)
    values, judge = solved(choices, unwanted), judge_for(record.rules, bots)
    mistakes, unjudged = mistakes_in(choices, values, judge, unwanted)
    adviser = bots.adviser(record.rules)
    advice = bots.advice([game.view(game.to_move or 0) for game in games])
    frames = [
        frame(game)
        | {
            "move": move,
            "advice": advice[index],
            "chances": chances.shares[index].round(3).tolist(),
            "values": values.get(index),
            "mistake": mistakes[index]._asdict() if index in mistakes else None,
        }
        for index, (game, move) in enumerate(zip(games, [*record.moves, None], strict=True))
    ]
    return {
        "rules": str(record.rules),
        "table": describe(record.rules),
        "teams": record.rules.teams,
        "names": list(map(shown_name, record.players)),
        "adviser": adviser and adviser.name,
        "frames": frames,
        "tries": chances.tries,
        "played_by": chances.player,
        "judge": judge.name,
        "unjudged": unjudged,
        "record": record.to_json(),
    }


def warm_up(bots: Bots) -> None:
    """Compile what a review needs, which would otherwise use up the first one's time."""
    game = Game.from_position(Rules(), ["7D 8H", "9D 7C"], "6C 6S")
    while not game.over:
        game.play(game.legal_moves()[0])
    with contextlib.suppress(Exception):  # a user's faulty policy is reported when it is asked for
        review(game.record(), bots)


def choices_of(record: Record) -> Choices:
    games = [each for each in moments(record) if isinstance(each, Game)]
    pairs = enumerate(zip(games, record.moves, strict=False))
    return {index: (game, move) for index, (game, move) in pairs if len(game.legal_moves()) > 1}


def judge_for(rules: Rules, bots: Bots) -> BatchedAgent:
    """Who plays on after a move. It samples, or all its rollouts of an endgame would be one."""
    judge = fresh_copy(bots.valuer(rules) or Fallible(bots.seat(ANY_TABLE, rules)), 0)
    judge.temperature = 1.0
    return judge
