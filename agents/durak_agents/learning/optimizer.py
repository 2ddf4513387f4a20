"""Muon (Jordan et al., 2024) for the weight matrices, and Adam for the rest."""

from typing import Any

import torch
from torch import Tensor

from durak_agents.learning.hardware import Hardware

_MOMENTUM = 0.9
_QUINTIC = 3.4445, -4.7750, 2.0315


class Optimizer:
    """torch.optim.Muon always multiplies in bf16 and on one thread, so it does not serve here."""

    def __init__(self, parameters: list[Tensor], use_muon: bool, hardware: Hardware) -> None:
        is_matrix = [use_muon and each.ndim == 2 and min(each.shape) > 1 for each in parameters]
        others = [each for each, matrix in zip(parameters, is_matrix, strict=True) if not matrix]
        matrices = [each for each, matrix in zip(parameters, is_matrix, strict=True) if matrix]
        self._adam = torch.optim.Adam([{"params": others}], betas=(0.9, 0.99), fused=True)
        self._matrices = sorted(matrices, key=lambda matrix: -matrix.numel())
        self._momenta = [torch.zeros_like(matrix) for matrix in self._matrices]
        self._hardware = hardware

    def step(self, learning_rate: float) -> None:
        workers = self._hardware.workers if self._hardware.device.type == "cpu" else 1
        dtype = torch.bfloat16 if self._hardware.precision == "bf16" else torch.float32
        self._adam.param_groups[0]["lr"] = learning_rate

        @torch.no_grad()
        def step_share(worker: int) -> None:
            if worker == workers - 1:
                self._adam.step()
            for matrix, momentum in list(zip(self._matrices, self._momenta, strict=True))[
                worker::workers
            ]:
                assert matrix.grad is not None
                momentum.lerp_(matrix.grad, 1 - _MOMENTUM)
                direction = _orthogonalised(matrix.grad.lerp(momentum, _MOMENTUM).to(dtype))
                # Scaled to the size of an Adam step (Liu et al., 2025), to share its rate.
                matrix.sub_(direction, alpha=learning_rate * 0.2 * max(matrix.shape) ** 0.5)

        self._hardware.map(step_share, range(workers))

    def state_dict(self) -> dict[str, Any]:
        return {"adam": self._adam.state_dict(), "momenta": self._momenta}

    def load_state_dict(self, saved: dict[str, Any]) -> None:
        self._adam.load_state_dict(saved["adam"])
        for momentum, before in zip(self._momenta, saved["momenta"], strict=True):
            momentum.copy_(before)


def _orthogonalised(matrix: Tensor) -> Tensor:
    """The matrix with all its singular values pushed toward 1, by Newton-Schulz steps."""
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonalised(matrix.T).T
    a, b, c = _QUINTIC
    matrix = matrix / (matrix.norm() + 1e-7)
    for _ in range(3):  # five are usual; three learn as well here
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=b, alpha=c), matrix, beta=a)
    return matrix
