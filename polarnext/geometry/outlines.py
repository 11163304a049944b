"""Outlines as areas: repair, overlap and the forms that other tools need."""

from collections.abc import Sequence
from itertools import chain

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


def areas_and_bounds(outlines: Sequence[Outline]) -> NDArray[np.float64]:
    """Of each one's shape: area, left, top, right and bottom, (outlines, 5).

    The same as asking `to_shape`, but single rings that need no repair are done all at once.
    """
    if not outlines:
        return np.empty((0, 5))
    shells = [outline[0][0] for outline in outlines]
    corners = np.fromiter(chain.from_iterable(shells), np.float64).reshape(-1, 2)
    owners = np.arange(len(shells)).repeat([len(shell) // 2 for shell in shells])
    shapes = shapely.polygons(shapely.linearrings(corners, indices=owners))
    single = np.array([len(outline) == len(outline[0]) == 1 for outline in outlines])
    for index in np.flatnonzero(~(single & shapely.is_valid(shapes))).tolist():
        shape = to_shape(outlines[index])
        shapes[index] = shapely.Point(shells[index][:2]) if shape.is_empty else shape
    return np.column_stack([shapely.area(shapes), shapely.bounds(shapes)])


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
    """One ring that fills the same area, for formats without holes."""
    return bridge([part])


def bridge(outline: Outline) -> Ring:
    """One ring that fills the same area, for formats without holes or parts. Parts may not overlap.

    It walks from the first ring to each other one along a bridge of no width, around it, and back.
    """
    if len(outline) == len(outline[0]) == 1:
        return outline[0][0]
    _, *others = ((ring, index > 0) for part in outline for index, ring in enumerate(part))
    shell = points_of(outline[0][0])
    corners, turn = shapely.STRtree(shapely.points(shell)), shapely.LinearRing(shell).is_ccw
    detours: dict[int, list[float]] = {}
    for ring, is_hole in others:
        loop = points_of(ring)
        # Opposite turns keep a hole open under the non-zero fill rule too.
        if (shapely.LinearRing(loop).is_ccw == turn) == is_hole:
            loop = loop[::-1]
        nearest = corners.nearest(shapely.points(loop))
        entry = int(np.linalg.norm(shell[nearest] - loop, axis=1).argmin())
        around = [*loop[entry:], *loop[: entry + 1], shell[nearest[entry]]]
        detours.setdefault(int(nearest[entry]), []).extend(np.ravel(around).tolist())
    return [
        value
        for index, corner in enumerate(shell.tolist())
        for value in (*corner, *detours.get(index, ()))
    ]


def unbridge_holes(ring: Ring) -> Part:
    """The inverse of `bridge_holes`. Any other ring comes back as it is."""
    parts = unbridge(ring)
    return parts[0] if len(parts) == 1 else [ring]


def unbridge(ring: Ring) -> Outline:
    """The inverse of `bridge`. A ring without bridges comes back as it is."""
    vertices = list(zip(ring[::2], ring[1::2], strict=True))
    # Both ends of a bridge are visited twice.
    if len(vertices) - len(set(vertices)) < 2:
        return [[ring]]
    loops = _cut_at_bridges(vertices)
    if len(loops) == 1 or not all(map(encloses_area, loops)):
        return [[ring]]
    shapes = [to_shape([[loop]]) for loop in loops]
    around: list[list[int]] = [[] for _ in loops]
    for outer, inner in shapely.STRtree(shapes).query(shapes, "covers").T.tolist():
        if shapes[outer].area > shapes[inner].area:
            around[inner].append(outer)
    parts = {index: [loop] for index, loop in enumerate(loops) if len(around[index]) % 2 == 0}
    for index in sorted(set(range(len(loops))) - parts.keys()):
        owner = max(around[index], key=lambda outer: len(around[outer]))
        if owner not in parts:
            return [[ring]]
        parts[owner].append(loops[index])
    return list(parts.values())


def _cut_at_bridges(vertices: list[tuple[float, float]]) -> list[Ring]:
    """What is left of the ring, then each loop that it leaves and returns from by one bridge."""
    path: list[tuple[float, float]] = []
    visits: dict[tuple[float, float], list[int]] = {}
    loops: list[Ring] = []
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
            loops.append(list(chain.from_iterable(path[entries[0] :])))
            del path[entries[0] :]
            skip = True
        else:
            visits.setdefault(vertex, []).append(len(path))
            path.append(vertex)
    return [list(chain.from_iterable(path)), *loops]
