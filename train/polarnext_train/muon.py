"""Muon for convolutions' kernels: momentum, with each update made nearly orthogonal.

torch's own always works in bfloat16, 15 times slower on a processor that lacks it.
"""

from collections import defaultdict
from typing import Any

import torch
from torch import Tensor

_MOMENTUM = 0.9
# Of the Newton-Schulz iteration, as Keller Jordan et al. tuned them.
_COEFFICIENTS, _ITERATIONS = (3.4445, -4.775, 2.0315), 5
# The root mean square of AdamW's updates, so that both can share a rate.
_ADAMW_SIZE = 0.2


class Muon(torch.optim.Optimizer):
    def __init__(self, groups: list[dict[str, Any]], precision: torch.dtype) -> None:
        super().__init__(groups, {})
        self._precision = precision

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            alike = defaultdict(list)
            for kernel in group["params"]:
                if kernel.grad is not None:
                    alike[kernel.shape].append(kernel)
            for kernels in alike.values():
                directions = torch.stack([self._direction(kernel) for kernel in kernels])
                updates = _orthogonal(directions.flatten(2).to(self._precision))
                size = _ADAMW_SIZE * max(updates.shape[1:]) ** 0.5
                for kernel, update in zip(kernels, updates, strict=True):
                    kernel.mul_(1 - group["lr"] * group["weight_decay"])
                    kernel.sub_(update.reshape(kernel.shape), alpha=group["lr"] * size)

    def _direction(self, kernel: Tensor) -> Tensor:
        """Nesterov's."""
        assert kernel.grad is not None
        if not self.state[kernel]:
            self.state[kernel]["momentum"] = torch.zeros_like(kernel)
        momentum = self.state[kernel]["momentum"].lerp_(kernel.grad, 1 - _MOMENTUM)
        return kernel.grad.lerp(momentum, _MOMENTUM)


def _orthogonal(matrices: Tensor) -> Tensor:
    if matrices.shape[1] > matrices.shape[2]:
        return _orthogonal(matrices.mT).mT
    linear, cubic, quintic = _COEFFICIENTS
    matrices = matrices / matrices.norm(dim=(1, 2), keepdim=True).clamp(min=1e-7)
    for _ in range(_ITERATIONS):
        gram = matrices @ matrices.mT
        factor = gram.baddbmm(gram, gram, beta=cubic, alpha=quintic)
        matrices = matrices.baddbmm(factor, matrices, beta=linear)
    return matrices
