"""What a view should teach: its objects, and the starting points that may stand for them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

import cv2
import numpy as np
import shapely
import torch
from numpy.typing import NDArray
from torch import Tensor

from polarnext.geometry.masks import to_mask
from polarnext.geometry.outlines import Points, from_shape, polygons_in
from polarnext.geometry.rays import edges_of, ray_crossings
from polarnext.recipes import Recipe
from polarnext_train.data.samples import Sample

_MASK_SIDE = 64
# An object that a window shows less of than this is neither taught nor called background.
_LEAST_SHOWN = 0.3
# The integral overlap looks along each ray and between each pair, at this many crossings.
ANGLES_PER_RAY, _CROSSINGS = 2, 3


@dataclass(frozen=True)
class Bitmap:
    """An object's mask, with a blank margin, and where its top-left pixel lies in the view."""

    mask: NDArray[np.uint8]
    corner: Points


@dataclass(frozen=True)
class Objects:
    """One row an object, in view pixels."""

    classes: Tensor
    # Indices into the batch.
    images: Tensor
    areas: Tensor
    # Top-left and bottom-right corners, (objects, 2, 2).
    boxes: Tensor
    # How much of each cell of its box it covers, from 0 to 255, (objects, side, side).
    masks: Tensor


@dataclass(frozen=True)
class Candidates:
    """One row for each pair of a starting point and an object."""

    points: Tensor
    levels: Tensor
    # Indices into the objects, and into the batch.
    owners: Tensor
    images: Tensor
    # Whether it may become a positive. The others only serve clicks.
    central: Tensor
    inside: Tensor
    # From `ray_crossings`, at ANGLES_PER_RAY angles a ray.
    crossings: Tensor

    def __getitem__(self, rows: Tensor) -> Self:
        return type(self)(*(getattr(self, column.name)[rows] for column in fields(self)))

    def __len__(self) -> int:
        return len(self.points)


@dataclass(frozen=True)
class Targets:
    objects: Objects
    candidates: Candidates
    # One an object, for recipes that rasterise; otherwise empty.
    bitmaps: list[Bitmap]
    # One an object, for Poly-YOLO and for components; otherwise empty.
    shapes: list[shapely.MultiPolygon]
    # One an image: its corners, (images, 2, 2).
    frames: Tensor
    # One an image: the area that is neither object nor background.
    ignored: list[shapely.Geometry]
    # (images, classes): 1 where the class was looked for in the image, else 0.
    looked_for: Tensor


def build_targets(
    sample: Sample,
    matrix: Points,
    size: tuple[int, int],
    recipe: Recipe,
    class_indices: Mapping[int, int],
    random: np.random.Generator,
) -> Targets:
    """For the view of that width and height, into which the affine matrix takes the image."""
    frame = shapely.box(0, 0, *size)

    def moved(geometry: Any) -> Any:
        return shapely.transform(geometry, lambda xy: xy @ matrix[:2, :2].T + matrix[:2, 2])

    in_view = moved(np.array([shape for _, shape in sample.shapes], object))
    finished = sample.gaps.finished_area
    shapes, classes, unclear = [], [], [frame - moved(finished)] if finished else []
    for index in np.flatnonzero(shapely.intersects(in_view, frame)):
        found, whole = sample.shapes[index][0], in_view[index]
        shape = (
            whole if frame.covers(whole) else polygons_in(shapely.clip_by_rect(whole, 0, 0, *size))
        )
        if found.crowd or shape.area < _LEAST_SHOWN * whole.area:
            unclear += [whole.buffer(0)] if recipe.ignore_crowds else []
            continue
        if not recipe.all_parts:
            shape = shapely.MultiPolygon([max(shape.geoms, key=lambda part: part.area)])
        shapes.append(shape)
        classes.append(class_indices[found.category_id])

    masks = np.array([_box_mask(shape) for shape in shapes if recipe.refiner], np.uint8)
    objects = Objects(
        classes=torch.tensor(classes, dtype=torch.long),
        images=torch.zeros(len(classes), dtype=torch.long),
        areas=_floats([shape.area for shape in shapes]),
        boxes=_floats([shape.bounds for shape in shapes]).view(-1, 2, 2),
        masks=torch.from_numpy(masks).view(-1, _MASK_SIDE, _MASK_SIDE),
    )
    polar = shapes if recipe.family != "poly-yolo" else []
    return Targets(
        objects,
        _candidates(polar, size, recipe, random),
        bitmaps=[_bitmap(shape) for shape in polar if recipe.overlap == "raster"],
        shapes=shapes if recipe.components or not polar else [],
        frames=_floats([[(0, 0), size]]),
        ignored=[shapely.union_all(unclear)],
        looked_for=_floats([[key not in sample.gaps.category_ids for key in class_indices]]),
    )


def _candidates(
    shapes: list[shapely.MultiPolygon],
    size: tuple[int, int],
    recipe: Recipe,
    random: np.random.Generator,
) -> Candidates:
    angles = recipe.rays * ANGLES_PER_RAY
    places = [_starting_points(shape, size, recipe, random) for shape in shapes]
    crossings = [
        ray_crossings(place[:, :2], edges_of(shape), angles, _CROSSINGS)
        for place, shape in zip(places, shapes, strict=True)
    ]
    table = torch.from_numpy(np.concatenate([np.empty((0, 5)), *places])).float()
    counts = torch.tensor([len(place) for place in places], dtype=torch.long)
    return Candidates(
        points=table[:, :2],
        levels=table[:, 2].long(),
        owners=torch.repeat_interleave(counts),
        images=torch.zeros(len(table), dtype=torch.long),
        central=table[:, 3].bool(),
        inside=table[:, 4].bool(),
        crossings=_floats(np.concatenate([np.empty((0, angles, _CROSSINGS)), *crossings])),
    )


def _starting_points(
    shape: shapely.Geometry, size: tuple[int, int], recipe: Recipe, random: np.random.Generator
) -> Points:
    """Rows of x, y, level, central and inside: the recipe's candidates, then inner points."""
    low, high = np.reshape(shape.bounds, (2, 2))
    centre = np.trunc(shapely.get_coordinates(shape.centroid)[0])
    strides = np.array(recipe.strides)

    def snapped(points: Points, levels: np.ndarray) -> Points:
        return (np.floor(points / strides[levels, None]) + 0.5) * strides[levels, None]

    near_centre = recipe.candidates == "centre"
    reach = int(np.ceil(recipe.candidate_radius if near_centre else max(size) / strides[0]))
    levels, *steps = np.mgrid[: len(strides), -reach : reach + 1, -reach : reach + 1].reshape(3, -1)
    points = snapped(centre + np.stack(steps, 1) * strides[levels, None], levels)
    distances = np.abs(points - centre).max(1)
    bounds = (0, size) if recipe.candidates == "all" else (low, high)
    central = np.all((points > bounds[0]) & (points < bounds[1]), axis=1)
    if near_centre:
        central &= distances < recipe.candidate_radius * strides[levels]
    elif recipe.candidates == "contour":
        central[central] = shapely.contains_xy(shape, points[central])
    if not central.any() and recipe.all_parts:
        # An object that slips between the cells still gets the nearest.
        central[distances.argmin()] = True

    inner_levels = random.integers(len(strides), size=2 * recipe.inner_points)
    inner = snapped(random.uniform(low, high, (len(inner_levels), 2)), inner_levels)
    within = np.flatnonzero(shapely.contains_xy(shape, inner))[: recipe.inner_points]
    points = np.concatenate([points[central], inner[within]])
    levels = np.concatenate([levels[central], inner_levels[within]])
    is_central = np.arange(len(points)) < central.sum()
    return np.column_stack([points, levels, is_central, shapely.contains_xy(shape, points)])


def _box_mask(shape: shapely.MultiPolygon) -> np.ndarray:
    low, high = np.reshape(shape.bounds, (2, 2))
    side = 3 * _MASK_SIDE
    fitted = shapely.transform(shape, lambda xy: (xy - low) / (high - low) * side)
    mask = to_mask(from_shape(fitted), side, side) * np.uint8(255)
    return cv2.resize(mask, (_MASK_SIDE, _MASK_SIDE), interpolation=cv2.INTER_AREA)


def _bitmap(shape: shapely.MultiPolygon) -> Bitmap:
    corner = np.floor(shape.bounds[:2]) - 2
    width, height = (np.ceil(shape.bounds[2:]) + 2 - corner).astype(int).tolist()
    mask = to_mask(from_shape(shapely.transform(shape, lambda xy: xy - corner)), width, height)
    return Bitmap(mask, corner)


def _floats(values: Sequence[object] | np.ndarray) -> Tensor:
    return torch.from_numpy(np.array(values, np.float32))
