"""Varied views of a training image."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice

import cv2
import numpy as np
import shapely

from polarnext.geometry.outlines import Points
from polarnext.geometry.views import View
from polarnext.images import Pixels, read_image
from polarnext.networks.encoders import MEAN_COLOUR
from polarnext.recipes import Recipe
from polarnext_train.data.samples import Sample
from polarnext_train.data.targets import Targets, build_targets

# Of what one step sees of a view.
CROP_SIDE = 256
# Mostly smaller than in prediction: a crop then holds more objects, and small ones are found.
_ZOOM_RANGE = (0.56, 1.25)
_SLIGHT_TURN_DEGREES = 8
_OBJECT_WINDOW_SHARE = 0.85
# A large image is slow to decode, so each visit cuts a window for every so many input pixels. Few
# windows get through a frozen encoder, and they should come from many images.
_PIXELS_PER_WINDOW, _PIXELS_PER_FROZEN_WINDOW, _MOST_WINDOWS_PER_VISIT = 330_000, 740_000, 12
# Poly-YOLO's: of the scale, and of hue, saturation and value in OpenCV's units; noise in levels.
_YOLO_ZOOM_RANGE, _YOLO_HUE, _YOLO_GAIN, _YOLO_NOISE = (0.6, 1.6), 5, 1.3, 6


@dataclass(frozen=True)
class TrainingView:
    name: str
    pixels: Pixels
    targets: Targets


@dataclass(frozen=True)
class Freedoms:
    """What may be done to an image without making its labels wrong."""

    mirror: bool = True
    turn: bool = False


@dataclass(frozen=True)
class Augmentation:
    recipe: Recipe
    # The network's output for each category id.
    class_indices: Mapping[int, int]
    freedoms: Freedoms
    window_side: int = CROP_SIDE

    def views_of(self, sample: Sample, key: str) -> Iterator[TrainingView]:
        """At least one. The same hexadecimal key gives the same views."""
        recipe, random = self.recipe, np.random.default_rng(int(key, 16))
        scale = recipe.scale_for(sample.width, sample.height)
        if recipe.automatic:
            scale *= float(np.exp(random.uniform(*np.log(_ZOOM_RANGE))))
        elif recipe.least_short_share < 1:
            share = random.uniform(recipe.least_short_share, 1)
            scale = recipe.scale_for(sample.width, sample.height, share)
        flip = self.freedoms.mirror and random.random() < 0.5
        whole = View.of_whole(sample.width, sample.height, scale, flip)
        source = read_image(sample.path, min(whole.width, whole.height), sample.decoding)
        cuts: Iterable[tuple[Pixels, Points]]
        if recipe.automatic:
            each = _PIXELS_PER_FROZEN_WINDOW if recipe.encoder == "frozen" else _PIXELS_PER_WINDOW
            count = min(math.ceil(whole.width * whole.height / each), _MOST_WINDOWS_PER_VISIT)
            windows = _windows(sample, source, whole, self.window_side, self.freedoms.turn, random)
            cuts = islice(windows, count)
        elif recipe.family == "poly-yolo":
            cuts = [_jittered(whole.render(source), whole.matrix, random)]
        else:
            cuts = [(whole.render(source), whole.matrix)]
        for pixels, matrix in cuts:
            size = pixels.shape[1], pixels.shape[0]
            targets = build_targets(sample, matrix, size, recipe, self.class_indices, random)
            yield TrainingView(sample.name, pixels, targets)


def _jittered(pixels: Pixels, matrix: Points, random: np.random.Generator) -> tuple[Pixels, Points]:
    """Scaled and shifted within its frame, with other colours and some noise."""
    size, zoom = np.array(pixels.shape[1::-1]), np.exp(random.uniform(*np.log(_YOLO_ZOOM_RANGE)))
    moving = np.diag([zoom, zoom, 1])
    moving[:2, 2] = random.random(2) * size * (1 - zoom)
    colours = cv2.cvtColor(_warped(pixels, moving, size), cv2.COLOR_RGB2HSV).astype(np.float32)
    colours[..., 0] = (colours[..., 0] + random.uniform(-_YOLO_HUE, _YOLO_HUE)) % 180
    colours[..., 1:] *= _YOLO_GAIN ** random.uniform(-1, 1, 2)
    tinted = cv2.cvtColor(colours.clip(0, 255).astype(np.uint8), cv2.COLOR_HSV2RGB)
    noise = random.standard_normal(tinted.shape, np.float32) * random.uniform(0, _YOLO_NOISE)
    return (tinted + noise).clip(0, 255).astype(np.uint8), moving @ matrix


def _windows(
    sample: Sample, source: Pixels, whole: View, side: int, turn: bool, random: np.random.Generator
) -> Iterator[tuple[Pixels, Points]]:
    """Turned and tinted windows of the view, each with the affine matrix from the image to it."""
    # Shrinking needs the averaging of a resize. Enlarging is left to each window.
    base = whole if whole.scale < 1 else View.of_whole(sample.width, sample.height, 1)
    source = base.render(source)
    size = np.array([whole.width, whole.height])
    window = np.minimum(size + -size % 16, side)
    while True:
        focus = whole.to_view(_focus(sample, random)) + random.uniform(-0.3, 0.3, 2) * window
        centre = np.clip(focus, np.minimum(window, size) / 2, size - np.minimum(window, size) / 2)
        degrees = _degrees(turn, random)
        turning = np.vstack([cv2.getRotationMatrix2D(centre.tolist(), degrees, 1), (0, 0, 1)])
        turning[:2, 2] += window / 2 - centre
        matrix = turning @ whole.matrix
        pixels = _warped(source, matrix @ np.linalg.inv(base.matrix), window)
        yield _tinted(pixels, random), matrix


def _degrees(freely: bool, random: np.random.Generator) -> float:
    """Half of the windows keep their pixels' grid."""
    if random.random() < 0.5:
        return 90 * int(random.integers(4)) if freely else 0
    return random.uniform(-1, 1) * (180 if freely else _SLIGHT_TURN_DEGREES)


def _focus(sample: Sample, random: np.random.Generator) -> Points:
    """Usually an object, the rarer classes more often; otherwise any finished place."""
    area = sample.gaps.finished_area or shapely.box(0, 0, sample.width, sample.height)
    if sample.shapes and random.random() < _OBJECT_WINDOW_SHARE:
        counts = Counter(found.category_id for found, _ in sample.shapes)
        weights = np.array([counts[found.category_id] ** -0.5 for found, _ in sample.shapes])
        _, shape = sample.shapes[random.choice(len(weights), p=weights / weights.sum())]
        return shapely.get_coordinates(shape.centroid)[0]
    part = random.choice(shapely.get_parts(area))
    return random.uniform(part.bounds[:2], part.bounds[2:])


def _warped(source: Pixels, matrix: Points, size: np.ndarray) -> Pixels:
    # OpenCV counts from pixel centres, and we from corners.
    centred = matrix[:2].copy()
    centred[:, 2] += centred[:, :2].sum(1) / 2 - 0.5
    return np.asarray(
        cv2.warpAffine(source, centred, size.tolist(), borderValue=MEAN_COLOUR), np.uint8
    )


def _tinted(pixels: Pixels, random: np.random.Generator) -> Pixels:
    """Brightness and contrast only: a hue may be what tells two classes apart."""
    gamma, gain = np.exp(random.uniform(-0.25, 0.25, 2))
    table = (255 * gain * (np.arange(256) / 255) ** gamma).clip(0, 255).astype(np.uint8)
    return np.asarray(cv2.LUT(pixels, table), np.uint8)
