"""An endless, shuffled supply of varied views of the training images."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from polarnext.geometry.views import View
from polarnext.images import Pixels, read_image
from polarnext.recipes import Recipe
from polarnext_train.data.samples import Sample
from polarnext_train.data.targets import Targets, build_targets

_ZOOM_RANGE = (0.65, 1.35)


@dataclass(frozen=True)
class TrainingView:
    name: str
    pixels: Pixels
    targets: Targets


def training_views(
    samples: list[Sample],
    recipe: Recipe,
    class_indices: Mapping[int, int],
    mirror: bool,
    random: np.random.Generator,
) -> Iterator[TrainingView]:
    """Each image comes once before any comes again, and is mirrored every other time."""
    mirrored = random.integers(2, size=len(samples)).astype(bool)
    while True:
        mirrored = ~mirrored
        for index in random.permutation(len(samples)):
            sample = samples[index]
            scale = recipe.scale_for(sample.width, sample.height)
            if recipe.automatic:
                scale *= float(np.exp(random.uniform(*np.log(_ZOOM_RANGE))))
            flip = mirror and bool(mirrored[index])
            view = View.of_whole(sample.width, sample.height, scale, flip)
            pixels = view.render(read_image(sample.path, min(view.width, view.height)))
            targets = build_targets(sample, view, recipe, class_indices, random)
            yield TrainingView(sample.name, pixels, targets)
