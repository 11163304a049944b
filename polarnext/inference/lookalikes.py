"""The rest of an image's objects, from a few of them. Nothing is trained, so nothing is background.

The starter model outlines whatever there is, and the encoder's maps say what is like the examples.
"""

import functools
import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import shapely
import torch
from torch import Tensor
from torch.nn import functional
from torchvision.ops import nms

from polarnext.checkpoints import STARTER
from polarnext.geometry.views import View
from polarnext.inference.decoding import Detections
from polarnext.inference.duplicates import distinct
from polarnext.inference.predictor import Predictor
from polarnext.inference.tiles import Finding, Tile
from polarnext.inference.tiling import TILE_SIDE
from polarnext.pictures import Picture

_OBJECT_PIXELS, _LARGEST_SCALE = 52, 2.5
_MOST_FOUND, _LEAST_SCORE = 1000, 0.05
# An object this many times larger or smaller than any example keeps a third of its score.
_SIZE_TOLERANCE = 2.5
# The starter model has never seen such objects, so its doubts count for less.
_OBJECTNESS_POWER = 0.4


def lookalikes(
    picture: Picture, examples: Sequence[shapely.MultiPolygon], classes: Sequence[int]
) -> list[Finding]:
    """Best first, each with an example's class. In a large image, those near the last example."""
    view = _view_for(picture, examples)
    predictor = _starter()
    maps = predictor.encode(pixels := picture.render(view))
    tile = Tile(
        predictor.model, predictor.runtime, predictor.dense(pixels, maps), view, picture.size
    )
    with torch.inference_mode():
        return _found_in(tile, maps, examples, classes)


@functools.cache
def _starter() -> Predictor:
    return Predictor.load(STARTER)


def _view_for(picture: Picture, examples: Sequence[shapely.MultiPolygon]) -> View:
    size = np.array(picture.size)
    scale = min(_OBJECT_PIXELS / math.sqrt(np.median(shapely.area(examples))), _LARGEST_SCALE)
    # Somewhat smaller objects are a fair price for the whole image.
    scale = max(min(scale, TILE_SIDE / size.max()), scale / 2)
    sides = np.minimum(size, math.ceil(TILE_SIDE / scale))
    centre = shapely.get_coordinates(examples[-1].centroid)[0]
    left, top = np.clip(centre - sides / 2, 0, size - sides).astype(int).tolist()
    return View.of((left, top, *sides.tolist()), scale)


def _found_in(
    tile: Tile, maps: list[Tensor], examples: Sequence[shapely.MultiPolygon], classes: Sequence[int]
) -> list[Finding]:
    dense, kinds = tile.dense, sorted(set(classes))
    inside = [tile.starts.cells_in(shape) for shape in examples]
    cells_by_kind = [
        [cell for cells, own in zip(inside, classes, strict=True) if own == kind for cell in cells]
        for kind in kinds
    ]
    likeness = _likeness(maps, dense.starts, cells_by_kind).cpu()
    areas = shapely.area(examples)

    def size_fit(sizes: np.ndarray) -> np.ndarray:
        ratios = np.abs(np.log(sizes[:, None] / areas) / 2).min(1)
        return np.exp(-((ratios / math.log(_SIZE_TOLERANCE)) ** 2))

    rays = dense.ray_lengths(torch.arange(len(dense.starts))).cpu()
    ray_areas = math.pi * rays.square().mean(1).numpy() / tile.view.scale**2
    objectness = (dense.presence()[:, 0] * dense.qualities()).cpu()
    promise = (
        likeness.amax(1).clamp(0, 1)
        * objectness**_OBJECTNESS_POWER
        * torch.from_numpy(size_fit(ray_areas))
    )
    cells = (promise > _LEAST_SCORE).nonzero()[:, 0]
    boxes = dense.boxes(cells).cpu().flatten(1)
    cells = cells[nms(boxes, promise[cells].float(), 0.5)[:_MOST_FOUND]]
    asked = Detections(cells, torch.zeros_like(cells), objectness[cells].to(dense.grid.device))

    found = []
    for one in tile.outlined(asked, 0):
        if own_cells := tile.starts.cells_in(one.shape):
            best, kind = likeness[own_cells].mean(0).clamp(0, 1).max(0)
            score = float(
                best * one.score**_OBJECTNESS_POWER * size_fit(np.array([one.shape.area]))[0]
            )
            found.append(replace(one, class_index=kinds[kind], score=score))
    found = sorted((one for one in found if one.score >= _LEAST_SCORE), key=lambda one: -one.score)
    kept = distinct(
        [*examples, *(one.shape for one in found)], [0] * len(examples) + [0] * len(found), ()
    )
    return [found[index - len(examples)] for index in kept if index >= len(examples)]


def _likeness(maps: list[Tensor], points: Tensor, cells_by_kind: list[list[int]]) -> Tensor:
    """(points, kinds): 1 for what is like that kind's examples, and 0 for the image's average."""
    features = torch.cat([functional.avg_pool2d(maps[2].float(), 2), maps[3].float()], 1)
    features = functional.instance_norm(features)
    places = (points / points.new_tensor(maps[0].shape[:1:-1]) * 2 - 1)[None, None]

    def read(source: Tensor, where: Tensor) -> Tensor:
        return functional.grid_sample(source, where, padding_mode="border", align_corners=False)[
            0, :, 0
        ]

    means = torch.stack([read(features, places[:, :, cells]).mean(1) for cells in cells_by_kind], 1)
    # Examples outside the view have no cells.
    means, flat = means.nan_to_num(), features[0].flatten(1)
    directions = means / means.square().sum(0).clamp(min=1e-6)
    return read((directions.T @ flat).view(1, -1, *features.shape[2:]), places).T
