"""Puzzles as a set of tasks for the `verifiers` library, with a reward that can be checked.

Its id there is this file's name, durak-puzzles. See docs/puzzles.md for the installation.
"""

import verifiers.v1 as vf
from verifiers.v1.harnesses.null import NullHarness

import durak_agents
from durak_env import Record

# Without a harness here, the model would get a shell and could run a solver. This one only chats.
__all__ = ["NullHarness", "PuzzleTaskset"]


class PuzzleData(vf.TaskData):
    record: str
    winning: list[str]
    grade: int


class PuzzleTask(vf.Task[PuzzleData]):
    @vf.reward(weight=1.0)
    async def wins(self, trace: vf.Trace) -> float:
        # `is_truncated` knows the limits on tokens, but not an answer that a filter has cut.
        if trace.is_truncated or any(call.finish_reason != "stop" for call in trace.calls[-1:]):
            return 0.0
        game = Record.from_json(self.data.record).replay()
        try:
            move = game.view(game.to_move).read_move(trace.last_reply)
        except ValueError:
            return 0.0
        return float(move in self.data.winning)


class PuzzleConfig(vf.TasksetConfig):
    count: int = 1000
    seed: int | None = None  # None is the fixed set; train on a seed


class PuzzleTaskset(vf.Taskset[PuzzleTask, PuzzleConfig]):
    def load(self):
        for puzzle in durak_agents.puzzle_set(self.config.count, self.config.seed):
            yield PuzzleTask(PuzzleData(**puzzle.to_dict()), self.config.task)
