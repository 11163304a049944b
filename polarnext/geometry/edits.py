"""The editor's tools that need real geometry. Each takes valid shapes and returns valid ones."""

import math

import numpy as np
import shapely
from shapely import MultiPolygon, ops

from polarnext.errors import UserError
from polarnext.geometry.outlines import Points, polygons_in, to_shape

# Overlaps and leftovers below this many square pixels are rounding, not intent.
_CRUMB = 0.5
_SIMPLIFICATION_STEPS = 40


def brushed(shape: MultiPolygon, stroke: Points, radius: float, adding: bool) -> MultiPolygon:
    line = shapely.LineString([stroke[0], *stroke]).simplify(radius / 12)
    # Thinning the stroke and not the result leaves the rest of the outline as it was.
    paint = line.buffer(radius, quad_segs=4).simplify(radius / 25)
    return polygons_in(shape | paint if adding else shape - paint)


def redrawn(shape: MultiPolygon, path: Points) -> MultiPolygon:
    """The path takes the place of the stretch between its ends that changes the shape less."""
    start, end = shapely.Point(path[0]), shapely.Point(path[-1])
    ring = min(shapely.get_rings(shapely.get_parts(shape)), key=start.distance)
    first, last = ring.project(start), ring.project(end)
    twice = shapely.LineString([*ring.coords, *ring.coords[1:]])
    forward = (first - last) % ring.length
    arcs = (
        shapely.get_coordinates(ops.substring(twice, last, last + forward)),
        shapely.get_coordinates(ops.substring(twice, first, first + ring.length - forward))[::-1],
    )
    rings = (np.concatenate([path[1:-1], arc]) for arc in arcs)
    old = to_shape([[shapely.get_coordinates(ring).ravel().tolist()]])
    options = [to_shape([[points.ravel().tolist()]]) for points in rings if len(points) >= 3]
    new = min(options, key=lambda option: (option ^ old).area, default=old)
    is_hole = not any(part.exterior.equals(ring) for part in shape.geoms)
    if is_hole:
        return polygons_in(polygons_in(shape | old) - new)
    holes = polygons_in(old - shape)
    return polygons_in(polygons_in(shape - old) | polygons_in(new - holes))


def offset(shape: MultiPolygon, pixels: float) -> MultiPolygon:
    """Grown, or shrunk if negative. Corners stay corners, so no vertices are added."""
    return polygons_in(shape.buffer(pixels, join_style="mitre", mitre_limit=3))


def joined(shapes: list[MultiPolygon]) -> MultiPolygon:
    return polygons_in(shapely.union_all(shapes))


def split(shape: MultiPolygon, path: Points) -> list[MultiPolygon]:
    """What lies on either side of the line, the larger first."""
    line = shapely.LineString(path)
    sides: dict[bool, list[shapely.Polygon]] = {True: [], False: []}
    for piece in ops.split(shape, line).geoms:
        inside = piece.representative_point()
        along = line.project(inside)
        ends = line.interpolate([max(along - 0.01, 0), along + 0.01])
        sides[shapely.LinearRing([*ends, inside]).is_ccw].append(piece)
    if not all(sides.values()):
        raise UserError("The line has to go right across the object to split it.")
    return sorted(map(joined, sides.values()), key=lambda side: -side.area)


def confined(
    shape: MultiPolygon, size: tuple[int, int], others: list[MultiPolygon]
) -> MultiPolygon:
    """Inside the image and off the other shapes. It is `shape` itself if that already holds."""
    room = shapely.box(0, 0, *size) - joined([other for other in others if other.intersects(shape)])
    if (shape - room).area < _CRUMB:
        return shape
    return MultiPolygon([part for part in polygons_in(shape & room).geoms if part.area >= _CRUMB])


def simplifications(shape: MultiPolygon) -> list[MultiPolygon]:
    """Forms with fewer vertices than the shape, one for each count, fewest first."""
    size, count = math.sqrt(shape.area) or 1, shapely.get_num_coordinates
    tolerances = np.geomspace(size / 2000, size / 4, _SIMPLIFICATION_STEPS)[::-1]
    by_count = {count(form): polygons_in(form) for form in shapely.simplify(shape, tolerances)}
    return [by_count[vertices] for vertices in sorted(by_count) if vertices < count(shape)]
