"""From a model's ring of vertices to an outline that a person can edit."""

import math

import shapely

from polarnext.geometry.outlines import Points, polygons_in, to_shape

# How far an edge may stray, as a share of the object's size, and never below a floor in pixels.
_TOLERANCE, _LEAST_TOLERANCE = 0.006, 0.2
# Loops smaller than this share of the object come from vertices crossing, not from the image.
_SMALLEST_PIECE = 0.05


def editable_shape(vertices: Points, width: int, height: int) -> shapely.MultiPolygon:
    """A valid shape inside the image, with few vertices. Empty if nothing is left."""
    shape = to_shape([[vertices.ravel().tolist()]])
    shape = polygons_in(shape.intersection(shapely.box(0, 0, width, height)))
    least_area = max(_SMALLEST_PIECE * shape.area, 1)
    pieces = [
        shapely.Polygon(
            piece.exterior,
            [hole for hole in piece.interiors if shapely.Polygon(hole).area >= least_area],
        )
        for piece in shape.geoms
        if piece.area >= least_area
    ]
    tolerance = max(_TOLERANCE * math.sqrt(shape.area), _LEAST_TOLERANCE)
    return polygons_in(shapely.MultiPolygon(pieces).simplify(tolerance))
