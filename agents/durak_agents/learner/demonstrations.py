"""Recorded decisions, in the place of a run's own games."""

import dataclasses
import warnings
import zipfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch

from durak_agents.learner.algorithm import Algorithm
from durak_agents.learner.cluster import Cluster
from durak_agents.learner.hardware import Hardware
from durak_agents.learner.tally import Tally
from durak_agents.learner.turns import Turns
from durak_agents.model.network import Network, encode, name_of
from durak_env.batch.stored import replayed, views_of_observations
from durak_env.batch.views import Views
from durak_env.core.jit import Array
from durak_env.game.record import Record
from durak_env.game.states import rules_of
from durak_env.notation.rules import Rules
from durak_env.util.checks import located
from durak_env.util.memory import check_fits

_WITH_HISTORY = "give records, or a data set made with history=True"
_NOTHING = "this holds no decision to imitate"


@dataclasses.dataclass(frozen=True)
class Recorded:
    """Decisions between several moves: what was seen, what was played, and the mover's payoff."""

    views: Views
    actions: Array
    targets: Array  # (legal moves,) the teacher's probabilities, or else 1 for the move played
    payoffs: Array
    has_history: bool

    @staticmethod
    def load(path: Path, player: str | None = None) -> "Recorded":
        """From a data set or from records. A `player` picks the seats of that name."""
        is_data_set = path.suffix.lower() == ".npz" or zipfile.is_zipfile(path)
        records = [] if is_data_set else list(Record.load_all(path))
        with located(path):
            recorded = _data_set(path, player) if is_data_set else _decisions(records, player)
            if not len(recorded.actions):
                raise ValueError(_NOTHING)
        return recorded

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        if len(parts) == 1:
            return parts[0]
        return cls(
            Views.join([part.views for part in parts]),
            np.concatenate([part.actions for part in parts]),
            np.concatenate([part.targets for part in parts]),
            np.concatenate([part.payoffs for part in parts]),
            all(part.has_history for part in parts),
        )

    def check_for(self, network: Network) -> None:
        """Refuse a network that cannot learn from these games, and warn of what it will miss."""
        if self.views.deck_size != network.deck_size:
            decks = f"{self.views.deck_size} cards, and this run {network.deck_size}"
            raise ValueError(f"these games have {decks}")
        if "history" in network.reads and not self.has_history:
            raise ValueError(f"{name_of(network)} reads the history; {_WITH_HISTORY}")
        if network.shape.features > 1 and not self.has_history:
            warnings.warn(
                "imitate: this data set has no history, so the network learns without the evidence "
                f"that it will play with; {_WITH_HISTORY}",
                stacklevel=1,
            )
        if "hidden" in network.reads:
            warnings.warn(
                "imitation sees no hidden cards: critic and losses are not trained", stacklevel=1
            )

    def rule_sets(self) -> list[Rules]:
        """The rules of its games, judged by a sample of them."""
        states = self.views.states
        return list(dict.fromkeys(map(rules_of, states[:: len(states) // 4096 + 1])))


def _data_set(path: Path, player: str | None) -> Recorded:
    check_fits("reading this", 1.5 * path.stat().st_size, "use a smaller data set")
    try:
        with np.load(path) as file:
            actions, payoffs, policy = file["action"], file["return"], file.get("policy")
            chosen, has_history = file.get("is_agent", np.zeros(0, np.bool_)), "record" in file
            names = ("record", "game", "move_number") if has_history else ("observation",)
            seen = [file[name] for name in names]
    except (KeyError, ValueError, TypeError, EOFError, zipfile.BadZipFile):
        raise ValueError("this is damaged, or not a data set from `dataset`") from None
    if has_history:
        views, movers = _replayed_rows(*seen)
        chosen = chosen if player is None else _played_by(player, movers)
    elif player is None:
        views = views_of_observations(*seen)
    else:
        raise ValueError("this data set has no names; its is_agent says whom to imitate")

    if not actions.shape == payoffs.shape == (len(views),) or actions.dtype.kind not in "iu":
        raise ValueError("action and return must have one number for each observation")
    legal = views.action_mask() == 1
    played = np.arange(legal.shape[1]) == actions[:, None]
    if not (fits := (legal & played).any(1)).all():
        raise ValueError(f"the action in row {fits.argmin()} is not legal")
    policy = played if policy is None else _checked_policy(policy, legal)
    rows = np.flatnonzero(chosen) if chosen.any() else np.arange(len(views))
    return Recorded(
        views[rows], actions[rows], policy[rows][legal[rows]], payoffs[rows], has_history
    )


def _checked_policy(policy: Array, legal: Array) -> Array:
    if policy.shape != legal.shape:
        raise ValueError(f"policy must have the shape {legal.shape}, not {policy.shape}")
    totals = (policy * legal).sum(1)
    fits = np.where(legal, policy >= 0, policy == 0).all(1) & (abs(totals - 1) < 0.01)
    if not fits.all():
        raise ValueError(f"the policy in row {fits.argmin()} must share out 1 among legal moves")
    return policy / totals[:, None]


def _replayed_rows(texts: Array, games: Array, numbers: Array) -> tuple[Views, Array]:
    """Each row's view with its history, and its mover's name."""
    records = [Record.from_json(text.decode()) for text in texts]
    lengths = np.array([len(record.moves) for record in records])
    known = games.shape == numbers.shape and ((games >= 0) & (games < len(records))).all()
    if not known or not ((numbers >= 0) & (numbers < lengths[games])).all():
        raise ValueError("game and move_number must name a move in `record`; keep that array whole")
    rows = (lengths.cumsum() - lengths)[games] + numbers
    views, _, _, movers = _replayed(records)
    return views[rows], movers[rows]


def _decisions(records: list[Record], player: str | None) -> Recorded:
    views, actions, payoffs, movers = _replayed(records)
    legal = views.action_mask() == 1
    rows = np.flatnonzero((legal.sum(1) > 1) & (player is None or _played_by(player, movers)))
    owners, moves = legal[rows].nonzero()
    targets = moves == actions[rows][owners]
    return Recorded(views[rows], actions[rows], targets, payoffs[rows], has_history=True)


def _replayed(records: list[Record]) -> tuple[Views, Array, Array, Array]:
    """For every move of these games: the mover's view, action id, payoff and name."""
    if not records:
        raise ValueError(_NOTHING)
    parts = []
    for record in records:
        views, actions, payoffs = replayed(record)
        names = np.array(record.players or [""] * record.rules.players, object)
        seats = views.states["viewer"]
        parts.append((views, actions, payoffs[seats], names[seats]))
    all_views, *columns = zip(*parts, strict=True)
    actions, payoffs, names = map(np.concatenate, columns)
    return Views.join(all_views), actions, payoffs, names


def _played_by(player: str, movers: Array) -> Array:
    if player not in movers:
        names = sorted(set(movers) - {""})[:9]
        raise ValueError(f"no player is named {player!r}; there are {names}")
    return movers == player


class Demonstrations:
    """Gives as many turns an iteration as rollouts would, drawn at random from those recorded."""

    def __init__(
        self, algorithm: Algorithm, recorded: Recorded, hardware: Hardware, cluster: Cluster
    ) -> None:
        seen, config = encode(algorithm.network, recorded.views), algorithm.config
        played = seen.actions == torch.from_numpy(recorded.actions)[seen.owners]
        choices = played.nonzero()[:, 0] - seen.starts
        payoffs = torch.from_numpy(recorded.payoffs).float()
        turns = Turns(
            seen,
            None,
            policy=torch.from_numpy(recorded.targets).float(),
            choices=choices,
            values=torch.zeros_like(payoffs),
            advantages=payoffs,
            returns=payoffs,
        )
        self._turns, self._hardware = turns.to(hardware.device), hardware
        self._share = -(-config.games * config.rollout_steps // (cluster.ranks * hardware.blocks))

    def collect(self, seeds: Callable[[int], int], steps: int) -> list[tuple[Turns, Tally]]:
        def draw(block: int) -> tuple[Turns, Tally]:
            rows = np.random.default_rng(seeds(block)).integers(len(self._turns), size=self._share)
            return self._turns[rows], Tally(steps=self._share)

        return self._hardware.map(draw, range(self._hardware.blocks))

    def warm_up(self) -> None:
        """Nothing is left to compile."""

    def add_snapshot(self) -> None:
        """There are no opponents."""

    def state_dict(self) -> dict[str, Any]:
        return {}

    def load_state_dict(self, saved: dict[str, Any]) -> None:
        """Each draw depends on its seed alone."""
