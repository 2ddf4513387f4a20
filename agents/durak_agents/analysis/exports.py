"""`export`, which takes a spec and so stands above the model that writes the file."""

import os

from durak_agents.model.exports import Agreement, write_onnx
from durak_agents.registry import AgentLike, load
from durak_env.util.files import AnyPath, user_path


def export(agent: AgentLike, path: AnyPath) -> Agreement:
    """Write a trained policy to an ONNX file, which is an agent spec.

    Needs the extra `onnx`. A network that does not export faithfully is refused.

    Args:
        agent: a trained policy, or its spec
        path: the file, whose name ends in .onnx
    """
    policy = load(agent) if isinstance(agent, str | os.PathLike) else agent
    return write_onnx(policy, user_path(path))
