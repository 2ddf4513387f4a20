"""The games of one training process: their rules, their opponents, and an Actor for each block."""

import copy
import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from torch import Tensor

from durak_agents.learner.algorithm import Algorithm
from durak_agents.learner.cluster import Cluster
from durak_agents.learner.hardware import Hardware
from durak_agents.learner.late_starts import TrainingGames, has_late_starts
from durak_agents.learner.rollout import Actor
from durak_agents.learner.shaping import RewardShaper, Transitions
from durak_agents.learner.storage import restored, stored
from durak_agents.learner.tally import Tally
from durak_agents.learner.turns import Turns
from durak_agents.model.checkpoint import weights_of
from durak_agents.model.policy import Policy
from durak_agents.util.version import __version__
from durak_env.batch.agent import fresh_copy
from durak_env.batch.batched import BatchedAgent
from durak_env.batch.starts import Starts
from durak_env.core.state import STATE
from durak_env.notation.mixes import share_out
from durak_env.util.seeds import stream

# Running games are kept over a resume only if these settings are as they were.
_GAME_SETTINGS = (
    *("games", "seed", "rules", "opponents", "partners", "opponent_share", "snapshot_share"),
    *("reward", "starts", "start_share"),
)


@dataclasses.dataclass(frozen=True)
class GameSetup:
    """The loaded opponents, reward, starting positions and partners."""

    opponents: Sequence[Callable[[int], BatchedAgent]] = ()  # from a seed, one for each actor
    reward: Callable[[Transitions], Any] | None = None
    starts: Starts | None = None
    partners: Sequence[Callable[[int], BatchedAgent]] = ()


class SelfPlay:
    """`seeds` gives the seed of each block of games."""

    def __init__(
        self,
        algorithm: Algorithm,
        setup: GameSetup,
        hardware: Hardware,
        cluster: Cluster,
        seeds: Callable[[int], int],
    ) -> None:
        self._algorithm, self._hardware, self._cluster = algorithm, hardware, cluster
        self._config = config = algorithm.config
        self._blocks = cluster.gather(hardware.blocks)  # of each rank
        self._snapshots: list[dict[str, Tensor]] = []  # past weights, to play against
        if config.snapshot_share:
            network = copy.deepcopy(algorithm.network)
            self._past_self = Policy(network, config.to_dict(), "snapshot", temperature=1.0)
        self.actors = self._new_actors(setup, seeds)
        self.add_snapshot()

    def collect(self, seeds: Callable[[int], int], steps: int) -> list[tuple[Turns, Tally]]:
        """A rollout from each block, once the run has made `steps`."""
        if self._snapshots:
            drawn = stream(self._config.seed, "snapshot", steps) % len(self._snapshots)
            self._past_self.network.load_state_dict(self._snapshots[drawn])
        kernels = self._hardware.kernels(self._algorithm.network)

        def play(block: int) -> tuple[Turns, Tally]:
            with self._hardware.autocast():
                return self.actors[block].collect(kernels, self._config.rollout_steps, seeds(block))

        return self._hardware.map(play, range(len(self.actors)))

    def warm_up(self) -> None:
        """Compile every kernel by playing a step, and then take it back."""
        actor, before = self.actors[0], self.actors[0].state_dict()
        with self._hardware.autocast():
            actor.collect(self._hardware.kernels(self._algorithm.network), steps=1, seed=0)
        actor.load_state_dict(before)

    def add_snapshot(self) -> None:
        """Add the present weights to the past opponents."""
        if self._config.snapshot_share:
            latest = weights_of(self._algorithm.network)
            self._snapshots = [*self._snapshots, latest][-self._config.snapshots :]

    def state_dict(self) -> dict[str, Any]:
        """Every rank must call this."""
        actors = self._cluster.gather([stored(actor.state_dict()) for actor in self.actors])
        return {"past": self._snapshots, "conditions": self._conditions(), "actors": actors}

    def load_state_dict(self, saved: dict[str, Any]) -> None:
        """Go on with the saved games if they fit, and otherwise with the fresh ones."""
        if self._config.snapshot_share:
            self._snapshots = saved["past"] or self._snapshots
        if saved.get("conditions") == self._conditions():
            for actor, state in zip(self.actors, saved["actors"][self._cluster.rank], strict=True):
                actor.load_state_dict(restored(state, self._hardware.device))

    def _conditions(self) -> str:
        settings = [getattr(self._config, name) for name in _GAME_SETTINGS]
        network = self._algorithm.network
        inputs = network.reads, network.history_length
        return repr((__version__, STATE, inputs, self._blocks, settings))

    def _new_actors(self, setup: GameSetup, seeds: Callable[[int], int]) -> list[Actor]:
        config, ranks, blocks = self._config, self._cluster.ranks, self._hardware.blocks
        if config.games < ranks:
            raise ValueError(f"{config.games} games cannot be shared among {ranks} ranks")
        opponents = list(setup.opponents)
        shares = [config.opponent_share / len(opponents) for _ in opponents]
        if config.snapshot_share:
            opponents.append(lambda seed: fresh_copy(self._past_self, seed))
            shares.append(config.snapshot_share)
        places = (np.arange(config.games) + 0.5) / config.games
        against = np.cumsum(shares).searchsorted(places)  # past the last opponent, self-play
        beside = np.arange(config.games) % max(len(setup.partners), 1)
        late_shares = config.late_share * has_late_starts(config) * (against == len(opponents))
        rule_sets = share_out(config.tables, config.games, stream(config.seed, "tables"))

        actors = []
        for block in range(blocks):
            mine = slice(self._cluster.rank + ranks * block, None, ranks * blocks)
            late, device = late_shares[mine], self._hardware.games
            games = TrainingGames(rule_sets[mine], seeds(block), late, setup.starts, device)
            seated = [
                (opponent(seeds(block)), np.flatnonzero(against[mine] == index))
                for index, opponent in enumerate(opponents)
            ]
            partners = [
                (partner(stream(seeds(block), "partner")), np.flatnonzero(beside[mine] == index))
                for index, partner in enumerate(setup.partners)
            ]
            shaper = RewardShaper(setup.reward, len(games)) if setup.reward else None
            actors.append(Actor(self._algorithm, games, seated, shaper, partners))
        return actors
