"""Whether a run takes the fast path, in words for its first lines."""

from durak_agents.learner.hardware import why_games_on_cpu
from durak_agents.learner.learner import Learner
from durak_agents.learner.selfplay import SelfPlay
from durak_agents.model.compiled.network import why_in_torch
from durak_agents.model.network import name_of

_IN_PYTHON = "opponents", "partners", "reward", "starts"


def pace_of(learner: Learner) -> str:
    config, name = learner.config, name_of(learner.network)
    if config.device == "cpu":
        if reason := why_in_torch(learner.network):
            return f"slow path: {name} runs in torch and not as kernels, since {reason}"
        where = f"{name} runs as kernels"
    elif not isinstance(learner.source, SelfPlay):
        where = f"the data and {name} are on the GPU"
    elif reason := why_games_on_cpu(config):
        return f"slow path: {name} is on the GPU, but the games are on the CPU, since {reason}"
    else:
        where = f"the games and {name} are on the GPU"
    if slower := [each for each in _IN_PYTHON if getattr(config, each)]:
        return f"fast path: {where}, but each step waits for the {' and the '.join(slower)}"
    return f"fast path: {where}"
