"""The polar representation: rays from a starting point.

Ray k of n leaves at k/n of a turn. Ray 0 points right and, with y down, the rest follow clockwise.
"""

import numpy as np
import shapely
from numpy.typing import NDArray

from polarnext.geometry.outlines import Points
from polarnext.records import Point

SHORTEST_RAY = 0.01


def ray_directions(count: int) -> Points:
    """Unit vectors, (count, 2)."""
    angles = np.arange(count) * (2 * np.pi / count)
    return np.stack([np.cos(angles), np.sin(angles)], 1)


def edges_of(shape: shapely.MultiPolygon) -> Points:
    """Every edge's two ends, (edges, 2, 2): clockwise on screen, and the other way around holes."""
    rings = shapely.get_rings(shapely.get_parts(shapely.orient_polygons(shape)))
    points, ring = shapely.get_coordinates(rings, return_index=True)
    return np.stack([points[:-1], points[1:]], 1)[ring[:-1] == ring[1:]]


def ray_crossings(points: Points, edges: Points, count: int, depth: int) -> NDArray[np.float32]:
    """Where each point's rays cross the edges, farthest first, as (points, count, depth).

    A crossing is a distance: positive where the ray leaves the shape, negative where it enters,
    and zero where there are fewer than `depth`. The first is the ray's target in the paper.
    """
    ends = edges[None] - points[:, None, None]
    spans = ends[:, :, 1] - ends[:, :, 0]
    turns = _cross(ends[:, :, 0], spans)
    # An edge meets the rays between its ends' angles. Rounding each end up gives a ray through a
    # vertex to exactly one of the two edges there, so that none slips between them.
    steps = np.ceil(np.arctan2(ends[..., 1], ends[..., 0]) * (count / (2 * np.pi))).astype(int)
    first = np.where(turns > 0, steps[..., 0], steps[..., 1])
    met = (np.where(turns > 0, steps[..., 1], steps[..., 0]) - first) % count
    point, edge = np.nonzero((met > 0) & (np.abs(turns) > 1e-9))
    repeats = met[point, edge]
    point, edge = point.repeat(repeats), edge.repeat(repeats)
    ray = (first[point, edge] + _places_in_groups(repeats)) % count

    slopes = _cross(ray_directions(count)[ray], spans[point, edge])
    distances = turns[point, edge] / np.abs(slopes).clip(1e-12)
    slot = point * count + ray
    order = np.lexsort((-np.abs(distances), slot))
    rank = _places_in_groups(np.bincount(slot))
    kept = order[rank < depth]
    table = np.zeros((len(points), count, depth), np.float32)
    table[point[kept], ray[kept], rank[rank < depth]] = distances[kept]
    return table


def deepest_point(shape: shapely.Geometry) -> Point:
    """The point inside that is farthest from the boundary."""
    return shapely.maximum_inscribed_circle(shape).coords[0]


def _cross(a: Points, b: Points) -> Points:
    return a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0]


def _places_in_groups(sizes: NDArray[np.int64]) -> NDArray[np.int64]:
    """[2, 3] gives [0, 1, 0, 1, 2]."""
    return np.arange(sizes.sum()) - (sizes.cumsum() - sizes).repeat(sizes)
