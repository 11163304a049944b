"""Optimisers, and their rates as a function of how far a run has come."""

import torch

from polarnext.networks.model import PolarNeXt
from polarnext.recipes import Recipe

# The paper divides the rate by ten after epochs 8 and 11 of 12.
_DROPS = (8 / 12, 11 / 12)
# A warm-up longer than this share of a run would waste a short one.
_LONGEST_WARM_UP = 0.1


class Schedule:
    def __init__(self, model: PolarNeXt, recipe: Recipe) -> None:
        self._recipe = recipe
        self._parameters = [value for value in model.parameters() if value.requires_grad]
        biases = {
            layer.bias
            for layer in model.modules()
            if isinstance(layer, torch.nn.Conv2d) and layer.bias is not None
        }
        groups = [
            {"params": [value for value in self._parameters if value not in biases], "boost": 1},
            {
                "params": [value for value in self._parameters if value in biases],
                "boost": 2,
                "weight_decay": 0.0,
            },
        ]
        decay = recipe.weight_decay
        self._optimiser = (
            torch.optim.SGD(groups, momentum=0.9, weight_decay=decay, fused=True)
            if recipe.optimiser == "sgd"
            else torch.optim.AdamW(groups, weight_decay=decay, fused=True)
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
        for group in self._optimiser.param_groups:
            group["lr"] = self.rate(progress) * group["boost"]
        self._optimiser.zero_grad()
        loss.backward()
        limit = self._recipe.gradient_limit
        # One overflowing batch must not ruin the weights.
        if torch.nn.utils.clip_grad_norm_(self._parameters, limit, foreach=True).isfinite():
            self._optimiser.step()
        self.steps += 1
