"""OpenSpiel's bots and policies as our agents, and our agents as its policies."""

# mypy: allow-subclassing-any

import copy
import random
from typing import Any, Self

import pyspiel
from open_spiel.python.policy import Policy

from durak_env.batch.strategy import probabilities, strategy_of
from durak_env.batch.views import Views
from durak_env.envs.openspiel_game import DurakGame, DurakState, state_from
from durak_env.envs.openspiel_pasts import Past
from durak_env.game.view import View
from durak_env.notation.rules import Rules


class OpenSpielAgent:
    """An agent that asks an OpenSpiel policy, or a bot, about a state that fits its view.

    Args:
        game: the game that `player` was made for.
        player: a policy or a bot for all seats, or a list with one for each seat.
        name: its name in results; by default that of the player's class.
    """

    def __init__(self, game: DurakGame, player: Any, name: str | None = None) -> None:
        seats = game.num_players()
        players = list(player) if isinstance(player, list | tuple) else [player] * seats
        if len(players) != seats:
            raise ValueError(f"this game needs {seats} bots, one for each seat, not {len(players)}")
        for each in players:
            if not (hasattr(each, "action_probabilities") or hasattr(each, "step")):
                raise ValueError(
                    f"expected an OpenSpiel policy or bot, not a {type(each).__name__}"
                )
        self.name, self._game, self._players = name or type(players[0]).__name__, game, players
        self.reset(0)

    def check_rules(self, rules: Rules) -> None:
        if rules != self._game.rules:
            raise ValueError(f"it was made for other rules: {self._game.rules}")

    def reset(self, seed: int | None) -> None:
        self._chance = random.Random(seed)
        self._last_card: int | None = None
        self._held: dict[int, int] = {}  # the number of moves when it first saw each of its cards

    def act(self, view: View) -> int:
        if view.stock_size:
            self._last_card = int(view.kernel_state["stock"][0])
        played = {move.card for _, move in view.history}
        for card in set(view.hand) - played:
            self._held.setdefault(card.number, len(view.history))
        state = state_from(self._game, Past(view, self._last_card, held=self._held), self._chance)
        player = self._players[view.seat]
        if not _plays_this_seat(player, state):
            raise ValueError(
                f"this {type(player).__name__} belongs to another seat than {view.seat}; give "
                "OpenSpielAgent a list with one for each seat, in the order of the seats"
            )
        if not hasattr(player, "action_probabilities"):
            return int(player.step(state))
        chances = player.action_probabilities(state)
        return int(self._chance.choices(list(chances), list(chances.values()))[0])

    def __deepcopy__(self, _: Any) -> Self:
        """Each seat of each game gets a memory of its own, and shares the bot or policy."""
        copied = copy.copy(self)
        copied._held, copied._chance = dict(self._held), copy.copy(self._chance)
        return copied


def _plays_this_seat(player: Any, state: DurakState) -> bool:
    """Asked out of its seat, a bot crashes or plays at random."""
    seat = state.current_player()
    if callable(getattr(player, "player_id", None)):
        return player.player_id() == seat
    if type(player) is pyspiel.Bot and player.provides_policy():  # C++ keeps the seat to itself
        return bool(player.get_policy(state))
    return seat in getattr(player, "player_ids", [seat])


class AgentPolicy(Policy):
    """One of our agents as an OpenSpiel policy for every seat.

    Args:
        game: the game that it will be asked about.
        agent: one with fixed play, or one whose `act` draws from its `policy(view)`.
    """

    def __init__(self, game: DurakGame, agent: Any) -> None:
        super().__init__(game, list(range(game.num_players())))
        self._strategy = strategy_of(agent, game.rules)

    def action_probabilities(
        self, state: DurakState, player_id: int | None = None
    ) -> dict[int, float]:
        legal = state.legal_actions()
        if len(legal) == 1:
            return {legal[0]: 1.0}
        chances = probabilities(self._strategy, Views.of([state.view(state.current_player())]))[0]
        return {action: float(chances[action]) for action in legal}
