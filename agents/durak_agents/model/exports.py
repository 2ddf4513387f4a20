"""A trained policy as an ONNX file, written only if it plays as the policy does."""

import dataclasses
import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from durak_agents.model.onnx_policy import Header, OnnxPolicy, sealed
from durak_agents.model.policy import Policy, in_torch
from durak_agents.model.tracing import ADVICE, to_onnx
from durak_agents.model.trained import TrainedAgent
from durak_env.batch.agent import agent_name
from durak_env.batch.views import Views
from durak_env.envs.batch_env import BatchEnv
from durak_env.notation.mixes import share_out, shares_of, spelt_out
from durak_env.util.files import check_writable, writing

_GAMES, _TURNS = 96, 104  # of the check: about 10,000 decisions, and most games to their end
_SAME_MOVE = 0.999  # the share of decisions in which the file must pick the policy's move
_CLOSE = 1e-3  # by how much a probability or a value may differ


@dataclasses.dataclass(frozen=True)
class Agreement:
    """How an exported file compares with its policy, on games that the policy played."""

    decisions: int  #: each with more than one legal move
    same_move: int  #: those in which both pick the same move
    largest_difference: float  #: in any probability or value

    def to_dict(self) -> dict[str, Any]:
        return dataclasses.asdict(self)

    def __str__(self) -> str:
        return (
            f"the same move in {self.same_move:,} of {self.decisions:,} decisions; "
            f"probabilities and values differ by up to {self.largest_difference:.0e}"
        )


def write_onnx(policy: object, target: Path) -> Agreement:
    if target.suffix.lower() != ".onnx":
        raise ValueError(f"the file's name must end in .onnx, as in bot.onnx, not {target}")
    check_writable(target)
    if not isinstance(policy, Policy):
        raise ValueError(
            f"{agent_name(policy)} cannot be exported; give ppo, a checkpoint, a run's folder "
            "or, in Python, a run's agent"
        )
    if policy.temperature:
        raise ValueError(
            "a file holds no temperature; export without one, and then play "
            f"{target},temperature={policy.temperature}"
        )
    network, batches = policy.network, list(self_play(policy, _GAMES, _TURNS))
    header = Header(
        rules=[each for mix in policy.settings["rules"] for each in spelt_out(mix)],
        deck_size=network.shape.deck_size,
        features_version=network.shape.features,
        observation_version=network.shape.observation_version,
        history_length=network.history_length,
        checkpoint=policy.checksum,
        has_values=policy.has_values,
    )
    data = sealed(to_onnx(network, header, Views.join(batches[:2])))
    exported = OnnxPolicy(data, f"the export of {policy.name}")
    found = agreement(in_torch(policy), exported, batches)
    if found.same_move < _SAME_MOVE * found.decisions or not found.largest_difference <= _CLOSE:
        raise ValueError(
            f"{policy.name} does not export faithfully ({found}), so nothing was written.\n{ADVICE}"
        )
    with writing(target) as file:
        file.write(data)
    return found


def self_play(policy: TrainedAgent, games: int, turns: int, seed: int = 0) -> Iterator[Views]:
    """Each turn's views, a deck at a time, as the policy samples moves under its own rules."""
    rule_sets = share_out(shares_of(policy.settings["rules"]), games, seed)
    random = np.random.default_rng(seed)
    for deck_size in sorted({rules.deck_size for rules in rule_sets}):
        these = [rules for rules in rule_sets if rules.deck_size == deck_size]
        env = BatchEnv(these, len(these), seed, skip_forced=True)
        env.reset()
        for _ in range(turns):
            yield (views := env.views())
            totals = policy.evaluate(views)[0].cumsum(1, dtype=np.float64)
            env.step((totals > random.random((len(views), 1)) * totals[:, -1:]).argmax(1))


def agreement(
    policy: TrainedAgent,
    other: TrainedAgent,
    batches: Iterable[Views],
    sizes: Iterable[int] = (1, 2, 7, 29, 57),
) -> Agreement:
    """`policy` is asked for whole batches, and `other` for pieces of these sizes in turn."""
    decisions, same, largest, size = 0, 0, 0.0, itertools.cycle(sizes)
    for views in batches:
        probabilities, values = policy.evaluate(views)
        start = 0
        while start < len(views):
            piece = slice(start, start := start + next(size))
            theirs, their_values = other.evaluate(views[piece])
            same += int((theirs.argmax(1) == probabilities[piece].argmax(1)).sum())
            gaps = abs(theirs - probabilities[piece]).max(), abs(their_values - values[piece]).max()
            largest = float(np.max([largest, *gaps]))  # unlike `max`, this keeps a NaN
        decisions += len(views)
    return Agreement(decisions, same, largest)
