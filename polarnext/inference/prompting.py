"""From a person's clicks and boxes to outlines, through SAM."""

from collections.abc import Sequence

import numpy as np
import shapely

from polarnext.geometry.masks import to_mask
from polarnext.geometry.outlines import from_shape, polygons_in
from polarnext.geometry.rays import deepest_point
from polarnext.geometry.simplify import editable_shape
from polarnext.geometry.soft_masks import SoftMask
from polarnext.geometry.views import Window
from polarnext.inference.sam import MASK_SIDE, SIDE, Embedding, Prompt, sam
from polarnext.records import Point

_SURE = 6.0
# Differences thinner than this share of the object are SAM's idea of its edge, not a correction.
_SLIVER = 0.02
# A box smaller than this share of the image gets a window of its own.
_SMALL_BOX = 1 / 24


def prompted(embedding: Embedding, prompt: Prompt) -> tuple[shapely.MultiPolygon, float]:
    """The shape, which may be empty, and SAM's estimate of its IoU."""
    mask, quality = sam().segment(embedding, prompt)
    return editable_shape(mask.shape(), shapely.box(*embedding.corners.ravel())), quality


def corrected(
    embedding: Embedding, shape: shapely.MultiPolygon, point: Point, add: bool
) -> shapely.MultiPolygon:
    """With the piece at the point added or taken away. The rest of the outline stays as it is."""
    click, size = shapely.Point(point), np.sqrt(shape.area)
    anchor = deepest_point(shape if add else (shape - click.buffer(0.3 * size)) or shape)
    inside, outside = ([anchor, point], []) if add else ([anchor], [point])
    theirs, _ = prompted(embedding, Prompt.of(inside, outside, mask=_as_mask(shape, embedding)))
    difference = theirs - shape if add else shape - theirs
    cores = shapely.get_parts(difference.buffer(-_SLIVER * size, quad_segs=2))
    touched = cores[shapely.dwithin(cores, click, 2 * _SLIVER * size)]
    reach = shapely.union_all(touched).buffer(3 * _SLIVER * size, quad_segs=2)
    if reach.is_empty:
        reach = click.buffer(0.25 * size, quad_segs=2)
    result = shape | (theirs & reach) if add else shape - (reach - theirs)
    return polygons_in(result.simplify(0.01))


def window_around(box: Sequence[float], image_size: tuple[int, int]) -> Window:
    """The whole image, unless the box would be a speck in it. Near boxes share their window."""
    size, corners = np.array(image_size), np.reshape(box, (2, 2))
    if size.max() <= SIDE or np.ptp(corners, axis=0).max() >= min(
        _SMALL_BOX * size.max(), SIDE / 2
    ):
        return (0, 0, *image_size)
    sides = np.minimum(size, SIDE)
    snapped = np.round(corners.mean(0) / (SIDE / 2)) * (SIDE / 2)
    left, top = np.clip(snapped - sides / 2, 0, size - sides).astype(int).tolist()
    return (left, top, *sides.tolist())


def _as_mask(shape: shapely.MultiPolygon, embedding: Embedding) -> SoftMask:
    low, high = embedding.corners
    on_grid = shapely.transform(shape, lambda xy: (xy - low) / (high - low) * MASK_SIDE)
    inside = to_mask(from_shape(on_grid), MASK_SIDE, MASK_SIDE)
    return SoftMask(embedding.corners, np.where(inside, _SURE, -_SURE).astype(np.float32))
