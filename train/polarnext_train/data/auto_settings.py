"""Settings that follow from the labels and the time, so that nobody has to choose them."""

import math
import re
import time
from collections.abc import Iterable

import torch

from polarnext.inference.runtime import Runtime
from polarnext.networks.model import PolarNeXt
from polarnext.recipes import Recipe
from polarnext_train.data.samples import Sample, typical_object_size

# A typical object should span about four of DINOv2's patches.
_OBJECT_PIXELS = 60
_SMALLEST_SIDE, _LARGEST_SIDE = 352, 704
# Below this many steps a network that trains its encoder learns next to nothing.
_FEWEST_STEPS = 300
_TRIAL_SIDE = 128


def fit_side_to_objects(recipe: Recipe, samples: list[Sample]) -> Recipe:
    side = _OBJECT_PIXELS / typical_object_size(samples)
    side = round(min(max(side, _SMALLEST_SIDE), _LARGEST_SIDE) / 32) * 32
    return recipe.model_copy(update={"short_side": side, "long_side": side})


def fit_side_to_time(recipe: Recipe, model: PolarNeXt, runtime: Runtime, seconds: float) -> Recipe:
    """Shrink the input until enough steps fit, judging by the time of a small one."""
    images = torch.zeros(recipe.batch_size, 3, _TRIAL_SIDE, _TRIAL_SIDE, device=runtime.device)
    for _ in range(2):  # The first step pays for setting up.
        started = time.monotonic()
        with runtime.autocast():
            model(model.encoder(images)).rays.sum().backward()
        # Reading a value waits for a GPU to finish.
        images[0, 0, 0, 0].item()
        step_seconds = time.monotonic() - started
    model.zero_grad()
    pixels = _TRIAL_SIDE**2 * seconds / _FEWEST_STEPS / step_seconds
    shrink = math.sqrt(pixels / (recipe.short_side * recipe.long_side))
    shrink = min(max(shrink, _TRIAL_SIDE / recipe.short_side), 1)
    sides = {side: round(getattr(recipe, side) * shrink) for side in ("short_side", "long_side")}
    return recipe.model_copy(update=sides)


def can_mirror(class_names: Iterable[str]) -> bool:
    """Not when a class names a side: the mirror image of a left door is a right one."""
    words = (re.findall(r"[A-Z]?[a-z]+|[A-Z]+", name) for name in class_names)
    return not any(word.lower() in ("left", "right") for name in words for word in name)
