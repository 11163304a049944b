"""One proposal for each object."""

from collections.abc import Collection, Sequence

import numpy as np
import shapely
from numpy.typing import NDArray

# Outlines that share more than this of the smaller one lie on each other.
_NESTED_SHARE = 0.7
_SAME_OBJECT_IOU = 0.45

# Two classes, the lower first.
ClassPair = tuple[int, int]


def nested_pairs(shapes: Sequence[shapely.Geometry], classes: Sequence[int]) -> set[ClassPair]:
    """The classes of those shapes that lie on each other."""
    array = np.array(shapes, object)
    first, second = shapely.STRtree(array).query(array)
    first, second = first[first < second], second[first < second]
    nested = _overlaps(array[first], array[second])[1] > _NESTED_SHARE
    return {
        _pair(classes[i], classes[j]) for i, j in zip(first[nested], second[nested], strict=True)
    }


def distinct(
    shapes: Sequence[shapely.Geometry], classes: Sequence[int], nesting: Collection[ClassPair]
) -> list[int]:
    """Which shapes, given best first, double no better one. Classes in `nesting` may overlap."""
    array = np.array(shapes, object)
    tree, standing = shapely.STRtree(array), np.ones(len(array), bool)
    for index, shape in enumerate(array):
        if not standing[index]:
            continue
        rivals = tree.query(shape)
        rivals = rivals[(rivals > index) & standing[rivals]]
        for rival, iou, share in zip(rivals, *_overlaps(shape, array[rivals]), strict=True):
            nests = _pair(classes[index], classes[rival]) in nesting
            if classes[index] != classes[rival]:
                standing[rival] = nests or iou <= _SAME_OBJECT_IOU
            else:
                standing[rival] = iou <= _SAME_OBJECT_IOU and (nests or share <= _NESTED_SHARE)
    return np.flatnonzero(standing).tolist()


def _overlaps(first: NDArray, second: NDArray) -> tuple[NDArray, NDArray]:
    """The IoU, and the share of the smaller shape that lies in the other."""
    shared = shapely.area(shapely.intersection(first, second))
    areas = shapely.area(first), shapely.area(second)
    return shared / (areas[0] + areas[1] - shared), shared / np.minimum(*areas)


def _pair(first: int, second: int) -> ClassPair:
    return min(first, second), max(first, second)
