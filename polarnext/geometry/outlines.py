"""Outlines as areas: repair, overlap and the forms that other tools need."""

from collections.abc import Sequence

import numpy as np
import shapely
from numpy.typing import ArrayLike, NDArray

from polarnext.records import Outline, Part, Ring

Points = NDArray[np.float64]


def points_of(ring: ArrayLike) -> Points:
    """A ring's vertices, (vertices, 2)."""
    return np.asarray(ring, np.float64).reshape(-1, 2)


def encloses_area(ring: Ring) -> bool:
    """Whether any three vertices lie off one line."""
    x, y = ring[::2], ring[1::2]
    return any(
        (x[at] - x[0]) * (y[at + 1] - y[0]) != (y[at] - y[0]) * (x[at + 1] - x[0])
        for at in range(1, len(y) - 1)
    )


def to_shape(outline: Outline) -> shapely.MultiPolygon:
    """The area that the outline fills: even-odd within a part, united across parts.

    The result is valid, and empty if the outline encloses nothing.
    """
    parts = _polygons(outline)
    repaired = [part if part.is_valid else polygons_in(shapely.make_valid(part)) for part in parts]
    return polygons_in(repaired[0] if len(repaired) == 1 else shapely.union_all(repaired))


def is_simple(outline: Outline) -> bool:
    """Whether no ring crosses itself or another."""
    return shapely.MultiPolygon(_polygons(outline)).is_valid


def _polygons(outline: Outline) -> list[shapely.Polygon]:
    return [shapely.Polygon(points_of(part[0]), [*map(points_of, part[1:])]) for part in outline]


def polygons_in(geometry: shapely.Geometry) -> shapely.MultiPolygon:
    """Without the stray lines and points that repairs and intersections leave."""
    pieces = shapely.get_parts(shapely.get_parts(geometry))
    return shapely.MultiPolygon([piece for piece in pieces if piece.area > 0])


def from_shape(shape: shapely.MultiPolygon) -> Outline:
    """To a hundredth of a pixel."""
    return [
        [
            shapely.get_coordinates(ring)[:-1].round(2).ravel().tolist()
            for ring in (polygon.exterior, *polygon.interiors)
        ]
        for polygon in shape.geoms
    ]


def overlapping_pairs(
    first: Sequence[shapely.Geometry], second: Sequence[shapely.Geometry], least_iou: float
) -> list[tuple[int, int]]:
    """Indices into `first` and `second` of the shapes that overlap by `least_iou` or more."""
    if not first or not second:
        return []
    left, right = np.array(first, object), np.array(second, object)
    i, j = shapely.STRtree(right).query(left)
    shared = shapely.area(shapely.intersection(left[i], right[j]))
    close = shared >= least_iou * (shapely.area(left[i]) + shapely.area(right[j]) - shared)
    return list(zip(i[close].tolist(), j[close].tolist(), strict=True))


def bridge_holes(part: Part) -> Ring:
    """One ring that fills the same area, for formats without holes.

    It walks to each hole along a bridge of no width, around it, and back.
    """
    if len(part) == 1:
        return part[0]
    shell = points_of(part[0])
    corners = shapely.STRtree(shapely.points(shell))
    detours: dict[int, list[float]] = {}
    for hole in map(points_of, part[1:]):
        # Opposite turns keep the hole open under the non-zero fill rule too.
        if shapely.LinearRing(hole).is_ccw == shapely.LinearRing(shell).is_ccw:
            hole = hole[::-1]
        nearest = corners.nearest(shapely.points(hole))
        entry = int(np.linalg.norm(shell[nearest] - hole, axis=1).argmin())
        around = [*hole[entry:], *hole[: entry + 1], shell[nearest[entry]]]
        detours.setdefault(int(nearest[entry]), []).extend(np.ravel(around).tolist())
    return [
        value
        for index, corner in enumerate(shell.tolist())
        for value in (*corner, *detours.get(index, ()))
    ]


def unbridge_holes(ring: Ring) -> Part:
    """The inverse of `bridge_holes`. A ring without bridges comes back as it is."""
    vertices = list(zip(ring[::2], ring[1::2], strict=True))
    if len(set(vertices)) == len(vertices):
        return [ring]
    path: list[tuple[float, float]] = []
    visits: dict[tuple[float, float], list[int]] = {}
    holes: list[Ring] = []
    skip = False
    for index, vertex in enumerate(vertices):
        if skip:
            skip = False
            continue
        following = vertices[(index + 1) % len(vertices)]
        entries = [
            at
            for at in visits.get(vertex, ())
            if 0 < at <= len(path) - 3 and path[at] == vertex and path[at - 1] == following
        ]
        if entries:
            holes.append([value for corner in path[entries[0] :] for value in corner])
            del path[entries[0] :]
            skip = True
        else:
            visits.setdefault(vertex, []).append(len(path))
            path.append(vertex)
    if not holes or len(path) < 3:
        return [ring]
    # Some tools bridge separate parts as well; those loops are no holes.
    shell = to_shape([[[value for corner in path for value in corner]]])
    if not all(shell.covers(to_shape([[hole]])) for hole in holes):
        return [ring]
    return [[value for corner in path for value in corner], *holes]
