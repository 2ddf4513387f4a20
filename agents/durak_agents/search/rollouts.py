"""What moves are worth, by playing a policy on in sampled worlds."""

from collections.abc import Sequence

import numpy as np

from durak_agents.model.policy import Policy
from durak_agents.search.repeats import distinct
from durak_env.batch.batched import BatchedAgent
from durak_env.batch.games import Games
from durak_env.batch.views import Views
from durak_env.core.chance import below
from durak_env.core.jit import Array, kernel
from durak_env.core.state import States
from durak_env.game.states import Row, from_bytes


def rollout_payoffs(policy: Policy, worlds: States, actions: Array, depth: int) -> Array:
    """(actions, worlds): the mover's payoff after each action in each world.

    A rollout stops at that seat's first turn after `depth` decisions, where the value head takes
    over; once the seat is out; and in any case after three times `depth`.
    """
    seat, others = int(worlds[0]["to_move"]), int(worlds[0]["players"]) - 1
    games = Games.going_on_from(from_bytes(worlds.tobytes() * len(actions)))
    games.play(games.all, np.repeat(actions, len(worlds)))

    payoffs, running = np.full(len(games), 1 / others, np.float32), games.all  # as if out
    for step in range(3 * depth + 1):
        over = games.to_move[running] < 0
        payoffs[running[over]] = games.payoffs(running[over])[:, seat]
        sizes = games.states["hand_sizes"][running]
        out = (sizes[:, seat] == 0) & (games.states["stock_size"][running] == 0)
        # A seat without cards is not yet safe while the game could end in a draw.
        safe = (
            out
            & (np.count_nonzero(sizes, axis=1) > 1)
            & (games.states["defender"][running] != seat)
        )
        running = running[~over & ~safe]
        if not len(running):
            break
        chosen, values = _decide(policy, games.views(running))
        mine = games.to_move[running] == seat
        stop = (mine & (step >= depth)) | (step == 3 * depth)
        payoffs[running[stop]] = np.where(mine, values, -values / others)[stop]
        running = running[~stop]
        games.play(running, chosen[~stop])
    return payoffs.reshape(len(actions), -1)


def _decide(policy: Policy, views: Views) -> tuple[Array, Array]:
    if policy.temperature:  # every world then needs a draw of its own
        return policy.decide(views)
    different, places = distinct(views.states)
    actions, values = policy.decide(different)
    return actions[places], values[places]


def losing_shares(bot: BatchedAgent, states: Sequence[Row], tries: int, decisions: int) -> Array:
    """(states, seats): how often each seat loses when `bot` plays on, with the stock shuffled.

    Games still running after `decisions` in all count as even.
    """
    worlds, players = (
        from_bytes(b"".join(s.tobytes() * tries for s in states)),
        states[0]["players"],
    )
    _shuffle_stocks(worlds)
    games = Games.going_on_from(worlds)
    for _ in range(150 * players):
        running = np.flatnonzero(games.to_move >= 0)
        decisions -= len(running)
        if not len(running) or decisions < 0:
            break
        games.play(running, bot.act_batch(games.views(running)))
    duraks = games.states["durak"][:, None]
    losses = np.where(duraks < 0, 1 / players, duraks == np.arange(players))
    return losses.reshape(len(states), tries, -1).mean(1)


def durak_chance(payoff: Array, players: int) -> Array:
    """The durak rate that goes with an expected payoff, counting a draw as 1/players."""
    return np.clip((1 - (players - 1) * payoff) / players, 0, 1)


@kernel
def _shuffle_stocks(states: States) -> None:
    for row in range(len(states)):
        stock = states[row].stock
        for depth in range(2, states[row].stock_size):  # the face-up card stays
            other = 1 + below(depth, row, depth)
            stock[depth], stock[other] = stock[other], stock[depth]
