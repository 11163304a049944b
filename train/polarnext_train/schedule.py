"""Optimisers, and their rates as a function of how far a run has come."""

import math
from typing import Any

import torch

from polarnext.networks.model import Network
from polarnext.recipes import Recipe
from polarnext_train.distributed import process_count
from polarnext_train.muon import Muon

# A warm-up longer than this share of a run would waste a short one.
_LONGEST_WARM_UP = 0.1
_MUON_BOOST, _CLASS_BOOST = 2, 4
# The mobile encoder's pretrained weights would not survive the head's rate.
_ENCODER_BOOST = 0.3
_OUTPUT_WEIGHTS = ("head.classes.weight", "head.rays_and_quality.weight", "refiner.mask.weight")
# Adadelta's rate halves after this many stretches of the loss curve without a new low. Shorter
# stretches would only show noise. It fades over the last share, so that a short run settles too.
_PATIENCE, _LEAST_STRETCH_STEPS, _FADING_SHARE = 3, 200, 0.3


class Schedule:
    def __init__(
        self, model: Network, recipe: Recipe, precision: torch.dtype = torch.float32
    ) -> None:
        self._recipe = recipe
        self._parameters = [value for value in model.parameters() if value.requires_grad]
        hidden = dict.fromkeys(
            value
            for name, value in model.named_parameters()
            if recipe.optimiser == "muon" and value.requires_grad and value.dim() == 4
            if name not in _OUTPUT_WEIGHTS and not name.startswith("encoder.")
        )
        others = [value for value in self._parameters if value not in hidden]
        self._optimisers = [_optimiser(_groups(model, others, recipe), recipe)]
        if hidden:
            group = {"params": [*hidden], "boost": _MUON_BOOST, "weight_decay": recipe.weight_decay}
            self._optimisers.append(Muon([group], precision))
        self.steps = 0
        # Seconds into training, and the mean loss since the point before.
        self.curve: list[tuple[float, float]] = []

    def rate(self, progress: float) -> float:
        recipe = self._recipe
        warmth = min(max(self.steps / recipe.warm_up_steps, progress / _LONGEST_WARM_UP), 1)
        match recipe.optimiser:
            case "sgd":
                share = 0.1 ** sum(progress >= drop for drop in recipe.rate_drops) * process_count()
            case "adadelta":
                share = 0.5 ** self._plateaus() * min((1 - progress) / _FADING_SHARE, 1)
            case _:
                share = min(1.5 * (1 - progress), 1)
        return recipe.learning_rate * (0.1 + 0.9 * warmth) * share

    def step(self, loss: torch.Tensor, progress: float) -> None:
        for value in self._parameters:
            value.grad = None
        loss.backward()
        limit, rate = self._recipe.gradient_limit, self.rate(progress)
        # One overflowing batch must not ruin the weights.
        if torch.nn.utils.clip_grad_norm_(self._parameters, limit, foreach=True).isfinite():
            for optimiser in self._optimisers:
                for group in optimiser.param_groups:
                    group["lr"] = rate * group["boost"]
                optimiser.step()
        self.steps += 1

    def state(self) -> dict[str, Any]:
        optimisers = [optimiser.state_dict() for optimiser in self._optimisers]
        return {"steps": self.steps, "curve": self.curve, "optimisers": optimisers}

    def restore(self, state: dict[str, Any]) -> None:
        self.steps, self.curve = state["steps"], state["curve"]
        for optimiser, own in zip(self._optimisers, state["optimisers"], strict=True):
            optimiser.load_state_dict(own)

    def _plateaus(self) -> int:
        losses = [loss for _, loss in self.curve]
        length = max(math.ceil(_LEAST_STRETCH_STEPS * len(losses) / max(self.steps, 1)), 1)
        count, waited, lowest = 0, 0, math.inf
        for end in range(length, len(losses) + 1, length):
            loss = sum(losses[end - length : end])
            waited, lowest = 0 if loss < lowest else waited + 1, min(loss, lowest)
            if waited == _PATIENCE:
                count, waited = count + 1, 0
        return count


def _groups(
    model: Network, values: list[torch.nn.Parameter], recipe: Recipe
) -> list[dict[str, Any]]:
    """By their boost of the rate, and whether they decay."""
    convolutions = (layer for layer in model.modules() if isinstance(layer, torch.nn.Conv2d))
    kinds: dict[Any, tuple[float, bool]] = {layer.bias: (2, False) for layer in convolutions}
    if recipe.optimiser == "adadelta":
        kinds = {value: (1, value.dim() == 4) for value in values}
    if recipe.starter:
        # The class layer is the only one that starts from nothing when a model continues.
        kinds |= dict.fromkeys(model.head.classes.parameters(), (_CLASS_BOOST, True))
        kinds |= dict.fromkeys(model.encoder.parameters(), (_ENCODER_BOOST, True))
    groups: dict[tuple[float, bool], list[torch.nn.Parameter]] = {}
    for value in values:
        groups.setdefault(kinds.get(value, (1, True)), []).append(value)
    return [
        {"params": members, "boost": boost, "weight_decay": recipe.weight_decay * decays}
        for (boost, decays), members in groups.items()
    ]


def _optimiser(groups: list[dict[str, Any]], recipe: Recipe) -> torch.optim.Optimizer:
    match recipe.optimiser:
        case "sgd":
            return torch.optim.SGD(groups, momentum=0.9, fused=True)
        case "adadelta":
            return torch.optim.Adadelta(groups, rho=0.95, eps=1e-7)
        case _:
            return torch.optim.AdamW(groups, fused=True)
