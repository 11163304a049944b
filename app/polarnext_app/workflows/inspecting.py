"""What a label file holds, and how well each model family can express it."""

import random
from collections import Counter
from pathlib import Path

import numpy as np
import shapely

from polarnext.errors import UserError
from polarnext.geometry.anchors import fit_anchors, rewriting_rate
from polarnext.geometry.outlines import Points, areas_and_bounds, to_shape
from polarnext.geometry.polarness import best_polarness
from polarnext.reporting import Notes, counted, some_of
from polarnext_datasets.formats.coco import load_coco
from polarnext_datasets.formats.labels import LabelledImage, LabelledObject

_RAYS = (18, 36, 72)
_MOST_MEASURED, _MOST_CLUSTERED = 200, 20_000
# COCO's, in pixels across.
_SMALL, _LARGE = 32, 96
_YOLO_SIDE = 416
_YOLO_STRIDES = {"YOLOv3": [8, 16, 32], "Poly-YOLO": [4], "Poly-YOLO lite": [8]}


def inspect_labels(path: Path) -> list[str]:
    """Needs no images. Crowds and proposals count only in the first line."""
    labels = load_coco(path, notes := Notes())
    owned = [(image, one) for image in labels.images for one in image.annotations if not one.crowd]
    measures = areas_and_bounds([found.outline for _, found in owned])
    owned = [pair for pair, area in zip(owned, measures[:, 0], strict=True) if area]
    if not owned:
        raise UserError(f"{path} has no outlined object.")
    measures, objects = measures[measures[:, 0] > 0], [found for _, found in owned]
    others = sum(len(image.objects) for image in labels.images) - len(objects)
    counts = Counter(found.category_id for found in objects)
    return [
        f"{counted(len(objects), 'object')} on {counted(len(labels.images), 'image')}, at most "
        f"{max(Counter(id(image) for image, _ in owned).values()):,} on one; "
        f"{sum(len(found.outline) > 1 for found in objects):,} in several parts; "
        f"{others:,} crowds and proposals besides.",
        *_image_sizes(labels.images),
        _object_sizes(np.sqrt(measures[:, 0])),
        f"{counted(len(labels.classes), 'class', 'classes')}:",
        *(
            f"{counts[found.id]:>9,}  {some_of([found.name])}"
            for found in sorted(labels.classes, key=lambda found: -counts[found.id])
        ),
        _polarness(objects),
        _rewriting([image for image, _ in owned], measures[:, 1:].reshape(-1, 2, 2)),
        *notes.lines(),
    ]


def _image_sizes(images: list[LabelledImage]) -> list[str]:
    sizes = sorted((image.size for image in images if image.size), key=lambda s: s[0] * s[1])
    some = ("{}x{}".format(*sizes[at]) for at in (0, len(sizes) // 2, -1))
    return ["Images: smallest {}, median {}, largest {}.".format(*some)] if sizes else []


def _object_sizes(sides: Points) -> str:
    low, median, high = np.percentile(sides, (5, 50, 95))
    return (
        f"Objects, by the root of their area: median {median:.0f} pixels, and nine in ten from "
        f"{low:.0f} to {high:.0f}; {(sides < _SMALL).mean():.0%} are small and "
        f"{(sides > _LARGE).mean():.0%} large by COCO's measure."
    )


def _polarness(objects: list[LabelledObject]) -> str:
    chosen = random.Random(0).sample(objects, min(len(objects), _MOST_MEASURED))
    shapes: list[shapely.MultiPolygon] = [to_shape(found.outline) for found in chosen]
    means = (
        f"{np.mean([best_polarness(shape, rays) for shape in shapes]):.3f} with {rays} rays"
        for rays in _RAYS
    )
    return (
        f"Polarness, the mean IoU from the best point in {counted(len(shapes), 'object')}: "
        f"{', '.join(means)}."
    )


def _rewriting(images: list[LabelledImage], boxes: Points) -> str:
    if not all(image.size for image in images):
        return "Rewritten labels cannot be counted, since the file lacks its images' sizes."
    boxes = (
        boxes * np.array([_YOLO_SIDE / max(image.size or ()) for image in images])[:, None, None]
    )
    anchors = fit_anchors((boxes[:, 1] - boxes[:, 0])[:: len(boxes) // _MOST_CLUSTERED + 1])
    owners = np.unique([id(image) for image in images], return_inverse=True)[1]
    rates = (
        f"{rewriting_rate(owners, boxes, anchors, strides):.2%} for {name}"
        for name, strides in _YOLO_STRIDES.items()
    )
    return f"Rewritten labels at {_YOLO_SIDE} pixels: {', '.join(rates)}."
