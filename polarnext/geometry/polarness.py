"""Maps over an outline, and Polarness: how well rays from a point can express it."""

from collections.abc import Callable

import numpy as np
import shapely
from numpy.typing import NDArray

from polarnext.geometry.outlines import Points
from polarnext.geometry.rays import (
    SHORTEST_RAY,
    deepest_point,
    edges_of,
    ray_crossings,
    ray_directions,
)
from polarnext.records import Point, Record

_CELLS, _TRIED_POINTS = 600, 25


class Heatmap(Record):
    """Square cells whose centres lie inside an outline, with a value from 0 to 1 each."""

    cell_size: float
    points: list[Point]
    values: list[float]


def heatmap(shape: shapely.MultiPolygon, measure: Callable[[Points], NDArray]) -> Heatmap:
    if shape.is_empty:
        return Heatmap(cell_size=1, points=[], values=[])
    step, points = _cells_in(shape, _CELLS)
    values = measure(points).astype(float).round(4).tolist() if len(points) else []
    return Heatmap(cell_size=step, points=points.round(2).tolist(), values=values)


def polarness(shape: shapely.MultiPolygon, points: Points, rays: int) -> NDArray:
    """The IoU of the shape with the polygon of each point's exact rays."""
    # Detail far below a ray's width changes nothing, and a traced mask has plenty.
    shape = shape.simplify(np.sqrt(shape.area) / 500)
    lengths = np.abs(ray_crossings(points, edges_of(shape), rays, 1)).clip(SHORTEST_RAY)
    polygons = shapely.polygons(points[:, None] + lengths * ray_directions(rays))
    shared = shapely.area(shapely.intersection(polygons, shape))
    return shared / (shapely.area(polygons) + shape.area - shared)


def best_polarness(shape: shapely.MultiPolygon, rays: int) -> float:
    """Among a grid of points in the shape, its centroid and its deepest point."""
    points = [_cells_in(shape, _TRIED_POINTS)[1], shape.centroid.coords, deepest_point(shape)]
    return float(polarness(shape, np.vstack(points), rays).max())


def _cells_in(shape: shapely.MultiPolygon, count: int) -> tuple[float, Points]:
    """The side of about that many square cells, and the centres of those inside."""
    left, top, right, bottom = shape.bounds
    # A thin diagonal object must not need millions of cells in its box.
    step = max(np.sqrt(shape.area / count), max(right - left, bottom - top) / 200)
    grid = np.mgrid[left + step / 2 : right : step, top + step / 2 : bottom : step].reshape(2, -1).T
    return step, grid[shapely.contains_xy(shape, grid)]
