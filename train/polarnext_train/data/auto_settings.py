"""Settings that follow from the labels and the time, so that nobody has to choose them."""

import math
import re
import time
from collections import defaultdict
from collections.abc import Iterable
from itertools import groupby, islice

import cv2
import numpy as np
import shapely

from polarnext.geometry.anchors import fit_anchors
from polarnext.geometry.outlines import Points
from polarnext.inference.duplicates import ClassPair, nested_pairs
from polarnext.inference.runtime import Runtime
from polarnext.inference.tiling import TILE_SIDE
from polarnext.networks.encoders import normalised_batch
from polarnext.networks.model import Network
from polarnext.recipes import Recipe
from polarnext_datasets.formats.labels import LabelledObject
from polarnext_train.data.augmentation import CROP_SIDE, Freedoms
from polarnext_train.data.samples import Sample

# In input pixels: what the median object should span, and the one at the lower quartile.
_MEDIAN_PIXELS, _SMALL_PIXELS = 70, 46
_SMALLEST_SIDE = 448
# Enlarging shows the encoder more but adds no detail, so it goes only part of the way.
_ENLARGING_POWER, _LARGEST_SCALE = 0.7, 2.5
# An image is enlarged only to about this many pixels.
_MOST_ENLARGED_PIXELS = 4e6
# Objects below this share of their image are of the kind that satellites and microscopes see.
_TINY_SHARE = 0.05
# Tiles overlap by more than the largest object, and by at least this many input pixels.
_LEAST_OVERLAP = 128
_MOST_MEASURED_OBJECTS = 3000
# In coarse steps, so that a project's cached views still fit as its labels grow.
_WINDOW_STEP, _LARGEST_WINDOW = 64, 384
# How far the objects of a class may agree on a direction, from 0 to 1, and still be turned.
_MOST_ALIGNMENT = 0.4
_SIDES, _DIRECTIONS = {"left", "right"}, {"up", "down", "upper", "lower", "top", "bottom"}
# Below this many steps a network that trains its encoder learns next to nothing.
_FEWEST_STEPS = 300
_TRIAL_SIDE = 128


def fit_scale_to_objects(recipe: Recipe, samples: list[Sample]) -> Recipe:
    """One scale for all images, or one side: whichever makes the objects more alike in size."""
    sizes, sides, areas = np.array(
        [
            (math.sqrt(shape.area), max(sample.width, sample.height), sample.width * sample.height)
            for sample, _, shape in _objects(samples)
        ]
    ).T
    side = float(np.median(sides))
    gain = np.log(sizes / sides).std() - np.log(sizes).std()
    fixed = gain > 0.03 or (gain > -0.1 and np.median(sizes / sides) < _TINY_SHARE)
    small, median = np.percentile(sizes if fixed else sizes / sides * side, (25, 50))
    scale = math.sqrt(_SMALL_PIXELS / small * _MEDIAN_PIXELS / median)
    if scale > 1:
        room = math.sqrt(_MOST_ENLARGED_PIXELS / np.median(areas))
        scale = max(min(scale**_ENLARGING_POWER, _LARGEST_SCALE, room), 1)
    side = round(max(side * scale, _SMALLEST_SIDE) * recipe.resolution / 32) * 32
    fixed_scale = round(side / float(np.median(sides)), 3) if fixed else None
    recipe = recipe.model_copy(
        update={"short_side": side, "long_side": side, "fixed_scale": fixed_scale}
    )
    overlap = np.clip(1.25 * _box_sizes(recipe, samples).max(), _LEAST_OVERLAP, TILE_SIDE / 2)
    return recipe.model_copy(update={"tile_overlap": int(overlap)})


def window_side_for(recipe: Recipe, samples: list[Sample]) -> int:
    """For a frozen encoder: wide enough for nine objects in ten. A small one is soon encoded."""
    side = math.ceil(np.percentile(_box_sizes(recipe, samples).max(1), 90) / _WINDOW_STEP)
    return min(max(side * _WINDOW_STEP, CROP_SIDE), _LARGEST_WINDOW)


def anchors_for(recipe: Recipe, samples: list[Sample]) -> Points:
    return fit_anchors(_box_sizes(recipe, samples))


def _box_sizes(recipe: Recipe, samples: list[Sample]) -> Points:
    """Widths and heights in input pixels."""
    return np.array(
        [
            np.ptp(np.reshape(shape.bounds, (2, 2)), axis=0)
            * recipe.scale_for(one.width, one.height)
            for one, _, shape in _objects(samples)
        ]
    )


def fit_side_to_time(recipe: Recipe, model: Network, runtime: Runtime, seconds: float) -> Recipe:
    """Shrink the input until enough steps fit, judging by the time of a small one."""
    images = normalised_batch(
        [np.zeros((_TRIAL_SIDE, _TRIAL_SIDE, 3), np.uint8)] * recipe.batch_size
    )
    images = images.to(runtime.device)
    # BatchNorm must not learn from these.
    model.eval()
    for _ in range(2):  # The first step pays for setting up.
        started = time.monotonic()
        with runtime.autocast():
            dense = model(model.encoder(images))
            (dense.class_logits.sum() + dense.quality_logits.sum()).backward()
        # Reading a value waits for a GPU to finish.
        images[0, 0, 0, 0].item()
        step_seconds = time.monotonic() - started
    model.zero_grad()
    pixels = _TRIAL_SIDE**2 * seconds / _FEWEST_STEPS / step_seconds
    shrink = math.sqrt(pixels / (recipe.short_side * recipe.long_side))
    shrink = min(max(shrink, _TRIAL_SIDE / recipe.short_side), 1)
    sides = {side: round(getattr(recipe, side) * shrink) for side in ("short_side", "long_side")}
    return recipe.model_copy(update=sides)


def freedoms_for(class_names: Iterable[str], samples: list[Sample]) -> Freedoms:
    """The mirror image of a left door is a right one, and people rarely stand on their heads."""
    spelt = (re.findall(r"[A-Z]?[a-z]+|[A-Z]+", name) for name in class_names)
    words = {word.lower() for name in spelt for word in name}
    upright = bool(words & (_SIDES | _DIRECTIONS)) or _alignment(samples) > _MOST_ALIGNMENT
    return Freedoms(mirror=not words & _SIDES, turn=not upright)


def _alignment(samples: list[Sample]) -> float:
    """How far each class's objects are long in one direction: 1 if all are, near 0 if at random."""
    elongations: dict[int, list[complex]] = defaultdict(list)
    for _, found, shape in _objects(samples):
        hull = shapely.get_coordinates(shape.convex_hull).astype(np.float32)
        moments = cv2.moments(hull - hull[0])
        across, down, slanted = moments["mu20"], moments["mu02"], moments["mu11"]
        elongation = complex(across - down, 2 * slanted) / max(across + down, 1e-9)
        elongations[found.category_id].append(elongation)
    agreed = sum(abs(sum(group)) for group in elongations.values())
    return agreed / max(sum(abs(one) for group in elongations.values() for one in group), 1e-9)


def _objects(samples: list[Sample]) -> list[tuple[Sample, LabelledObject, shapely.MultiPolygon]]:
    """The first few thousand, which tell enough."""
    objects = (
        (sample, found, shape)
        for sample in samples
        for found, shape in sample.shapes
        if not found.crowd
    )
    return list(islice(objects, _MOST_MEASURED_OBJECTS))


def nesting_classes(samples: list[Sample], category_ids: list[int]) -> list[ClassPair]:
    """The pairs of classes, by index, whose objects lie on each other somewhere in the labels."""
    pairs: set[ClassPair] = set()
    for _, group in groupby(_objects(samples), lambda entry: entry[0].name):
        _, objects, shapes = zip(*group, strict=True)
        pairs |= nested_pairs(shapes, [category_ids.index(found.category_id) for found in objects])
    return sorted(pairs)
