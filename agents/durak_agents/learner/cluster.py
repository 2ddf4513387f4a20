"""The processes of a run under torchrun. For a lone process, every operation is trivial."""

import contextlib
import datetime
import os
from collections.abc import Iterator, Sequence
from typing import Any, Self, TypeVar

import torch.distributed as dist
from torch import Tensor

Data = TypeVar("Data")

_TIMEOUT = datetime.timedelta(minutes=5)  # for a rank that neither answers nor hangs up


class Cluster:
    def __init__(self) -> None:
        self.rank = int(os.environ.get("RANK", 0))
        self.ranks = int(os.environ.get("WORLD_SIZE", 1))
        self._gpus: Any = None  # the group for tensors on GPUs, made when the first one is sent

    @property
    def leads(self) -> bool:
        """Rank 0 keeps the clock, the log and the checkpoints."""
        return self.rank == 0

    def __enter__(self) -> Self:
        if self.ranks > 1:
            with self._communicating("could not connect to the other ranks"):
                dist.init_process_group("gloo", timeout=_TIMEOUT)
        return self

    def __exit__(self, *_: object) -> None:
        if self.ranks > 1:
            dist.destroy_process_group()

    def gather(self, data: Data) -> list[Data]:
        """Every rank's `data`, on every rank."""
        gathered: list[Any] = [data] * self.ranks
        if self.ranks > 1:
            with self._communicating():
                dist.all_gather_object(gathered, data)
        return gathered

    def all_reduce(self, tensor: Tensor) -> None:
        """Replace `tensor` by its sum over the ranks."""
        if self.ranks > 1:
            with self._communicating():
                dist.all_reduce(tensor, group=self._group(tensor))

    def broadcast(self, tensors: Sequence[Tensor]) -> None:
        """Replace the tensors by those of rank 0."""
        if self.ranks > 1:
            with self._communicating():
                for tensor in tensors:
                    dist.broadcast(tensor.detach(), 0, self._group(tensor))

    def _group(self, tensor: Tensor) -> Any:
        if tensor.is_cuda and self._gpus is None:
            self._gpus = dist.new_group(backend="nccl", timeout=_TIMEOUT)
        return self._gpus if tensor.is_cuda else None

    @contextlib.contextmanager
    def _communicating(self, failure: str = "lost contact with another rank") -> Iterator[None]:
        try:
            yield
        except RuntimeError as error:
            cause = str(error).partition("\n")[0]
            raise ConnectionError(f"rank {self.rank} {failure}: {cause}") from error
