"""A whole rollout of the built-in network against itself in one kernel, which holds no GIL.

It gives exactly the turns that `Actor` would, a step at a time, and a test holds it to that.
"""

from typing import NamedTuple

import numpy as np
import torch

from durak_agents.learner.late_starts import Batch, TrainingGames, replace_finished
from durak_agents.learner.ledger import NO_TURN, Ledger
from durak_agents.learner.tally import Tally
from durak_agents.learner.turns import Turns
from durak_agents.model.arrays import Shape
from durak_agents.model.compiled.forward import Space, judge, part_of
from durak_agents.model.compiled.inputs import Inputs, describe, erase, most_rows, new_inputs
from durak_agents.model.compiled.linear import Layers
from durak_agents.model.compiled.network import Compiled, space_for
from durak_agents.model.decisions import Decisions, Hidden
from durak_agents.model.features import hidden
from durak_agents.model.features.hidden import describe_all_hidden, hidden_size
from durak_agents.model.features.parts import columns, stalled
from durak_agents.model.sampling import sample, to_probabilities
from durak_env.core.batch import LONGEST_STEP, play_games
from durak_env.core.chance import subkey
from durak_env.core.hidden import censor
from durak_env.core.jit import Array, routine
from durak_env.core.log import space_left
from durak_env.core.payoff import payoff
from durak_env.core.state import MAX_SEATS, OVER, STATE, States
from durak_env.game.states import scratch

_COUNTED = "steps", "turns", "moves", "cards", "games", "lengths", "truncated"
_COUNTS = np.dtype([(name, np.int64) for name in _COUNTED])


class _Notes(NamedTuple):
    """The turns of a rollout, as `Turns` has them."""

    inputs: Inputs
    hidden: Array
    of_hidden: tuple[Array, ...]  # the same bytes as records
    policy: Array
    choices: Array
    values: Array
    games: Array


class _Work(NamedTuple):
    views: States
    spare: States
    everyone: Array  # the games' indices
    drawn: Array
    deck: Array


class CompiledRollout:
    """Owns the arrays, so its turns last only until the next rollout."""

    def __init__(self, shape: Shape, games: int, steps: int) -> None:
        self.steps, turns = steps, games * steps
        secrets = np.empty((turns * bool(shape.critic_width), hidden_size(shape.deck_size)), "u1")
        self._notes = _Notes(
            new_inputs(shape, turns),
            secrets,
            columns(secrets, hidden.HANDS, hidden.RANK),
            np.empty(most_rows(shape, turns), np.float32),
            np.empty(turns, np.int64),
            np.empty(turns, np.float32),
            np.empty(turns, np.int64),
        )
        states = np.empty(games, STATE), np.empty(1, STATE)
        self._work = _Work(*states, np.arange(games), np.arange(games), scratch())

    def play(
        self, games: TrainingGames, net: Compiled, ledger: Ledger, stall_cost: float, seed: int
    ) -> Tally:
        """Add the turns to the ledger, and count the games that end."""
        counts, notes = np.zeros(1, _COUNTS), self._notes
        model = net.layers, net.critic, space_for(net.shape)
        books = ledger.count, ledger.seats, ledger.rewards, ledger.ended, ledger.latest
        while counts["steps"][0] < self.steps:  # more than once only if the log gets full
            batch = games.batch()
            _play(batch, model, notes, books, self._work, counts, stall_cost, seed)
            games.take_back(batch)
        _, _, moves, cards, ended, lengths, truncated = counts[0].item()

        sizes = dict.fromkeys(Decisions.BY_MOVE, moves) | dict.fromkeys(Decisions.BY_CARD, cards)
        arrays = notes.inputs.seen._asdict() | {"actions": notes.inputs.actions}
        seen = Decisions(**{k: torch.from_numpy(v[: sizes.get(k)]) for k, v in arrays.items()})
        secrets = Hidden(features=torch.from_numpy(notes.hidden)) if len(notes.hidden) else None
        policy, choices, values, serials = map(
            torch.from_numpy, (notes.policy[:moves], notes.choices, notes.values, notes.games)
        )
        ledger.parts.append(
            Turns(seen, secrets, policy, choices, values, values, values, games=serials)
        )
        ledger.count += len(choices)
        return Tally(games=ended, moves=lengths, truncated=truncated)


@routine
def _play(
    batch: Batch,
    model: tuple[Layers, Layers, Space],
    notes: _Notes,
    books: tuple[int, Array, Array, Array, Array],
    work: _Work,
    counts: Array,
    stall_cost: float,
    seed: int,
) -> None:
    (before, seats, rewards, ended, latest), done, games = books, counts[0], len(batch.states)
    (layers, critic, space), (hands, ranks) = model, notes.of_hidden
    states, log = batch.states, batch.log
    while done.turns < len(notes.values) and space_left(batch.log) >= LONGEST_STEP * (games + 1):
        top, end, key = done.turns, done.turns + games, subkey(seed, done.steps)
        policy, secrets = notes.policy[done.moves :], notes.hidden[top:end]
        for game in range(games):
            work.views[game] = states[game]
            censor(work.views[game], states[game].to_move)
        describe(work.views, log, batch.heads, notes.inputs, (top, done.moves, done.cards))
        seen = part_of(notes.inputs.seen, games, (top, done.moves, done.cards))
        if len(secrets):
            erase(secrets)
            describe_all_hidden(states, work.everyone, work.spare, hands[top:], ranks[top:])
        judge(layers, critic, seen, secrets, space, policy, notes.values[top:end], space.told[:0])
        to_probabilities(policy, seen.counts, 1.0)
        sample(policy, seen.counts, key, work.drawn)

        start = 0
        for game in range(games):
            turn, view = before + top + game, work.views[game]
            notes.choices[top + game] = work.drawn[game] - start
            notes.games[top + game] = batch.serials[game]
            seats[turn], rewards[turn] = MAX_SEATS * game + view.viewer, -stall_cost * stalled(view)
            latest[seats[turn]] = turn
            work.drawn[game] = notes.inputs.actions[done.moves + work.drawn[game]]
            start += seen.counts[game]
        play_games(states, work.everyone, work.drawn, True, log, batch.heads, batch.lengths)

        for game in range(games):
            if states[game].phase == OVER:
                for seat in range(states[game].players):
                    turn, latest[MAX_SEATS * game + seat] = latest[MAX_SEATS * game + seat], NO_TURN
                    if turn != NO_TURN:
                        rewards[turn] += np.float32(payoff(states[game], seat))
                        ended[turn] = True
                done.games, done.lengths = done.games + 1, done.lengths + batch.lengths[game]
                done.truncated += states[game].truncated
        replace_finished(batch, ~key, work.deck)
        done.steps, done.turns = done.steps + 1, end
        done.moves, done.cards = done.moves + len(seen.moves), done.cards + len(seen.cards)
