"""What an algorithm learns from."""

import dataclasses

import torch
from torch import Tensor

from durak_agents.model.decisions import Columns, Decisions, Hidden
from durak_env.core.jit import Array


@dataclasses.dataclass
class Turns(Columns):
    """Decisions that were made, and how they turned out. Index with an array of rows, or `join`.

    Attributes:
        seen: what the mover knew
        hidden: what the mover did not know, if the network reads it
        policy: (moves,) the whole old policy: the probability with which each move was drawn
        choices: (turns,) which of its legal moves was played, from 0
        values: (turns,) the mover's expected return when it played
        advantages: (turns,) by how much the λ-return exceeded that
        returns: (turns,) the λ-return
        weights: (turns,) how many turns each stands for, about 1 on average; None if all alike
        games: (turns,) a number that the turns of one game share, within one rollout
        seats: (turns,) who moved
        rewards: (turns,) what that seat received from this turn until its next, or the game's end
        ended: (turns,) whether it was that seat's last turn of the game
    """

    seen: Decisions
    hidden: Hidden | None
    policy: Tensor
    choices: Tensor
    values: Tensor
    advantages: Tensor
    returns: Tensor
    weights: Tensor | None = None
    games: Tensor | None = None
    seats: Tensor | None = None
    rewards: Tensor | None = None
    ended: Tensor | None = None

    BY_MOVE = ("policy",)

    def __len__(self) -> int:
        return len(self.choices)

    def __getitem__(self, indices: Array | Tensor) -> "Turns":
        return self.select(torch.as_tensor(indices, device=self.choices.device), self.seen)

    def mean(self, by_turn: Tensor) -> Tensor:
        """(turns,) -> (): a mean that counts each turn by its weight, as a loss should.

        Args:
            by_turn: a number for each turn
        """
        return (by_turn if self.weights is None else by_turn * self.weights).mean()

    def played(self, by_move: Tensor) -> Tensor:
        """(moves,) -> (turns,): the entries of the moves that were played.

        Args:
            by_move: a number for each legal move
        """
        return by_move[self.seen.starts + self.choices]

    def log_probs(self, logits: Tensor) -> Tensor:
        """(moves,) -> (turns,): the log probability of each played move under these logits.

        Args:
            logits: one for each legal move, such as `output.logits`
        """
        return self.seen.by_decision(logits).log_softmax(0).gather(0, self.choices[None])[0]
