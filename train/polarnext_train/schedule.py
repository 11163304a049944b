"""Optimisers, and their rates as a function of how far a run has come."""

import torch

from polarnext.networks.model import PolarNeXt
from polarnext.recipes import Recipe

# The paper divides the rate by ten after epochs 8 and 11 of 12.
_DROPS = (8 / 12, 11 / 12)
# A warm-up longer than this share of a run would waste a short one.
_LONGEST_WARM_UP = 0.1
_MUON_BOOST, _CLASS_BOOST = 2, 4
_OUTPUT_WEIGHTS = ("head.classes.weight", "head.rays_and_quality.weight", "refiner.mask.weight")


class Schedule:
    def __init__(self, model: PolarNeXt, recipe: Recipe) -> None:
        self._recipe = recipe
        self._parameters = [value for value in model.parameters() if value.requires_grad]
        biases = {
            layer.bias
            for layer in model.modules()
            if isinstance(layer, torch.nn.Conv2d) and layer.bias is not None
        }
        hidden = [
            value
            for name, value in model.named_parameters()
            if recipe.optimiser == "muon" and value.requires_grad and value.dim() == 4
            if name not in _OUTPUT_WEIGHTS
        ]
        # Muon takes matrices. Channels lie last in memory, so these are views of the kernels.
        self._matrices = {kernel: _as_matrix(kernel.detach()) for kernel in hidden}
        # The class layer is the only one that starts from nothing when a model continues.
        fresh = list(model.head.classes.parameters()) if recipe.starter else []
        others = [v for v in self._parameters if v not in {*self._matrices, *fresh}]
        groups = [
            {"params": fresh, "boost": _CLASS_BOOST},
            {"params": [value for value in others if value not in biases], "boost": 1},
            {
                "params": [value for value in others if value in biases],
                "boost": 2,
                "weight_decay": 0.0,
            },
        ]
        decay = recipe.weight_decay
        self._optimisers: list[torch.optim.Optimizer] = [
            torch.optim.SGD(groups, momentum=0.9, weight_decay=decay, fused=True)
            if recipe.optimiser == "sgd"
            else torch.optim.AdamW(groups, weight_decay=decay, fused=True)
        ]
        if hidden:
            matrices = [{"params": list(self._matrices.values()), "boost": _MUON_BOOST}]
            self._optimisers.append(
                torch.optim.Muon(
                    matrices, weight_decay=decay, momentum=0.9, adjust_lr_fn="match_rms_adamw"
                )
            )
        self.steps = 0

    def rate(self, progress: float) -> float:
        warmth = min(max(self.steps / self._recipe.warm_up_steps, progress / _LONGEST_WARM_UP), 1)
        if self._recipe.optimiser == "sgd":
            decay = 0.1 ** sum(progress >= drop for drop in _DROPS)
        else:
            decay = min(1.5 * (1 - progress), 1)
        return self._recipe.learning_rate * (0.1 + 0.9 * warmth) * decay

    def step(self, loss: torch.Tensor, progress: float) -> None:
        for value in self._parameters:
            value.grad = None
        loss.backward()
        limit = self._recipe.gradient_limit
        # One overflowing batch must not ruin the weights.
        if torch.nn.utils.clip_grad_norm_(self._parameters, limit, foreach=True).isfinite():
            for kernel, matrix in self._matrices.items():
                matrix.grad = None if kernel.grad is None else _as_matrix(kernel.grad)
            for optimiser in self._optimisers:
                for group in optimiser.param_groups:
                    group["lr"] = self.rate(progress) * group["boost"]
                optimiser.step()
        self.steps += 1


def _as_matrix(kernel: torch.Tensor) -> torch.Tensor:
    return kernel.permute(0, 2, 3, 1).view(len(kernel), -1)
