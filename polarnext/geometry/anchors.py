"""YOLO's anchors: typical box sizes, of which each object takes the nearest."""

import numpy as np
from numpy.typing import NDArray

from polarnext.geometry.outlines import Points

ANCHORS = 9
_MOST_ROUNDS = 100


def fit_anchors(sizes: Points) -> Points:
    """k-means on widths and heights, by IoU and with medians. Smallest first, (ANCHORS, 2)."""
    by_area = sizes[np.argsort(sizes.prod(1), kind="stable")]
    anchors = by_area[((np.arange(ANCHORS) + 0.5) / ANCHORS * len(sizes)).astype(int)]
    for _ in range(_MOST_ROUNDS):
        nearest, before = nearest_anchors(sizes, anchors), anchors.copy()
        for anchor in np.unique(nearest):
            anchors[anchor] = np.median(sizes[nearest == anchor], axis=0)
        if (anchors == before).all():
            break
    return anchors[np.argsort(anchors.prod(1), kind="stable")]


def nearest_anchors(sizes: Points, anchors: Points) -> NDArray[np.intp]:
    """By the IoU of boxes that share their centre."""
    shared = np.minimum(sizes[:, None], anchors).prod(2)
    return (shared / (sizes.prod(1)[:, None] + anchors.prod(1) - shared)).argmax(1)


def rewriting_rate(images: NDArray, boxes: Points, anchors: Points, strides: list[int]) -> float:
    """The share of boxes that lose their cell and anchor to another in their image.

    Boxes are corners, (n, 2, 2). The anchors are shared out among the strides, smallest first.
    """
    nearest = nearest_anchors(boxes[:, 1] - boxes[:, 0], anchors)
    cells = boxes.mean(1) // np.repeat(strides, ANCHORS // len(strides))[nearest, None]
    return 1 - len(np.unique(np.column_stack([images, nearest, cells]), axis=0)) / len(boxes)
