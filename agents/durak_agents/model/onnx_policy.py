"""An exported policy as an agent. Nothing here needs torch; docs/export.md has the format."""

import dataclasses
import hashlib
import json
import os
from collections.abc import Collection
from typing import Any, Self

import numpy as np

from durak_agents.model.arrays import FIELDS, Shape, seen_arrays
from durak_agents.model.features import VERSION
from durak_agents.model.trained import PolicyOutput, TrainedAgent
from durak_agents.util.version import __version__
from durak_env.batch.batched import to_move
from durak_env.batch.views import Views
from durak_env.core.jit import Array
from durak_env.game.view import View
from durak_env.notation.rules import NEWEST_FORMAT
from durak_env.util.checks import located
from durak_env.util.files import AnyPath, check_version, user_path

KEY = "durak"  # of the header, among the model's metadata
OUTPUTS = ("logits", "values")
_MADE_FOR = {field: name for name in FIELDS for field in FIELDS[name]} | {"card_owners": "cards"}
_NEWEST = {"version": 3, "features_version": VERSION, "observation_version": NEWEST_FORMAT}
_SEAL = b"\x32\x47sha256:"  # in protobuf: the model's doc_string, of 71 bytes


@dataclasses.dataclass(frozen=True)
class Header:
    """What a file says of itself: where it plays, and how its inputs are made."""

    rules: list[dict[str, Any]]  # the mixes that it was trained on, with every option named
    deck_size: int  # the largest among them
    features_version: int
    observation_version: int
    history_length: int
    checkpoint: str  # the SHA-256 of its source, if that was a file
    has_values: bool = False  # whether its values are known to be expected payoffs
    code_version: str = __version__
    version: int = _NEWEST["version"]

    def to_json(self) -> str:
        return json.dumps(dataclasses.asdict(self))

    @classmethod
    def from_json(cls, text: str) -> Self:
        try:
            fields = dict(json.loads(text))
        except (ValueError, TypeError):
            raise ValueError("this ONNX model was not written by durak export") from None
        for key, newest in _NEWEST.items():
            check_version(fields, newest, key)
        try:
            return cls(**fields)
        except TypeError as error:
            raise ValueError(f"its header is damaged: {error}") from None

    @property
    def shape(self) -> Shape:
        """The sizes of the inputs. Those of the layers are the graph's own affair."""
        versions = {"observation_version": self.observation_version}
        return Shape(self.deck_size, 0, 0, 0, self.features_version, **versions)

    def inputs(self, views: Views, reads: Collection[str]) -> dict[str, Array]:
        """Everything that a graph may ask for, if its network `reads` these."""
        arrays = seen_arrays(views, self.shape, reads, self.history_length)
        for counts, owners in ("counts", "owners"), ("card_counts", "card_owners"):
            if counts in arrays:
                arrays[owners] = np.arange(len(views), dtype=np.int64).repeat(arrays[counts])
        return arrays


def sealed(model: bytes) -> bytes:
    """With its checksum at the very end. A tool that rewrites the model moves it from there."""
    return model + _SEAL + hashlib.sha256(model).hexdigest().encode()


class Graph:
    """A model in ONNX Runtime. Threads may share one, and it can be pickled."""

    def __init__(self, data: bytes) -> None:
        if data[:-64].endswith(_SEAL) and sealed(data[: -64 - len(_SEAL)]) != data:
            raise ValueError("this is damaged: it does not match its checksum")
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # by default it reports to its maker
        try:
            import onnxruntime
        except ImportError:
            raise ValueError("playing an ONNX file needs: pip install onnxruntime") from None
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # matches and search already use every core
        options.log_severity_level = 4  # its errors are raised, and need not be printed too
        try:
            self._session = onnxruntime.InferenceSession(data, options, ["CPUExecutionProvider"])
        except Exception as error:  # its errors have no narrower base
            raise ValueError(f"this is damaged, or ONNX Runtime cannot run it: {error}") from None
        self.data, self.inputs = data, [each.name for each in self._session.get_inputs()]
        self.header = Header.from_json(self._session.get_modelmeta().custom_metadata_map.get(KEY))

    def run(self, arrays: dict[str, Array]) -> list[Array]:
        return self._session.run(OUTPUTS, {name: arrays[name] for name in self.inputs})

    def __reduce__(self) -> tuple[type, tuple[bytes]]:
        return Graph, (self.data,)


class OnnxPolicy(TrainedAgent):
    """Plays as the `Policy` that it was exported from."""

    def __init__(self, data: bytes, name: str, temperature: float = 0.0) -> None:
        self.graph, self.checksum = Graph(data), hashlib.sha256(data).hexdigest()
        header = self.graph.header
        reads = {_MADE_FOR.get(each, each) for each in self.graph.inputs}
        super().__init__(header.shape, reads, {"rules": header.rules}, name, temperature, 0)
        self.has_values = header.has_values

    def inputs(self, views: Views | list[View]) -> dict[str, Array]:
        """What the graph is given, by the input's name, to test a port against.

        Args:
            views: each of the seat to move
        """
        arrays = self.graph.header.inputs(to_move(views), self._reads)
        return {name: arrays[name] for name in self.graph.inputs}

    def _forward(self, views: Views) -> PolicyOutput:
        arrays = self.graph.header.inputs(views, self._reads)
        counts, actions = arrays["counts"], arrays["actions"]
        try:
            logits, values = self.graph.run(arrays)
        except Exception as error:
            raise ValueError(f"ONNX Runtime cannot run {self.name}: {error}") from None
        if (logits.shape, values.shape) != (actions.shape, counts.shape):
            raise ValueError(f"{self.name} must give a logit a move, and a value a decision")
        return PolicyOutput(counts, actions, logits, values)


def load_onnx(path: AnyPath, temperature: float = 0.0) -> OnnxPolicy:
    with located(path):
        return OnnxPolicy(user_path(path).read_bytes(), str(path), temperature)
