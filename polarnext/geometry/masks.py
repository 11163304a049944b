"""Between outlines and pixel masks."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from pycocotools import mask as coco_mask

from polarnext.geometry.outlines import bridge_holes
from polarnext.records import Outline, Part, Ring

# COCO's run-length form: {"size": [height, width], "counts": ...}.
Rle = dict[str, Any]


def trace_runs(runs: list[int], height: int) -> list[Part]:
    """`trace_mask` for COCO's runs: down the columns, background first."""
    ends = np.cumsum(runs[: len(runs) // 2 * 2])
    if not len(ends):
        return []
    # Only the object's own columns are filled in: the image may be huge.
    first, last = int(ends[0]) // height, -(-int(ends[-1]) // height)
    lengths = np.diff(ends, prepend=first * height, append=last * height)
    columns = (np.arange(len(lengths)) % 2).astype(np.uint8).repeat(lengths)
    return trace_mask(np.ascontiguousarray(columns.reshape(-1, height).T), first)


def trace_mask(mask: NDArray[np.uint8], first_column: int = 0, first_row: int = 0) -> list[Part]:
    """The mask's parts and holes along pixel edges; no parts if the mask is empty."""
    left, top, width, height = cv2.boundingRect(mask)
    if not width:
        return []
    # OpenCV walks through pixel centres. At twice the size, each centre names one pixel corner.
    doubled = mask[top : top + height, left : left + width].repeat(2, 0).repeat(2, 1)
    contours, tree = cv2.findContours(doubled, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    origin = (first_column + left, first_row + top)
    rings = [_corners((contour[:, 0] + 1) // 2 + origin) for contour in contours]
    parents = tree[0, :, 3].tolist()
    parts = {index: [rings[index]] for index, parent in enumerate(parents) if parent < 0}
    for ring, parent in zip(rings, parents, strict=True):
        if parent >= 0:
            parts[parent].append(ring)
    return list(parts.values())


def _corners(points: NDArray[Any]) -> Ring:
    distinct = (points != np.roll(points, 1, 0)).any(1)
    return points[distinct].astype(float).ravel().tolist()


def to_rle(outline: Outline, width: int, height: int) -> Rle:
    """The pixels that pycocotools counts as inside."""
    rings = [bridge_holes(part) for part in outline]
    return dict(coco_mask.merge(coco_mask.frPyObjects(rings, height, width)))


def to_mask(outline: Outline, width: int, height: int) -> NDArray[np.uint8]:
    """Zeros and ones, (height, width)."""
    return np.ascontiguousarray(coco_mask.decode(to_rle(outline, width, height)))


def mask_iou(first: NDArray[np.bool_], second: NDArray[np.bool_]) -> float:
    return float(np.count_nonzero(first & second) / (np.count_nonzero(first | second) or 1))
