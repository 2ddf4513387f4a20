"""Shampoo (Gupta et al., 2018) or Muon (Jordan et al., 2024) for matrices; Adam for the rest."""

from typing import Any

import torch
from torch import Tensor

from durak_agents.learner.hardware import Hardware
from durak_agents.learner.storage import restored

_MOMENTUM = 0.9
_LONGEST_SIDE = 1024  # for Shampoo, whose work grows with its cube; Muon takes larger matrices
_STEP_RMS = 0.2  # of an Adam step, in learning rates; matrices take the same (Liu et al., 2025)


class Optimizer:
    def __init__(self, parameters: list[Tensor], kind: str, hardware: Hardware) -> None:
        is_matrix = [kind != "adam" and p.ndim == 2 and min(p.shape) > 1 for p in parameters]
        others = [each for each, matrix in zip(parameters, is_matrix, strict=True) if not matrix]
        matrices = [each for each, matrix in zip(parameters, is_matrix, strict=True) if matrix]
        self._adam = torch.optim.Adam([{"params": others}], betas=(0.9, 0.99), fused=True)
        self._matrices = sorted(matrices, key=lambda matrix: -matrix.numel())
        self._momenta = [torch.zeros_like(matrix) for matrix in self._matrices]
        self._shampoos = {
            index: _Shampoo(matrix)
            for index, matrix in enumerate(self._matrices)
            if kind == "shampoo" and max(matrix.shape) <= _LONGEST_SIDE
        }
        self._hardware = hardware

    def step(self, learning_rate: float) -> None:
        workers = self._hardware.workers if self._hardware.device.type == "cpu" else 1
        self._adam.param_groups[0]["lr"] = learning_rate
        waiting = iter(range(len(self._matrices)))  # the largest first, for whoever is free

        @torch.no_grad()
        def step_share(worker: int) -> None:
            if worker == workers - 1:
                self._adam.step()
            for index in waiting:
                self._step_matrix(index, learning_rate * _STEP_RMS)

        self._hardware.map(step_share, range(workers))

    def _step_matrix(self, index: int, size: float) -> None:
        matrix, momentum = self._matrices[index], self._momenta[index]
        dtype = torch.bfloat16 if self._hardware.precision == "bf16" else torch.float32
        assert matrix.grad is not None
        nesterov = matrix.grad.lerp(momentum.lerp_(matrix.grad, 1 - _MOMENTUM), _MOMENTUM)
        if index in self._shampoos:
            matrix.sub_(self._shampoos[index].direction(matrix.grad, nesterov), alpha=size)
        else:
            matrix.sub_(_orthogonalised(nesterov.to(dtype)), alpha=size * max(matrix.shape) ** 0.5)

    def state_dict(self) -> dict[str, Any]:
        shampoos = {index: dict(vars(each)) for index, each in self._shampoos.items()}
        return {"adam": self._adam.state_dict(), "momenta": self._momenta, "shampoos": shampoos}

    def load_state_dict(self, saved: dict[str, Any]) -> None:
        self._adam.load_state_dict(saved["adam"])
        for momentum, before in zip(self._momenta, saved["momenta"], strict=True):
            momentum.copy_(before)
        for index, shampoo in self._shampoos.items():
            vars(shampoo).update(restored(saved["shampoos"][index], self._hardware.device))


class _Shampoo:
    """Whitens a matrix's steps by how its recent gradients have varied, in rows and in columns."""

    DECAY, DAMPING = 0.98, 1e-3
    PERIOD, WARM_UP = 32, 10  # steps

    def __init__(self, matrix: Tensor) -> None:
        self.steps = 0
        self.moments = [matrix.new_zeros(size, size) for size in matrix.shape]
        self.roots: list[Tensor] = []

    def direction(self, gradient: Tensor, momentum: Tensor) -> Tensor:
        """With a mean square of 1, once it is warm. It fades if the gradient stops."""
        self.steps += 1
        for moment, side in zip(self.moments, (gradient, gradient.T), strict=True):
            moment.addmm_(side, side.T, beta=self.DECAY)
        if self.steps % self.PERIOD == 0 or self.steps in (1, 2, 4, 8, 16):
            self.roots = [self._inverse_root(moment) for moment in self.moments]
        whitened = self.roots[0] @ momentum @ self.roots[1]
        rms = whitened.square().mean().sqrt()
        return whitened * (min(self.steps / self.WARM_UP, 1) / (rms + 1e-8))

    def _inverse_root(self, moment: Tensor) -> Tensor:
        scaled = moment / (moment.diagonal().mean() + 1e-30)
        scaled.diagonal().add_(self.DAMPING)
        values, vectors = torch.linalg.eigh(scaled)
        return vectors * values.clamp_min(self.DAMPING).rsqrt() @ vectors.T


def _orthogonalised(matrix: Tensor) -> Tensor:
    """The matrix with all its singular values pushed toward 1, by Newton-Schulz steps.

    torch.optim.Muon always multiplies in bf16 and on one thread, so it does not serve here.
    """
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonalised(matrix.T).T
    a, b, c = 3.4445, -4.7750, 2.0315
    matrix = matrix / (matrix.norm() + 1e-7)
    for _ in range(3):  # five are usual; three learn as well here
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=b, alpha=c), matrix, beta=a)
    return matrix
